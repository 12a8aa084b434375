"""Random colours and textures, for the detector's training scenes. Pictures are float32 RGB, 0 to 255."""

from functools import cache

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

# Those that scikit-image ships, and that show no ball.
_PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel", "page", "rocket", "text")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def color(rng: Generator) -> np.ndarray:
    """(3,): any colour, a muted one, a vivid one, or nearly black or white."""
    kind, rgb = rng.random(), rng.random(3, np.float32)
    if kind < 0.4:
        return 255 * rgb
    if kind < 0.68:
        return 45 * rgb + 210 * rng.random()
    if kind < 0.85:
        return (rgb - rgb.min()) / (np.ptp(rgb) + 1e-3) * rng.uniform(120, 230) + 25 * rng.random()
    return 20 * rgb * rng.random() + (0 if kind < 0.92 else 235)


def clouds(rng: Generator, cells: tuple[int, int], side: int, channels: int = 1) -> np.ndarray:
    """(side, side, channels) smooth noise of unit deviation, with that many random values down and across."""
    coarse = rng.standard_normal((*cells, channels), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC).reshape(side, side, channels)


@cache
def _photographs() -> list[list[np.ndarray]]:
    """Each at full, half and quarter size."""
    photos = [getattr(skimage.data, name)() for name in _PHOTOGRAPHS] + [skimage.data.stereo_motorcycle()[0]] * 4
    photos = [photo if photo.ndim == 3 else np.dstack([photo] * 3) for photo in photos]
    return [[photo, half := cv2.pyrDown(photo), cv2.pyrDown(half)] for photo in photos]


def photograph(rng: Generator, side: int) -> np.ndarray:
    """A turned, scaled and tinted piece of a photograph."""
    photos = _photographs()
    photo = photos[rng.integers(len(photos))][rng.integers(3)]
    center = rng.random(2) * photo.shape[1::-1]
    warp = cv2.getRotationMatrix2D(
        center.tolist(), rng.uniform(0, 360) * (rng.random() < 0.5), log_uniform(rng, 0.7, 2)
    )
    warp[:, 2] = warp[:, 2] + side / 2 - center
    piece = cv2.warpAffine(photo, warp, (side, side), borderMode=cv2.BORDER_REFLECT).astype(np.float32)
    return piece + rng.random() ** 2 * 0.8 * (color(rng) - piece)


def pattern(rng: Generator, side: int) -> np.ndarray:
    """Checks, stripes or a grid, at any angle."""
    angle, period = rng.uniform(0, np.pi) * (rng.random() < 0.5), log_uniform(rng, 2.5, 35)
    y, x = np.mgrid[:side, :side] / period + rng.random((2, 1, 1))
    u, v = x * np.cos(angle) + y * np.sin(angle), (y * np.cos(angle) - x * np.sin(angle)) * log_uniform(rng, 0.7, 1.5)
    marks = [(u // 1 + v // 1) % 2, u % 1 < rng.random(), np.minimum(u % 1, v % 1) < 1.2 / period][rng.integers(3)]
    ground = color(rng)
    return ground + marks[..., None].astype(np.float32) * (color(rng) - ground) * log_uniform(rng, 0.1, 1)


def ground(rng: Generator, side: int) -> np.ndarray:
    """A photograph, a pattern, a flat colour, or a lit wall, cloth or wood."""
    kind = rng.random()
    if kind < 0.36:
        return photograph(rng, side)
    if kind < 0.44:
        return pattern(rng, side)
    picture = np.tile(color(rng), (side, side, 1))
    if kind < 0.57:
        return picture
    picture += clouds(rng, (2, 2), side) * rng.uniform(0, 25)
    for _ in range(rng.integers(3)):
        down, across = (int(log_uniform(rng, 2, side)) for _ in range(2))
        cells = down, across if rng.random() < 0.3 else down
        picture += clouds(rng, cells, side, int(rng.choice([1, 1, 3]))) * log_uniform(rng, 1.5, 24)
    return picture
