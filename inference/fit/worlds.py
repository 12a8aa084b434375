"""A clip's tracks as a problem of fitting: what a world costs, and robust least squares on its numbers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...sim.scene import OPEN_WALLS, Laws, Pendulum, Scene, Surface
from ..clock import frame_ticks, on_source_clock
from ..repair import repair_velocities
from .residual import (
    BALLS,
    DRAG,
    FRICTION,
    GRAVITY,
    MARGIN,
    MASS_POWER,
    RESTITUTION,
    SURFACE_RESTITUTION,
    SURFACES,
    TILT,
    WALLS,
    Observed,
    Residual,
    physics_of,
    residual,
)

_MOST_SIGHTINGS = 1200  # a few numbers need no more
_LEAST_NOISE = 0.02  # pixels: no tracker is better, whatever its jitter says
_MOST_NOISE = 0.05  # radii: more jitter than this is a run of bounces
_REST_FRAMES, _REST_NOISES = 8, 8.0  # a ball is still if it has stayed so long within so many standard deviations
_DRIFTS = 0.001, 0.003, 0.01, 0.03, 0.1  # from a drawn clip's to that of one that obeys no law
_NOISE_FACTORS = 1.0, 1.7, 3.0  # errors that persist over a few frames show no jitter
_OUTLIER = 2.2  # the weighted miss of four standard deviations
_FEW_OUTLIERS, _MANY_OUTLIERS = 0.03, 0.08  # shares of the sightings
_SOFTER = 5.0  # times the noise
# In units of cost. Chance alone gains 12 once in 2,000 tries; a tracker's bias gains a little with every sighting.
_PRICE, _PRICE_PER_SIGHTING = 12.0, 0.02
_MOST_TILT = 0.2  # a camera that is not quite level
_MOST_MARGIN = 0.3  # radii: more would excuse passing through a ball, or bouncing off thin air
_ITERATIONS, _SETTLED = 8, 1.0  # Gauss-Newton ends when a step promises less cost than this
_PROBE = 5e-4  # of a number's scale: the step of a finite difference
_JUMP = 2.0  # standard deviations: a miss that such a step changes by more has gained or lost a contact
_MOST_WORK = 1e7  # see `Residual.work`: some tenths of a second. Only heaps of balls need more


class World(NamedTuple):
    numbers: np.ndarray  # see `residual`
    free: frozenset[int] = frozenset()  # those that were fitted, and are paid for
    cost: float = np.inf


class Problem:
    """One clip's tracks, and the bounds, scales and price of a world's numbers."""

    def __init__(self, scene: Scene, centers: np.ndarray, times: np.ndarray | None) -> None:
        """`centers` (T, N, 2) are in pixels, and `times` (T,) in seconds, if the frames are unevenly timed."""
        self.scene, self.radii = scene, np.array(scene.look.radii, float)
        self.radius = float(np.median(self.radii))
        if times is None:
            centers = on_source_clock(centers, frame_ticks(centers), np.nan)
        self.tracks = centers
        clock = np.arange(len(centers), dtype=float) if times is None else times * scene.fps
        stride = _stride(centers, self.radius)
        self.rate = scene.fps / stride  # of the frames that are fitted
        whole = _observe(centers[::stride], clock[::stride] / stride, self.radii)
        self.centers, self.observed = whole.centers, _without_bystanders(whole)
        self.noises = [factor * whole.noise for factor in _NOISE_FACTORS]
        evidence = np.isfinite(self.observed.centers[..., 0]) & ~self.observed.still
        self.sightings = int(evidence.sum())
        self.speed = max(float(self.observed.speeds[evidence].sum()) / max(self.sightings, 1), self.observed.noise)
        self.work = 0.0

        self.empty = np.full(BALLS + 4 * scene.balls, np.nan)
        self.empty[:WALLS], self.empty[WALLS:SURFACES], self.empty[BALLS::4] = 0.0, OPEN_WALLS, 0.0
        self.empty[[RESTITUTION, SURFACE_RESTITUTION]] = 1.0
        # A scale is a change that would be large, but no surprise.
        self.scales, self.low, self.high = np.tile([[self.radius], [-np.inf], [np.inf]], len(self.empty))
        margin = _MOST_MARGIN * self.radii.min()
        for which, limits in (
            (GRAVITY, (self.speed / 2, 1e-6, np.inf)),
            (TILT, (_MOST_TILT, -_MOST_TILT, _MOST_TILT)),
            (DRAG, (0.05, 0, 1)),
            (FRICTION, (self.speed / 20, 0, np.inf)),
            ([RESTITUTION, SURFACE_RESTITUTION], (1, 0, 1)),
            (MARGIN, (margin, -margin, margin)),
            (MASS_POWER, (3, 0, 12)),
            (slice(BALLS, None, 4), (1, -5, 5)),
            (slice(BALLS + 3, None, 4), (self.radius, self.radius, np.inf)),
        ):
            self.scales[which], self.low[which], self.high[which] = limits
        # Gravity, supports and lossy bounces are what scenes are made of: they cost half.
        self.prices = np.full(len(self.empty), (_PRICE + _PRICE_PER_SIGHTING * self.sightings) / 2)
        self.prices[[TILT, DRAG, FRICTION, MARGIN, MASS_POWER]] *= 2

    @property
    def exhausted(self) -> bool:
        return self.work > _MOST_WORK

    def price(self, which: Iterable[int]) -> float:
        return float(self.prices[list(which)].sum())

    def priced(self, world: World) -> float:
        return world.cost + self.price(world.free)

    def residual(self, worlds: np.ndarray) -> Residual:
        found = residual(self.observed, np.atleast_2d(worlds))
        self.work += found.work.sum()
        return found

    def linearised(self, numbers: np.ndarray, at: Residual, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted misses (M,) of the world whose residual is `at`, and their slopes (len(which), M) per scale."""
        probes = np.repeat(numbers[None], len(which), axis=0)
        probes[np.arange(len(which)), which] += _PROBE * self.scales[which]
        changes = ((self.residual(probes).misses - at.misses) * at.weights).reshape(len(which), -1)
        return (at.misses * at.weights).ravel(), np.where(np.abs(changes) < _JUMP, changes / _PROBE, 0.0)

    def best_of(self, options: Iterable[np.ndarray], free: frozenset[int]) -> World:
        worlds = np.array(list(options))
        costs = self.residual(worlds).costs
        return World(worlds[costs.argmin()], free, float(costs.min()))

    def refined(self, world: World, which: Iterable[int], goal: float = np.inf) -> World:
        """Robust Gauss-Newton on some of the numbers. It gives up when the cost is not on its way to `goal`.

        Among many outliers the slopes mislead, so it then starts with more noise (graduated non-convexity).
        """
        numbers, moved, observed = world.numbers, np.array(sorted(which), int), self.observed
        at = self.residual(numbers)
        if len(moved) and not self.exhausted and self._outliers(at) > _MANY_OUTLIERS:
            self.observed = observed._replace(noise=_SOFTER * observed.noise, drift=_DRIFTS[-2])
            soft, _ = self._descend(numbers, self.residual(numbers), moved, np.inf)
            self.observed = observed
            if soft is not numbers and (there := self.residual(soft)).costs[0] < at.costs[0]:
                numbers, at = soft, there
        numbers, at = self._descend(numbers, at, moved, goal)
        return World(numbers, world.free, float(at.costs[0]))

    def _descend(
        self, numbers: np.ndarray, at: Residual, moved: np.ndarray, goal: float
    ) -> tuple[np.ndarray, Residual]:
        for _ in range(0 if not len(moved) else 1 if self.exhausted else _ITERATIONS):
            misses, slopes = self.linearised(numbers, at, moved)
            pull, curvature = -slopes @ misses, slopes @ slopes.T + np.eye(len(moved))
            room = (np.array([self.low[moved], self.high[moved]]) - numbers[moved]) / self.scales[moved]
            step = np.linalg.solve(curvature, pull)
            if (held := (step < room[0]) | (step > room[1])).any():  # stop those at their bounds, and solve again
                step, loose = step.clip(*room) * held, ~held
                step[loose] = np.linalg.solve(curvature[loose][:, loose], (pull - curvature @ step)[loose])
            # Removing an outlier gains several times what its local model promises.
            if step @ pull < max(_SETTLED, (at.costs[0] - goal) / 20):
                break
            for length in (1.0, 0.25):
                trial = numbers.copy()
                trial[moved] += length * step * self.scales[moved]
                trial = trial.clip(self.low, self.high, where=trial != numbers, out=trial)
                if (found := self.residual(trial)).costs[0] < at.costs[0]:
                    break
            else:
                break
            numbers, at = trial, found
        return numbers, at

    def _outliers(self, at: Residual) -> float:
        """As a share of the sightings."""
        return int(np.count_nonzero(lengths(at.misses * at.weights) > _OUTLIER)) / max(self.sightings, 1)

    def tuned(self, world: World) -> World:
        """Take the noise and the drift under which this world is likeliest, for all later costs."""
        options = [[self.observed._replace(noise=noise, drift=drift) for drift in _DRIFTS] for noise in self.noises]
        cost = cache(lambda row, column: float(residual(options[row][column], world.numbers[None]).costs[0]))
        row = self.noises.index(self.observed.noise)
        for _ in range(2):
            column = int(np.argmin([cost(row, each) for each in range(len(_DRIFTS))]))
            row = int(np.argmin([cost(each, column) for each in range(len(self.noises))]))
        self.observed = options[row][column]
        return world._replace(cost=cost(row, column))

    def forget(self) -> None:
        """Undo `tuned`. A search starts with little drift, which would hide a weak force."""
        self.observed = self.observed._replace(
            noise=self.noises[0], drift=_DRIFTS[1], starts=self.observed.starts * np.nan
        )

    def world_of(self, laws: Laws) -> World:
        """That of an elastic box with equal masses, tuned. Known laws also tell a bounce in the very first step."""
        numbers, scale = self.empty.copy(), self.scene.pixels_per_unit
        numbers[MARGIN] = np.mean(laws.radii * scale - self.radii)
        numbers[WALLS:SURFACES] = np.multiply(laws.walls, scale) + numbers[MARGIN] * np.array([1, 1, -1, -1])
        head, durations = self.centers[: Scene.context], self.observed.durations[: Scene.context]
        starts = repair_velocities(head / scale, laws, durations, len(head)).velocities[0] * scale
        self.observed = self.observed._replace(starts=starts)
        return self.tuned(World(numbers))

    def at_noise_level(self, world: World) -> bool:
        """Whether a tuned world leaves nothing for another to explain."""
        return self.observed.drift <= _DRIFTS[1] and self._outliers(self.residual(world.numbers)) <= _FEW_OUTLIERS

    def laws_of(self, numbers: np.ndarray) -> Laws:
        """A world in the scene's units and seconds."""
        found, unit = physics_of(numbers, self.radii), 1 / self.scene.pixels_per_unit
        left, top, right, bottom = (place * unit for place in found.walls)
        pull = float(unit * self.rate**2)
        return replace(
            Laws(found.radii * unit, found.masses / found.masses.min(), (left, top, right, bottom)),
            gravity=(found.gravity[0] * pull, found.gravity[1] * pull),
            restitution=found.restitution,
            wall_restitution=found.wall_restitution,
            drag=float(found.drag * self.rate),
            friction=found.friction * pull,
            surfaces=tuple(Surface(*ends) for ends in (found.surfaces * unit).tolist()),
            pendulums=tuple(Pendulum(int(row[0]), *(row[1:] * unit).tolist()) for row in found.pendulums),
        )


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def _noise(centers: np.ndarray, radius: float) -> float:
    """The standard deviation of a moving ball's centre, from third differences, which a steady force leaves at zero."""
    jitters = lengths(np.diff(centers, n=3, axis=0))
    jitters = jitters[(lengths(centers[3:] - centers[:-3]) > 10 * _LEAST_NOISE) & np.isfinite(jitters)]
    if len(jitters) < 4:  # a bounce may be in them all
        return 2 * _LEAST_NOISE
    # Each has 20 times a centre's variance, and a third of Rayleigh's distribution lies under 0.9; bounces lie above.
    noise = np.sort(jitters)[len(jitters) // 3] / (0.9 * np.sqrt(20))
    return float(max(min(noise, _MOST_NOISE * radius), _LEAST_NOISE))


def _stride(centers: np.ndarray, radius: float) -> int:
    """Where a frame's travel is small beside the noise, every few frames show the bounces better."""
    steps = lengths(np.diff(centers, axis=0))
    steps = steps[steps > 5 * _LEAST_NOISE]
    if len(centers) < 50 or not len(steps):
        return 1
    return max(int(min(min(40 * _noise(centers, radius), radius / 2) / np.quantile(steps, 0.8), len(centers) / 25)), 1)


def _observe(centers: np.ndarray, clock: np.ndarray, radii: np.ndarray) -> Observed:
    """The stretch in which balls begin to move."""
    noise, frames = _noise(centers, np.median(radii)), np.arange(len(centers))
    earlier = centers[(frames - np.arange(1, _REST_FRAMES + 1)[:, None]).clip(0)]
    still = (lengths(earlier - centers) < _REST_NOISES * noise).all(axis=0)
    still[0] = still[min(1, len(still) - 1)]
    moving = (np.isfinite(centers[..., 0]) & ~still).any(axis=1)
    first = max(int(moving.argmax()) - 1, 0)
    kept = slice(first, first + int(np.searchsorted(np.cumsum(moving[first:]), _MOST_SIGHTINGS / len(radii))) + 1)
    durations = np.diff(clock, prepend=clock[0] - 1).clip(1e-3)
    steps = np.nan_to_num(lengths(np.diff(centers, axis=0, prepend=centers[:1], append=centers[-1:])))
    speeds = np.maximum(steps[1:], steps[:-1])
    centers, unknown = np.ascontiguousarray(centers[kept]), np.full((len(radii), 2), np.nan)
    return Observed(centers, durations[kept], still[kept], speeds[kept], unknown, radii, noise, _DRIFTS[1])


def _without_bystanders(observed: Observed) -> Observed:
    """A still ball that nothing is about to reach only takes time."""
    x, still, radii = observed.centers, observed.still, observed.radii
    reach, kept = np.where(still, np.nan, 2 * observed.speeds + radii), x.copy()
    for n in np.flatnonzero(still.any(axis=0)):
        near = (lengths(x - x[:, n, None]) < reach + 2 * radii[n]).any(axis=1)
        kept[still[:, n] & ~near & ~np.roll(near, -1) & np.roll(still[:, n], -1), n] = np.nan
    return observed._replace(centers=kept)
