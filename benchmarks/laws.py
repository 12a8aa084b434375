"""How well the laws are fitted to drawn, compressed and tracked clips, with nothing given.

python benchmarks/laws.py [--scenes 100] [--seed 20000] [--generated 0]

pymunk moves the balls. The fit was tuned on seeds under 20,000.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import binomtest
from scorer_worlds import FPS, random_world, render

from physcorr import InputError, Simulation, score
from physcorr.inference import measure_laws
from physcorr.sim import ESTIMATE_UNITS, Laws, Pendulum, Surface, billiards, billiards_path, draw, simulate
from physcorr.video import open_clip, write_video

SIZE = 320, 240
KINDS = "box", "table", "floor", "ramp", "shelf", "pendulum"


def staged_world(kind, seed):
    """A random scene's look, with one of the new laws. "box" is the random scene itself."""
    world = random_world(seed)
    if kind == "box":
        return world
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    count = min(len(world.radii), 3) if kind == "table" else 1
    radius, floor = rng.uniform(7, 13), rng.uniform(200, 230)
    background = cv2.resize(world.background, SIZE, interpolation=cv2.INTER_AREA)
    laws = Laws(np.full(count, radius), np.ones(count), (0, 0, SIZE[0], floor), (0.0, rng.uniform(250, 600)))
    laws = replace(laws, wall_restitution=rng.uniform(0.4, 0.85))
    x, v = [[rng.uniform(40, 70), rng.uniform(25, 60)]], [[rng.uniform(0, 30), 0]]
    if kind == "table":
        laws = replace(laws, walls=(0, 0, *SIZE), gravity=(0.0, 0.0), friction=rng.uniform(20, 70))
        laws = replace(laws, restitution=rng.uniform(0.7, 1))
        x = np.column_stack([60 + 100 * np.arange(count), rng.uniform(90, 150, count)])
        v = rng.uniform(90, 180, (count, 1)) * np.column_stack([(-1) ** np.arange(count), rng.normal(0, 0.3, count)])
    elif kind == "floor":
        laws = replace(laws, friction=rng.uniform(20, 50), wall_restitution=rng.uniform(0.2, 0.45))
        x, v = [[30, floor - rng.uniform(50, 90)]], [[rng.uniform(80, 120), 0]]
    elif kind == "ramp":
        top = rng.uniform(85, 120)
        laws = replace(laws, surfaces=(Surface(0, top, rng.uniform(180, 280), floor),))
        laws = replace(laws, wall_restitution=rng.uniform(0.2, 0.7))
    elif kind == "shelf":
        top = rng.uniform(60, 120)
        laws, x = replace(laws, surfaces=(Surface(0, top, rng.uniform(100, 140), top),)), [[30, top - radius]]
        v = [[rng.uniform(70, 110), 0]]
    else:
        rod, angle = Pendulum(0, rng.uniform(140, 180), rng.uniform(10, 40), rng.uniform(80, 140)), rng.uniform(0.4, 1)
        laws = replace(laws, pendulums=(rod,), drag=rng.choice([0, rng.uniform(0.05, 0.3)]))
        x, v = [[rod.x + rod.length * np.sin(angle), rod.y + rod.length * np.cos(angle)]], [[0, 0]]
    ink = (30, 30, 30) if background.mean() > 110 else (225, 225, 225)
    background[round(laws.walls[3]) :] = ink
    for ends in laws.surfaces:
        cv2.line(
            background, *np.add(np.reshape(ends, (2, 2)), (0, 1.5)).round().astype(int).tolist(), ink, 2, cv2.LINE_AA
        )
    centers, velocities = simulate(laws, np.array(x, float), np.array(v, float), 75, FPS, "pymunk")
    colors = np.tile(world.colors[0, :count], (len(centers), 1, 1))
    drawn = {"background": background, "radii": laws.radii, "colors": colors, "caption": False}
    return replace(world, laws=laws, centers=centers, velocities=velocities, **drawn)


def true_numbers(world):
    laws, radius = world.laws, np.median(world.radii)
    length = laws.pendulums[0].length if laws.pendulums else np.nan
    values = laws.gravity[1] / radius, laws.restitution, laws.wall_restitution, laws.drag, laws.friction / radius
    return dict(zip(ESTIMATE_UNITS, (*values, length / radius), strict=True))


def share(flags):
    if not len(flags):
        return "none"
    low, high = binomtest(int(sum(flags)), len(flags)).proportion_ci(method="wilson")
    return f"{sum(flags)}/{len(flags)} = {np.mean(flags):.0%} ({low:.0%} to {high:.0%})"


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def fit_over_decode(path, sim):
    fitting = seconds(measure_laws, sim.scene, sim.measured * sim.scene.pixels_per_unit)
    return fitting / seconds(lambda: open_clip(path).read())


def fitted_scenes(path, seeds):
    print("| scenes | penalised rollout-1 under 0.03 | the same under the true laws | median rollout-1 | scorable "
          "| speed ratio | same parts | fit over decoding |\n" + "|---" * 8 + "|")  # fmt: skip
    intervals = defaultdict(list)
    for kind in KINDS:
        rows = []
        for seed in seeds if kind == "box" else seeds[: max(len(seeds) // 4, 1)]:
            world = staged_world(kind, seed)
            write_video(path, render(world), FPS, crf=world.crf)
            try:
                result = score(sim := Simulation.from_video(path))
            except InputError:
                rows.append((0, 0, np.nan, 0, np.nan, 0, np.nan))
                continue
            found, true = sim.scene.laws, world.laws
            same = [
                (len(laws.surfaces), len(laws.pendulums), any(laws.gravity), laws.friction > 0)
                for laws in (found, true)
            ]
            rows.append((
                result.penalised_1 < 0.03, under_true_laws(sim, world) < 0.03, result.rollout_1,
                result.scorable / result.transitions, result.speed_ratio or np.nan, same[0] == same[1],
                fit_over_decode(path, sim),
            ))  # fmt: skip
            for name, truth in true_numbers(world).items():
                if (estimate := sim.scene.estimates[name]) is not None:
                    intervals[name].append((estimate.low <= truth <= estimate.high, (estimate.high - estimate.low) / 2))
        low, floor, errors, scorable, speeds, same, costs = np.array(rows, float).T
        print(f"| {kind} | {share(low.astype(int))} | {floor.sum():.0f} | {np.nanmedian(errors):.4f} "
              f"| {scorable.mean():.1%} | {np.nanmedian(speeds):.2f} | {same.sum():.0f} "
              f"| {np.nanmedian(costs):.1f} |", flush=True)  # fmt: skip
    print("\n| number | 95% intervals that hold the truth | median half-width |\n|---|---|---|")
    for name, unit in ESTIMATE_UNITS.items():
        covered, widths = np.reshape(intervals[name], (-1, 2)).T
        print(f"| {name} | {share(covered.astype(int))} | {np.median(widths):.2g} {unit} |")


def under_true_laws(sim, world):
    """Penalised rollout-1 of the same tracks: the control, which no fit can be expected to beat."""
    scale = sim.scene.pixels_per_unit
    apart = np.linalg.norm(sim.measured[:10, :, None] * scale - world.centers[:10, None], axis=-1)
    order, laws = np.nan_to_num(apart, nan=99).sum(axis=0).argmin(axis=1), world.laws
    laws = replace(
        laws,
        radii=laws.radii[order] / scale,
        masses=laws.masses[order],
        walls=tuple(np.divide(laws.walls, scale)),
        gravity=tuple(np.divide(laws.gravity, scale)),
        friction=laws.friction / scale,
        surfaces=tuple(Surface(*np.divide(ends, scale)) for ends in laws.surfaces),
        pendulums=tuple(Pendulum(rod.ball, *np.divide(rod[1:], scale)) for rod in laws.pendulums),
    )
    again = Simulation.from_centers(sim.measured, replace(sim.scene, laws=laws), status=sim.status)
    return score(replace(again, extras=sim.extras)).penalised_1


def billiards_clips(path, seeds, generated):
    scene, rows = billiards(), defaultdict(list)
    if generated:
        import torch

        from physcorr import BilliardsPipeline

        pipe = BilliardsPipeline.pretrained()
        pipe.set_progress_bar_config(disable=True)
    for n, seed in enumerate(seeds):
        frames = draw(scene, billiards_path(seed)[0])
        clips = {"true": frames, "true, 5 frames": frames[:5]}
        if n < generated:
            sample = pipe(frames[:5], generator=torch.Generator().manual_seed(seed)).frames[0]
            sample = (255 * sample).round().astype(np.uint8)
            clips |= {"generated": sample, "generated, 5 frames": sample[20:25]}
        for name, clip in clips.items():
            write_video(path, clip, scene.fps)
            sim = Simulation.from_video(path)
            rows[name].append((sim.scene.origin == "billiards", fit_over_decode(path, sim)))
    print("\n| billiards clips | given the billiards laws | fit over decoding |\n|---|---|---|")
    for name, found in rows.items():
        recognised, costs = zip(*found, strict=True)
        print(f"| {name} | {share(recognised)} | {np.median(costs):.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=100, help="random boxes; a quarter as many of each other kind")
    parser.add_argument("--seed", type=int, default=20_000)
    parser.add_argument("--generated", type=int, default=0, help="samples of the built-in model, which needs torch")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, seeds = Path(folder) / "clip.mp4", range(args.seed, args.seed + args.scenes)
        fitted_scenes(path, seeds)
        billiards_clips(path, seeds, args.generated)


if __name__ == "__main__":
    main()
