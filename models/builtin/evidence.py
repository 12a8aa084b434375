"""What each noisy heat map says, on its own, about where its ball is."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from .heatmaps import NORM, at_least, cell_centers, profile

_LOWEST_SIGMA = 0.01  # clean context frames still carry the encoder's error
_LOGIT_RANGE = 30.0  # keeps every probability out of the subnormal range


@dataclass(frozen=True)
class Belief:
    """A distribution over cells for each ball and frame."""

    logits: Tensor  # (B, N, T, GRID**2), unnormalised
    weights: Tensor  # (B, N, T, GRID**2), summing to 1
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
        weakest = signal * NORM**2 / 2 + sigma
        gain = (2 * precision / (precision + 4)) / ((correlation - weakest).relu() + weakest)
        across, down = (
            functional.hardtanh(slopes.flatten(-2) * gain, -1.5, 1.5)
            for slopes in (rows @ slope.T, slope @ noisy @ kernel.T)
        )
        x, y = cells.repeat(len(cells)) + across, cells.repeat_interleave(len(cells)) + down
        self.match = correlation / (signal * NORM**2 + sigma * NORM)
        self._table = torch.stack([x, y, x * x + y * y, self.match], dim=-2)

    def weigh(self, log_prior: Tensor | float, power: float = 1.0) -> Belief:
        """Combine the likelihood with a `power` of unnormalised prior weights, given as logs (B, N, T, GRID**2)."""
        logits = torch.add(self.log_likelihood, log_prior, alpha=power)
        weights = at_least(logits - logits.detach().amax(-1, keepdim=True), -_LOGIT_RANGE).softmax(-1)
        mean, square, match = (self._table * weights[..., None, :]).sum(-1).split([2, 1, 1], dim=-1)
        variance = (square - (mean * mean).sum(-1, keepdim=True)).relu()
        return Belief(logits, weights, mean, variance, match)
