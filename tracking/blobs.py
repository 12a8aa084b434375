"""Balls that are smeared or misshapen. No circle fits their edge, so their centre is their paint's centre of mass."""

import numpy as np

from ..runs.compiled import inner
from ..sim.look import HIDDEN
from .colors import dot, minus, pixel
from .discs import MISFIT, RADIUS, SOFTNESS, X, Y, disc_color


@inner
def shapelessness(disc: np.ndarray) -> float:
    """From 0 for a clean circle to 1 for a blob."""
    ragged = disc[MISFIT] / (0.15 + 0.004 * disc[RADIUS]) - 1
    smeared = disc[SOFTNESS] / (1.5 + 0.2 * disc[RADIUS]) - 1
    return min(max(ragged, 2 * smeared, 0.0), 1.0)


@inner
def center_on_mass(frame: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, index: int) -> None:
    """Move `discs[index]` toward its centre of mass, as far as it is shapeless, if all of it is in view."""
    disc = discs[index]
    share, color, radius = shapelessness(disc), disc_color(disc), disc[RADIUS]
    x, y, reach = disc[X], disc[Y], 1.5 * radius + min(disc[SOFTNESS], radius)
    height, width, _ = frame.shape
    if share == 0 or min(x, y, width - x, height - y) < 0.8 * radius:
        return
    stride = 1 + int(radius / 12)
    for _ in range(3):
        mass = along = down = hidden = 0.0
        for i in range(max(int(y - reach), 0), min(int(y + reach) + 1, height), stride):
            for j in range(max(int(x - reach), 0), min(int(x + reach) + 1, width), stride):
                away = np.sqrt((j + 0.5 - x) ** 2 + (i + 0.5 - y) ** 2)
                if backdrop[i, j, 3] == HIDDEN:
                    hidden += away < radius
                elif away < reach:
                    full, seen = minus(color, pixel(backdrop, i, j)), minus(pixel(frame, i, j), pixel(backdrop, i, j))
                    cover = dot(seen, full) / (dot(full, full) + 1)
                    # The dead zone leaves out ghosts of earlier frames; the test, other colours.
                    if cover > 0.25 and cover * dot(seen, full) > 0.7 * dot(seen, seen):
                        weight = min(cover - 0.25, 0.5) * _is_nearest(discs, index, j + 0.5, i + 0.5, away - radius)
                        mass, along, down = mass + weight, along + weight * (j + 0.5), down + weight * (i + 0.5)
        if not (mass * stride**2 > 0.9 * radius**2 and hidden < 0.2 * mass):
            return
        x, y = along / mass, down / mass
    disc[X] += share * (x - disc[X])
    disc[Y] += share * (y - disc[Y])


@inner
def _is_nearest(discs: np.ndarray, index: int, x: float, y: float, outside: float) -> bool:
    """Whether a point `outside` pixels beyond this disc's edge is no nearer to another's."""
    if outside > 0:
        for n in range(len(discs)):
            if n != index and (discs[n, X] - x) ** 2 + (discs[n, Y] - y) ** 2 < (discs[n, RADIUS] + outside) ** 2:
                return False
    return True
