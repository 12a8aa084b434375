"""Colour arithmetic on RGB triples, for the compiled tracker."""

import numpy as np

from ..runs.compiled import inner
from .discs import BLUE, GREEN, RED

Color = tuple[float, float, float]
SAME_COLOR = 55.0  # the RGB distance within which two colours are one ball's


@inner
def disc_color(disc: np.ndarray) -> Color:
    return disc[RED], disc[GREEN], disc[BLUE]


@inner
def pixel(image: np.ndarray, i: int, j: int) -> Color:
    row, column = np.uintp(i), np.uintp(j)  # unsigned indices skip numba's wrap-around test
    return float(image[row, column, 0]), float(image[row, column, 1]), float(image[row, column, 2])


@inner
def pixel_near(image: np.ndarray, x: float, y: float) -> Color:
    """The pixel at a point, or the nearest one in the picture."""
    return pixel(image, min(max(int(y), 0), image.shape[0] - 1), min(max(int(x), 0), image.shape[1] - 1))


@inner
def minus(a: Color, b: Color) -> Color:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def plus(a: Color, b: Color, times: float) -> Color:
    """a + times * b."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inner
def dot(a: Color, b: Color) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def squared_distance(a: Color, b: Color) -> float:
    return dot(minus(a, b), minus(a, b))


@inner
def edge_dot(a: Color, b: Color, chroma: float) -> float:
    """The inner product of two brightnesses, plus that of the whole colours with the weight `chroma`."""
    luma = (0.299, 0.587, 0.114)
    return dot(a, luma) * dot(b, luma) + chroma * dot(a, b)


@inner
def color_error(color: Color, expected: Color, ground: Color) -> float:
    """The RGB distance from the expected colour, with fading toward the ground, or a change of light, half forgiven."""
    full = minus(expected, ground)
    strength = min(max(dot(minus(color, ground), full) / (dot(full, full) + 1), 0.4), 1.2)
    light = min(max(dot(color, expected) / (dot(expected, expected) + 1), 0.6), 1.3)
    faded = squared_distance(color, plus(ground, full, strength))
    dimmed, apart = squared_distance(color, plus(expected, expected, light - 1)), squared_distance(color, expected)
    return 0.75 * np.sqrt(min(faded, 2 * dimmed)) + 0.25 * np.sqrt(apart)
