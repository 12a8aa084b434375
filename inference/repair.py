"""Velocities from positions: plain differences, repaired where a contact falls between two frames.

Each frame's state is stepped forward under three accounts: all contacts, walls only, and none. The account that lands
nearest the measured centre wins, and v = its velocity + its miss / dt. With no contact, that is the plain difference.
"""

from typing import NamedTuple

import numpy as np

from ..runs.compiled import compiled, inner
from ..sim.constraints import coast
from ..sim.exact import BALL_HITS, GROUP, WALL_HITS, advance, copy_state
from ..sim.flight import flight_terms
from ..sim.scene import Laws, Physics

ALL, WALLS, FREE = range(3)
# What a ball met since the last frame, as bit flags.
HIT_WALL, HIT_BALL = 1, 2
_MOST_GAIN = 10.0  # over the speeds that the context shows
_LONGEST_GAP = 4  # frames over which a difference still says something about the velocity


class Belief(NamedTuple):
    """What is known of the balls, carried from frame to frame. An unseen ball coasts."""

    x: np.ndarray  # (N, 2)
    v: np.ndarray  # (N, 2); zero until measured
    last: np.ndarray  # (N, 2) the last measured centre
    age: np.ndarray  # (N,) frames since then
    known: np.ndarray  # (N,) whether v rests on measurements
    xs: np.ndarray  # (3, N, 2) the next frame under each account
    vs: np.ndarray
    logs: np.ndarray  # (2, N, 3) contacts under ALL and WALLS
    hits: np.ndarray  # (N,) contacts under the account that won
    misses: np.ndarray  # (N, 2) the measured centre less that account's


class Motion(NamedTuple):
    """What the repair makes of measured centres."""

    velocities: np.ndarray  # (T, N, 2); NaN where unknown
    hits: np.ndarray  # (T, N) HIT_WALL | HIT_BALL, since the frame before
    misses: np.ndarray  # (T, N, 2) the part of each move that no account explains; NaN where there is no telling


def blank_belief(balls: int) -> Belief:
    x, last, misses = np.full((3, balls, 2), np.nan)
    age, known, hits = np.zeros((3, balls), np.int64)
    xs, vs = np.zeros((2, 3, balls, 2))
    return Belief(x, np.zeros((balls, 2)), last, age, known, xs, vs, np.zeros((2, balls, 3), np.int64), hits, misses)


def repair_velocities(centers: np.ndarray, laws: Laws, durations: np.ndarray, context: int) -> Motion:
    """Velocities of centres (T, N, 2), NaN where unmeasured, that are `durations` (T,) seconds after the one before.

    Frame k uses no frame after max(k, context - 1).
    """
    centers = np.ascontiguousarray(centers, float)
    head = centers[: max(context, 2)]
    backward, reversed_laws = head[::-1].copy(), laws.reversed()
    reversed_durations = np.roll(durations[: len(head)][::-1], 1)
    # The first frame has no past, so its velocity comes from running the context backward.
    start = np.full(centers.shape[1:], np.nan)
    # Backward, each lossy contact gains speed, and those of a heap gain without bound.
    fastest = _MOST_GAIN * (np.nanmax(np.abs(np.diff(head, axis=0)), initial=0) + laws.radii.max()) / durations[0]
    for frames, rules, seconds in ((head, laws, durations), (backward, reversed_laws, reversed_durations)) * 2:
        start = -sweep(frames, start, rules, seconds).velocities[-1]
        start[np.abs(start).max(axis=1) > fastest] = np.nan
    return sweep(centers, start, laws, durations)


def sweep(centers: np.ndarray, start: np.ndarray, laws: Laws, durations: np.ndarray) -> Motion:
    """One pass over contiguous centres (T, N, 2), from the velocities `start` (N, 2), which are NaN if unknown."""
    motion = Motion(np.empty_like(centers), np.zeros(centers.shape[:2], np.int64), np.empty_like(centers))
    _sweep_frames(blank_belief(centers.shape[1]), centers, start, durations, laws.physics, *motion)
    return motion


@compiled
def _sweep_frames(
    belief: Belief,
    centers: np.ndarray,
    start: np.ndarray,
    durations: np.ndarray,
    physics: Physics,
    velocities: np.ndarray,
    hits: np.ndarray,
    misses: np.ndarray,
) -> None:
    for t in range(len(centers)):
        predict(belief, durations[t], physics)
        correct(belief, centers[t], durations[t], physics)
        for n in range(len(start)):
            if t == 0 and np.isfinite(start[n, 0] + centers[0, n, 0]):
                belief.v[n, 0], belief.v[n, 1], belief.known[n] = start[n, 0], start[n, 1], 1
            hits[t, n] = belief.hits[n]
            for axis in range(2):
                velocities[t, n, axis] = belief.v[n, axis] if belief.known[n] and belief.age[n] == 0 else np.nan
                misses[t, n, axis] = belief.misses[n, axis]


@inner
def predict(belief: Belief, dt: float, physics: Physics) -> None:
    """Step the belief forward under each account, into its `xs` and `vs`."""
    for account in range(3):
        x, v = belief.xs[account], belief.vs[account]
        copy_state(belief.x, x)
        copy_state(belief.v, v)
        if account == FREE:
            coast(x, v, dt, physics)
        else:
            advance(x, v, dt, physics, account == ALL, belief.logs[account])


@inner
def correct(belief: Belief, centers: np.ndarray, dt: float, physics: Physics) -> None:
    """After `predict`, take in the measured centres (N, 2) of the next frame."""
    x, v, last, xs, vs, logs = belief.x, belief.v, belief.last, belief.xs, belief.vs, belief.logs
    for n in range(len(centers)):
        belief.age[n] += 1
        belief.hits[n], belief.misses[n, 0], belief.misses[n, 1] = 0, np.nan, np.nan
        if not np.isfinite(centers[n, 0] + centers[n, 1]):
            x[n, 0], x[n, 1], v[n, 0], v[n, 1] = xs[ALL, n, 0], xs[ALL, n, 1], vs[ALL, n, 0], vs[ALL, n, 1]
            continue
        account = _best_account(belief, centers, n)
        step = np.sqrt((centers[n, 0] - last[n, 0]) ** 2 + (centers[n, 1] - last[n, 1]) ** 2)
        plausible = belief.known[n] and _miss(xs[account], centers, n) < (0.7 * physics.radii[n] + 0.5 * step) ** 2
        if plausible and account != FREE:
            belief.hits[n] = HIT_WALL * (logs[account, n, WALL_HITS] > 0) + HIT_BALL * (logs[account, n, BALL_HITS] > 0)
        s, q = flight_terms(physics.drag, belief.age[n] * dt)
        for axis in range(2):
            miss = centers[n, axis] - xs[account, n, axis]
            if belief.known[n] and belief.age[n] <= 2:
                belief.misses[n, axis] = miss
            if plausible:
                v[n, axis] = vs[account, n, axis] + miss * (1 - physics.drag * s) / s
            else:
                before = (centers[n, axis] - last[n, axis] - q * physics.gravity[axis]) / s
                v[n, axis] = before + s * (physics.gravity[axis] - physics.drag * before)
            x[n, axis] = last[n, axis] = centers[n, axis]
        belief.known[n] = plausible or (step >= 0 and belief.age[n] <= _LONGEST_GAP)
        if not belief.known[n]:
            v[n, 0] = v[n, 1] = 0.0
        belief.age[n] = 0


@inner
def _miss(predicted: np.ndarray, centers: np.ndarray, n: int) -> float:
    return (centers[n, 0] - predicted[n, 0]) ** 2 + (centers[n, 1] - predicted[n, 1]) ** 2


@inner
def _best_account(belief: Belief, centers: np.ndarray, n: int) -> int:
    """Balls that would meet decide together whether they did."""
    together = apart = 0.0
    for other in range(len(centers)):
        if belief.logs[ALL, other, GROUP] == belief.logs[ALL, n, GROUP]:
            miss = _miss(belief.xs[ALL], centers, other)
            if miss >= 0:
                together += miss
                apart += min(_miss(belief.xs[WALLS], centers, other), _miss(belief.xs[FREE], centers, other))
    if together < apart:
        return ALL
    return WALLS if _miss(belief.xs[WALLS], centers, n) < _miss(belief.xs[FREE], centers, n) else FREE
