"""A clip's tracks as a problem of fitting: what a world costs, and robust least squares on its numbers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...sim.scene import OPEN_WALLS, Laws, Pendulum, Scene, Surface
from ..clock import frame_ticks, on_source_clock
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
    linearised,
    physics_of,
    residual,
)

_MOST_SIGHTINGS = 1200  # a few numbers need no more
_LEAST_NOISE = 0.02  # pixels: no tracker is better, whatever its jitter says
_REST_FRAMES, _REST_NOISES = 5, 8.0  # a ball is still if it has stayed so long within so many standard deviations
_DRIFTS = 0.001 * 3.0 ** np.arange(7)  # from a drawn clip's to that of one that obeys no law
# In units of cost. Chance alone gains 12 once in 2,000 tries; a tracker's bias gains a little with every sighting.
_PRICE, _PRICE_PER_SIGHTING = 12.0, 0.02
_MOST_TILT = 0.2  # a camera that is not quite level
_MOST_MARGIN = 0.3  # radii: more would excuse passing through a ball, or bouncing off thin air
_ITERATIONS, _SETTLED = 8, 1.0  # Gauss-Newton ends when a step promises less cost than this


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
        self.observed = _observe(centers[::stride], clock[::stride] / stride, self.radii)
        evidence = np.isfinite(self.observed.centers[..., 0]) & ~self.observed.still
        self.sightings = int(evidence.sum())
        self.speed = max(float(self.observed.speeds[evidence].sum()) / max(self.sightings, 1), self.observed.noise)
        self.price = _PRICE + _PRICE_PER_SIGHTING * self.sightings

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

    def priced(self, world: World) -> float:
        return world.cost + self.price * len(world.free)

    def best_of(self, options: Iterable[np.ndarray], free: frozenset[int]) -> World:
        worlds = np.array(list(options))
        costs = residual(self.observed, worlds).costs
        return World(worlds[costs.argmin()], free, float(costs.min()))

    def refined(self, world: World, which: Iterable[int], goal: float = np.inf) -> World:
        """Robust Gauss-Newton on some of the numbers. It gives up when the cost is not on its way to `goal`."""
        numbers, moved = world.numbers, np.array(sorted(which), int)
        at = residual(self.observed, numbers[None])
        for _ in range(_ITERATIONS if len(moved) else 0):
            misses, slopes = linearised(self.observed, numbers, at, moved, self.scales)
            pull, now = -slopes @ misses, numbers[moved]
            inside = np.where(pull > 0, now < self.high[moved], now > self.low[moved])
            slopes, pull = slopes * inside[:, None], pull * inside
            step = np.linalg.solve(slopes @ slopes.T + np.eye(len(moved)), pull)
            # Removing an outlier gains several times what its local model promises.
            if step @ pull < max(_SETTLED, (at.costs[0] - goal) / 20):
                break
            for length in (1.0, 0.25):
                trial = numbers.copy()
                trial[moved] += length * step * self.scales[moved]
                trial = trial.clip(self.low, self.high, where=trial != numbers, out=trial)
                if (found := residual(self.observed, trial[None])).costs[0] < at.costs[0]:
                    break
            else:
                break
            numbers, at = trial, found
        return World(numbers, world.free, float(at.costs[0]))

    def tuned(self, world: World) -> World:
        """Take the drift under which this world is likeliest, for all later costs."""
        options = [self.observed._replace(drift=drift) for drift in _DRIFTS]
        costs = [residual(option, world.numbers[None]).costs[0] for option in options]
        self.observed = options[int(np.argmin(costs))]
        return world._replace(cost=min(costs))

    def numbers_of(self, laws: Laws) -> np.ndarray:
        """The world of an elastic box with equal masses."""
        numbers, scale = self.empty.copy(), self.scene.pixels_per_unit
        numbers[MARGIN] = np.mean(laws.radii * scale - self.radii)
        numbers[WALLS:SURFACES] = np.multiply(laws.walls, scale) + numbers[MARGIN] * np.array([1, 1, -1, -1])
        return numbers

    def laws_of(self, numbers: np.ndarray) -> Laws:
        """A world in the scene's units and seconds."""
        found, unit = physics_of(numbers, self.radii), 1 / self.scene.pixels_per_unit
        left, top, right, bottom = (place * unit for place in found.walls)
        pull = unit * self.rate**2
        return replace(
            Laws(found.radii * unit, found.masses / found.masses.min(), (left, top, right, bottom)),
            gravity=(found.gravity[0] * pull, found.gravity[1] * pull),
            restitution=found.restitution,
            wall_restitution=found.wall_restitution,
            drag=found.drag * self.rate,
            friction=found.friction * pull,
            surfaces=tuple(Surface(*ends) for ends in (found.surfaces * unit).tolist()),
            pendulums=tuple(Pendulum(int(row[0]), *(row[1:] * unit).tolist()) for row in found.pendulums),
        )


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def _noise(centers: np.ndarray) -> float:
    """The standard deviation of a moving ball's centre, from third differences, which a steady force leaves at zero."""
    jitters = lengths(np.diff(centers, n=3, axis=0))
    jitters = jitters[(lengths(centers[3:] - centers[:-3]) > 10 * _LEAST_NOISE) & np.isfinite(jitters)]
    if len(jitters) < 4:  # a bounce may be in them all
        return 2 * _LEAST_NOISE
    # Each has 20 times a centre's variance, and a third of Rayleigh's distribution lies under 0.9; bounces lie above.
    return max(float(np.sort(jitters)[len(jitters) // 3]) / (0.9 * np.sqrt(20)), _LEAST_NOISE)


def _stride(centers: np.ndarray, radius: float) -> int:
    """Where a frame's travel is small beside the noise, every few frames show the bounces better."""
    steps = lengths(np.diff(centers, axis=0))
    steps = steps[steps > 5 * _LEAST_NOISE]
    if len(centers) < 50 or not len(steps):
        return 1
    return max(int(min(min(40 * _noise(centers), radius) / np.median(steps), len(centers) / 25)), 1)


def _observe(centers: np.ndarray, clock: np.ndarray, radii: np.ndarray) -> Observed:
    """The stretch in which balls begin to move."""
    noise, frames = _noise(centers), np.arange(len(centers))
    earlier = centers[(frames - np.arange(1, _REST_FRAMES + 1)[:, None]).clip(0)]
    still = (lengths(earlier - centers) < _REST_NOISES * noise).all(axis=0)
    still[0] = still[min(1, len(still) - 1)]
    moving = (np.isfinite(centers[..., 0]) & ~still).any(axis=1)
    first = max(int(moving.argmax()) - 1, 0)
    kept = slice(first, first + int(np.searchsorted(np.cumsum(moving[first:]), _MOST_SIGHTINGS / len(radii))) + 1)
    durations = np.diff(clock, prepend=clock[0] - 1).clip(1e-3)
    steps = np.nan_to_num(lengths(np.diff(centers, axis=0, prepend=centers[:1], append=centers[-1:])))
    speeds = np.maximum(steps[1:], steps[:-1])
    arrays = (np.ascontiguousarray(each[kept]) for each in (centers, durations, still, speeds))
    return Observed(*arrays, radii, noise, _DRIFTS[2])  # type: ignore[call-arg]
