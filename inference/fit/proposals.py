"""The parts that a world may gain. A proposal lists alternative starting values for the numbers that it sets free."""

from collections.abc import Collection, Iterator
from itertools import product

import numpy as np

from .residual import (
    BALLS,
    DRAG,
    FRICTION,
    GRAVITY,
    MARGIN,
    MASS_POWER,
    MOST_SURFACES,
    RESTITUTION,
    SURFACE_RESTITUTION,
    SURFACES,
    TILT,
    WALLS,
)
from .supports import INWARD, Line, Supports
from .worlds import Problem, World, lengths

Proposal = dict[tuple[int, ...], list]  # for some of a world's numbers, values to start from

RESTITUTIONS = [0.95, 0.75, 0.45, 0.0]
_LOSSES = 0.1, 0.4, 1.0  # of their scales, for drag and friction
_SQUARE = 0.9  # cosine between a wall's normal and that of the contacts that propose it
_STRAY = 0.05  # of the sightings may lie beyond a wall
_MOST_OWN_MASSES = 16  # balls: with more, few of them collide often enough to be weighed
_LEAST_SWING = 0.15  # radians: less of a circle is as good as a line
_ROUND = 0.1  # radii, in the median: a path this near a circle may be a pendulum's


def gravities(problem: Problem) -> list[float]:
    """Downward accelerations that the tracks often show. Bounces and rolling lower them, so the high ones count too."""
    x, found = problem.observed.centers, []
    wide, high = (np.fmax.reduce(x) - np.fmin.reduce(x)).T
    x = x[:, high > np.minimum(problem.radii, 0.1 * wide)]  # a level path says nothing
    for lag in (1, 3):
        moving = np.abs(x[2 * lag :, :, 1] - x[: -2 * lag, :, 1]) > 4 * problem.observed.noise
        pulls = (x[2 * lag :, :, 1] - 2 * x[lag:-lag, :, 1] + x[: -2 * lag, :, 1])[moving] / lag**2
        if len(pulls := np.sort(pulls[np.isfinite(pulls)])):
            found += pulls[[len(pulls) // 2, len(pulls) * 4 // 5]].tolist()
    return [pull for pull in found if pull > 0 and problem.scene.view != "top"]


def pendulums(problem: Problem) -> Iterator[Proposal]:
    """A circle through a ball's path, with the gravity that its speeds at different heights give."""
    observed = problem.observed
    for n in range(len(problem.radii) if problem.scene.view != "top" else 0):
        path = observed.centers[:, n]
        steps = np.diff(path, axis=0) / observed.durations[1:, None]
        known = np.isfinite(steps[:, 0]) & ~observed.still[1:, n]
        if known.sum() < 10:
            continue
        points = path[1:][known]
        terms = np.linalg.lstsq(np.column_stack([2 * points, np.ones(len(points))]), (points**2).sum(axis=1))[0]
        distances = lengths(points - terms[:2])
        length = float(np.median(distances))
        if np.median(np.abs(distances - length)) < _ROUND * problem.radii[n] and terms[1] < np.median(points[:, 1]):
            heights = (points - steps[known] / 2)[:, 1]
            slope = np.linalg.lstsq(np.vander(heights, 2), lengths(steps[known]) ** 2 / 2)[0][0]
            if slope > 0 and problem.radius < length < np.ptp(points[:, 0]) / _LEAST_SWING:
                yield {tuple(BALLS + 4 * n + np.arange(1, 4)): [(*terms[:2], length)], (GRAVITY,): [slope]}


def supports_along(line: Line, supports: Supports, world: World, falls: bool) -> Iterator[Proposal]:
    """A wall, then a surface at any angle. One turn proves neither, unless the picture shows it or it is a floor."""
    side = int((INWARD @ line.normal).argmax())
    axis, radius = side % 2, supports.problem.radius
    if INWARD[side] @ line.normal > _SQUARE:
        places = np.sort(line.points[:, axis])[:: 1 if side < 2 else -1]
        middle = float(places[len(places) // 2])
        proven = (falls and side == 3) or line.witnesses > 1 or (line.witnesses and supports.shows_wall(side, middle))
        if proven and (kept := [at for at in {middle, places[0]} if supports.share_beyond(side, at) < _STRAY]):
            yield {(WALLS + side,): kept}
            if np.ptp(places) < supports.slack:  # no tilt shows
                return
    ends, slots = supports.segment(line), world.numbers[SURFACES:BALLS:4]
    spread = falls and line.witnesses > 1 and np.ptp(line.points, axis=0).max() > radius
    if np.isnan(slots).any() and line.witnesses and (spread or supports.shows(ends)):
        first = SURFACES + 4 * int(np.isnan(slots).argmax())
        yield {tuple(range(first, first + 4)): [ends.ravel()]}


def collisions(problem: Problem, world: World, meet: bool) -> Iterator[Proposal]:
    """What bounces show: off supports, and between balls if any `meet`."""
    yield {(SURFACE_RESTITUTION,): RESTITUTIONS}
    if meet:
        yield {(RESTITUTION,): RESTITUTIONS}
        if np.ptp(problem.radii) > 0:
            yield {(MASS_POWER,): [2, 3]}
        if len(problem.radii) <= _MOST_OWN_MASSES:
            own = tuple(range(BALLS + 4, len(world.numbers), 4))
            heavier = np.vstack([np.zeros(len(own)), -np.ones(len(own)), np.eye(len(own))])  # none, or one ball
            yield {own: [*heavier, *-heavier[1:]]}
        # Last, since balls that shrink out of each other's way hide a wrong mass.
        yield {(MARGIN,): [0, *(np.array([-0.15, 0.15]) * problem.radii.min())]}


def forces(problem: Problem, world: World) -> Iterator[Proposal]:
    for loss in (DRAG, FRICTION):
        yield {(loss,): [0.0, *(problem.scales[loss] * np.array(_LOSSES))]}
    if world.numbers[GRAVITY] > 0:
        yield {(TILT,): [0.0]}


def rivals(which: Collection[int]) -> set[int]:
    """The numbers that may have been standing in for these."""
    if DRAG in which or FRICTION in which:
        return {GRAVITY, DRAG, FRICTION}
    return {RESTITUTION} if MASS_POWER in which or MARGIN in which or BALLS + 4 in which else set()


def starts(proposal: Proposal, world: World) -> Iterator[np.ndarray]:
    """The world's numbers, with each combination of a proposal's values."""
    for values in product(*proposal.values()):
        numbers = world.numbers.copy()
        for which, value in zip(proposal, values, strict=True):
            numbers[list(which)] = value
        yield numbers


def parts(world: World) -> list[list[int]]:
    """The free numbers, in the groups that come and go together: the most elaborate first."""
    balls = range(BALLS, len(world.numbers), 4)
    groups = [
        *(range(SURFACES + 4 * k, SURFACES + 4 * k + 4) for k in range(MOST_SURFACES)),
        *(range(first + 1, first + 4) for first in balls),
        balls[1:],
        *([which] for which in reversed(range(SURFACES))),
    ]
    return [list(group) for group in groups if len(group) and group[0] in world.free]
