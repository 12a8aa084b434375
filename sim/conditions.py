"""A scene from a list of balls in an elastic box, as the billiards data sets describe one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .look import Look
from .scene import MAX_BALLS, Laws, Scene


@dataclass(frozen=True)
class InitialCondition:
    """One ball. Only its radius (as drawn, world units) and RGB colour (0 to 255, or 0 to 1) shape the scene."""

    radius: float
    color: Sequence[float] | np.ndarray
    position: Sequence[float] | np.ndarray | None = None
    velocity: Sequence[float] | np.ndarray | None = None


def box_scene(
    radii: np.ndarray,
    colors: np.ndarray,
    world_size: tuple[float, float],
    fps: float,
    radii_delta: float,
    width: int,
) -> Scene:
    """Equal masses in an elastic box that fills a black picture `width` pixels wide."""
    radii, colors = np.asarray(radii, float), np.asarray(colors, float)
    if not 1 <= radii.size <= MAX_BALLS or radii.ndim != 1 or colors.shape != (len(radii), 3):
        raise InputError(f"give 1 to {MAX_BALLS} balls, each with one radius and an RGB colour")
    positive = np.array([*radii, *(radii + radii_delta), *world_size, fps])
    if not (np.isfinite(positive).all() and (positive > 0).all() and ((colors >= 0) & (colors <= 255)).all()):
        raise InputError("radii, world size and fps must be positive numbers, and colours between 0 and 255")
    if not 1 / 64 < world_size[1] / world_size[0] < 64 or 2 * radii.max() > min(world_size):
        raise InputError(
            f"balls of radius {radii.max():g} do not fit a world of {world_size}; give both in world units"
        )
    scale = width / world_size[0]
    look = Look(
        background=np.zeros((max(round(world_size[1] * scale), 1), width, 3), np.uint8),
        colors=np.round(colors * (255 if colors.max() <= 1 else 1)).astype(np.uint8),
        radii=radii * scale,
    )
    size = float(world_size[0]), float(world_size[1])
    return Scene(look, Laws(radii + radii_delta, np.ones(len(radii)), (0.0, 0.0, *size)), size, float(fps))
