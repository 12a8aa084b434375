"""The laws that a clip measures, with 95% intervals."""

import numpy as np

from ...sim.scene import ESTIMATE_UNITS, Estimate
from .residual import BALLS, DRAG, FRICTION, GRAVITY, RESTITUTION, SURFACE_RESTITUTION, SURFACES, WALLS
from .worlds import Problem, World

_BLOCK = 4  # frames of one ball whose errors may be alike: compression predicts a frame from its neighbours
_RADIUS_ERROR = 0.045, 0.007  # standard deviation of a drawn radius: shares of its edge's width, and of itself
_BOUNCE_BIAS = 0.004  # of a restitution: a tracker misplaces a ball at every bounce alike
_WIDEST = 0.3  # of a number's scale, or half its value: an interval that reaches further says nothing
_FEWEST_SIGHTINGS = 4


def estimates_of(problem: Problem, world: World) -> dict[str, Estimate | None]:
    """By the names in ESTIMATE_UNITS.

    Every loss and wall is set free, whether or not it paid its price, so that an interval owes nothing to that.
    The covariance is the larger of the least-squares one and the sandwich one, which allows for errors that persist.
    """
    found: dict[str, Estimate | None] = dict.fromkeys(ESTIMATE_UNITS)
    if problem.sightings < _FEWEST_SIGHTINGS:
        return found
    walls = WALLS + np.flatnonzero(np.isfinite(world.numbers[WALLS:SURFACES]))
    which = np.array(sorted(world.free | {DRAG, FRICTION, RESTITUTION, SURFACE_RESTITUTION, *walls}))
    observed, scales = problem.observed, problem.scales
    at = problem.residual(world.numbers)
    misses, slopes = problem.linearised(world.numbers, at, which)
    inverse = np.linalg.inv(slopes @ slopes.T + np.eye(len(which)))
    step = -inverse @ slopes @ misses
    misses = misses + step @ slopes
    pulls = (inverse @ (slopes * misses)).reshape(len(which), *observed.centers.shape).sum(axis=3)
    blocks = np.add.reduceat(pulls, np.arange(0, len(observed.centers), _BLOCK), axis=1)
    scatter = max(misses @ misses / max(np.count_nonzero(misses) - len(which), 1), 1.0)
    # Robust weights flatten the cost around its least by about this factor.
    errors = 1.3 * np.sqrt(np.maximum(scatter * np.diag(inverse), (blocks**2).sum(axis=(1, 2))))
    per_radius = np.hypot(_RADIUS_ERROR[0] * problem.scene.look.softness / problem.radius, _RADIUS_ERROR[1])
    pull, rods = problem.rate**2 / problem.radius, which[(which > BALLS) & ((which - BALLS) % 4 == 3)]
    for name, number, unit, share in (
        ("gravity", GRAVITY, pull, per_radius),
        ("restitution", RESTITUTION, 1.0, _BOUNCE_BIAS),
        ("surface_restitution", SURFACE_RESTITUTION, 1.0, _BOUNCE_BIAS),
        ("drag", DRAG, problem.rate, 0.0),
        ("friction", FRICTION, pull, per_radius),
        ("pendulum_length", rods[0] if len(rods) else -1, 1 / problem.radius, per_radius),
    ):
        for row in np.flatnonzero(which == number):
            value = world.numbers[number] + step[row] * scales[number]
            reach = 1.96 * np.hypot(errors[row] * scales[number], share * value)
            ends = np.clip([value, value - reach, value + reach], problem.low[number], problem.high[number])
            widest = abs(value) / 2 if name in ("gravity", "pendulum_length") else _WIDEST * scales[number]
            # Well outside its bounds, a number is no law: the clip gains energy.
            if reach < max(widest, value / 2) and abs(ends[0] - value) < 2 * reach:
                # The interval keeps its width at a bound, where the truth often lies.
                ends[1:] = np.clip(ends[0] + np.array([-reach, reach]), problem.low[number], problem.high[number])
                found[name] = Estimate(*(ends * unit).tolist())
    return found
