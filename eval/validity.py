"""Which frames can be trusted, and the error that charges for those that cannot."""

import numpy as np

from ..inference import Simulation, rollout
from ..inference.simulation import source_frames
from ..tracking import MISSING, OUTSIDE, WRONG_COLOR
from .difference import Difference, mean_over_balls

_SHORTEST_RUN = 3


def usable_sources(sim: Simulation) -> np.ndarray:
    """(T,) the frames in a run of at least three in which every ball has its colour and there is no extra one."""
    clean = ~((sim.status == MISSING) | (sim.status == WRONG_COLOR)).any(axis=1) & (sim.extras == 0)
    run = np.cumsum(~clean)
    return clean & (np.bincount(run, weights=clean)[run] >= _SHORTEST_RUN)


def transitions(sim: Simulation, horizon: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) the ball-frames that count, and those of them that are scorable.

    A ball that has left, or has only just come in, counts neither way.
    """
    sources, outside, seen = source_frames(len(sim), horizon), sim.status == OUTSIDE, sim.seen
    arriving = outside | (np.isnan(sim.velocities[..., 0]) & seen)
    counted = ~outside & ~(arriving[sources] & seen)
    return counted, counted & seen & (usable_sources(sim)[sources] & (sim.extras == 0))[:, None]


def scorable_transitions(sim: Simulation, horizon: int = 1) -> np.ndarray:
    """(T, N) balls correctly seen, in a frame with no extra ball, whose source frame is usable."""
    return transitions(sim, horizon)[1]


def penalised_distances(distances: np.ndarray, counted: np.ndarray, scorable: np.ndarray, cost: float) -> np.ndarray:
    """Rollout `distances`, with `cost` where not scorable and NaN where not counted."""
    return np.where(scorable, distances, np.where(counted, cost, np.nan))


def penalised_errors(sim: Simulation, horizon: int = 1) -> np.ndarray:
    """(T,) the penalised rollout error of each predicted frame, averaged over its balls, in world units."""
    distances = Difference.from_simulations(sim, rollout(sim, horizon)).distances
    return mean_over_balls(penalised_distances(distances, *transitions(sim, horizon), sim.scene.diagonal), 0.0)
