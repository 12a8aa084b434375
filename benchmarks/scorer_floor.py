"""The scorer's floor on true billiards clips saved as H.264 at CRF 18, and the exact engine's errors.

python benchmarks/scorer_floor.py
"""

import tempfile
from pathlib import Path

import numpy as np

from physcorr import score
from physcorr.eval.statistics import mean_interval
from physcorr.sim import billiards, billiards_path, draw, simulate, stepped
from physcorr.video import write_video

SEEDS, SCENE = range(10_000, 10_064), billiards()


def floor():
    results = {"known": [], "inferred": []}
    with tempfile.TemporaryDirectory() as folder:
        for seed in SEEDS:
            write_video(path := Path(folder) / "clip.mp4", draw(SCENE, billiards_path(seed)[0]), SCENE.fps, crf=18)
            results["known"].append(score(path, SCENE))
            results["inferred"].append(score(path))
    print("| scene | rollout-1 (95% interval) | rollout-5 | clips at 220/220 | clips flagged |\n|---|---|---|---|---|")
    for name, scores in results.items():
        means = (mean_interval([getattr(one, field) for one in scores]) for field in ("rollout_1", "rollout_5"))
        errors = " | ".join(f"{mean.mean:.4f} ({mean.low:.4f} to {mean.high:.4f})" for mean in means)
        whole, flagged = sum(one.scorable == 220 for one in scores), sum(bool(one.violations) for one in scores)
        print(f"| {name} | {errors} | {whole}/{len(scores)} | {flagged} |")


def engine():
    rows = []
    for seed in SEEDS:
        xs, vs = billiards_path(seed, 1000)
        energy = (vs**2).sum(axis=(1, 2))
        back, _ = simulate(SCENE.laws, xs[48], -vs[48], 49, SCENE.fps, "exact")
        other = xs[:6].copy()
        stepped.fill_path(other, vs[:6].copy(), 1 / SCENE.fps, SCENE.laws, substeps=2000)
        rows.append([np.ptp(energy) / energy[0], np.abs(back[::-1] - xs[:49]).max(), np.abs(other - xs[:6]).max()])
    names = "relative energy drift, 1,000 frames", "path error when reversed, 49 frames", "from pymunk, 5 frames"
    print("\n| exact engine | median | worst |\n|---|---|---|")
    for name, values in zip(names, np.transpose(rows), strict=True):
        print(f"| {name} | {np.median(values):.1e} | {values.max():.1e} |")


if __name__ == "__main__":
    floor()
    engine()
