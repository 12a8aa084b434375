"""Discs that are only a second sighting of another: its halo, its smear or a piece of it."""

import numpy as np

from ..runs.compiled import inner
from .blobs import shapelessness
from .colors import same_paint
from .discs import ARC, CONTRAST, DISC_COLUMNS, RADIUS, SOFTNESS, SUPPORT, X, Y, disc_color


@inner
def is_repeat(discs: np.ndarray, index: int) -> bool:
    """Whether a disc lies within an earlier one of its paint."""
    disc = discs[index]
    for n in range(index):
        protrusion = _apart(disc, discs[n]) + disc[RADIUS] - discs[n, RADIUS]
        if protrusion < 0.5 + 0.2 * discs[n, RADIUS] and same_paint(disc_color(disc), disc_color(discs[n])):
            return True
    return False


@inner
def drop_echoes(discs: np.ndarray, smallest: float) -> int:
    """Move the discs that are worth keeping to the front. Returns their number."""
    for n in range(len(discs)):
        for other in range(len(discs)):
            if other != n and discs[other, SUPPORT] > 0 and _is_echo(discs[n], discs[other]):
                discs[n, SUPPORT] = 0.0
    kept = 0
    for n in range(len(discs)):
        for column in range(DISC_COLUMNS):
            discs[kept, column] = discs[n, column]
        kept += discs[kept, SUPPORT] > 0 and discs[kept, RADIUS] >= smallest and not is_repeat(discs, kept)
    return kept


@inner
def _is_echo(disc: np.ndarray, ball: np.ndarray) -> bool:
    """Two balls that pass through each other both keep clean arcs, and so are no echoes."""
    overlap = _apart(disc, ball) / (disc[RADIUS] + ball[RADIUS])
    if overlap > 0.9 or _weight(disc) >= _weight(ball):
        return False
    if disc[CONTRAST] < 0.3 * ball[CONTRAST] and disc[ARC] < 0.3:
        return True
    blurred = shapelessness(disc) + shapelessness(ball) > 0.9 or disc[ARC] < 0.15 or overlap < 0.3
    smeared = max(disc[ARC], ball[ARC]) < 0.25 and min(disc[SOFTNESS], ball[SOFTNESS]) > 0.4 * ball[RADIUS]
    alike = same_paint(disc_color(disc), disc_color(ball)) or disc[CONTRAST] < 0.55 * ball[CONTRAST]
    return blurred and alike and (overlap < 0.55 or smeared or disc[CONTRAST] < 0.7 * ball[CONTRAST])


@inner
def _weight(disc: np.ndarray) -> float:
    return disc[CONTRAST] * disc[RADIUS] * (0.5 + disc[SUPPORT])


@inner
def _apart(a: np.ndarray, b: np.ndarray) -> float:
    return np.sqrt((a[X] - b[X]) ** 2 + (a[Y] - b[Y]) ** 2)
