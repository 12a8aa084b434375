"""How near each ball comes to another."""

import numpy as np

from ..runs.compiled import compiled


def neighbour_gaps(
    centers: np.ndarray, radii: np.ndarray, straight: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) each ball's gap to its nearest neighbour (negative is overlap; inf if it has none), and that neighbour.

    For two balls marked `straight` (T, N), the gap is the least on their way from the frame before.
    """
    shape = centers.shape[:2]
    gaps, partners = np.full(shape, np.inf), np.zeros(shape, np.int64)
    straight = np.zeros(shape, bool) if straight is None else straight
    _fill_gaps(np.ascontiguousarray(centers), np.array(radii, float), straight, gaps, partners)
    return gaps, partners


@compiled
def _fill_gaps(x: np.ndarray, radii: np.ndarray, straight: np.ndarray, gaps: np.ndarray, partners: np.ndarray) -> None:
    for t in range(len(x)):
        for a in range(len(radii)):
            for b in range(a):
                dx, dy = x[t, a, 0] - x[t, b, 0], x[t, a, 1] - x[t, b, 1]
                if t > 0 and straight[t, a] and straight[t, b]:
                    ux, uy = x[t - 1, a, 0] - x[t - 1, b, 0] - dx, x[t - 1, a, 1] - x[t - 1, b, 1] - dy
                    back = -(dx * ux + dy * uy) / (ux * ux + uy * uy)
                    if 0 < back < 1:
                        dx, dy = dx + back * ux, dy + back * uy
                gap = np.sqrt(dx * dx + dy * dy) - radii[a] - radii[b]
                if gap < gaps[t, a]:
                    gaps[t, a], partners[t, a] = gap, b
                if gap < gaps[t, b]:
                    gaps[t, b], partners[t, b] = gap, a
