"""Colour arithmetic on RGB triples, for the compiled tracker."""

import numpy as np

from ..runs.compiled import inner

Color = tuple[float, float, float]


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
def same_paint(a: Color, b: Color) -> bool:
    """Whether two pixels could lie on one ball: close, or of one hue under different light."""
    if squared_distance(a, b) < 40.0**2:
        return True
    grey = (1.0, 1.0, 1.0)
    tint_a, tint_b = plus(a, grey, -dot(a, grey) / 3), plus(b, grey, -dot(b, grey) / 3)
    size_a, size_b, shared = dot(tint_a, tint_a), dot(tint_b, tint_b), dot(tint_a, tint_b)
    if min(size_a, size_b) < 15.0**2:
        return max(size_a, size_b) < 30.0**2
    return shared > 0 and shared * shared > 0.85 * size_a * size_b
