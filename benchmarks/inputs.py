"""One clip saved ten ways, and a large folder on one worker and on every core.

python benchmarks/inputs.py [ways] [folder] [--seeds N] [--clips N]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from physcorr import score
from physcorr.runs.processes import cores
from physcorr.sim import billiards, billiards_path, draw
from physcorr.video import write_video

COUNTS = ("frames", "balls", "scorable", "transitions", "missing", "wrong_color", "extra")
FIRST_SEED = 10_000


def encode(path, frames, codec="libx264", layout="yuv420p", matrix=Colorspace.ITU601, turned=False):
    """With PyAV alone, at the quality that most tools default to."""
    quality = {"libx264": {"crf": "23"}, "libvpx-vp9": {"crf": "31", "b": "0", "speed": "4"}, "mpeg4": {"qmax": "4"}}
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=15, options=quality[codec])
        context = stream.codec_context
        context.height, context.width, context.pix_fmt, context.thread_count = *frames.shape[1:3], layout, 1
        context.colorspace, context.color_range = matrix, ColorRange.MPEG
        if turned:
            stream.set_display_rotation(90)
        for pixels in np.rot90(frames, -turned, (1, 2)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            container.mux(stream.encode(frame.reformat(format=layout, dst_colorspace=matrix)))
        container.mux(stream.encode())
    return path


def saved_ways(frames, folder):
    """The clip as a plain MP4, and then in each other way."""

    def resized(side):
        return np.stack([cv2.resize(frame, (side, side), interpolation=cv2.INTER_CUBIC) for frame in frames])

    images = list(map(Image.fromarray, frames))
    images[0].save(folder / "a.gif", save_all=True, append_images=images[1:], duration=[70, 60, 70] * len(images))
    for index, image in enumerate(images):
        image.save(folder / f"{index}.png")
    return {
        "H.264 MP4": encode(folder / "plain.mp4", frames),
        "MOV": encode(folder / "a.mov", frames),
        "VP9 WebM": encode(folder / "a.webm", frames, "libvpx-vp9"),
        "MPEG-4 AVI": encode(folder / "a.avi", frames, "mpeg4"),
        "BT.709": encode(folder / "709.mp4", frames, matrix=Colorspace.ITU709),
        "4:4:4": encode(folder / "444.mp4", frames, layout="yuv444p"),
        "2x size": encode(folder / "2x.mp4", resized(256)),
        "4x size": encode(folder / "4x.mp4", resized(512)),
        "rotation flag": encode(folder / "turned.mp4", frames, turned=True),
        "GIF": folder / "a.gif",
        "PNG folder": folder,
        "odd size": encode(folder / "odd.mp4", resized(127), layout="yuv444p"),
    }


def ways(folder, args):
    """Every other clip is faulty, as a model's would be: its balls wobble, and one vanishes for three frames."""
    found = {}
    for seed in range(FIRST_SEED, FIRST_SEED + args.seeds):
        centers = billiards_path(seed)[0]
        if seed % 2:
            centers[5:] += np.random.default_rng(seed).normal(0, 0.03, centers[5:].shape)
            centers[20:23, 2] = np.nan
        frames = draw(billiards(), centers)
        saved = saved_ways(frames, folder)
        for scene in ("billiards", None):
            exact = score(frames, scene, fps=15)
            for way, path in saved.items():
                result = score(path, scene)
                same = all(getattr(result, name) == getattr(exact, name) for name in COUNTS)
                found.setdefault(way, {}).setdefault(scene, []).append((same, abs(result.rollout_1 - exact.rollout_1)))
    print(
        "| saved as | same counts, given scene | largest change in rollout-1 | same counts, inferred | largest change |"
    )
    print("|---|---|---|---|---|")
    for way, scenes in found.items():
        cells = [
            f"{sum(same for same, _ in each)}/{len(each)} | {max(gap for _, gap in each):.4f}"
            for each in scenes.values()
        ]
        print(f"| {way} | {' | '.join(cells)} |")


def large_folder(folder, args):
    for seed in range(args.clips):
        if seed < 10:
            write_video(folder / f"{seed}.mp4", draw(billiards(), billiards_path(FIRST_SEED + seed)[0]), 15)
        else:
            shutil.copy(folder / f"{seed % 10}.mp4", folder / f"{seed}.mp4")
    score(folder / "0.mp4", "billiards")  # compiles
    print("| workers | clips | seconds, whole process | clips a second |\n|---|---|---|---|")
    for workers in (1, cores()):
        command = [sys.executable, "-m", "physcorr.cli", "score", folder, "--scene", "billiards", "--json"]
        started = time.perf_counter()
        subprocess.run([*command, "--workers", str(workers)], check=True, capture_output=True)
        seconds = time.perf_counter() - started
        print(f"| {workers} | {args.clips} | {seconds:.1f} | {args.clips / seconds:.0f} |")


if __name__ == "__main__":
    parts = {"ways": ways, "folder": large_folder}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--clips", type=int, default=2000)
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch), arguments)
        print()
