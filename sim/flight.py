"""Free flight under gravity and linear drag, in closed form, and the time to the next contact."""

import numpy as np

from ..runs.compiled import inner
from .scene import Physics


@inner
def flight_terms(drag: float, time: float) -> tuple[float, float]:
    """(s, q) such that x(t) = x + s v + q g and v(t) = (1 - drag s) v + s g."""
    if abs(drag * time) < 1e-6:
        return time * (1 - 0.5 * drag * time), 0.5 * time * time
    s = -np.expm1(-drag * time) / drag
    return s, (time - s) / drag


@inner
def fly(x: np.ndarray, v: np.ndarray, time: float, physics: Physics) -> None:
    """Move a state (N, 2) in place, through everything."""
    s, q = flight_terms(physics.drag, time)
    for n in range(len(x)):
        for axis in range(2):
            x[n, axis] += s * v[n, axis] + q * physics.gravity[axis]
            v[n, axis] += s * (physics.gravity[axis] - physics.drag * v[n, axis])


@inner
def time_to_wall(gap: float, speed: float, gravity: float, drag: float) -> float:
    """When a ball closes `gap`, with `speed` and `gravity` toward the wall. One past the wall is taken to touch it."""
    gap, pull = max(gap, 0.0), gravity - drag * speed
    root = np.sqrt(speed * speed + 2 * pull * gap)
    if not (gap < np.inf and root >= 0 and (speed > 0 or gravity > 0)):
        return np.inf
    time = 2 * gap / (speed + root) if speed > 0 else (root - speed) / pull
    if drag != 0:
        for _ in range(3):
            s, q = flight_terms(drag, time)
            arrival = speed + s * pull
            if arrival > 1e-9:
                time -= (s * speed + q * gravity - gap) / arrival
    return time if time >= 0 else np.inf


@inner
def time_to_ball(dx: float, dy: float, ux: float, uy: float, reach: float, drag: float) -> float:
    """When two balls, d apart with relative velocity u, come within `reach`. Overlapping ones meet now, or part."""
    closing, gap = -(dx * ux + dy * uy), dx * dx + dy * dy - reach * reach
    root = closing * closing - (ux * ux + uy * uy) * gap
    if not (closing > 1e-12 and root > 0):
        return np.inf
    s = max(gap / (closing + np.sqrt(root)), 0.0)  # gravity cancels, and drag only slows the clock
    if drag == 0:
        return s
    return -np.log1p(-drag * s) / drag if drag * s < 1 else np.inf
