"""The billiards world: five equal elastic balls in a square box."""

from dataclasses import replace

import numpy as np

from ..tracking.assignment import assign
from .conditions import box_scene
from .engines import simulate
from .scene import DEFAULT_FPS, DEFAULT_SIDE, Laws, Scene

CLIP_FRAMES = 49
_PIXELS = 128
DRAWN_RADIUS, RADII_DELTA = 0.7, -0.05
_COLORS = ((230, 40, 40), (40, 200, 60), (50, 90, 240), (240, 220, 40), (210, 60, 220))
_START_SPEEDS, _BURN_IN_FRAMES = (8.0, 10.0), 200


def billiards() -> Scene:
    """The billiards world in its standard look."""
    radii = np.full(len(_COLORS), DRAWN_RADIUS)
    scene = box_scene(radii, np.array(_COLORS), (DEFAULT_SIDE, DEFAULT_SIDE), DEFAULT_FPS, RADII_DELTA, _PIXELS)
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


def as_billiards(scene: Scene, tolerance: float = 0.05) -> Scene | None:
    """The scene under the billiards world's laws, if it is square and its balls have that world's size; else None.

    Balls in the standard colours are put in the standard order.
    """
    look, (width, height) = scene.look, scene.look.size
    radius = width * DRAWN_RADIUS / DEFAULT_SIDE
    errors = look.radii / radius - 1
    if abs(width - height) > 1 or abs(np.median(errors)) > tolerance or np.abs(errors).max() > 2 * tolerance:
        return None
    colors, side = look.colors, scene.world_size[0]
    if len(colors) == len(_COLORS):
        distances = np.linalg.norm(np.array(_COLORS)[:, None] - colors.astype(float), axis=2)
        order = assign(distances)
        errors = distances[range(len(order)), order]
        colors = np.array(_COLORS, np.uint8) if errors.max() < 25 else colors[order] if errors.max() < 80 else colors
    radii = np.full(len(colors), (DRAWN_RADIUS + RADII_DELTA) * side / DEFAULT_SIDE)
    look = replace(look, colors=colors, radii=np.full(len(colors), radius))
    laws = Laws(radii, np.ones(len(colors)), (0.0, 0.0, side, side))
    return replace(scene, look=look, laws=laws, world_size=(side, side), origin="billiards")
