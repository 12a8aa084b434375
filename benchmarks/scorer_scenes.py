"""Score scenes of random look and laws with nothing given, clean and with one planted violation each.

python benchmarks/scorer_scenes.py [--scenes 200] [--seed 10000]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest
from scorer_worlds import FPS, plant, random_world, render

from physcorr import InputError, Simulation, score
from physcorr.video import write_video


def judge_clean(video, centers, gravity=(0.0, 0.0)):
    """What the scorer gets right about a clip that obeys its laws. The truth is in pixels."""
    try:
        result = score(sim := Simulation.from_video(video))
    except InputError as error:
        return {"counted": False, "flagged": True, "scorable": 0, "errors": [], "gravity": np.inf, "said": [str(error)]}
    scale = sim.scene.pixels_per_unit
    apart = np.linalg.norm(sim.measured[:, :, None] * scale - centers[:, None], axis=-1)
    errors = apart[:, *linear_sum_assignment(np.nan_to_num(apart[:10], nan=99).sum(axis=0))]
    return {
        "counted": result.balls == centers.shape[1],
        "flagged": bool(result.violations),
        "scorable": result.scorable / result.transitions,
        "ranking_error": result.ranking_error,
        "errors": errors[np.isfinite(errors)],
        "gravity": np.linalg.norm(np.array(sim.scene.laws.gravity) * scale - gravity) / (gravity[1] or 1e-9),
        "said": list(map(str, result.violations)),
    }


def judge_planted(kind, frame, video):
    """Whether a violation is named within a frame of the planted one, and whether by the same name."""
    try:
        violations = score(video).violations
    except InputError as error:
        return {"found": False, "named": False, "said": [str(error)]}
    near = [violation.kind for violation in violations if abs(violation.frame - frame) <= 1]
    return {"found": bool(near), "named": kind in near, "said": list(map(str, violations))}


def share(flags):
    low, high = binomtest(int(sum(flags)), len(flags)).proportion_ci(method="wilson")
    return f"{sum(flags)}/{len(flags)} = {np.mean(flags):.1%} ({low:.1%} to {high:.1%})"


def print_table(clean, falling, planted):
    gravity = np.array([row["gravity"] for row in clean])
    medians = [np.median(row["errors"]) for row in clean if len(row["errors"])]
    rows = {
        "right ball count": share([row["counted"] for row in clean]),
        "median centre error": f"{np.median(np.concatenate([row['errors'] for row in clean])):.3f} px",
        "scenes whose own median is under 0.1 px": share([median < 0.1 for median in medians]),
        "gravity within 2%": f"{share(gravity[falling] < 0.02)}; median error {np.median(gravity[falling]):.2%}",
        "no gravity, where there is none": share(gravity[~falling] == 0),
        "ranking_error under 0.05": share([row.get("ranking_error", np.inf) < 0.05 for row in clean]),
        "clean clips flagged": share([row["flagged"] for row in clean]),
        "violations found within a frame": share([row["found"] for row in planted]),
        "and given the planted name": share([row["named"] for row in planted]),
    }
    print("| measure | result (95% interval) |\n|---|---|")
    print("\n".join(f"| {name} | {value} |" for name, value in rows.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=10_000)
    args = parser.parse_args()
    clean, falling, planted = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clip.mp4"
        for seed in range(args.seed, args.seed + args.scenes):
            world = random_world(seed)
            write_video(path, render(world), FPS, crf=world.crf)
            clean.append(judge_clean(path, world.centers, world.laws.gravity))
            falling.append(any(world.laws.gravity))
            if (fault := plant(world, seed)) is not None:
                write_video(path, render(fault[0]), FPS, crf=world.crf)
                planted.append(judge_planted(*fault[1:], path))
    print_table(clean, np.array(falling), planted)


if __name__ == "__main__":
    main()
