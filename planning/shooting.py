"""The simulated path that passes nearest a clip's tracks, by single shooting: one start, and no later correction.

The fit of `inference` restarts wherever a world fails, so it finds laws in a broken clip but no path. Here each ball
follows its track until it is *released*, and the simulator after that. Lengths are world units.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..runs.compiled import compiled
from ..sim import Laws
from ..sim.exact import advance_within
from ..sim.scene import Physics

_SOFT = 0.35  # radii, of a Cauchy loss: a path that keeps the lawful part beats one that is wrong throughout
_START_WEIGHT, _ANCHOR_WEIGHT = 10.0, 50.0  # 1 / radii: of the first place, and of frames that fix the state
_AFTER_FAULT = 0.25  # of a miss
_FIRST_HORIZON, _GROWTH = 5, 2.2  # frames: the fit reaches further in stages, since each bounce makes it less convex
_EVALUATIONS = 10  # at each stage
_PROBE = 1e-4  # of a number's scale: the step of a finite difference
_PRIOR = 0.1  # what it costs to move a law by its scale: keeps those that the path does not test
_MOST_CONTACTS = 24  # in a frame, for each ball: enough to rest on a floor. More is a jam, which takes long
_GRAVITIES, _RESTITUTIONS = 2.0 ** np.arange(-2, 2.1, 0.5), (0.3, 0.5, 0.65, 0.8, 0.9)  # a second start is among these


class Range(NamedTuple):
    """What a free number of the laws may be. `scale` is a change that would be large, but no surprise."""

    start: float
    low: float
    high: float
    scale: float


@dataclass(frozen=True, eq=False)
class World:
    """Laws, of which the `free` numbers are still to be fitted: those of `Laws`, `gravity` (downward) and `floor`."""

    laws: Laws
    free: Mapping[str, Range]

    def at(self, values: np.ndarray) -> Laws:
        return replace(self.laws, **self._changes(values))

    def physics_at(self, values: np.ndarray) -> Physics:
        """As `at(values).physics`, several times faster."""
        return self.laws.physics._replace(**self._changes(values))

    def _changes(self, values: np.ndarray) -> dict:
        changes: dict = dict(zip(self.free, values.tolist(), strict=True))
        if "gravity" in changes:
            changes["gravity"] = 0.0, changes["gravity"]
        if "floor" in changes:
            changes["walls"] = *self.laws.physics.walls[:3], changes.pop("floor")
        return changes


class Releases(NamedTuple):
    """When each ball is handed to the simulator; each array is (N,)."""

    frames: np.ndarray  # T for never
    resting: np.ndarray  # it starts at rest, and only gravity or another ball can move it
    anchored: int  # frames before this one fix the state


class Shot(NamedTuple):
    laws: Laws
    releases: Releases
    states: np.ndarray  # (N, 4) centre and velocity at release
    centers: np.ndarray  # (T, N, 2)


def shoot(laws: Laws, releases: Releases, states: np.ndarray, tracks: np.ndarray, durations: np.ndarray) -> Shot:
    """`tracks` (T, N, 2) are NaN where unseen, and `durations` (T,) are the seconds since the frame before."""
    return Shot(laws, releases, states, _roll(tracks, releases.frames, states, durations, laws.physics))


def nearest_shot(
    world: World, releases: Releases, tracks: np.ndarray, durations: np.ndarray, fault: int | None = None
) -> Shot:
    """Robust least squares on the free laws and on each moving ball's state; see `shoot` for the arguments.

    Frames from the first `fault` on count for little: they only settle what those before leave open.
    """
    problem = _Problem(world, releases, tracks, durations)
    problem.trust[len(tracks) if fault is None else fault :] = _AFTER_FAULT
    best, horizon = problem.start, float(_FIRST_HORIZON)
    if len(best):
        while horizon < len(tracks) - problem.first:
            best, horizon = problem.refined(best, problem.first + int(horizon)), horizon * _GROWTH
        # A clip whose first flight is wrong leads those stages astray.
        starts = [best, min(problem.other_starts(), key=problem.cost)] if "gravity" in world.free else [best]
        best = min((problem.refined(start, len(tracks)) for start in starts), key=problem.cost)
    return shoot(world.at(best[: len(world.free)]), releases, problem.states_at(best), tracks, durations)


class _Problem:
    """The unknowns are one vector: the free laws, then the states of the balls that start in motion."""

    def __init__(self, world: World, releases: Releases, tracks: np.ndarray, durations: np.ndarray) -> None:
        self.world, self.releases, self.tracks, self.durations = world, releases, tracks, durations
        self.states = _tracked_states(tracks, releases, durations)
        self.loose = ~releases.resting & np.isfinite(self.states[:, 0])
        self.first = int(releases.frames[self.loose].min(initial=len(tracks)))
        frames, radii = np.arange(len(tracks))[:, None], world.laws.radii
        self.weights = np.where(frames < releases.anchored, _ANCHOR_WEIGHT, _START_WEIGHT * (frames == releases.frames))
        self.trust = np.ones(len(tracks))
        laws, count = np.reshape(list(world.free.values()), (-1, 4)).T, 4 * self.loose.sum()
        per_second = 1 / durations.mean()
        self.start = np.append(laws[0].clip(laws[1], laws[2]), self.states[self.loose])
        self.bounds = np.append(laws[1], np.full(count, -np.inf)), np.append(laws[2], np.full(count, np.inf))
        self.scales = np.append(laws[3], np.outer(radii[self.loose], [1, 1, per_second / 4, per_second / 4]))

    def states_at(self, numbers: np.ndarray) -> np.ndarray:
        states = self.states.copy()
        states[self.loose] = numbers[len(self.world.free) :].reshape(-1, 4)
        return states

    def residuals(self, numbers: np.ndarray, stop: int) -> np.ndarray:
        laws, tracks = slice(len(self.world.free)), self.tracks[:stop]
        physics = self.world.physics_at(numbers[laws])
        path = _roll(tracks, self.releases.frames, self.states_at(numbers), self.durations, physics)
        prior = _PRIOR * (numbers[laws] - self.start[laws]) / self.scales[laws]
        return _residuals(path, tracks, physics.radii, self.weights, self.trust, prior)

    def cost(self, numbers: np.ndarray) -> float:
        return float(np.square(self.residuals(numbers, len(self.tracks))).sum())

    def refined(self, numbers: np.ndarray, stop: int) -> np.ndarray:
        """Fitted to the frames before `stop`."""
        from scipy.optimize import least_squares

        def slopes(at: np.ndarray, stop: int) -> np.ndarray:
            here, steps = self.residuals(at, stop), _PROBE * self.scales
            return np.column_stack([self.residuals(probe, stop) - here for probe in at + np.diag(steps)]) / steps

        options = {"x_scale": self.scales, "max_nfev": _EVALUATIONS, "ftol": 1e-3, "args": (stop,)}
        return least_squares(self.residuals, numbers, slopes, self.bounds, **options).x

    def other_starts(self) -> list[np.ndarray]:
        names, starts = list(self.world.free), []
        for factor, restitution in product(_GRAVITIES, _RESTITUTIONS):
            starts.append(self.start.copy())
            starts[-1][names.index("gravity")] *= factor
            starts[-1][names.index("wall_restitution")] = restitution
        return [start.clip(*self.bounds) for start in starts]


def _tracked_states(tracks: np.ndarray, releases: Releases, durations: np.ndarray) -> np.ndarray:
    """(N, 4) from each ball's first two sightings after its release; NaN if it has none."""
    states, clock = np.full((tracks.shape[1], 4), np.nan), np.cumsum(durations)
    for ball, release in enumerate(releases.frames):
        seen = release + np.flatnonzero(np.isfinite(tracks[release:, ball, 0]))
        if len(seen):
            states[ball] = *tracks[seen[0], ball], 0, 0
            later = seen[clock[seen] > clock[seen[0]]]
            if len(later) and not releases.resting[ball]:
                states[ball, 2:] = (tracks[later[0], ball] - states[ball, :2]) / (clock[later[0]] - clock[seen[0]])
                states[ball, :2] -= states[ball, 2:] * (clock[seen[0]] - clock[release])
    return states


@compiled
def _roll(
    tracks: np.ndarray, releases: np.ndarray, states: np.ndarray, durations: np.ndarray, physics: Physics
) -> np.ndarray:
    count = len(releases)
    path, log = np.empty(tracks.shape), np.empty((count, 3), np.int64)
    pairs = np.empty((count * count // 2, 2), np.int64)
    x, v, started = np.empty((count, 2)), np.empty((count, 2)), False
    for t in range(len(tracks)):
        if started and durations[t] > 0:
            advance_within(x, v, durations[t], physics, log, pairs, _MOST_CONTACTS * (2 + count))
        for n in range(count):
            started |= t == releases[n]
            for axis in range(2):
                if t < releases[n]:  # held, and so an obstacle to the others
                    x[n, axis], v[n, axis] = tracks[t, n, axis], 0 * tracks[t, n, axis]
                elif t == releases[n]:
                    x[n, axis], v[n, axis] = states[n, axis], states[n, 2 + axis]
                path[t, n, axis] = x[n, axis]
    return path


@compiled
def _residuals(
    path: np.ndarray, tracks: np.ndarray, radii: np.ndarray, weights: np.ndarray, trust: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    found = np.zeros(path.size + len(prior))
    for t in range(len(path)):
        for n in range(len(radii)):
            dx, dy = (path[t, n, 0] - tracks[t, n, 0]) / radii[n], (path[t, n, 1] - tracks[t, n, 1]) / radii[n]
            if np.isfinite(dx + dy):
                miss = dx * dx + dy * dy + 1e-12
                weight = max(weights[t, n], trust[t] * np.sqrt(np.log1p(miss / _SOFT**2) / miss))
                found[2 * (t * len(radii) + n)], found[2 * (t * len(radii) + n) + 1] = weight * dx, weight * dy
    for k in range(len(prior)):
        found[path.size + k] = prior[k]
    return found
