"""The billiards world: five equal elastic balls in a square box."""

import numpy as np

from ..tracking import Look
from .exact import simulate
from .scene import Laws, Scene

CLIP_FRAMES = 49
_SIDE, _PIXELS, _FPS = 10.0, 128, 15.0
_DRAWN_RADIUS, _RADII_DELTA = 0.7, -0.05
_COLORS = ((230, 40, 40), (40, 200, 60), (50, 90, 240), (240, 220, 40), (210, 60, 220))
_START_SPEEDS, _BURN_IN_FRAMES = (8.0, 10.0), 200


def billiards() -> Scene:
    """The billiards world in its standard look."""
    balls = len(_COLORS)
    look = Look(
        background=np.zeros((_PIXELS, _PIXELS, 3), np.uint8),
        colors=np.array(_COLORS, np.uint8),
        radii=np.full(balls, _DRAWN_RADIUS * _PIXELS / _SIDE),
    )
    laws = Laws(np.full(balls, _DRAWN_RADIUS + _RADII_DELTA), np.ones(balls), walls=(0.0, 0.0, _SIDE, _SIDE))
    return Scene(look, laws, (_SIDE, _SIDE), _FPS)


def billiards_path(seed: int, frames: int = CLIP_FRAMES) -> tuple[np.ndarray, np.ndarray]:
    """The true centres and velocities (frames, N, 2) of the case with this seed."""
    scene = billiards()
    rng = np.random.default_rng(seed)
    placed: list[np.ndarray] = []
    while len(placed) < scene.balls:
        center = rng.uniform(_DRAWN_RADIUS, _SIDE - _DRAWN_RADIUS, 2)
        if all(np.linalg.norm(center - other) > 2 * _DRAWN_RADIUS for other in placed):
            placed.append(center)
    angles = rng.uniform(0, 2 * np.pi, scene.balls)
    start = rng.uniform(*_START_SPEEDS, (scene.balls, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    centers, velocities = simulate(scene.laws, np.array(placed), start, _BURN_IN_FRAMES + frames, scene.fps)
    return centers[_BURN_IN_FRAMES:], velocities[_BURN_IN_FRAMES:]
