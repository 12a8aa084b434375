"""Carries discs into the next frame without the network, which only has to look at what this leaves unexplained.

A disc whose pixels have not changed is repeated. A plain one is found again by its colour (mean shift) and its edge.
"""

import numpy as np

from ..runs.compiled import compiled, inner
from .changes import BARE, CHANGED, Grid, claim, mark_changes
from .colors import SAME_COLOR, disc_color, pixel, squared_distance
from .discs import ARC, CERTAIN, DISC_COLUMNS, RADIUS, SCORE, SIGMA, SOFTNESS, SPREAD, VISIBLE, X, Y
from .edge import CLEAN_ARC, CLEAN_SIGMA, Scratch, fit_edge, is_rival, read_color
from .network import TINIEST

# Beside a disc's own columns: its step since the last frame, its best score yet, the sigma in radii up to which its
# edge fit needs no network, and whether the network must look for it.
STEP_X, STEP_Y, BEST, SLACK, PENDING, CARRIED_COLUMNS = range(DISC_COLUMNS, DISC_COLUMNS + 6)
SLOW = 0.1  # radii a frame
_UNCHANGED, _HARDLY_CHANGED = 2.5, 8.0  # levels, as an RMS over a disc: for a ball, and for a doubtful thing at rest
_MOST_GROWTH = 0.3  # of a plain disc's radius, in one frame


@compiled
def carry(
    frames: np.ndarray,
    backdrop: np.ndarray,
    discs: np.ndarray,
    grid: Grid,
    seen: np.ndarray,
    patience: int,
    work: Scratch,
    out: np.ndarray,
) -> int:
    """Carry `discs` (n, CARRIED_COLUMNS) through the frames, and copy each frame's to `out` (t, n, CARRIED_COLUMNS).

    `seen` holds, around each disc, the frame in which the network last saw it.
    A disc that is NaN is only sought by its colour. Returns the first frame that needs the network, in which `discs`
    then are: some are PENDING, or the grid has CHANGED points and `patience` frames have passed.
    """
    origins = np.empty((len(discs), 3))
    for t in range(len(frames)):
        frame, lost = frames[t], False
        for n in range(len(discs)):
            disc = discs[n]
            origins[n, 0], origins[n, 1], origins[n, 2] = disc[X], disc[Y], _is_plain(disc)
            if origins[n, 2]:
                disc[PENDING] = not (
                    _settle(frame, disc, disc[X] + disc[STEP_X], disc[Y] + disc[STEP_Y])
                    or _settle(frame, disc, disc[X], disc[Y])
                )
                lost |= disc[PENDING] > 0
            else:
                disc[PENDING] = disc[PENDING] or _has_changed(frame, seen, disc)
        if lost:
            find_changes(frame, discs, grid)
            _find_lost(frame, discs, origins, grid)
        pending = False
        for n in range(len(discs)):
            disc = discs[n]
            if origins[n, 2] and not disc[PENDING]:
                _refit(frame, backdrop, discs, n, work)
            if not disc[PENDING] or origins[n, 2]:
                if disc[PENDING]:  # the network looks about the place that it had, and about the one that it aimed at
                    disc[X], disc[Y] = origins[n, 0], origins[n, 1]
                elif np.isfinite(origins[n, 0]):
                    disc[STEP_X], disc[STEP_Y] = disc[X] - origins[n, 0], disc[Y] - origins[n, 1]
            pending |= disc[PENDING] > 0 and np.isfinite(disc[X])
        if pending or (t >= patience and find_changes(frame, discs, grid)):
            return t
        for n in range(len(discs)):
            for column in range(CARRIED_COLUMNS):
                out[t, n, column] = discs[n, column]
    return len(frames)


@inner
def _is_plain(disc: np.ndarray) -> bool:
    """Whether a disc is surely a ball, and its edge places it as well as the network would."""
    fitted = disc[SIGMA] < CLEAN_SIGMA + disc[SLACK] * disc[RADIUS] and disc[ARC] > CLEAN_ARC
    return fitted and disc[SCORE] > CERTAIN


@inner
def _is_moving(disc: np.ndarray) -> bool:
    return disc[STEP_X] ** 2 + disc[STEP_Y] ** 2 > (SLOW * disc[RADIUS]) ** 2


@inner
def _has_changed(frame: np.ndarray, seen: np.ndarray, disc: np.ndarray) -> bool:
    reach, stride, power, count = disc[RADIUS] + 1, 1 + int(disc[RADIUS] / 8), 0.0, 0
    for i in range(max(int(disc[Y] - reach), 0), min(int(disc[Y] + reach) + 1, frame.shape[0]), stride):
        for j in range(max(int(disc[X] - reach), 0), min(int(disc[X] + reach) + 1, frame.shape[1]), stride):
            power, count = power + squared_distance(pixel(frame, i, j), pixel(seen, i, j)), count + 3
    return power >= count * (_UNCHANGED if disc[SCORE] > CERTAIN or _is_moving(disc) else _HARDLY_CHANGED) ** 2


@inner
def _settle(frame: np.ndarray, disc: np.ndarray, x: float, y: float) -> bool:
    """Move the disc by mean shift from (x, y) onto a patch of its colour, if there is one of its size."""
    color, spacing, tolerance = disc_color(disc), disc[RADIUS] / 3, SAME_COLOR + disc[SPREAD]
    for _ in range(6):
        count = across = down = middle = 0
        for a in range(-3, 4):
            for b in range(-3, 4):
                px, py = x + b * spacing, y + a * spacing
                if a * a + b * b < 14 and 0 <= px < frame.shape[1] and 0 <= py < frame.shape[0]:
                    own = squared_distance(pixel(frame, int(py), int(px)), color) < tolerance**2
                    count, across, down, middle = (
                        count + own,
                        across + own * b,
                        down + own * a,
                        middle + own * (a * a + b * b < 6),
                    )
        if count == 0:
            return False
        x, y = x + spacing * across / count, y + spacing * down / count
        if max(abs(across), abs(down)) < 0.3 * count:
            break
    if middle < 9:  # of 21
        return False
    disc[X], disc[Y] = x, y
    return True


@inner
def _find_lost(frame: np.ndarray, discs: np.ndarray, origins: np.ndarray, grid: Grid) -> None:
    """Seek each plain disc that is not where it was heading among the changed points of its colour."""
    for i in range(grid.marks.shape[0]):
        for j in range(grid.marks.shape[1]):
            if grid.marks[i, j] == CHANGED:
                x, y = (j + 0.5) * grid.stride, (i + 0.5) * grid.stride
                for n in range(len(discs)):
                    disc = discs[n]
                    own = squared_distance(pixel(frame, int(y), int(x)), disc_color(disc)) < SAME_COLOR**2
                    if disc[PENDING] and origins[n, 2] and own and _settle(frame, disc, x, y):
                        disc[PENDING] = 0
                        claim(disc, grid)
                        break


@inner
def _refit(frame: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, index: int, work: Scratch) -> None:
    """Fit the edge of a disc that was placed by its colour. It is PENDING unless it is as plain as before."""
    disc, before = discs[index], work.before
    for column in range(DISC_COLUMNS):
        before[column] = disc[column]
    fit_edge(frame, backdrop, discs, index, work)
    sound = _is_plain(disc) and abs(disc[RADIUS] / before[RADIUS] - 1) < _MOST_GROWTH and disc[RADIUS] > TINIEST
    for n in range(len(discs)):  # the network knows better what hides what
        apart = (disc[X] - discs[n, X]) ** 2 + (disc[Y] - discs[n, Y]) ** 2
        sound &= (
            not is_rival(discs, n, index)
            or discs[n, PENDING] > 0
            or not apart < max(disc[RADIUS], discs[n, RADIUS]) ** 2
        )
    if sound:
        read_color(frame, backdrop, discs, index)
        disc[VISIBLE] = 1.0
    else:
        for column in (RADIUS, SIGMA, ARC, SOFTNESS):
            disc[column] = before[column]
        disc[PENDING] = 1


@compiled
def find_changes(frame: np.ndarray, discs: np.ndarray, grid: Grid) -> bool:
    """Mark the grid for a frame with these discs. A doubtful one that rests is ground, which a ball may cross."""
    grid.marks[:] = BARE
    for n in range(len(discs)):
        if not discs[n, PENDING] and (_is_plain(discs[n]) or _is_moving(discs[n])):
            claim(discs[n], grid)
    return mark_changes(frame, grid)
