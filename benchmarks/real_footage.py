"""Follow the balls in a folder of clips with nothing given, and compare with its manifest.json.

    python benchmarks/real_footage.py FOLDER [--part all|tuning|held-out] [--only TEXT ...] [--height PIXELS]

The manifest's `clips` each have a `file`, the number of `balls`, and perhaps a `crop`, the first and last of its
`frames`, `marks` of [frame, x, y, radius] on the main ball, and whether it is `lawful`.
 Every third clip, by name, is the held-out part.
Times are the least CPU time on one core, over that of decoding the same frames to RGB with PyAV. `--height`
first encodes each clip again at that size, to time sizes that the folder lacks.
"""

import argparse
import json
import os
import tempfile
import time
from itertools import islice
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import av
import cv2
import numpy as np
from scipy.stats import bootstrap
from scorer_scenes import share

from physcorr import InputError, Simulation, score
from physcorr.video import open_clip, write_video

NEAR = 0.35  # radii


def decode(path, stop):
    with av.open(path) as file:
        file.streams.video[0].codec_context.thread_count = 1
        for frame in islice(file.decode(video=0), stop):
            frame.to_ndarray(format="rgb24")


def timed(job, repeats):
    times = []
    for _ in range(repeats):
        started, result = time.process_time(), job()
        times.append(time.process_time() - started)
    return result, min(times)


def mark_errors(sim, marks, crop, path):
    """In radii, from each mark to the nearest tracked ball; infinite if that frame has none."""
    with av.open(path) as file:  # marks count stored pixels, which physcorr stretches until they are square
        aspect = float(file.streams.video[0].sample_aspect_ratio or 1)
    shown = (sim.tracks.pictured(sim.tracks.centers) + (crop or (0, 0))[:2]) / (aspect, 1)
    frames = [shown[frame - sim.first_frame : frame - sim.first_frame + 1] for frame, *_ in marks]
    apart = (np.linalg.norm(balls - (x, y), axis=2) / r for balls, (_, x, y, r) in zip(frames, marks, strict=True))
    return [float(np.nanmin(np.append(each, np.inf))) for each in apart]


def judge(folder, clip, repeats=1):
    path, marks = folder / clip["file"], clip.get("marks") or []
    frames = clip.get("frames") and (clip["frames"][0], clip["frames"][1] + 1)

    def track_and_score():
        sim = Simulation.from_video(path, crop=clip.get("crop"), frames=frames)
        return sim, score(sim)

    try:
        (sim, result), seconds = timed(track_and_score, repeats)
    except InputError as error:
        return {"file": clip["file"], "refused": str(error), "counted": False, "marks": [np.inf] * len(marks)}
    return {
        "file": clip["file"],
        "counted": result.balls == clip["balls"],
        "marks": mark_errors(sim, marks, clip.get("crop"), path),
        "seconds": seconds,
        "ratio": seconds / timed(lambda: decode(path, frames and frames[1]), repeats)[1],
        "sim": sim,
        "score": result,
    }


def resized(folder, clip, height, scratch):
    source, name = open_clip(folder / clip["file"], crop=clip.get("crop")), f"{Path(clip['file']).stem}.mp4"
    zoom, (left, top) = height / source.size[1], (clip.get("crop") or (0, 0))[:2]
    size = 2 * round(zoom * source.size[0] / 2), height
    frames = (cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in source.frames())
    write_video(scratch / name, frames, source.fps, crf=20)
    marks = [(t, zoom * (x - left), zoom * (y - top), zoom * r) for t, x, y, r in clip.get("marks") or []]
    return scratch, clip | {"file": name, "crop": None, "marks": marks}


def read_manifest(folder):
    return sorted(json.loads((folder / "manifest.json").read_text("utf-8"))["clips"], key=lambda clip: clip["file"])


def line(row, clip):
    if "refused" in row:
        return f"| {row['file']} | {row['refused']} |"
    result, marks = row["score"], " ".join(f"{error:.2f}" for error in row["marks"])
    size, notes = "{}x{}".format(*row["sim"].scene.look.size), f"{result.camera} {result.shot_end or ''}"
    verdict = f"{clip.get('lawful')}; {result.verdict} {result.plausibility:.2f}: {result.reason}"
    cells = f"{result.balls} of {clip['balls']}", marks, f"{result.scorable}/{result.transitions}", notes.strip()
    return f"| {row['file']} | {size}x{result.frames} | {' | '.join(cells)} | {row['ratio']:.2f} | {verdict} |"


def summarise(rows):
    scored, marks = [row for row in rows if "refused" not in row], np.concatenate([row["marks"] for row in rows])
    print(f"\nscored: {share(['refused' not in row for row in rows])}")
    print(f"right count: {share([row['counted'] for row in rows])}")
    if len(marks):
        print(f"marks within {NEAR} radii: {share(marks < NEAR)}; median {np.median(marks):.3f}")
    ratios, seconds = np.array([(row["ratio"], row["seconds"]) for row in scored]).T
    print(f"time over decoding: {seconds.sum() / (seconds / ratios).sum():.2f} in all; median {np.median(ratios):.2f}")
    print(f"at most 2: {share(ratios <= 2)}")


def summarise_verdicts(rows, clips):
    """A refused clip is unclear, with a plausibility of 0."""
    groups = [
        [row.get("score") for row, clip in zip(rows, clips, strict=True) if clip.get("lawful") is label]
        for label in (True, False)
    ]
    if all(groups):
        called = ([bool(one and one.verdict == "broken") for one in group] for group in groups)
        print("lawful clips called broken: {}\nbroken clips caught: {}".format(*map(share, called)))
        print(f"unclear: {share([not row.get('score') or row['score'].verdict == 'unclear' for row in rows])}")
        values = [[one.plausibility if one else 0 for one in group] for group in groups]
        interval = bootstrap(values, auc, vectorized=False, method="percentile", rng=0).confidence_interval
        print(f"AUC: {auc(*values):.3f} ({interval.low:.3f} to {interval.high:.3f})")


def auc(lawful, broken):
    return (1 + np.sign(np.subtract.outer(lawful, broken)).mean()) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=("all", "tuning", "held-out"), default="all")
    parser.add_argument("--only", nargs="+", default=[""], help="the clips whose names hold one of these")
    parser.add_argument("--height", type=int)
    parser.add_argument("--repeats", type=int, default=2, help="of each timing")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    clips = read_manifest(args.folder)
    clips = [clip for n, clip in enumerate(clips) if args.part in ("all", "held-out" if n % 3 == 2 else "tuning")]
    print(
        "| clip | size | balls | marks, radii | scorable | camera, shot | time over decoding | label; verdict |\n"
        + "|---" * 8
        + "|"
    )
    rows = []
    for clip in (clips := [clip for clip in clips if any(text in clip["file"] for text in args.only)]):
        with tempfile.TemporaryDirectory() as scratch:
            folder, own = resized(args.folder, clip, args.height, Path(scratch)) if args.height else (args.folder, clip)
            rows.append(judge(folder, own, args.repeats))
        print(line(rows[-1], clip), flush=True)
    summarise(rows)
    summarise_verdicts(rows, clips)


if __name__ == "__main__":
    main()
