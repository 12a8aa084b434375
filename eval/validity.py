"""Which frames can be trusted, and the error that charges for those that cannot."""

import numpy as np

from ..sim import Simulation, rollout
from ..sim.simulation import source_frames
from ..tracking import MISSING, OUTSIDE, WRONG_COLOR
from .difference import Difference, mean_over_balls

_SHORTEST_RUN = 3


def _lost(sim: Simulation) -> np.ndarray:
    return (sim.status == MISSING) | (sim.status == WRONG_COLOR)


def usable_sources(sim: Simulation) -> np.ndarray:
    """(T,) the frames in a run of at least three in which every ball has its colour and there is no extra one."""
    clean = ~_lost(sim).any(axis=1) & (sim.extras == 0)
    run = np.cumsum(~clean)
    return clean & (np.bincount(run, weights=clean)[run] >= _SHORTEST_RUN)


def counted_transitions(sim: Simulation, horizon: int = 1) -> np.ndarray:
    """(T, N) the ball-frames that count either way: not those of a ball that has left, or has only just come in."""
    sources = source_frames(len(sim), horizon)
    arriving = (sim.status == OUTSIDE) | (np.isnan(sim.velocities[..., 0]) & sim.seen)
    return (sim.status != OUTSIDE) & (~arriving[sources] | _lost(sim))


def scorable_transitions(sim: Simulation, horizon: int = 1) -> np.ndarray:
    """(T, N) balls correctly seen, in a frame with no extra ball, whose source frame is usable."""
    sound = usable_sources(sim)[source_frames(len(sim), horizon)] & (sim.extras == 0)
    return counted_transitions(sim, horizon) & sim.seen & sound[:, None]


def penalised_distances(sim: Simulation, distances: np.ndarray, horizon: int) -> np.ndarray:
    """(T, N) rollout `distances`, with the picture's diagonal where not scorable and NaN where not counted."""
    charged = np.where(scorable_transitions(sim, horizon), distances, sim.scene.diagonal)
    return np.where(counted_transitions(sim, horizon), charged, np.nan)


def penalised_errors(sim: Simulation, horizon: int = 1) -> np.ndarray:
    """(T,) the penalised rollout error of each predicted frame, averaged over its balls, in world units."""
    distances = Difference.from_simulations(sim, rollout(sim, horizon)).distances
    return mean_over_balls(penalised_distances(sim, distances, horizon), 0.0)
