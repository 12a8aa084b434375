"""The search for the world that costs least: add each part that pays its price, and drop each that no longer does."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...sim.scene import SIDES, Scene, Support
from ..gaps import neighbour_gaps
from .estimates import estimates_of
from .proposals import (
    RESTITUTIONS,
    Proposal,
    collisions,
    forces,
    gravities,
    parts,
    pendulums,
    rivals,
    starts,
    supports_along,
)
from .residual import BALLS, DRAG, FRICTION, GRAVITY, RESTITUTION, SURFACE_RESTITUTION, SURFACES, TILT, WALLS
from .supports import INWARD, SKEW, Line, Supports
from .worlds import Problem, World, lengths

_ROUNDS = 3
_HOPELESS = 10.0  # cost for each sighting: no force will make up for more
_USUAL_GRAVITY = 300.0  # radii/s^2, a tennis ball's: for a side view in which nothing falls
# In cost for each sighting. A world with no free numbers stands until a fitted one leaves misses a third smaller:
# a generator's clips of that world wander, and some loss or force always explains a little of it.
_KNOWN_CREDIT = 1.6


def fit_scene(scene: Scene, centers: np.ndarray, times: np.ndarray | None = None, known: Scene | None = None) -> Scene:
    """The scene with the laws, supports, estimates and notes that centres (T, N, 2) in pixels show.

    `times` (T,) are in seconds, if the frames are unevenly timed. `known` is an elastic box with no free numbers, which
    is returned with its estimates unless a fitted world explains the tracks clearly better.
    """
    problem = Problem(scene, centers, times)
    search, credit = _Search(problem), _KNOWN_CREDIT * problem.sightings
    if known is not None:
        box = problem.world_of(known.laws)
        rival = box if problem.at_noise_level(box) else search.screen(box, credit / 6)
        if rival.cost >= box.cost - credit / 2:
            return replace(known, estimates=estimates_of(problem, rival))
    world = search.run()
    estimates = estimates_of(problem, world)
    if known is not None and box.cost < problem.priced(world) + credit:
        return replace(known, estimates=estimates)
    supports, notes = search.evidence(world)
    return replace(
        scene, laws=problem.laws_of(search.completed(world)), supports=supports, estimates=estimates, notes=notes
    )


class _Search:
    world: World

    def __init__(self, problem: Problem) -> None:
        self.problem, self.supports = problem, Supports(problem)
        self.lines: dict[float, list[Line]] = {}  # by gravity
        self.least_gain = 0.0

    @cached_property
    def gravity(self) -> Proposal:
        pulls = gravities(self.problem)
        return {(GRAVITY,): pulls} if pulls else {}

    @cached_property
    def assumed(self) -> np.ndarray:
        """What each number is until it is fitted."""
        problem, numbers = self.problem, self.problem.empty.copy()
        numbers[WALLS:SURFACES] = self.supports.assumed_walls()
        if problem.scene.view == "side":
            numbers[GRAVITY] = _USUAL_GRAVITY * problem.radius / problem.rate**2
        return numbers

    @cached_property
    def meet(self) -> bool:
        """Whether a moving ball comes near enough to another to hit it."""
        observed = self.problem.observed
        gaps, partners = neighbour_gaps(observed.centers, observed.radii)
        reach = observed.speeds + np.take_along_axis(observed.speeds, partners, axis=1)
        return bool(((gaps < reach / 2 + self.supports.slack) & ~observed.still).any())

    def screen(self, world: World, least_gain: float) -> World:
        """A quick look for parts that each gain much over a given world."""
        self.world, self.least_gain = world, least_gain
        self._grow()
        return self.world

    def run(self) -> World:
        self.problem.forget()
        self.world, self.least_gain = self.problem.best_of([self.assumed], frozenset()), 0.0
        for proposal in pendulums(self.problem):
            self._offer(proposal)
        self._settle()
        pulls = sorted(self.gravity.get((GRAVITY,), []))
        for pull in (pulls[-2:][0], 0.0) if pulls else ():  # the strongest is mostly noise
            now = self.world.numbers[GRAVITY]
            other = now < pull / 2 if pull else now > 0 and self.problem.scene.view is None
            if other and self._restart_wins(pull):
                self._settle()
        return self.world

    def _settle(self) -> None:
        problem = self.problem
        for _ in range(_ROUNDS):
            before = self.world.free, problem.observed.drift
            self._grow()
            self.world = problem.tuned(problem.refined(self.world, self.world.free))
            self._prune()
            if (self.world.free, problem.observed.drift) == before or problem.exhausted:
                break

    def _grow(self) -> None:
        self._offer(self.gravity)
        self._offer_supports()
        for proposal in collisions(self.problem, self.world, self.meet):
            self._offer(proposal)
        self._offer_forces()

    def _offer_forces(self) -> None:
        for proposal in forces(self.problem, self.world):
            self._offer(proposal)
        for loss, other in ((DRAG, FRICTION), (FRICTION, DRAG)):  # the one that came first may hold the other's place
            if loss in self.world.free:
                numbers, scales = self.world.numbers.copy(), self.problem.scales
                numbers[other] += numbers[loss] * scales[other] / scales[loss]
                numbers[loss] = 0.0
                swapped = World(numbers, self.world.free - {loss} | {other})
                swapped = self.problem.refined(swapped, {other}, self.problem.priced(self.world))
                self.world = min(self.world, swapped, key=self.problem.priced)

    def _restart_wins(self, pull: float) -> bool:
        """Try quite another gravity. That is no one part: it needs its own supports, and a table its friction."""
        problem, first, observed = self.problem, self.world, self.problem.observed
        numbers, dropped = first.numbers.copy(), {GRAVITY, TILT, DRAG, FRICTION, *range(SURFACES, BALLS)}
        if problem.exhausted or np.isfinite(numbers[BALLS + 3 :: 4]).any():
            return False
        numbers[list(dropped)] = self.assumed[list(dropped)]
        numbers[GRAVITY] = pull
        self.world = problem.best_of([numbers], first.free - dropped | ({GRAVITY} if pull else set()))
        if pull:
            self._offer_supports()
            self._offer(self.gravity)
        if self.world.cost < first.cost + _HOPELESS * problem.sightings:
            self._offer_forces()
        self.world = problem.tuned(problem.refined(self.world, self.world.free & dropped, first.cost))
        if self.world.cost < problem.priced(first):
            self.world = problem.tuned(problem.refined(self.world, self.world.free))
            self._prune()
        if problem.priced(first) <= problem.priced(self.world):
            self.world, problem.observed = first, observed
        return self.world is not first

    def _offer_supports(self) -> None:
        pull = self.world.numbers[GRAVITY]
        if pull not in self.lines:
            self.lines[pull] = list(self.supports.lines(pull))
        for line in self.lines[pull]:
            distances = np.quantile(self._distances(line.points, self.world.numbers), 0.9, axis=0, method="lower")
            nearest = int(distances.argmin())
            if nearest < 4:
                taken = WALLS + nearest in self.world.free and line.normal @ INWARD[nearest] > 1 - SKEW
            else:
                (along,) = np.diff(self._surfaces(self.world.numbers)[nearest - 4], axis=0)
                taken = abs(line.normal @ along) < 2 * SKEW * lengths(along)
            if taken and distances[nearest] < self.supports.slack:
                continue
            for proposal in supports_along(line, self.supports, self.world, pull > 0):
                # A support shows its worth only with the right bounce.
                bounces = {(SURFACE_RESTITUTION,): [self.world.numbers[SURFACE_RESTITUTION], *RESTITUTIONS[1:]]}
                self._offer(proposal | bounces, optional=SURFACE_RESTITUTION)

    def _offer(self, proposal: Proposal, optional: int = -1) -> None:
        """Take a proposal if it pays. The `optional` number is not charged yet, but when the world is next pruned."""
        problem, world = self.problem, self.world
        which = frozenset(int(number) for numbers in proposal for number in numbers)
        if not which or (problem.exhausted and len(which) > 2):
            return
        goal = world.cost - max(problem.price(which - world.free - {optional}), self.least_gain)
        start = problem.best_of(starts(proposal, world), world.free | which)
        if which <= world.free and start.cost > goal:  # no better start than the value that it has
            return
        found = problem.refined(start, which | world.free & rivals(which), goal)
        if found.cost < goal:
            self.world = found

    def _prune(self) -> None:
        problem = self.problem
        for part in parts(self.world):
            numbers, free = self.world.numbers.copy(), self.world.free - set(part)
            numbers[part] = self.assumed[part]
            goal = self.world.cost + problem.price(part)
            if (found := problem.refined(World(numbers, free), free & rivals(part), goal)).cost < goal:
                self.world = found

    def _distances(self, points: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """(n, 4 + S) from each point to each wall and surface."""
        ends = self._surfaces(numbers)
        spans, offsets = ends[:, 1] - ends[:, 0], points[:, None] - ends[:, 0]
        shares = ((offsets * spans).sum(axis=2) / (spans**2).sum(axis=1)).clip(0, 1)
        return np.hstack(
            [np.abs(np.tile(points, 2) - numbers[WALLS:SURFACES]), lengths(offsets - shares[..., None] * spans)]
        )

    def _surfaces(self, numbers: np.ndarray) -> np.ndarray:
        ends = numbers[SURFACES:BALLS].reshape(-1, 2, 2)
        return ends[np.isfinite(ends[:, 0, 0])]

    def completed(self, world: World) -> np.ndarray:
        """The world's numbers. Balls that never meet are taken to be as lively as they are at walls."""
        numbers = world.numbers.copy()
        if not self.meet:
            numbers[RESTITUTION] = numbers[SURFACE_RESTITUTION]
        return numbers

    def evidence(self, world: World) -> tuple[tuple[Support, ...], tuple[str, ...]]:
        numbers, supports = world.numbers, self.supports
        points, normals, _ = supports.contacts(numbers[GRAVITY])
        near = (self._distances(points, numbers)[:, :4] < supports.slack) & (normals @ INWARD.T > 0.5)
        found = [
            Support(name, WALLS + side in world.free or bool(near[:, side].any()), supports.shows_wall(side, place))
            for side, (name, place) in enumerate(zip(SIDES, numbers[WALLS:SURFACES], strict=True))
            if np.isfinite(place)
        ]
        found += [Support(f"surface {k}", True, supports.shows(ends)) for k, ends in enumerate(self._surfaces(numbers))]
        notes = []
        if guessed := [each.name for each in found if not each.touched]:
            notes.append(f"assumed, since no ball reaches them: the walls at the {', '.join(guessed)}")
        if unseen := [each.name + " wall" * (each.name in SIDES) for each in found if each.touched and not each.seen]:
            notes.append(f"assumed from the motion, and not seen in the picture: {', '.join(unseen)}")
        if not self.meet and len(self.problem.radii) > 1:
            notes.append("assumed, since no two balls meet: masses, collision radius and their restitution")
        if numbers[GRAVITY] > 0 and GRAVITY not in world.free:
            notes.append("assumed, since nothing is seen to fall: the strength of gravity")
        return tuple(found), tuple(notes)
