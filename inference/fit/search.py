"""The search for the world that costs least: add each part that pays its price, and drop each that no longer does."""

from dataclasses import replace

import numpy as np

from ...sim.scene import SIDES, Scene, Support
from ..gaps import neighbour_gaps
from .estimates import estimates_of
from .proposals import Proposal, constants, gravities, parts, pendulums, starts, supports_along
from .residual import DRAG, FRICTION, GRAVITY, RESTITUTION, SURFACE_RESTITUTION, SURFACES, WALLS, residual
from .supports import INWARD, Supports
from .worlds import Problem, World, lengths

_ROUNDS = 3
_USUAL_GRAVITY = 300.0  # radii/s^2, a tennis ball's: for a side view in which nothing falls
# In cost for each sighting. A world with no free numbers stands until a fitted one leaves misses a third smaller:
# a generator's clips of that world wander, and some loss or force always explains a little of it.
_KNOWN_CREDIT = 1.6
_AT_NOISE = 0.6  # mean weighted squared miss, over 2: more than this, and the known world may have a better rival


def fit_scene(scene: Scene, centers: np.ndarray, times: np.ndarray | None = None, known: Scene | None = None) -> Scene:
    """The scene with the laws, supports, estimates and notes that centres (T, N, 2) in pixels show.

    `times` (T,) are in seconds, if the frames are unevenly timed. `known` is an elastic box with no free numbers, which
    is returned with its estimates unless a fitted world explains the tracks clearly better.
    """
    problem = Problem(scene, centers, times)
    credit = _KNOWN_CREDIT * problem.sightings
    if known is not None:
        box = World(problem.numbers_of(known.laws))
        if _excess(problem, box) < credit / 2:
            return replace(known, estimates=estimates_of(problem, box))
    search = _Search(problem)
    world = search.run()
    estimates = estimates_of(problem, world)
    if known is not None and problem.tuned(box).cost < problem.priced(world) + credit:
        return replace(known, estimates=estimates)
    supports, notes = search.evidence(world)
    return replace(scene, laws=problem.laws_of(search.completed(world)), supports=supports, estimates=estimates, notes=notes)


def _excess(problem: Problem, world: World) -> float:
    """A world's cost over that of one that predicts every centre to within the tracker's noise."""
    at = residual(problem.observed, world.numbers[None])
    misses = (at.misses * at.weights)[at.weights[..., 0] > 0]
    return float(-6 * np.log1p(-(misses**2).sum(axis=1) / 6).sum() - 3 * len(misses))


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.supports, self.gravities = problem, Supports(problem), gravities(problem)
        self.assumed = problem.empty.copy()  # what a number is until it is fitted
        self.assumed[WALLS:SURFACES] = self.supports.assumed_walls()
        if problem.scene.view == "side":
            self.assumed[GRAVITY] = _USUAL_GRAVITY * problem.radius / problem.rate**2
        observed = problem.observed
        gaps, partners = neighbour_gaps(observed.centers, problem.radii)
        reach = observed.speeds + np.take_along_axis(observed.speeds, partners, axis=1)
        self.meet = bool(((gaps < reach / 2 + self.supports.slack) & ~observed.still).any())
        self.world = problem.best_of([self.assumed], frozenset())

    def run(self) -> World:
        problem = self.problem
        for _ in range(_ROUNDS):
            before = self.world.free, problem.observed.drift
            self._grow()
            self.world = problem.tuned(problem.refined(self.world, self.world.free))
            self._prune()
            if self.world.free == before[0]:
                break
        return self.world

    def _grow(self) -> None:
        gravity: Proposal = {(GRAVITY,): self.gravities} if self.gravities else {}
        for proposal in (gravity, *pendulums(self.problem)):
            self._offer(proposal)
        pull = self.world.numbers[GRAVITY] or max(self.gravities, default=0.0)
        for line in self.supports.lines(pull):
            if self._held(line.points, self.world.numbers).mean() > 0.9 and self._fitted_near(line.points):
                continue
            for proposal in supports_along(line, self.supports, self.world, pull > 0):
                # A support shows its worth only with the right bounce, and gravity only with its floor.
                lossy = SURFACE_RESTITUTION in self.world.free
                proposal |= {(SURFACE_RESTITUTION,): [self.world.numbers[SURFACE_RESTITUTION]] if lossy else [1, 0.7, 0.2]}
                self._offer(proposal, optional=SURFACE_RESTITUTION)
                if gravity and line.normal[1] < -0.5 and GRAVITY not in self.world.free:
                    self._offer(proposal | gravity, optional=SURFACE_RESTITUTION)
        for proposal in constants(self.problem, self.world, self.meet):
            self._offer(proposal)

    def _offer(self, proposal: Proposal, optional: int = -1) -> None:
        """Take a proposal if it pays. The `optional` number is not charged yet, but when the world is next pruned."""
        problem, world = self.problem, self.world
        which = frozenset(int(number) for numbers in proposal for number in numbers)
        if not which - world.free and not which & set(range(WALLS, SURFACES)):
            return
        goal = world.cost - problem.price * len(which - world.free - {optional})
        # Each force can stand in for a part of another.
        rivals = world.free & {GRAVITY, DRAG, FRICTION} if which & {DRAG, FRICTION} else frozenset()
        found = problem.refined(problem.best_of(starts(proposal, world), world.free | which), which | rivals, goal)
        if found.cost < goal:
            self.world = found

    def _prune(self) -> None:
        problem = self.problem
        for part in parts(self.world):
            numbers, free = self.world.numbers.copy(), self.world.free - set(part)
            numbers[part] = self.assumed[part]
            goal = self.world.cost + problem.price * len(part)
            rivals = free & {GRAVITY, DRAG, FRICTION} if part[0] in (DRAG, FRICTION) else ()
            if (found := problem.refined(World(numbers, free), rivals, goal)).cost < goal:
                self.world = found

    def _held(self, points: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        return (self._distances(points, numbers) < self.supports.slack).any(axis=1)

    def _fitted_near(self, points: np.ndarray) -> bool:
        nearest = int(np.median(self._distances(points, self.world.numbers), axis=0).argmin())
        return nearest >= 4 or WALLS + nearest in self.world.free

    def _distances(self, points: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """(n, 4 + S) from each point to each wall and surface."""
        ends = self._surfaces(numbers)
        spans, offsets = ends[:, 1] - ends[:, 0], points[:, None] - ends[:, 0]
        shares = ((offsets * spans).sum(axis=2) / (spans**2).sum(axis=1)).clip(0, 1)
        return np.hstack([np.abs(np.tile(points, 2) - numbers[WALLS:SURFACES]), lengths(offsets - shares[..., None] * spans)])

    def _surfaces(self, numbers: np.ndarray) -> np.ndarray:
        ends = numbers[SURFACES : SURFACES + 16].reshape(-1, 2, 2)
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
            notes.append("assumed, since no two balls are seen to bounce: masses, collision radius and their restitution")
        if numbers[GRAVITY] > 0 and GRAVITY not in world.free:
            notes.append("assumed, since nothing is seen to fall: the strength of gravity")
        return tuple(found), tuple(notes)
