"""Time the scorer beside decoding alone and trackpy, on the same files and one core. Needs `pip install trackpy`.

python benchmarks/scorer_speed.py
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
import trackpy

from physcorr import Simulation, score
from physcorr.sim import CLIP_FRAMES, billiards, billiards_path, draw, simulate
from physcorr.sim.conditions import box_scene
from physcorr.video import open_clip, write_video


def box_clip(balls, radius, size):
    rng, world = np.random.default_rng(10_000), (10.0, 10 * size[1] / size[0])
    scene = box_scene(np.full(balls, radius), rng.integers(70, 256, (balls, 3)), world, 15, 0.0, size[0])
    start = (rng.permutation(np.argwhere(np.ones((8, 8))))[:balls] + 0.5) / 8 * world
    return scene, simulate(scene.laws, start, rng.normal(0, 6 * radius, start.shape), CLIP_FRAMES, 15)[0]


def with_pyav(path):
    with av.open(path) as file:
        file.streams.video[0].codec_context.thread_count = 1
        for frame in file.decode(video=0):
            frame.to_ndarray(format="rgb24")


def with_trackpy(path, radius, count):
    frames = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in open_clip(path, max_frames=count).read()]
    found = trackpy.batch(frames, 2 * round(radius) + 1, minmass=10 * radius**2, processes=1)
    return trackpy.link(found, 2 * radius, adaptive_stop=1)


def milliseconds(jobs, seconds):
    """The least CPU time of each job. They take turns, so that all meet the same load."""
    times, started = [], time.process_time()
    while len(times) < 2 or time.process_time() - started < seconds:
        marks = [time.process_time()]
        for job in jobs:
            job()
            marks.append(time.process_time())
        times.append(np.diff(marks))
    return 1000 * np.min(times, axis=0)


def row(name, path, scene):
    if Simulation.from_video(path).scene.balls != scene.balls:
        raise SystemExit(f"{name}: the wrong number of balls was inferred")
    jobs = with_pyav, lambda path: open_clip(path).read(), lambda path: score(path, scene), score
    pyav, reader, known, inferred = milliseconds([lambda job=job: job(path) for job in jobs], 2)
    # On large frames trackpy takes minutes, so it is timed on two of them and scaled.
    count = CLIP_FRAMES if max(scene.look.size) <= 128 else 2
    other = milliseconds([lambda: with_trackpy(path, scene.look.radii[0], count)], 0)[0] * CLIP_FRAMES / count
    times = " | ".join(f"{value:.1f}" for value in (pyav, reader, known, inferred, other))
    ratios = f"{known / pyav:.2f} | {known / reader:.2f} | {other / known:.0f} | {other / inferred:.0f}"
    return f"| {name} | {times} | {ratios} |"


def main():
    cv2.setNumThreads(1)
    trackpy.quiet()
    clips = {
        "billiards, 128 px": (billiards(), billiards_path(10_000)[0]),
        "5 balls, 720p": box_clip(5, 0.12, (1280, 720)),
        "64 balls, 512 px": box_clip(64, 0.2, (512, 512)),
    }
    columns = "49 frames; ms", "PyAV", "our reader", "known scene", "inferred", "trackpy"
    columns += "known / PyAV", "known / reader", "trackpy / known", "trackpy / inferred"
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (scene, centers) in clips.items():
            write_video(path := Path(folder) / "clip.mp4", draw(scene, centers), 15)
            print(row(name, path, scene), flush=True)


if __name__ == "__main__":
    main()
