"""Gravity and drag, from the stretches of free flight."""

from typing import NamedTuple

import numpy as np

_MOVING = 0.15  # pixels a frame
_LEAST_TOLERANCE = 0.12
_MOST_NOISE = 5.0
_LONGEST_RUN = 40
_SIGNIFICANCE = 5.0  # standard errors: compression makes errors in neighbouring frames alike


class Forces(NamedTuple):
    gravity: np.ndarray  # (2,)
    drag: float
    tolerance: float  # of a second difference in free flight


def fit_forces(centers: np.ndarray, crowded: np.ndarray, directions: tuple[bool, bool]) -> Forces:
    """Regress second differences on velocity. `crowded` (T, N) marks a ball near another.

    Gravity points down, unless `directions` allows it to point (sideways, up): either could excuse a turn.
    """
    steps = np.diff(centers, axis=0)
    pulls, speeds = np.diff(steps, axis=0), (steps[1:] + steps[:-1]) / 2
    travel = np.maximum(np.abs(steps[1:]), np.abs(steps[:-1]))
    moving = travel[..., 1] > _MOVING  # a ball on the floor does not fall
    if moving.sum() < 2:
        moving = travel[..., 0] > _MOVING
    if not moving.any():
        return Forces(np.zeros(2), 0.0, _LEAST_TOLERANCE)
    turns = np.pad((steps[1:] * steps[:-1] < -(_MOVING**2)).any(axis=2), ((1, 1), (0, 0)))
    pool = moving & ~(turns[:-2] | turns[1:-1] | turns[2:] | crowded[1:-1])
    tolerance = np.inf
    if pool.sum() >= 6:
        residuals = _lengths(pulls - np.median(pulls[pool], axis=0))
        tolerance = max(2.5 * _quantile(residuals[pool], 0.7), _LEAST_TOLERANCE)
    if tolerance > max(_MOST_NOISE, 0.5 * np.median(_lengths(speeds[moving]))):  # too little free flight for a median
        pool = moving
        common = _commonest(pulls, moving)
        residuals, tolerance = _lengths(pulls - common), 0.3 + 0.1 * float(np.hypot(*common))
    for _ in range(2):
        free = moving & (residuals < tolerance)
        gravity, drag = _regress(pulls[free], speeds[free], *_runs(free), len(centers), directions)
        residuals = _lengths(pulls - gravity + drag * speeds)
        if (free & pool).sum() >= 6:
            tolerance = min(max(2.5 * _quantile(residuals[free & pool], 0.8), _LEAST_TOLERANCE), 2 * tolerance)
    return Forces(gravity, drag, tolerance)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def _quantile(values: np.ndarray, share: float) -> float:
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _commonest(pulls: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The pull that most others agree with; none, unless two do. One that lasts two frames is no bounce."""
    lasting = np.pad(_lengths(np.diff(pulls, axis=0)) < 0.3 + 0.1 * _lengths(pulls[1:]), ((1, 0), (0, 0)))
    weights, pulls = 1 + 2 * lasting[moving][:200], pulls[moving][:200]
    options = np.vstack([[0, 0], pulls])
    agree = _lengths(options[:, None] - pulls) < 0.3 + 0.1 * _lengths(options)[:, None]
    return options[((agree @ weights) * (agree.sum(axis=1) > 1)).argmax()]


def _runs(free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each free sample, its run's number and a weight that makes the run's mean the least-squares parabola's."""
    time = np.arange(len(free))[:, None]
    free, whole = free & (time % _LONGEST_RUN != _LONGEST_RUN - 1), free
    before = time - np.maximum.accumulate(np.where(free, -1, time))
    after = np.minimum.accumulate(np.where(free, len(free), time)[::-1])[::-1] - time
    numbers = np.cumsum((before == 1).T).reshape(free.T.shape).T
    return numbers[whole], (before * (before + 1) * after * (after + 1) / 24)[whole]


def _regress(
    pulls: np.ndarray,
    speeds: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    frames: int,
    directions: tuple[bool, bool],
) -> tuple[np.ndarray, float]:
    """Gravity and drag, each zero unless it is both certain and large enough to matter."""
    if len(pulls) < 2:
        return np.zeros(2), 0.0
    design = np.column_stack([np.tile(np.eye(2), (len(pulls), 1)), -speeds.ravel()])
    weighted = design.T * np.repeat(weights, 2)
    normal, moments = weighted @ design + 1e-9 * np.eye(3), weighted @ pulls.ravel()
    noise = max(np.std(pulls.ravel() - design @ np.linalg.solve(normal, moments)) / np.sqrt(6), 0.01)
    negligible = 0.02 * np.array([*[_lengths(speeds).mean() / min(frames, 100)] * 2, 1 / min(frames, 300)])
    kept = [0, 1, 2] if len(pulls) > 3 else [0, 1]
    while kept:
        covariance, values = np.linalg.inv(normal[np.ix_(kept, kept)]), np.zeros(3)
        values[kept] = covariance @ moments[kept]
        # A law holds in every run, so disagreement between runs counts as error too.
        influences = covariance @ (weighted[kept] * (pulls.ravel() - design @ values))
        scatter = np.array([np.linalg.norm(np.bincount(np.repeat(runs, 2), row)) for row in influences])
        errors = np.maximum(noise * np.sqrt(np.diag(covariance)), scatter)
        merit = np.abs(values[kept]) / np.maximum(_SIGNIFICANCE * errors, negligible[kept])
        tilted = 0.02 * abs(values[1]) < abs(values[0]) < 0.2 * abs(values[1])  # a camera that is not quite level
        sideways = directions[0] and abs(values[0]) > 0.02 * abs(values[1])
        merit *= np.array([sideways or 0.4 * tilted, directions[1] or values[1] > 0, values[2] > 0])[kept]
        if merit.min() >= 1:
            return values[:2], float(values[2])
        kept.pop(int(merit.argmin()))
    return np.zeros(2), 0.0
