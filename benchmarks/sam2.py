"""The built-in detector beside SAM 2.1, on the marked clips of a folder that real_footage.py takes.

    python benchmarks/sam2.py FOLDER [--clips 4]

SAM 2.1 takes seconds a frame on a CPU, so this uses the clips whose marks are closest together, from the first mark to
the last. SAM 2.1 is pointed at the first mark; the built-in detector is given nothing. Times are CPU time on one core,
with both networks loaded.
"""

import argparse
from pathlib import Path

import cv2
import torch
from real_footage import mark_errors, read_manifest, timed

from physcorr import Simulation
from physcorr.tracking import Hints, load_detector


def row(folder, clip):
    (first, x, y, _), last, crop = clip["marks"][0], clip["marks"][-1][0], clip.get("crop")
    ball = (x - crop[0], y - crop[1], first) if crop else (x, y, first)

    def track(**options):
        return Simulation.from_video(folder / clip["file"], crop=crop, frames=(first, last + 1), **options)

    results = timed(track, 3), timed(lambda: track(ball=ball, detector="sam2"), 1)
    marks = [
        " ".join(f"{error:.2f}" for error in mark_errors(sim, clip["marks"], crop, folder / clip["file"]))
        for sim, _ in results
    ]
    (_, ours), (_, theirs) = results
    times = f"{ours:.2f} | {theirs:.0f} | {theirs / ours:.0f}"
    return f"| {clip['file']} | {last + 1 - first} | {' | '.join(marks)} | {times} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=4)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    load_detector("sam2").start(Hints())
    marked = [clip for clip in read_manifest(args.folder) if clip.get("marks")]
    print("| clip | frames | marks, radii | SAM 2.1's | seconds | SAM 2.1's | ratio |\n" + "|---" * 7 + "|")
    for clip in sorted(marked, key=lambda clip: clip["marks"][-1][0] - clip["marks"][0][0])[: args.clips]:
        print(row(args.folder, clip), flush=True)


if __name__ == "__main__":
    main()
