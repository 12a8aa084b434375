"""Detections to identities, a frame at a time. The caller predicts the motion, with whatever model it has."""

from dataclasses import dataclass

import numpy as np

from ..runs.compiled import compiled, inner
from .assignment import assign
from .clutter import is_clutter, is_faint, is_part
from .colors import Color, dot, minus, pixel_near, plus, same_paint, squared_distance
from .detect import LARGEST, SMALLEST
from .discs import ARC, RADIUS, SOFTNESS, SUPPORT, Detections, X, Y, disc_color

# What became of a ball in a frame.
SEEN, MISSING, WRONG_COLOR, OUTSIDE = range(4)
# The owner of a disc that is no ball: another round thing, or else part of a ball or of the clutter.
EXTRA, PART = -1, -2

_COLOR_TOLERANCE = 55.0  # RGB distance
_FAINTEST, _FAINTEST_BLURRED = 0.55, 0.25  # a ball may fade this far toward the background and keep its colour
# Costs: any distance costs less than a wrong colour, so a ball of unique colour is followed through a jump.
_CERTAIN, _FAR, _FARTHEST, _RECOLORED, _UNMATCHED, _NEVER = 2.0, 8.0, 12.0, 18.0, 40.0, 1e3


@dataclass(frozen=True, eq=False)
class Tracks:
    """Detections with their identities."""

    detections: Detections
    owners: np.ndarray  # (D,) the ball that each disc is, or EXTRA, or PART
    centers: np.ndarray  # (T, N, 2) pixels; NaN where a ball has no disc
    status: np.ndarray  # (T, N) SEEN, MISSING, WRONG_COLOR or OUTSIDE

    @property
    def extras(self) -> np.ndarray:
        """(T,) how many discs of each frame are none of the balls."""
        return np.bincount(self.detections.frames[self.owners == EXTRA], minlength=len(self.status))

    @property
    def shows_a_ball(self) -> bool:
        """Whether any ball was ever plainly round. Noise has blotches of every colour."""
        return bool(np.count_nonzero(self.detections.discs[self.owners >= 0, SUPPORT] > 0.58) > 1)


@compiled
def link_frame(
    discs: np.ndarray,
    balls: np.ndarray,
    backdrop: np.ndarray,
    predictions: np.ndarray,
    reach: np.ndarray,
    owners: np.ndarray,
    centers: np.ndarray,
    status: np.ndarray,
) -> None:
    """Fill one frame's `owners` (D,), `centers` (N, 2) and `status` (N,).

    `balls` has rows of radius, R, G, B. `predictions` (K, N, 2) are alternative places for each ball, NaN if unknown,
    and `reach` (N,) is how far it may well stray from them, in pixels.
    """
    count = len(balls)
    costs = np.empty((count, len(discs) + count))
    unlike = np.empty((count, len(discs)))
    for d in range(len(discs)):
        disc = discs[d]
        ground, closest, claimed = pixel_near(backdrop, disc[X], disc[Y]), np.inf, False
        for n in range(count):
            unlike[n, d] = _color_error(disc, (balls[n, 1], balls[n, 2], balls[n, 3]), ground)
            closest = min(closest, unlike[n, d])
        for n in range(count):
            away = np.inf
            for k in range(len(predictions)):
                squared = (predictions[k, n, 0] - disc[X]) ** 2 + (predictions[k, n, 1] - disc[Y]) ** 2
                if squared < away:
                    away = squared
            away /= reach[n] ** 2
            size = disc[RADIUS] / balls[n, 0]
            cost = _FARTHEST * (1 - 1 / np.sqrt(1 + away / 2)) + min(40 * (size - 1) ** 2, 4.0) * (0.25 + disc[ARC])
            if unlike[n, d] > min(_COLOR_TOLERANCE, closest + 25):
                contrast = np.sqrt(squared_distance((balls[n, 1], balls[n, 2], balls[n, 3]), ground))
                plain = not is_faint(disc, contrast) and size > 0.55
                cost = cost + _RECOLORED if plain and (away < 4 or away == np.inf) else _NEVER
                unlike[n, d] = np.inf
            else:
                cost += min((unlike[n, d] / 20) ** 2, 3.0)
            costs[n, d] = cost if SMALLEST <= size <= LARGEST else _NEVER
            claimed |= costs[n, d] < _CERTAIN
        for n in range(count):  # a ball that has left does not come back as one that is being followed
            if claimed and np.isnan(predictions[0, n, 0]):
                costs[n, d] = _NEVER
        owners[d] = EXTRA
    for n in range(count):
        for spare in range(count):
            costs[n, len(discs) + spare] = _UNMATCHED
    chosen = assign(costs)
    for n in range(count):
        status[n], centers[n, 0], centers[n, 1] = MISSING, np.nan, np.nan
        if chosen[n] < len(discs):
            owners[chosen[n]] = n
    for d in range(len(discs)):
        n = owners[d]
        # A lost ball would otherwise settle on any piece of another.
        if n < 0 or costs[n, d] > _FAR:
            doubtful = n < 0 or discs[d, ARC] < 0.4 or discs[d, SUPPORT] < 0.55
            part = doubtful and is_part(discs, d, owners, pixel_near(backdrop, discs[d, X], discs[d, Y]))
            speck = n >= 0 and discs[d, RADIUS] < 0.6 * balls[n, 0] and discs[d, ARC] < 0.3
            if part or speck or (n < 0 and is_clutter(discs, d, owners)):
                owners[d] = PART
        if owners[d] >= 0:
            status[n] = SEEN if unlike[n, d] < np.inf else WRONG_COLOR
            centers[n, 0], centers[n, 1] = discs[d, X], discs[d, Y]


@inner
def _color_error(disc: np.ndarray, expected: Color, ground: Color) -> float:
    """RGB distance from the expected colour, with some fading toward the ground, or dimming, mostly forgiven."""
    color, full = disc_color(disc), minus(expected, ground)
    blurred = disc[SOFTNESS] > 0.35 * disc[RADIUS] + 1 or disc[ARC] < 0.3
    faintest = _FAINTEST_BLURRED if blurred else _FAINTEST
    strength = min(max(dot(minus(color, ground), full) / (dot(full, full) + 1e-6), faintest), 1.15)
    faded = np.sqrt(squared_distance(color, plus(ground, full, strength)))
    light = min(max(dot(color, expected) / (dot(expected, expected) + 1), 0.7), 1.2)
    dimmed, apart = (
        np.sqrt(squared_distance(color, plus(expected, expected, light - 1))),
        np.sqrt(squared_distance(color, expected)),
    )
    error = min(0.8 * faded + 0.2 * apart, 0.6 * dimmed + 0.5 * apart)
    # A glimpse of a shaded or outlined ball shows its hue, but not its brightness.
    return min(error, 20.0) if disc[ARC] < 0.5 and same_paint(color, expected) else error
