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


def count_within_reach(
    centers: np.ndarray, radii: np.ndarray, steps: np.ndarray, wall_gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) how many balls or walls each ball may have met since the frame before, and its fastest way to one.

    A contact needs a way there and back that the two `steps` (T, N) allow.
    """
    counts, pace = np.zeros(steps.shape, np.int64), steps.copy()
    counts[1:] = wall_gaps[1:] + wall_gaps[:-1] < 1.2 * steps[1:]
    _count_balls(np.ascontiguousarray(centers), np.array(radii, float), steps, counts, pace)
    return counts, pace


@compiled
def _count_balls(x: np.ndarray, radii: np.ndarray, steps: np.ndarray, counts: np.ndarray, pace: np.ndarray) -> None:
    for t in range(1, len(x)):
        for a in range(len(radii)):
            for b in range(len(radii)):
                way, both = -2 * (radii[a] + radii[b]), steps[t, a] + steps[t, b]
                for frame in range(t - 1, t + 1):
                    way += np.sqrt((x[frame, a, 0] - x[frame, b, 0]) ** 2 + (x[frame, a, 1] - x[frame, b, 1]) ** 2)
                if a != b and way < both:
                    counts[t, a] += 1
                    pace[t, a] = max(pace[t, a], both)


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
