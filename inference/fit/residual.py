"""How well a world explains a clip's tracks: the innovations of a robust Kalman filter whose model is the simulator.

A world is one vector of numbers, in pixels and frames. The filter starts afresh wherever the world fails, so neither
chaos nor an unlawful moment spoils the rest of the clip.
"""

from typing import NamedTuple

import numpy as np

from ...runs.compiled import compiled, inner
from ...sim.exact import BALL_HITS, GROUP, WALL_HITS, advance_within, copy_state
from ...sim.scene import Physics

# A world's numbers. TILT is gravity's x over its y; MARGIN is the collision radius less the drawn one. Then come the
# four walls, as the drawn balls meet them; the surfaces' ends; and each ball's log mass, pivot and rod length.
GRAVITY, TILT, DRAG, FRICTION, RESTITUTION, SURFACE_RESTITUTION, MARGIN, MASS_POWER, WALLS = range(9)
MOST_SURFACES = 4
SURFACES = WALLS + 4
BALLS = SURFACES + 4 * MOST_SURFACES

_FREEDOM = 4.0  # of the Student t that scores a miss
_GATE = 16.0  # squared standard deviations: the rest of a larger miss is taken for a kick that the world lacks
_KICK_SPREAD = 10.0  # variance of a kick's speed over that of its miss: one late in a frame shows little of itself
_BOUNCE_ERROR = 0.01  # of a bounce's change of velocity: what spin and softness add
_BOUNCE_DELAY, _MOST_DELAY = 10.0, 0.3  # frames by which a bounce's moment strays: for each unit of drift, and at most
_BOUNCE_FRAMES = 2  # over which a soft ball's bounce shows
_ROD_GIVE = 0.9  # of a ball's distance from its circle is kept: a real path is an ellipse, not a run of outliers
_MOST_CONTACTS = 16  # in a frame, for each ball: enough to roll. More is a jam, which takes long and says little


class Observed(NamedTuple):
    """The tracks, as the filter reads them."""

    centers: np.ndarray  # (T, N, 2)
    durations: np.ndarray  # (T,) since the frame before
    still: np.ndarray  # (T, N) at rest for some time: it may be held, so it is an obstacle and no evidence
    speeds: np.ndarray  # (T, N)
    starts: np.ndarray  # (N, 2) the first velocities; NaN for the first step's
    radii: np.ndarray  # (N,) as drawn
    noise: float  # standard deviation of a centre
    drift: float  # that of the acceleration that no world explains, as a share of the speed


class Residual(NamedTuple):
    """For each of K worlds."""

    costs: np.ndarray  # (K,) -2 log likelihood, less a constant
    misses: np.ndarray  # (K, T, N, 2) zero where there is no evidence
    weights: np.ndarray  # (K, T, N, 1) what makes the squared misses a local model of the cost
    work: np.ndarray  # (K,) flights of a ball that were simulated, each once more for every surface


def residual(observed: Observed, worlds: np.ndarray) -> Residual:
    """`worlds` is (K, numbers)."""
    shape = len(worlds), *observed.still.shape
    found = Residual(np.zeros(len(worlds)), np.zeros((*shape, 2)), np.zeros((*shape, 1)), np.zeros(len(worlds)))
    _filter(worlds, *observed, *found)
    return found


@compiled
def physics_of(world: np.ndarray, drawn: np.ndarray) -> Physics:
    count, margin = len(drawn), world[MARGIN]
    radii, masses = np.empty(count), np.empty(count)
    surfaces, pendulums, solid, hung = np.empty((MOST_SURFACES, 4)), np.empty((count, 4)), 0, 0
    for k in range(MOST_SURFACES):
        for column in range(4):
            surfaces[solid, column] = world[SURFACES + 4 * k + column]
        solid += np.isfinite(surfaces[solid, 0])
    for n in range(count):
        radii[n], masses[n] = drawn[n] + margin, np.exp(world[MASS_POWER] * np.log(drawn[n]) + world[BALLS + 4 * n])
        for column in range(4):
            pendulums[hung, column] = world[BALLS + 4 * n + column] if column else n
        hung += np.isfinite(pendulums[hung, 3])
    walls = world[WALLS] - margin, world[WALLS + 1] - margin, world[WALLS + 2] + margin, world[WALLS + 3] + margin
    return Physics(
        radii,
        masses,
        walls,
        (world[TILT] * world[GRAVITY], world[GRAVITY]),
        world[RESTITUTION],
        world[SURFACE_RESTITUTION],
        world[DRAG],
        world[FRICTION],
        surfaces[:solid],
        pendulums[:hung],
    )


@compiled
def _filter(
    worlds: np.ndarray,
    centers: np.ndarray,
    durations: np.ndarray,
    still: np.ndarray,
    speeds: np.ndarray,
    starts: np.ndarray,
    radii: np.ndarray,
    noise: float,
    drift: float,
    costs: np.ndarray,
    misses: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
) -> None:
    """Each ball has one covariance of place and speed for both axes, `p`, as (xx, xv, vv)."""
    count, r = len(radii), noise * noise
    x, v, before = np.empty((count, 2)), np.empty((count, 2)), np.empty((count, 2))
    p, added, log = np.empty((count, 3)), np.empty(count), np.empty((count, 3), np.int64)
    pairs, last_bounce = np.empty((count * count // 2, 2), np.int64), np.empty(count)
    for k in range(len(worlds)):
        physics = physics_of(worlds[k], radii)
        rods = physics.pendulums
        for n in range(count):
            x[n, 0] = x[n, 1] = v[n, 0] = v[n, 1] = np.nan
            last_bounce[n] = -np.inf
        for t in range(len(centers)):
            dt, present = durations[t], 0
            for n in range(count):
                present += np.isfinite(x[n, 0])
            copy_state(v, before)
            for row in range(len(rods)):
                n = int(rods[row, 0])
                stretch = np.hypot(x[n, 0] - rods[row, 1], x[n, 1] - rods[row, 2]) - worlds[k, BALLS + 4 * n + 3]
                rods[row, 3] = worlds[k, BALLS + 4 * n + 3] + _ROD_GIVE * stretch
            _, flights = advance_within(x, v, dt, physics, log, pairs, _MOST_CONTACTS * (2 + present))
            work[k] += flights * count * (1 + len(physics.surfaces))
            _contact_variances(v, before, p, log, physics.radii, added)
            for n in range(count):
                mx, my = centers[t, n, 0] - x[n, 0], centers[t, n, 1] - x[n, 1]
                miss = mx * mx + my * my
                if still[t, n] or not miss >= 0:  # start here, or leave the world while unseen
                    ahead = min(t + 1, len(centers) - 1)
                    for axis in range(2):
                        step = (centers[ahead, n, axis] - centers[t, n, axis]) / durations[ahead]
                        step = starts[n, axis] if t == 0 and np.isfinite(starts[n, axis]) else step
                        x[n, axis], v[n, axis] = centers[t, n, axis], 0.0 if still[t, n] else step
                    if np.isnan(v[n, 0]):
                        x[n, 0] = x[n, 1] = np.nan
                    p[n, 0], p[n, 1], p[n, 2] = r, 0.0, r if still[t, n] else radii[n] ** 2
                    continue
                q = added[n] + (drift * speeds[t, n]) ** 2
                xx = p[n, 0] + dt * (2 * p[n, 1] + dt * (p[n, 2] + q / 3))
                # A bounce may come early or late, through softness or perspective, and still leave at the right speed.
                last_bounce[n] = t if log[n, WALL_HITS] + log[n, BALL_HITS] else last_bounce[n]
                bounced = t - last_bounce[n] < _BOUNCE_FRAMES
                xx += bounced * (min(_BOUNCE_DELAY * drift, _MOST_DELAY) * speeds[t, n]) ** 2
                xv, vv = p[n, 1] + dt * (p[n, 2] + q / 2), p[n, 2] + q
                spread = _FREEDOM * (xx + r) + miss
                costs[k] += (_FREEDOM + 2) * np.log(spread / _FREEDOM) - _FREEDOM * np.log(xx + r)
                misses[k, t, n, 0], misses[k, t, n, 1] = mx, my
                weights[k, t, n, 0] = np.sqrt((_FREEDOM + 2) / spread)
                kick = max(miss - _GATE * (xx + r), 0.0)
                xx += kick
                if not bounced:
                    xv, vv = xv + kick / dt, vv + _KICK_SPREAD * kick / dt**2
                place, speed = xx / (xx + r), xv / (xx + r)
                x[n, 0], x[n, 1] = x[n, 0] + place * mx, x[n, 1] + place * my
                v[n, 0], v[n, 1] = v[n, 0] + speed * mx, v[n, 1] + speed * my
                p[n, 0], p[n, 1], p[n, 2] = place * r, speed * r, vv - speed * xv


@inner
def _contact_variances(
    v: np.ndarray, before: np.ndarray, p: np.ndarray, log: np.ndarray, radii: np.ndarray, added: np.ndarray
) -> None:
    """What this frame's bounces add to the variance of each speed. Balls that meet share their errors, magnified."""
    for n in range(len(v)):
        change = (v[n, 0] - before[n, 0]) ** 2 + (v[n, 1] - before[n, 1]) ** 2
        added[n] = change * _BOUNCE_ERROR**2 if log[n, WALL_HITS] + log[n, BALL_HITS] else 0.0
        for other in range(len(v) if log[n, BALL_HITS] else 0):
            if log[other, GROUP] == log[n, GROUP]:
                added[n] += p[other, 2] + change * p[other, 0] / radii[n] ** 2
