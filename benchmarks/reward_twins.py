"""Does the reward prefer a lawful clip to its broken twin, with no scene given?

    python benchmarks/reward_twins.py [--pairs 500] [--seed 20000]

Side and top views, 1 to 8 balls, 8 to 120 fps, ramps and friction. pymunk moves the balls; each clip is an H.264 file.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scorer_scenes import share
from scorer_worlds import World, random_background, random_color, random_places, render

from physcorr.dpo.reward import Candidate, PhysicsRM
from physcorr.sim import Laws, Surface, simulate
from physcorr.video import write_video

RATES = (8, 12, 16, 24, 30, 60, 120)
FAULTS = ("kicked", "turned", "jumped", "vanished", "frozen", "slowed", "gaining", "swelling", "rising")


def lawful_world(rng, fps):
    """A world whose picture shows its floor and its ramp, if it has them."""
    width, height, side = int(rng.choice([192, 256])), int(rng.choice([144, 192])), rng.random() < 0.6
    count, ground = int(rng.integers(1, 9)), str(rng.choice(["white", "colour", "gradient", "texture"]))
    radii, background = np.full(count, rng.uniform(6, 10)), random_background(rng, ground, width, height)
    floor, surfaces = height - side * int(rng.integers(10, 30)), ()
    dark = tuple((background.mean(axis=(0, 1)) * 0.55).tolist())
    background[floor:] = dark
    ceiling = floor
    if side and rng.random() < 0.4:
        foot, ceiling = int(rng.uniform(0.35, 0.6) * width), int(floor - rng.uniform(0.15, 0.35) * height)
        cv2.fillPoly(background, [np.array([(0, ceiling), (foot, floor), (0, floor)])], dark, cv2.LINE_AA)
        surfaces = (Surface(0, ceiling, foot, floor),)
    pace = min(fps / 20, 1.5)  # clips at a low rate are slow, as generated ones are
    laws = Laws(
        radii,
        np.ones(count),
        (0.0, 0.0, width, floor),
        gravity=(0.0, side * rng.uniform(200, 500) * pace**2),
        restitution=rng.uniform(0.8, 1),
        wall_restitution=rng.uniform(0.7, 0.95),
        friction=rng.choice([0, rng.uniform(3, 12) * pace**2]),
        surfaces=surfaces,
    )
    centers = random_places(rng, radii, np.array([0, 0, width, ceiling - 10.0]))
    start = pace * rng.uniform(50, 110, (count, 1)) * _turns(rng.uniform(0, 2 * np.pi, count))[:, 0]
    frames = round(fps * rng.uniform(2, 3) / pace)
    centers, velocities = simulate(laws, centers, start, frames, fps, "pymunk")
    colors = np.tile([random_color(rng, background) for _ in range(count)], (frames, 1, 1))
    return World(ground, background, radii, colors, laws, centers, velocities, 0, rng.random() < 0.5, False, 18)


def _turns(angles):
    return np.moveaxis([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]], -1, 0)


def broken_frames(world, fault, fps, rng):
    """The twin's frames, or None if this world leaves no room for the fault. It starts with a ball in the open."""
    frames, laws, radius = len(world.centers), world.laws, world.radii[0]
    for frame in rng.permutation(np.arange(frames // 5, 3 * frames // 5)):
        x, v, ball = world.centers[frame].copy(), world.velocities[frame].copy(), rng.integers(len(world.radii))
        speed = np.linalg.norm(v[ball])
        if speed > 3 * radius * min(fps / 20, 1) and _room(world, x, ball) > radius / 2 + 2 * speed / fps:
            break
    else:
        return None
    if fault == "swelling":
        growth = np.geomspace(1, rng.choice([0.55, 1.7]), frames - frame).tolist()
        scaled = [np.where(np.arange(len(x)) == ball, each, 1) * world.radii for each in [1] * frame + growth]
        stills = (replace(world, centers=world.centers[[t]], radii=radii) for t, radii in enumerate(scaled))
        return np.concatenate([render(each) for each in stills])
    if fault in ("frozen", "slowed"):
        rate = 0.0 if fault == "frozen" else rng.uniform(0.25, 0.5)
        rest = (
            simulate(laws, x, v, frames - frame, fps / rate, "pymunk")[0] if rate else x[None].repeat(frames - frame, 0)
        )
        return render(replace(world, centers=np.concatenate([world.centers[:frame], rest])))
    if fault == "kicked":
        v[ball] *= rng.uniform(1.7, 2.5)
    elif fault == "turned":
        v[ball] = v[ball] @ _turns(rng.uniform(0.9, 2 * np.pi - 0.9, 1))[0]
    elif fault == "jumped":
        x[ball] += rng.uniform(2, 4) * radius * _turns(rng.uniform(0, 2 * np.pi, 1))[0, 0]
        if _room(world, x, ball) < 0:
            return None
    elif fault == "vanished":
        x[ball] = np.nan
    elif fault == "gaining":
        laws = replace(laws, wall_restitution=rng.uniform(1.2, 1.35))
    elif fault == "rising":
        laws = replace(laws, gravity=(0.0, -(laws.gravity[1] or 150 * min(fps / 20, 1.5) ** 2)), friction=0.0)
    rest, velocities = simulate(laws, x, v, frames - frame, fps, "pymunk")
    if fault == "gaining" and not _gains(laws, rest[: -fps // 4], velocities[: -fps // 4]):
        return None
    return render(replace(world, centers=np.concatenate([world.centers[:frame], rest])))


def _gains(laws, centers, velocities):
    """Whether a bounce has added a fifth to the energy, while the balls are still slow enough to be seen."""
    heights = laws.walls[3] - laws.radii - centers[..., 1]
    energies = ((velocities**2).sum(axis=2) / 2 + laws.gravity[1] * heights).sum(axis=1)
    return 1.2 < (energies / np.minimum.accumulate(energies)).max() < 8


def _room(world, centers, ball):
    """The gap from a ball to whatever is nearest."""
    at, (left, top, right, bottom) = centers[ball], world.laws.walls
    gaps = [at[0] - left, at[1] - top, right - at[0], bottom - at[1]]
    gaps += np.delete(np.linalg.norm(centers - at, axis=1) - world.radii, ball).tolist()
    for x0, y0, x1, y1 in world.laws.surfaces:
        gaps.append(((y1 - y0) * (at[0] - x0) - (x1 - x0) * (at[1] - y0)) / np.hypot(x1 - x0, y1 - y0))
    return min(gaps) - world.radii[ball]


def twins(seed):
    """The fault, the rate, and the lawful and the broken clip's frames."""
    rng, fault = np.random.default_rng(seed), FAULTS[seed % len(FAULTS)]
    fps = int(rng.choice(RATES))
    while (broken := broken_frames(world := lawful_world(rng, fps), fault, fps, rng)) is None:
        pass
    return fault, fps, render(world), broken


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=20_000)
    args = parser.parse_args()
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("lawful.mp4", "broken.mp4")]
        for seed in range(args.seed, args.seed + args.pairs):
            fault, fps, *clips = twins(seed)
            for path, frames in zip(paths, clips, strict=True):
                write_video(path, frames, fps)
            lawful, broken = PhysicsRM()(list(map(Candidate, paths)))
            for name in ("all", fault, f"{fps} fps"):
                rows[name].append((lawful.physcore > broken.physcore, lawful.verdict.second, not broken.verdict.second))
    print("| pairs | the lawful one is preferred | it is called lawful | its twin is not |\n|---|---|---|---|")
    for name in ("all", *FAULTS, *(f"{fps} fps" for fps in RATES)):
        if rows[name]:
            print(f"| {name} | {' | '.join(map(share, zip(*rows[name], strict=True)))} |")


if __name__ == "__main__":
    main()
