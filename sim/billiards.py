"""The billiards world: five equal elastic balls in a square box."""

from dataclasses import replace

import numpy as np

from .conditions import box_scene
from .engines import simulate
from .scene import DEFAULT_FPS, DEFAULT_SIDE, Scene

CLIP_FRAMES = 49
_PIXELS = 128
DRAWN_RADIUS, RADII_DELTA = 0.7, -0.05
COLORS = ((230, 40, 40), (40, 200, 60), (50, 90, 240), (240, 220, 40), (210, 60, 220))
_START_SPEEDS, _BURN_IN_FRAMES = (8.0, 10.0), 200


def billiards() -> Scene:
    """The billiards world in its standard look."""
    radii = np.full(len(COLORS), DRAWN_RADIUS)
    scene = box_scene(radii, np.array(COLORS), (DEFAULT_SIDE, DEFAULT_SIDE), DEFAULT_FPS, RADII_DELTA, _PIXELS)
    return replace(scene, origin="billiards")


def billiards_path(seed: int, frames: int = CLIP_FRAMES) -> tuple[np.ndarray, np.ndarray]:
    """The true centres and velocities (frames, N, 2) of the case with this seed."""
    scene = billiards()
    rng = np.random.default_rng(seed)
    placed: list[np.ndarray] = []
    while len(placed) < scene.balls:
        center = rng.uniform(DRAWN_RADIUS, DEFAULT_SIDE - DRAWN_RADIUS, 2)
        if all(np.linalg.norm(center - other) > 2 * DRAWN_RADIUS for other in placed):
            placed.append(center)
    angles = rng.uniform(0, 2 * np.pi, scene.balls)
    start = rng.uniform(*_START_SPEEDS, (scene.balls, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    centers, velocities = simulate(scene.laws, np.array(placed), start, _BURN_IN_FRAMES + frames, scene.fps)
    return centers[_BURN_IN_FRAMES:], velocities[_BURN_IN_FRAMES:]
