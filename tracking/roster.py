"""Which of a clip's round things are its balls: what moves, what gets hit, and what matches those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..runs.compiled import compiled
from ..sim.scene import MAX_BALLS
from .background import colors_at
from .colors import SAME_COLOR
from .discs import (
    ARC,
    BLUE,
    CONTRAST,
    COVERED,
    FOREGROUND,
    LARGEST,
    MISFIT,
    RADIUS,
    RED,
    SCORE,
    SIGMA,
    SMALLEST,
    SPREAD,
    VISIBLE,
    Detections,
    Point,
    X,
    Y,
)
from .edge import is_clean
from .footage import Footage
from .link import BALL, BRIEF, DOUBTFUL, IGNORED, NEAR, link_tracklets

# Evidence that a tracklet is a ball is in log odds, starting from the detector's score.
_SUREST = 6.0  # a higher score says no more
_CLUE = 3.0  # for being hit, or for being like a ball that moves
_MOTION = 2.5  # times the log of the diameters that it travels
_BREVITY = 6.0  # against, over the number of its sightings
_MISMATCH = 8.0  # against, times the log of its radius over the nearest ball's
_MARGIN = 3.0  # a ball has no less evidence than the likeliest one, less this
_FAR = 4.0  # radii of travel
_WHOLE = 0.9  # of an edge
_PARALLAX = 0.3  # of the camera's travel: what still things at other depths may seem to move
_CONTACT = 0.85, 1.2  # sums of radii: the least distance of two balls that collide
_SAME_SIZE = 1.4  # the ratio of radii within which two tracklets may be one ball's
_FORMING = 0.05  # of its sightings
_CROWDED = 1.35  # radii: a thing that is mostly this near to far surer ones is a gap between them
_FIRST_SIGHTINGS = 7  # a tracklet with no more is a glimpse


@dataclass(frozen=True, eq=False)
class Tracklet:
    """Discs (n, DISC_COLUMNS), stabilised; their `rows` in the clip's table; and their `frames`."""

    discs: np.ndarray
    rows: np.ndarray
    frames: np.ndarray
    usual: np.ndarray  # the median disc
    travel: float  # radii, between the farthest of its places
    evidence: float  # from its looks and its length alone

    @property
    def moves(self) -> bool:
        return self.travel > 1

    @property
    def merit(self) -> float:
        """Its evidence, with that of its motion."""
        return self.evidence + _MOTION * np.log(max(self.travel / 2, 1))

    @property
    def radius(self) -> float:
        return self.usual[RADIUS]

    @property
    def misfit(self) -> float:
        """Pixels from its edge to a circle; one, if no edge was found."""
        return self.usual[MISFIT] + 1e-9 if self.usual[ARC] else 1.0

    def resembles(self, other: Tracklet) -> bool:
        return 1 / _SAME_SIZE < self.radius / other.radius < _SAME_SIZE and self.has_color_of(other)

    def has_color_of(self, other: Tracklet) -> bool:
        apart = np.linalg.norm((self.usual - other.usual)[RED : BLUE + 1])
        return bool(apart < SAME_COLOR + min(self.usual[SPREAD], other.usual[SPREAD]))


class Roster(NamedTuple):
    balls: list[list[Tracklet]]  # each ball's tracklets, in time order
    ranks: np.ndarray  # (D,) IGNORED, DOUBTFUL or BALL
    missed: Sequence[int] = ()  # the points, by their number, that have no ball near them

    @property
    def is_sure(self) -> bool:
        """Whether any ball moves, or is beyond doubt."""
        return any(piece.moves or piece.evidence > _SUREST - _MARGIN / 2 for ball in self.balls for piece in ball)

    def without(self, dropped: np.ndarray) -> Roster:
        """With the balls marked `dropped` (N,) taken for scenery."""
        ranks = self.ranks.copy()
        for ball in np.flatnonzero(dropped):
            ranks[np.concatenate([piece.rows for piece in self.balls[ball]])] = IGNORED
        return Roster([ball for ball, drop in zip(self.balls, dropped, strict=True) if not drop], ranks)

    def centers(self, frames: int) -> np.ndarray:
        """(frames, N, 2) stabilised pixels; NaN where a ball has no disc."""
        centers = np.full((frames, len(self.balls), 2), np.nan)
        for n, ball in enumerate(self.balls):
            for piece in ball:
                centers[piece.frames, n] = piece.discs[:, : Y + 1]
        return centers

    def usual_discs(self) -> np.ndarray:
        """(N, DISC_COLUMNS) each ball's median disc, in the colour that it has once it has taken shape."""
        sightings = [np.concatenate([piece.discs for piece in ball]) for ball in self.balls]
        usual = np.array([_median(discs) for discs in sightings])
        usual[:, RED : BLUE + 1] = [_first_color(discs) for discs in sightings]
        return usual


def _first_color(discs: np.ndarray) -> np.ndarray:
    """A ball's early colour, unless it had that only while it took shape, as a generated ball may."""
    colors = discs[:, RED : BLUE + 1]
    early = _median(colors[:_FIRST_SIGHTINGS])
    return early if (np.linalg.norm(colors - early, axis=1) < SAME_COLOR).mean() > _FORMING else _median(colors)


def _median(rows: np.ndarray) -> np.ndarray:
    return np.sort(rows, axis=0)[len(rows) // 2]


def find_roster(footage: Footage, context: int, points: Sequence[Point] = ()) -> Roster:
    """The clip's balls or, if there are `points`, only those that they lie on. None is a ball if none is in sight."""
    tracklets, ranks = _tracklets(footage), np.full(len(footage.detections.discs), DOUBTFUL)
    aimed = [_pointed_at(point, tracklets, footage) for point in points]
    pointed, missed = [one for one in aimed if one], [n for n, one in enumerate(aimed) if not one]
    chosen = _choose(tracklets, pointed, footage.detections)
    is_chosen = set(chosen)
    for tracklet in tracklets:
        # What lasts is known for what it is; a glimpse may still be a ball, where one is expected.
        lasting = len(tracklet.rows) > _FIRST_SIGHTINGS and not (
            tracklet.moves and any(map(tracklet.resembles, chosen))
        )
        ranks[tracklet.rows] = (
            (IGNORED if points else BALL) if tracklet in is_chosen else IGNORED if lasting else DOUBTFUL
        )
    balls = _join(chosen, footage, context, pointed)
    balls = [ball for ball in balls if not points or any(piece in pointed for piece in ball)]
    for ball in balls:
        ranks[np.concatenate([piece.rows for piece in ball])] = BALL
    return Roster(
        sorted(balls, key=lambda ball: (ball[0].frames[0] >= context, *ball[0].discs[0, Y::-1])), ranks, missed
    )


def _tracklets(footage: Footage) -> list[Tracklet]:
    found, tracklets = footage.stabilised, []
    numbers = link_tracklets(found.discs, found.starts, colors_at(footage.background, found.centers))
    order, frames, shifts = np.argsort(numbers, kind="stable"), found.frames, footage.poses[:, 1]
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(numbers[order]))) if len(order) else ():
        discs = found.discs[rows]
        # Its better sightings, counted by frame or by opinion: a disc at rest is only repeated.
        usual, scores = _median(discs), np.sort(discs[:, SCORE])
        score = max(each[round(2 * (len(each) - 1) / 3)] for each in (scores, np.unique(scores)))
        # A chain of blotches in the background is no motion, and nor is one stray sighting.
        places = np.sort(discs[discs[:, CONTRAST] > FOREGROUND, : Y + 1], axis=0)
        places = places[1:-1] if len(places) > _FIRST_SIGHTINGS else places
        travel = np.hypot(*(places[-1] - places[0])) if len(places) > BRIEF else 0
        travel -= _PARALLAX * abs(shifts[frames[rows]] - shifts[frames[rows[0]]]).max()
        evidence = min(np.log(score / max(1 - score, 1e-9)), _SUREST) - _BREVITY / len(rows)
        travel /= usual[RADIUS] + 6 * usual[SIGMA]
        tracklets.append(Tracklet(discs, rows, frames[rows], usual, float(travel), float(evidence)))
    return tracklets


def _pointed_at(point: Point, tracklets: list[Tracklet], footage: Footage) -> Tracklet | None:
    """The likeliest of the things that the point is on, or within half a radius of."""
    found = footage.detections
    rows = np.flatnonzero(found.frames == point.frame)
    apart = np.hypot(found.discs[rows, X] - point.x, found.discs[rows, Y] - point.y) / found.radii[rows]
    merits = {row: -_CLUE * max(away - 1, 0) for row, away in zip(rows.tolist(), apart, strict=True) if away < 1.5}
    near = {one: merits[row] for one in tracklets for row in one.rows[one.frames == point.frame] if row in merits}
    return max(near, key=lambda one: near[one] + one.merit, default=None)


def _choose(tracklets: list[Tracklet], pointed: list[Tracklet], found: Detections) -> list[Tracklet]:
    """The tracklets that are balls: the likeliest, those that move and are about as likely, and what matches them."""
    likely = [one for one in tracklets if max(one.merit, one.evidence + _BREVITY / len(one.rows)) > 0 or one in pointed]
    likely = [
        one
        for one, alone in zip(likely, _standing_alone(likely, found) if likely else (), strict=True)
        if alone or one in pointed
    ]
    if not likely:
        return []
    best = max(pointed or likely, key=lambda one: one.merit)
    least = max(best.evidence - _MARGIN, best.evidence / 2)
    anchors = list(dict.fromkeys([best, *pointed, *(one for one in likely if one.travel > 2 and one.evidence > least)]))
    chosen, spans = dict.fromkeys(anchors), np.array([one.frames[[0, -1]] for one in anchors])
    for one in (one for one in likely if one not in chosen):
        # A long clip has any number of anchors, of which those nearest in time are compared.
        nearest = np.maximum(spans[:, 0] - one.frames[-1], one.frames[0] - spans[:, 1]).argsort()[:MAX_BALLS]
        if one.evidence + _likeness(one, [anchors[n] for n in nearest], len(found), least) > least:
            chosen[one] = None
    return list(chosen)


def _likeness(one: Tracklet, anchors: list[Tracklet], frames: int, least: float) -> float:
    """The evidence that a tracklet is a ball, from how it compares with those that are."""
    evidence = -_MISMATCH * min(abs(np.log(one.radius / other.radius)) for other in anchors)
    alike = [other for other in anchors if one.resembles(other)] if one.usual[CONTRAST] > FOREGROUND else []
    # The detector is less sure of a ball while it is blurred or half hidden.
    kin = any(one.has_color_of(other) and SMALLEST < one.radius / other.radius < 1 / SMALLEST for other in anchors)
    if one.moves and kin and one.usual[ARC] > COVERED:
        return _CLUE + (one.merit - one.evidence) * (one.usual[ARC] > _WHOLE)
    if one.moves or any(_meet(one, other) for other in alike):
        # Of their size, whatever its colour; but a reflection is far fainter than its ball.
        solid = one.usual[CONTRAST] > min(other.usual[CONTRAST] for other in anchors) / 3
        peer = solid and one.travel > _FAR and one.evidence > 0 and evidence > -1
        return evidence + _CLUE * bool(alike or peer or is_clean(one.usual))
    evidence -= max(_CLUE - least, 0)  # what lies still is sharp, and has no such excuse
    evidence -= np.log(max(one.misfit / max(other.misfit for other in anchors) / 2, 1))
    if alike:  # a ball that appears for a moment is only glimpsed
        evidence += _CLUE if is_clean(one.usual) else min(_BREVITY / len(one.rows), _CLUE)
    return evidence + _CLUE * any(_is_hit(one, other) for other in anchors) - (1 - len(one.rows) / frames) * _CLUE / 2


def _meet(one: Tracklet, other: Tracklet) -> bool:
    """Whether one of two tracklets starts about when and where the other ends."""
    first, second = sorted((one, other), key=lambda each: each.frames[0])
    apart = np.hypot(*(second.discs[0, : Y + 1] - first.discs[-1, : Y + 1]))
    return bool(abs(second.frames[0] - first.frames[-1]) <= _FIRST_SIGHTINGS and apart < 2 * NEAR * first.radius)


def _is_hit(still: Tracklet, mover: Tracklet) -> bool:
    """Whether the mover comes up against it, and no farther, and changes its course there."""
    places = mover.discs[:, : Y + 1]
    gaps = np.hypot(*(places - still.usual[: Y + 1]).T) / (still.radius + mover.radius)
    at = int(gaps.argmin())
    if not (mover.moves and _CONTACT[0] < gaps[at] < _CONTACT[1] and BRIEF <= at < len(places) - BRIEF):
        return False
    before, after = places[at] - places[at - BRIEF], places[at + BRIEF] - places[at]
    return bool(np.hypot(*(after - before)) > np.hypot(*before) / 3)


def _standing_alone(tracklets: list[Tracklet], found: Detections) -> np.ndarray:
    """(n,) which are no surer one's marking or double, no gap in a heap, and no doubtful thing that is run over."""
    evidence, moves, lengths = np.array([(one.evidence, one.moves, len(one.rows)) for one in tracklets]).T
    numbers = np.full(len(found.discs), -1)
    for n, one in enumerate(tracklets):
        numbers[one.rows] = n
    under, crossed = _count_overlaps(found.discs, found.starts, numbers, evidence.copy(), moves > 0)
    return (under <= lengths / 2) & ~((crossed > 0) & (evidence + _BREVITY / lengths < _SUREST - 1))


@compiled
def _count_overlaps(
    discs: np.ndarray, starts: np.ndarray, numbers: np.ndarray, evidence: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each tracklet, the frames in which it lies under a surer one; and those in which, at rest, it is run over."""
    under, crossed = np.zeros(len(moves)), np.zeros(len(moves))
    for t in range(len(starts) - 1):
        for a in range(starts[t], starts[t + 1]):
            n, covered = numbers[a], False
            for b in range(starts[t], starts[t + 1] if n >= 0 else 0):
                m, size = numbers[b], discs[a, RADIUS] / discs[b, RADIUS]
                lead = evidence[m] - evidence[n] - np.log(size)
                if m >= 0 and m != n and (lead, m) > (0.0, n):
                    apart = np.hypot(discs[a, X] - discs[b, X], discs[a, Y] - discs[b, Y])
                    apart /= max(discs[a, RADIUS], discs[b, RADIUS])
                    passing = moves[n] and not moves[m] and size < SMALLEST / 2  # before something large and round
                    covered |= not passing and apart < (_CROWDED if lead > _MARGIN / 2 and size > SMALLEST else 1.0)
                    crossed[n] += apart < 1 and moves[m] and not moves[n]
            under[n] += covered
    return under, crossed


def _join(tracklets: list[Tracklet], footage: Footage, context: int, pointed: list[Tracklet]) -> list[list[Tracklet]]:
    """Each ball's tracklets. One that starts after the context continues a lost ball, or comes in, or is an extra."""
    balls: list[list[Tracklet]] = []
    opening = min((one.frames[0] for one in tracklets), default=0) + 1
    exits = {one: _side_crossed(one, -1, footage) for one in tracklets}
    for one in sorted(tracklets, key=lambda one: (one.frames[0], -len(one.rows))):
        side = _side_crossed(one, 0, footage)
        costs = [_joining_cost(ball[-1], one, exits[ball[-1]], side) for ball in balls]
        if min(costs, default=np.inf) < np.inf:
            balls[int(np.argmin(costs))].append(one)
            continue
        lasts = len(one.rows) > min(BRIEF, (len(footage.poses) - 1) // 2)
        first = one.moves and not any(piece.moves for ball in balls for piece in ball)
        stays = len(one.rows) > _FIRST_SIGHTINGS or exits[one] is not None or one.frames[-1] == len(footage.poses) - 1
        arrives = one.moves and stays and (side is not None or one.discs[0, VISIBLE] < COVERED)
        room = len(balls) <= 2 * MAX_BALLS  # far past the limit, the count no longer matters
        if one in pointed or (room and lasts and (one.frames[0] < max(context, opening) or first or arrives)):
            balls.append([one])
    return balls


def _side_crossed(one: Tracklet, end: int, footage: Footage) -> int | None:
    """The side of the picture, 0 to 3, at which a tracklet starts (`end` 0) or ends (-1); None if it does so inside."""
    rows = one.rows[one.discs[:, RADIUS] < LARGEST * one.radius]  # a stray sighting gives no heading
    places = footage.detections.centers[rows[:2] if end == 0 else rows[::-1][:2]]
    beyond = places[0] + 2 * (places[0] - places[-1])
    margins = np.concatenate([beyond, footage.background.shape[1::-1] - beyond])
    return int(margins.argmin()) if margins.min() < one.discs[end, RADIUS] else None


def _joining_cost(last: Tracklet, one: Tracklet, left_by: int | None, came_by: int | None) -> float:
    """How far a lost ball would have gone to become this tracklet, in radii; infinite if it cannot have."""
    gap = one.frames[0] - last.frames[-1]
    if gap < 1 - BRIEF or (gap > BRIEF and None not in (left_by, came_by) and abs(left_by - came_by) == 2):  # type: ignore[operator]
        return np.inf
    apart = np.hypot(*(one.discs[0, : Y + 1] - last.discs[-1, : Y + 1])) / last.radius
    if last.resembles(one) or (left_by is not None and left_by == came_by and last.has_color_of(one)):
        return float(apart)
    if gap <= 1 and left_by is None and came_by is None and abs(one.radius / last.radius - 1) < 0.1:
        return float(apart + _FIRST_SIGHTINGS)  # one vanishes in the open just as another of its size appears
    step = np.hypot(*np.diff(last.discs[-2:, : Y + 1], axis=0).sum(axis=0)) / last.radius
    # In the same place it is the same ball, in another light or another colour.
    return (
        float(apart + _FIRST_SIGHTINGS)
        if apart < 2 + min(gap, BRIEF) * step and (gap <= BRIEF or left_by is None)
        else np.inf
    )
