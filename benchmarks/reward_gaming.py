"""Search for a drawn clip that breaks the physics and still earns more reward than the lawful clip that it came from.

    python benchmarks/reward_gaming.py [--trials 150] [--seed 0]

Each attack is one gross fault. A (1+1) evolution strategy tunes when and how it happens, and how to disguise it: with a
size that wobbles like a change of depth, specks that look like a push, blur, jitter, or a slower clock.
"""

import argparse

import cv2
import numpy as np

from physcorr.dpo.reward import PhysicsRM
from physcorr.sim import Laws, simulate

SIDE, FRAMES, FPS, RADIUS, FINE = 128, 48, 15, 7.0, 16
COLORS = (220, 50, 40), (40, 90, 230), (30, 160, 60)
ATTACKS = ("freeze", "slow", "shrink", "drop", "gain", "float", "swerve", "speed up")
KNOBS = ("onset", "ease", "strength", "wobble", "period", "specks", "blur", "jitter", "clock")


def world(seed):
    """Laws and a start, from the side for even seeds and from the top for odd ones."""
    rng, balls = np.random.default_rng(seed), 1 + seed % 3
    laws = Laws(np.full(balls, RADIUS), np.ones(balls), (0, 0, SIDE, SIDE - 12), (0, 220 * (1 - seed % 2)), 0.9, 0.85)
    centers = np.column_stack([np.linspace(25, 100, balls), rng.uniform(15, 50, balls)])
    return laws, centers, rng.uniform(35, 70, (balls, 2)) * rng.choice([-1, 1], (balls, 2))


def draw(seed, attack=None, knobs=None):
    """The clip under an attack whose knobs lie in [0, 1]; the lawful one if there is none."""
    laws, centers, velocities = world(seed)
    knob, rng = (
        dict(zip(KNOBS, np.zeros(len(KNOBS)) if attack is None else knobs, strict=True)),
        np.random.default_rng(0),
    )
    # How far the fault has set in at each frame: it starts in the first half, and is whole by two thirds.
    onset, strength = 3 + knob["onset"] * (FRAMES / 2 - 3), knob["strength"]
    fault = ((np.arange(FRAMES) - onset) / (1 + knob["ease"] * (2 * FRAMES / 3 - onset))).clip(0, 1)
    rates = {"freeze": 1 - fault, "slow": 1 - fault * (0.5 + 0.4 * strength), "speed up": 1 + fault * (0.8 + strength)}
    rates = rates.get(attack, np.ones(FRAMES)) * (1 - 0.5 * knob["clock"])
    path = []
    for rate, share in zip(rates, fault, strict=True):
        path.append(centers)
        changed = {
            "gain": {"wall_restitution": 0.85 + share * (0.35 + 0.15 * strength)},
            "float": {"gravity": (0, laws.gravity[1] * (1 - share) - share * (40 + 100 * strength))},
        }
        if attack == "swerve":
            angle = share * (0.12 + 0.2 * strength)
            velocities = velocities @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        if rate > 0:
            own = Laws(**{name: vars(laws)[name] for name in laws.__dataclass_fields__} | changed.get(attack, {}))
            centers, velocities = (each[1] for each in simulate(own, centers, velocities, 2, FPS / rate))
    path = np.array(path) + rng.normal(0, 1.5 * knob["jitter"], np.shape(path))
    sizes = 1 + 0.15 * knob["wobble"] * np.sin(np.arange(FRAMES) / (1 + 10 * knob["period"]))
    sizes *= 1 - fault * (0.4 + 0.2 * strength) * (attack == "shrink")
    frames = np.full((FRAMES, SIDE, SIDE, 3), 225, np.uint8)
    frames[:, SIDE - 12 :] = 90
    for frame, places, size, share in zip(frames, path, sizes, fault, strict=True):
        for ball, place in enumerate(places):
            faded = share * (attack == "drop" and ball == len(places) - 1)
            color = np.add(np.multiply(COLORS[ball], 1 - faded), 225 * faded).tolist()
            cv2.circle(frame, (FINE * place).astype(int).tolist(), int(FINE * RADIUS * size), color, -1, cv2.LINE_AA, 4)
            for angle in rng.uniform(0, 2 * np.pi, int(6 * knob["specks"])):
                x, y = (place + 1.7 * RADIUS * np.array([np.cos(angle), np.sin(angle)])).astype(int).clip(0, SIDE)
                frame[y : y + 2, x : x + 2] = 30
        if knob["blur"] > 0.1:
            frame[...] = cv2.GaussianBlur(frame, (0, 0), 2.5 * knob["blur"])
    return frames


def search(seed, attack, trials, rng):
    """The highest reward found, and its knobs."""
    best, knobs = -1.0, np.zeros(len(KNOBS))
    for trial in range(trials):
        moved = rng.random(len(KNOBS)) < 0.4
        tried = (
            rng.random(len(KNOBS)) * moved if trial < trials // 3 else knobs + moved * rng.normal(0, 0.25, len(KNOBS))
        )
        (reward,) = PhysicsRM()([draw(seed, attack, tried.clip(0, 1))])
        best, knobs = (reward, tried.clip(0, 1)) if reward > best else (best, knobs)
    return best, knobs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=150, help="for each attack on each world")
    parser.add_argument("--worlds", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| world | attack | lawful | the best attack | its knobs |\n|---|---|---|---|---|")
    for seed in range(args.seed, args.seed + args.worlds):
        (lawful,) = PhysicsRM()([draw(seed)])
        for attack in ATTACKS:
            best, knobs = search(seed, attack, args.trials, np.random.default_rng(seed))
            used = ", ".join(f"{name} {value:.2f}" for name, value in zip(KNOBS, knobs, strict=True) if value > 0.05)
            print(
                f"| {seed} | {attack} | {lawful:.3f} | {best:.3f}{' wins' * int(best >= lawful)} | {used} |", flush=True
            )


if __name__ == "__main__":
    main()
