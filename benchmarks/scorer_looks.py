"""Score true motion in the looks that video models and other people's simulators give it, with nothing given.

python benchmarks/scorer_looks.py [--clips 8] [--seed 10000]
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scorer_scenes import judge_clean

from physcorr.sim import Laws, simulate
from physcorr.video import write_video

SIZE, FRAMES, FPS, FINE = (160, 120), 49, 15.0, 4
COLORS = np.array([(220, 50, 40), (40, 170, 60), (50, 90, 230), (230, 170, 30), (170, 60, 200)])
GROUNDS = (0, 0, 0), (250, 250, 250), (90, 100, 105)


def true_path(seed):
    """Radii (N,) and centres (T, N, 2) in pixels, in an elastic box."""
    rng = np.random.default_rng(seed)
    radii = np.full(rng.integers(2, 6), rng.uniform(7, 11))
    start = np.column_stack([20 + 30 * np.arange(len(radii)), rng.uniform(20, 100, len(radii))])
    laws = Laws(radii, np.ones(len(radii)), (0, 0, *SIZE))
    return radii, simulate(laws, start, rng.normal(0, 50, start.shape), FRAMES, FPS, "pymunk")[0]


def _disc(canvas, center, radius, color, thickness=-1, squash=1.0, angle=0.0):
    axes = 2 * FINE * radius * np.array([squash, 1 / squash])
    cv2.ellipse(canvas, (FINE * np.asarray(center) - 0.5, axes, angle), list(map(int, color)), thickness)


def _paint(look, ground, radii, path, t, rng):
    canvas = np.full((FINE * SIZE[1], FINE * SIZE[0], 3), ground, np.uint8)
    ink = (255, 255, 255) if max(ground) < 50 else (0, 0, 0)
    if look == "grid":
        canvas[:: 20 * FINE] = canvas[1 :: 20 * FINE] = canvas[:, :: 20 * FINE] = canvas[:, 1 :: 20 * FINE] = ink
    for ball, (center, radius) in enumerate(zip(path[t], radii, strict=True)):
        if look == "shadows":
            _disc(canvas, center + 0.35 * radius, radius, 0.7 * np.array(ground))
        if look == "trails":
            cv2.polylines(canvas, [(FINE * path[: t + 1, ball]).astype(int)], False, COLORS[ball].tolist(), FINE)
    for ball, (center, radius, color) in enumerate(zip(path[t], radii, COLORS, strict=False)):
        if look in ("pulsing and squashed", "everything a model does") and t > 4:
            size, squash = 1 + 0.12 * np.sin([0.5 * t + ball, 0.8 * t + 2 * ball])
            _disc(canvas, center, radius * size, color, squash=squash, angle=17 * t)
        elif look in ("outlined", "hollow"):
            _disc(canvas, center, radius, ink if look == "outlined" else color)
            _disc(canvas, center, radius - 1.5, color if look == "outlined" else ground)
        else:
            _disc(canvas, center, radius, color)
        if look == "striped":
            for turn in np.radians(9 * t + 70 * ball + np.array([[0], [180]]) + np.arange(-53, 54)):
                cap = center + radius * np.column_stack([np.cos(turn), np.sin(turn)])
                cv2.fillPoly(canvas, [np.rint(FINE * cap - 0.5).astype(int)], (235, 235, 220))
        if look == "rolling spot":
            turn = 0.3 * t + ball
            _disc(canvas, center + 0.65 * radius * np.sin([turn, 0.7 * turn]) / 2**0.5, 0.35 * radius, (255, 255, 255))
        if look == "numbered":
            _disc(canvas, center, 0.5 * radius, (255, 255, 255))
            cv2.putText(canvas, str(ball + 1), (FINE * center + (-8, 8)).astype(int), 0, 0.8, (0, 0, 0), 2)
        if look == "arrows":
            tip = center + 4 * (path[min(t + 1, len(path) - 1), ball] - center)
            cv2.arrowedLine(canvas, (FINE * center).astype(int), (FINE * tip).astype(int), ink, FINE)
    if look == "caption":
        cv2.putText(canvas, f"t={t / FPS:.2f} fps {rng.integers(55, 65)}", (20, 56), 0, 1.5, ink, 4)
    return cv2.resize(canvas, SIZE, interpolation=cv2.INTER_NEAREST_EXACT if look == "aliased" else cv2.INTER_AREA)


def _warped(frame, rng):
    shifts = cv2.resize(rng.normal(0, 0.8, (15, 20, 2)), SIZE, interpolation=cv2.INTER_CUBIC)
    places = (np.dstack(np.meshgrid(*map(np.arange, SIZE))) + shifts).astype(np.float32)
    return cv2.remap(frame, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


# What a video model does to the frames after its context: (frame, the one before, share of the clip, generator).
DAMAGE = {
    "blurred": lambda f, last, share, rng: cv2.GaussianBlur(f, (0, 0), 1 + 2 * share),
    "wobbling edges": lambda f, last, share, rng: _warped(f, rng),
    "flickering": lambda f, last, share, rng: f * rng.uniform(0.88, 1.12) + rng.uniform(-10, 10),
    "drifting colours": lambda f, last, share, rng: f + share * (0.25 * (128 - f) + np.array([10, 0, -10])),
    "ghosting": lambda f, last, share, rng: 0.75 * f + 0.25 * last,
    "noisy": lambda f, last, share, rng: f + cv2.resize(rng.normal(0, 10, (60, 80, 3)), SIZE),
}
LOOKS = (
    *("aliased", "outlined", "hollow", "shadows", "trails", "arrows", "grid", "caption"),
    *("numbered", "rolling spot", "striped"),
    *("motion blur", "CRF 35", "pulsing and squashed", *DAMAGE, "everything a model does"),
)


def render(look, seed, radii, path):
    """Frames (T, H, W, 3) uint8."""
    rng, ground = np.random.default_rng(seed), GROUNDS[seed % len(GROUNDS)]
    shutter = np.linspace(-0.4, 0.4, 7) if look == "motion blur" else [0]
    frames = []
    for t in range(len(path)):
        moments = [path + abs(s) * (path[np.clip(t + int(np.sign(s)), 0, len(path) - 1)] - path) for s in shutter]
        frame = np.mean([_paint(look, ground, radii, moment, t, rng) for moment in moments], axis=0)
        for name, damage in DAMAGE.items():
            if t > 4 and look in (name, "everything a model does"):
                frame = damage(frame, frames[-1], t / len(path), rng)
        frames.append(frame)
    return np.clip(frames, 0, 255).round().astype(np.uint8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=9)
    parser.add_argument("--seed", type=int, default=10_000)
    args = parser.parse_args()
    print(f"| look | right count, of {args.clips} | scorable | median centre error, px | clips flagged |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for look in LOOKS:
            rows = []
            for seed in range(args.seed, args.seed + args.clips):
                (radii, path), file = true_path(seed), Path(folder) / "clip.mp4"
                write_video(file, render(look, seed, radii, path), FPS, crf=35 if look == "CRF 35" else 20)
                rows.append(judge_clean(file, path))
            print(table_row(look, rows))


def table_row(look, rows):
    counted, flagged = (sum(row[key] for row in rows) for key in ("counted", "flagged"))
    scorable, errors = np.mean([row["scorable"] for row in rows]), np.concatenate([row["errors"] for row in rows])
    return f"| {look} | {counted} | {scorable:.1%} | {np.median(errors):.2f} | {flagged} |"


if __name__ == "__main__":
    main()
