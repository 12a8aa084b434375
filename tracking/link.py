"""Detections to identities, a frame at a time. `match` is handed its predictions, from any model of motion."""

from dataclasses import dataclass

import numpy as np

from ..runs.compiled import compiled
from .assignment import assign
from .camera import STILL_POSE, inverted, stabilised
from .colors import SAME_COLOR, color_error, disc_color
from .discs import (
    BLUE,
    CERTAIN,
    CONTRAST,
    COVERED,
    FIRST_STEP,
    FOREGROUND,
    INTRUSION,
    LARGEST,
    LIKELY,
    RADIUS,
    RED,
    SCORE,
    SIGMA,
    SMALLEST,
    SPREAD,
    VISIBLE,
    Detections,
    X,
    Y,
)
from .intrusion import INTRUDED

# What became of a ball in a frame. OUTSIDE is out of sight: beyond the picture, or behind something in it.
SEEN, MISSING, WRONG_COLOR, OUTSIDE = range(4)
# The owner of a disc that is none of the balls: another ball, or else clutter.
EXTRA, CLUTTER = -1, -2
# What a disc may be: nothing; a ball's, if it is where one is expected; or a ball in any case.
IGNORED, DOUBTFUL, BALL = range(3)
BRIEF = 2  # frames for which the tracker may misread a ball that is hard to see

# Costs: any distance costs less than a wrong colour, so a ball of unique colour is followed through a jump.
_FARTHEST, _MOST_UNLIKE, _RECOLORED, _UNMATCHED, _NEVER = 12.0, 3.0, 18.0, 40.0, 1e3
_PLAIN = 5.0  # a match that costs less yields only to one that costs less than this more
NEAR = 2.3  # reaches from a prediction: a bounce turns a step back, which misses it by two
_LONGEST_GAP = 3  # frames that a tracklet goes on unseen
LEARNING_RATE = 0.3  # at which a ball's expected size and colour follow its sightings
_HARD_SIGMA = 0.1  # radii: a disc that is placed no better is hard to see
CLEAN_DOUBT = 0.15  # pixels: what the judge allows any centre


@dataclass(frozen=True, eq=False)
class Tracks:
    """Detections with their identities."""

    detections: Detections  # where each frame shows them
    owners: np.ndarray  # (D,) the ball that each disc is, or EXTRA, or CLUTTER
    centers: np.ndarray  # (T, N, 2) stabilised pixels; NaN where a ball has no disc
    status: np.ndarray  # (T, N) SEEN, MISSING, WRONG_COLOR or OUTSIDE
    hidden: np.ndarray  # (T, N) OUTSIDE because something covers it
    poses: np.ndarray  # (T, 2) see `camera`

    @property
    def extras(self) -> np.ndarray:
        """(T,) how many discs of each frame are none of the balls."""
        return np.bincount(self.detections.frames[self.owners == EXTRA], minlength=len(self.status))

    @property
    def strays(self) -> np.ndarray:
        """(E, 5) the frame, stabilised x and y, radius and sigma of each disc that is none of the balls."""
        frames, discs = self.detections.frames[self.owners == EXTRA], self.detections.discs[self.owners == EXTRA]
        sigmas = np.maximum(discs[:, SIGMA], _HARD_SIGMA * discs[:, RADIUS] * _hard_to_see(discs))
        return np.column_stack([frames, stabilised(discs[:, : Y + 1], self.poses[frames]), discs[:, RADIUS], sigmas])

    @property
    def sizes(self) -> np.ndarray:
        """(T, N) each ball's radius in stabilised pixels; NaN where it has no disc, or is partly covered."""
        discs = self.detections.discs
        return self.per_ball(np.where(discs[:, VISIBLE] < COVERED, np.nan, discs[:, RADIUS])) * abs(self.poses[:, :1])

    @property
    def pushed(self) -> np.ndarray:
        """(T, N) whether something that is no ball moves against a ball by the next frame."""
        return self.per_ball(self.detections.discs[:, INTRUSION]) >= INTRUDED

    @property
    def shows_a_ball(self) -> bool:
        """Whether any ball was ever plain to see. Noise has blotches of every colour."""
        scores, sigmas, contrasts = self.detections.discs[self.owners >= 0][:, [SCORE, SIGMA, CONTRAST]].T
        distinct = (3 * sigmas < CLEAN_DOUBT) | (contrasts > SAME_COLOR)
        return bool(np.count_nonzero(scores > np.where(distinct, LIKELY, CERTAIN)) > 1)

    @property
    def camera_moves(self) -> bool:
        return bool((self.poses != STILL_POSE).any())

    def pictured(self, points: np.ndarray) -> np.ndarray:
        """Where each frame shows stabilised points (T, n, 2), in pixels."""
        return stabilised(points, inverted(self.poses)[:, None])

    def per_ball(self, values: np.ndarray) -> np.ndarray:
        """(T, N) from a value for each disc (D,); NaN where a ball has none."""
        table, owned = np.full(self.status.shape, np.nan), self.owners >= 0
        table[self.detections.frames[owned], self.owners[owned]] = values[owned]
        return table

    def uncertainties(self, radii: np.ndarray) -> np.ndarray:
        """(T, N) pixels that a centre may be off, beyond a clean one's noise: three standard deviations.

        A ball that is not seen has its radius if it may be there all the same: it is hidden, or was hard to see just
        before or after a brief absence.
        """
        discs = self.detections.discs
        bounds = np.nan_to_num(self.per_ball((3 * discs[:, SIGMA] - CLEAN_DOUBT).clip(0)))
        # What shows of a ball that slides behind something may pass for a smaller ball, beside the true one.
        sizes = np.pad(self.per_ball(discs[:, RADIUS]), ((BRIEF, BRIEF), (0, 0)), "edge")
        shrunk = np.fmax.reduce([sizes[n : n + len(bounds)] for n in range(2 * BRIEF + 1)]) - sizes[BRIEF:-BRIEF]
        bounds += np.where((bounds > 0) & (shrunk > radii / 10), shrunk, 0)
        beyond = (self.status == OUTSIDE) & np.isfinite(sizes[BRIEF:-BRIEF])  # seen, but too far out to be placed
        missing, excused = self.status == MISSING, self.hidden | beyond
        if missing.any():
            hard = np.pad(self.per_ball(_hard_to_see(discs)) == 1, ((BRIEF, BRIEF), (0, 0)))
            excused |= missing & np.any([hard[n : n + len(missing)] for n in range(2 * BRIEF + 1)], axis=0)
        return np.where(excused, radii, bounds)


def _hard_to_see(discs: np.ndarray) -> np.ndarray:
    return (
        (discs[:, SCORE] < CERTAIN) | (discs[:, VISIBLE] < COVERED) | (discs[:, SIGMA] > _HARD_SIGMA * discs[:, RADIUS])
    )


@compiled
def match(
    discs: np.ndarray,
    ranks: np.ndarray,
    grounds: np.ndarray,
    balls: np.ndarray,
    predictions: np.ndarray,
    reach: np.ndarray,
    gate: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each ball, its disc in one frame or else -1, and whether that has the ball's colour.

    `ranks` (D,) are IGNORED, DOUBTFUL or BALL, and `grounds` (D, 3) the background under each disc. `balls` has rows of
    radius, R, G, B. `predictions` (K, N, 2) are alternative places for each ball, NaN if it may turn up anywhere; and
    `reach` (N,) is how far it may well stray from them, in pixels, or 0 if it is not to be sought. Beyond its `gate`
    (N,), in reaches, only a BALL of its colour can be the ball.
    """
    count = len(balls)
    costs, errors = np.full((count, len(discs) + count), _UNMATCHED), np.full((count, len(discs)), np.inf)
    for d in range(len(discs)):
        disc, ground, closest = discs[d], (grounds[d, 0], grounds[d, 1], grounds[d, 2]), np.inf
        doubt = (1 - disc[SCORE]) * (2 if disc[CONTRAST] > FOREGROUND else 4) * _MOST_UNLIKE
        leeway = max(disc[SPREAD] - SAME_COLOR / 2, 0.0) * disc[SCORE]  # a marked ball changes colour as it turns
        for n in range(count):
            away, size = np.inf, disc[RADIUS] / balls[n, 0]
            for k in range(len(predictions)):
                squared = (predictions[k, n, 0] - disc[X]) ** 2 + (predictions[k, n, 1] - disc[Y]) ** 2
                away = squared / reach[n] ** 2 if squared < away * reach[n] ** 2 else away
            costs[n, d] = _NEVER
            if reach[n] and SMALLEST <= size <= LARGEST and ranks[d] > (away > gate[n] ** 2):
                errors[n, d] = color_error(disc_color(disc), (balls[n, 1], balls[n, 2], balls[n, 3]), ground)
                closest = min(closest, errors[n, d])
                unlike = min(40 * (size - 1) ** 2, _MOST_UNLIKE) + doubt
                costs[n, d] = _FARTHEST * (1 - 1 / np.sqrt(1 + away / 2)) + unlike
                if errors[n, d] > SAME_COLOR + leeway and not (
                    away < NEAR**2 and disc[SCORE] > (LIKELY if away < 1 else CERTAIN)
                ):
                    costs[n, d] = _NEVER
        for n in range(count):
            tolerance = min(SAME_COLOR, closest + SAME_COLOR / 2) + leeway
            if errors[n, d] > tolerance:
                costs[n, d], errors[n, d] = costs[n, d] + _RECOLORED, np.inf
            else:
                costs[n, d] += min(_MOST_UNLIKE * (1.5 * errors[n, d] / tolerance) ** 2, _MOST_UNLIKE)
        # A ball that is lost would otherwise take another's disc, and leave that one to make do with a blotch.
        least = costs[:, d].min() if count else _NEVER
        for n in range(count if least < _PLAIN else 0):
            costs[n, d] = costs[n, d] if costs[n, d] < least + _PLAIN else _NEVER
    chosen, proper = assign(costs), np.zeros(count, np.bool_)
    for n in range(count):
        chosen[n] = chosen[n] if chosen[n] < len(discs) else -1
        proper[n] = chosen[n] >= 0 and errors[n, chosen[n]] < np.inf
    return chosen, proper


@compiled
def resemble(ball: np.ndarray, disc: np.ndarray, rate: float) -> None:
    """Move a ball's radius, R, G and B toward a sighting's: depth and light change them slowly."""
    ball[0] += rate * (disc[RADIUS] - ball[0])
    for channel in range(RED, BLUE + 1):
        ball[1 + channel - RED] += rate * (disc[channel] - ball[1 + channel - RED])


@compiled
def link_tracklets(discs: np.ndarray, starts: np.ndarray, grounds: np.ndarray) -> np.ndarray:
    """(D,) a number for each disc, shared by a *tracklet*: an unbroken run of sightings of one thing, ball or not.

    The predictor is a constant velocity. Numbers rise with the frame in which a tracklet starts.
    """
    numbers, made = np.full(len(discs), -1), 0
    latest, live = np.empty(len(discs), np.int64), 0  # the last disc of each tracklet that goes on
    times, steps, looks = np.empty(len(discs)), np.full((len(discs), 2), np.nan), np.zeros((len(discs), 4))
    for t in range(len(starts) - 1):
        first, last = starts[t], starts[t + 1]
        predictions, reach, gate, balls = np.empty((1, live, 2)), np.empty(live), np.empty(live), np.empty((live, 4))
        for n in range(live):
            row = latest[n]
            gap, step = t - times[row], np.hypot(steps[row, 0], steps[row, 1])
            for axis in range(2):
                predictions[0, n, axis] = discs[row, axis] + (gap * steps[row, axis] if step >= 0 else 0.0)
            reach[n] = discs[row, RADIUS] + (gap * step if step >= 0 else discs[row, RADIUS])
            gate[n] = NEAR if step >= 0 else max(FIRST_STEP * discs[row, SCORE] ** 2 / 2, 1.0)
            for column in range(4):
                balls[n, column] = looks[row, column]
        ranks = np.full(last - first, DOUBTFUL)
        chosen, proper = match(discs[first:last], ranks, grounds[first:last], balls, predictions, reach, gate)
        kept = 0
        for n in range(live):
            before, row = latest[n], first + chosen[n]
            # A blotch of the background does not turn into something of another colour.
            if chosen[n] >= 0 and (proper[n] or discs[before, CONTRAST] > FOREGROUND):
                numbers[row] = numbers[before]
                for axis in range(2):
                    steps[row, axis] = (discs[row, axis] - discs[before, axis]) / (t - times[before])
                for column in range(4):
                    looks[row, column] = looks[before, column]
                resemble(looks[row], discs[row], LEARNING_RATE)
            elif t - times[before] <= _LONGEST_GAP:
                latest[kept], kept = before, kept + 1
        for row in range(first, last):
            if numbers[row] < 0:
                numbers[row], made = made, made + 1
                resemble(looks[row], discs[row], 1.0)
            times[row], latest[kept], kept = t, row, kept + 1
        live = kept
    return numbers
