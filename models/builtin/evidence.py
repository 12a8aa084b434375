"""What each noisy heat map says, on its own, about where its ball is."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .heatmaps import NORM, cell_centers, profile

_LOWEST_SIGMA = 0.01  # clean context frames still carry the encoder's error
_LOGIT_RANGE = 30.0  # keeps every probability out of the subnormal range


@dataclass(frozen=True)
class Belief:
    """A distribution over cells for each ball and frame."""

    log_weights: Tensor  # (B, N, T, GRID**2)
    weights: Tensor
    mean: Tensor  # (B, N, T, 2) cells, finer than the grid
    variance: Tensor  # (B, N, T, 1) cells**2
    match: Tensor  # (B, N, T, 1) about 1 where the noisy map has a ball at the believed place, about 0 where not


class Evidence:
    """The likelihood of each cell under z = (1 - sigma) * map + sigma * noise, for z (B, N, T, GRID, GRID)."""

    def __init__(self, noisy: Tensor, sigma: Tensor) -> None:
        sigma = sigma.clamp(min=_LOWEST_SIGMA)[:, None, :, None]
        signal = 1 - sigma
        cells = cell_centers(noisy)
        kernel = profile(cells)
        slope = kernel * (cells - cells[:, None])
        rows = kernel @ noisy
        correlation = (rows @ kernel.T).flatten(-2)
        energy = kernel.square().sum(-1)
        self.log_likelihood = (correlation - signal / 2 * torch.outer(energy, energy).flatten()) * (signal / sigma**2)

        # The standard error of a position read from one map, capped where the map says little.
        precision = (signal * NORM / sigma) ** 2 / 2
        self.error = (precision + 9).rsqrt()
        # Two Gaussians d apart correlate as exp(-d**2 / 4), so the log-slope at a cell gives the offset from it.
        gain = (2 * precision / (precision + 4)) / correlation.maximum(signal * NORM**2 / 2 + sigma)
        x = cells.repeat(len(cells)) + ((rows @ slope.T).flatten(-2) * gain).clamp(-1.5, 1.5)
        y = cells.repeat_interleave(len(cells)) + ((slope @ noisy @ kernel.T).flatten(-2) * gain).clamp(-1.5, 1.5)
        self.match = correlation / (signal * NORM**2 + sigma * NORM)
        self._table = torch.stack([x, y, x * x + y * y, self.match], dim=-2)

    def weigh(self, log_prior: Tensor | float) -> Belief:
        """Combine the likelihood with unnormalised log prior weights (B, N, T, GRID**2)."""
        log_weights = (self.log_likelihood + log_prior).log_softmax(-1)
        weights = log_weights.clamp(min=-_LOGIT_RANGE).exp()
        mean, square, match = (self._table * weights[..., None, :]).sum(-1).split([2, 1, 1], dim=-1)
        variance = (square - mean.square().sum(-1, keepdim=True)).clamp(min=0)
        return Belief(log_weights, weights, mean, variance, match)
