"""Local preferences: which sample of a group is better, for each ball at each frame.

A clip's errors are a few bad contacts in a long lawful path, so one preference for the whole clip credits mostly what
had no part in it. This needs a latent with a channel for each ball and a slice for each frame, as the built-in one has.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor
from torch.nn import functional

from ..eval import Difference
from ..eval.validity import penalised_distances, transitions
from ..inference import Simulation, rollout

_HORIZON, _FAULT_WINDOW, _SPEED_WINDOW, _PRICE_WINDOW = 5, 3, 5, 9  # frames
_WEIGHT_1, _WEIGHT_5 = 2.0, 0.6  # rollout-1 places a fault more exactly, and is about an eighth of the size
_GREATEST_ERROR = 0.35  # of the diagonal: one lost ball must not drown out the rest of its group
_FASTEST_PAID = 1.6  # times the context's RMS speed: a jump must not earn
# The price of speed, in world units for the context's RMS speed, rises by this gain times the shortfall from the aim.
# The aim is above 1 because a proportional control settles short of it.
_SPEED_GAIN, _SPEED_AIM = 8.0, 1.05


def local_costs(sim: Simulation) -> np.ndarray:
    """(N, T) each ball's penalised rollout errors, over the predictions that span each frame, in world units."""
    ahead = np.pad(_rollout_errors(sim, _HORIZON), ((0, 0), (0, _HORIZON)))
    spanning = np.lib.stride_tricks.sliding_window_view(ahead, _HORIZON + 1, axis=1).mean(axis=2)
    return _WEIGHT_5 * spanning + _WEIGHT_1 * uniform_filter1d(_rollout_errors(sim, 1), _FAULT_WINDOW)


def _rollout_errors(sim: Simulation, horizon: int) -> np.ndarray:
    distances = Difference.from_simulations(sim, rollout(sim, horizon)).distances
    errors = np.nan_to_num(penalised_distances(distances, *transitions(sim, horizon), sim.scene.diagonal))
    return errors.clip(max=_GREATEST_ERROR * sim.scene.diagonal).T


def local_speeds(sim: Simulation) -> np.ndarray:
    """(N, T) each ball's speed over the RMS speed that ends the context, and no more than all the energy would give."""
    speeds = np.nan_to_num(np.linalg.norm(sim.velocities, axis=2)).T
    start = np.sqrt(np.square(speeds[:, sim.scene.context - 1]).mean())
    return (speeds / max(start, 1e-9)).clip(max=np.sqrt(len(speeds)))


def priced_costs(costs: Sequence[np.ndarray], speeds: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each group's costs (S, N, T), less a price for each ball's own speed.

    Errors shrink with speed, so the costs alone would teach slowing. The price is the slope of cost on speed within
    groups, which leaves winners as fast as losers; and more at the frames where these samples are too slow.
    """
    paid = [uniform_filter1d(each.clip(max=_FASTEST_PAID), _SPEED_WINDOW, mode="nearest") for each in speeds]
    cost_gaps, speed_gaps = (np.concatenate([(x - x.mean(0)).ravel() for x in groups]) for groups in (costs, paid))
    slope = cost_gaps @ speed_gaps / max(speed_gaps @ speed_gaps, 1e-9)
    energies = np.full((len(speeds), max(each.shape[2] for each in speeds)), np.nan)
    for row, each in zip(energies, speeds, strict=True):
        row[: each.shape[2]] = np.square(each).mean((0, 1))
    ratios = uniform_filter1d(np.sqrt(np.nanmean(energies, axis=0)), _PRICE_WINDOW, mode="nearest")
    prices = slope + _SPEED_GAIN * (_SPEED_AIM - ratios)
    return [cost - prices[: cost.shape[2]] * speed for cost, speed in zip(costs, paid, strict=True)]


def local_means(squares: Tensor) -> Tensor:
    """(B, N, T) means over each ball's map and over neighbouring frames, from (B, N, T, H, W)."""
    return functional.avg_pool1d(squares.mean((3, 4)), _FAULT_WINDOW, 1, _FAULT_WINDOW // 2)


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
