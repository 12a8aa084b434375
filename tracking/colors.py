"""Colour arithmetic on RGB triples, for the compiled tracker."""

import numpy as np

from .compiled import compiled

Color = tuple[float, float, float]

# Video keeps chroma at half resolution, so brightness places an edge wherever it has any contrast.
_CHROMA_WEIGHT = 0.02


@compiled
def pixel(image: np.ndarray, i: int, j: int) -> Color:
    row, column = np.uintp(i), np.uintp(j)  # unsigned indices skip numba's wrap-around test
    return float(image[row, column, 0]), float(image[row, column, 1]), float(image[row, column, 2])


@compiled
def minus(a: Color, b: Color) -> Color:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compiled
def plus(a: Color, b: Color, times: float) -> Color:
    """a + times * b."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@compiled
def dot(a: Color, b: Color) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def squared_distance(a: Color, b: Color) -> float:
    return dot(minus(a, b), minus(a, b))


@compiled
def edge_dot(a: Color, b: Color) -> float:
    """An inner product that trusts brightness far more than chroma."""
    luma = (0.299, 0.587, 0.114)
    return dot(a, luma) * dot(b, luma) + _CHROMA_WEIGHT * dot(a, b)


@compiled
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
