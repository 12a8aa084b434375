"""Local preferences: which sample of a group is better, for each ball at each frame.

A clip's errors are a few bad contacts in a long lawful path, so one preference for the whole clip credits mostly what
had no part in it. This needs a latent with a channel for each ball and a slice for each frame, as the built-in one has.
"""

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor
from torch.nn import functional

from ..eval import Difference
from ..eval.validity import penalised_distances, transitions
from ..sim import Simulation, rollout

_HORIZON, _ERROR_WINDOW, _SPEED_WINDOW = 5, 5, 7  # frames
_GREATEST_COST = 0.35  # of the diagonal: one lost ball must not drown out the rest of its group
# The speed guard. Errors shrink with speed, so below this ratio they are charged at the speed's inverse power.
_GUARD_FROM, _GUARD_POWER, _SLOWEST = 1.1, 3.25, 0.4


def local_costs(sim: Simulation) -> np.ndarray:
    """(N, T) each ball's penalised rollout-5 error over the predictions that span each frame, in world units."""
    distances = Difference.from_simulations(sim, rollout(sim, _HORIZON)).distances
    errors = np.nan_to_num(penalised_distances(distances, *transitions(sim, _HORIZON), sim.scene.diagonal))
    speeds = np.sqrt(np.nan_to_num(np.square(sim.velocities).sum(axis=2)).mean(axis=1))
    ratios = uniform_filter1d(speeds / max(speeds[sim.scene.context - 1], 1e-9), _SPEED_WINDOW, mode="nearest")
    guarded = errors / ratios.clip(_SLOWEST, _GUARD_FROM)[:, None] ** _GUARD_POWER
    ahead = np.pad(guarded.clip(max=_GREATEST_COST * sim.scene.diagonal), ((0, _HORIZON), (0, 0)))
    return np.lib.stride_tricks.sliding_window_view(ahead, _HORIZON + 1, axis=0).mean(axis=2).T


def local_errors(squared_misses: Tensor) -> Tensor:
    """(B, N, T) means over each ball's map and over neighbouring frames, from (B, N, T, H, W)."""
    return functional.avg_pool1d(squared_misses.mean((3, 4)), _ERROR_WINDOW, 1, _ERROR_WINDOW // 2)


def local_pairs(costs: Tensor) -> tuple[Tensor, Tensor]:
    """Every two samples of a group, for each ball and frame, from costs (B, S, N, T).

    Returns the indices (B, P, N, T, 2) of the winner and the loser, and the gap between their costs (B, P, N, T).
    """
    first, second = torch.combinations(torch.arange(costs.shape[1], device=costs.device)).T
    gaps = costs[:, second] - costs[:, first]
    both = torch.stack([first, second], dim=1)[:, None, None]
    return torch.where(gaps[..., None] >= 0, both, both.flip(-1)), gaps.abs()


def sides_of(values: Tensor, indices: Tensor) -> Tensor:
    """The winner's and the loser's `values` (B, S, N, T), shaped as `local_pairs`'s indices."""
    return torch.stack([values.gather(1, side) for side in indices.unbind(-1)], dim=-1)
