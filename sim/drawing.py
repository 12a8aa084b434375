"""Anti-aliased discs on a scene's background."""

from typing import NamedTuple

import numpy as np

from ..runs.compiled import compiled
from .scene import Scene


class Discs(NamedTuple):
    """What one frame shows."""

    centers: np.ndarray  # (D, 2) world units
    radii: np.ndarray  # (D,) pixels
    colors: np.ndarray  # (D, 3) uint8 RGB
    balls: np.ndarray  # (D,) which ball each is, or tracking.EXTRA


def draw(scene: Scene, centers: np.ndarray) -> np.ndarray:
    """Frames (T, H, W, 3) uint8 for centres (T, N, 2) in world units. Later balls lie on top; NaN is not drawn."""
    if np.shape(centers)[1:] != (scene.balls, 2):
        raise ValueError(f"expected centres of shape (frames, {scene.balls}, 2), got {np.shape(centers)}")
    frames = np.repeat(scene.look.background[None], len(centers), axis=0)
    for frame, positions in zip(frames, centers, strict=True):
        _paint_discs(frame, scene, positions, scene.look.radii, scene.look.colors)
    return frames


def _paint_discs(frame: np.ndarray, scene: Scene, centers: np.ndarray, radii: np.ndarray, colors: np.ndarray) -> None:
    pixels = np.ascontiguousarray(centers * scene.pixels_per_unit, float)
    _paint(frame, pixels, np.array(radii, float), np.array(colors, float))


@compiled
def _paint(frame: np.ndarray, centers: np.ndarray, radii: np.ndarray, colors: np.ndarray) -> None:
    height, width, _ = frame.shape
    for ball in range(len(centers)):
        x, y, reach = centers[ball, 0], centers[ball, 1], radii[ball] + 0.5
        if not abs(x) + abs(y) < 1e9:
            continue
        for i in range(max(int(y - reach), 0), min(int(y + reach) + 1, height)):
            for j in range(max(int(x - reach), 0), min(int(x + reach) + 1, width)):
                cover = min(reach - np.sqrt((j + 0.5 - x) ** 2 + (i + 0.5 - y) ** 2), 1.0)
                if cover > 0:
                    for c in range(3):
                        frame[i, j, c] = cover * colors[ball, c] + (1 - cover) * frame[i, j, c] + 0.5
