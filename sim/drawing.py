"""Anti-aliased discs on a scene's background."""

import numpy as np
from numba import njit

from .scene import Scene


def draw(scene: Scene, centers: np.ndarray) -> np.ndarray:
    """Frames (T, H, W, 3) uint8 for centres (T, N, 2) in world units. Later balls lie on top; NaN is not drawn."""
    look = scene.look
    frames = np.repeat(look.background[None], len(centers), axis=0)
    _paint(frames, centers * scene.pixels_per_unit, look.radii, look.colors)
    return frames


@njit(cache=True)
def _paint(frames: np.ndarray, centers: np.ndarray, radii: np.ndarray, colors: np.ndarray) -> None:
    _, height, width, _ = frames.shape
    for t, ball in np.ndindex(centers.shape[:2]):
        x, y = centers[t, ball]
        reach = radii[ball] + 0.5
        if not np.isfinite(x + y):
            continue
        for i in range(max(int(y - reach), 0), min(int(y + reach) + 1, height)):
            for j in range(max(int(x - reach), 0), min(int(x + reach) + 1, width)):
                cover = min(reach - np.sqrt((j + 0.5 - x) ** 2 + (i + 0.5 - y) ** 2), 1.0)
                if cover > 0:
                    for c in range(3):
                        frames[t, i, j, c] = cover * colors[ball, c] + (1 - cover) * frames[t, i, j, c] + 0.5
