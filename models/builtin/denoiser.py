"""The built-in denoiser. It holds no physics: walls, contacts and speeds are all learned from clips."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from diffusers.configuration_utils import ConfigMixin, register_to_config
from diffusers.loaders import PeftAdapterMixin
from diffusers.models.modeling_utils import ModelMixin
from torch import Tensor, nn
from torch.nn import functional

from .evidence import Belief, Evidence
from .heatmaps import GRID, cell_centers, profile
from .layers import MOTION_FEATURES, BallMixer, TimeMixer, local_paths, motion_features

TRAIN_TIMESTEPS = 1000
_NOISE_FEATURES = 8


@dataclass(frozen=True)
class Estimate:
    """The clean latent, with what training needs beside it."""

    clean: Tensor  # (B, N, T, GRID, GRID)
    log_squared_error: Tensor  # (B, N, T), the model's own forecast of each map's squared error
    beliefs: list[Belief]  # after each stage


class _Stage(nn.Module):
    """Reads the current belief, mixes over balls and time, and proposes a new log prior over cells."""

    def __init__(self, width: int, hidden: int, pair_hidden: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.read_cells = nn.Linear(GRID**2, width, bias=False)
        self.read_motion = nn.Linear(MOTION_FEATURES + _NOISE_FEATURES, width)
        self.balls = BallMixer(width, pair_hidden)
        self.time = nn.Sequential(*(TimeMixer(width, hidden, dilation) for dilation in dilations))
        self.cell_head = nn.Linear(width, GRID**2)
        self.peak_head = nn.Linear(width, 3)

    def forward(self, tokens: Tensor, belief: Belief, evidence: Evidence, noise: Tensor) -> tuple[Tensor, Tensor]:
        paths = local_paths(belief.mean)
        motion = torch.cat([motion_features(belief, paths, evidence.error), noise], dim=-1)
        tokens = tokens.add(self.read_cells(belief.weights.sqrt()), alpha=8) + self.read_motion(motion)
        tokens = self.time(self.balls(tokens, paths))
        normed = functional.layer_norm(tokens, tokens.shape[-1:])
        offset, sharpness = self.peak_head(normed).to(noise.dtype).split([2, 1], dim=-1)
        away = (cell_centers(noise) - (belief.mean + offset)[..., None]).flatten(-2)
        peak = -functional.softplus(sharpness - 3) * away * away
        across, down = peak.chunk(2, dim=-1)
        return tokens, self.cell_head(normed) + (down[..., None] + across[..., None, :]).flatten(-2)


class HeatmapDenoiser(ModelMixin, ConfigMixin, PeftAdapterMixin):  # type: ignore[misc]
    """Refines a distribution over each ball's place in stages; its clean estimate is the expected heat map."""

    @register_to_config
    def __init__(
        self,
        width: int = 96,
        hidden: int = 160,
        pair_hidden: int = 32,
        dilations: Sequence[Sequence[int]] = ((1, 3), (2, 6), (1, 3), (1, 2)),
        prior_power: float = 1.5,
    ) -> None:
        super().__init__()
        self.read_match = nn.Linear(GRID**2, width)
        self.stages = nn.ModuleList(_Stage(width, hidden, pair_hidden, each) for each in dilations)
        self.final_head = nn.Linear(width, 4)

    def forward(self, hidden_states: Tensor, timestep: Tensor) -> Tensor:
        """The flow velocity, noise minus clean, for latents (B, N, T, GRID, GRID) and timesteps (B, T).

        A frame with timestep 0 is context, and has velocity 0.
        """
        sigma = timestep.to(hidden_states.dtype) / TRAIN_TIMESTEPS
        rate = torch.where(sigma > 0, 1 / sigma, 0)[:, None, :, None, None]
        return (hidden_states - self.estimate(hidden_states, sigma, self.config["prior_power"]).clean) * rate

    def estimate(self, noisy: Tensor, sigma: Tensor, prior_power: float = 1.0) -> Estimate:
        """Denoise latents (B, N, T, GRID, GRID) whose frames have noise levels `sigma` (B, T).

        Training takes the learned priors as they are. Sampling raises them to a power, a lower temperature: else
        neighbouring frames can settle on different paths, and a ball jumps from one to the other.
        """
        with torch.autocast(noisy.device.type, enabled=False):
            evidence = Evidence(noisy, sigma)
        frequencies = math.pi * 2.0 ** torch.arange(-1, _NOISE_FEATURES // 2 - 1, device=sigma.device)
        angles = sigma[:, None, :, None] * frequencies
        noise = torch.cat([angles.sin(), angles.cos()], dim=-1).expand(-1, noisy.shape[1], -1, -1)

        tokens = self.read_match(evidence.match).to(noisy.dtype)
        beliefs = [evidence.weigh(0.0)]
        for stage in self.stages:
            tokens, log_prior = stage(tokens, beliefs[-1], evidence, noise)
            belief = evidence.weigh(log_prior, prior_power)
            beliefs.append(belief)

        with torch.autocast(noisy.device.type, enabled=False):
            head = self.final_head(functional.layer_norm(tokens, tokens.shape[-1:]))
            offset, contraction, log_error = head.split([2, 1, 1], dim=-1)
            variance = belief.variance + evidence.error.square()
            clean = _expected_map(belief.weights, belief.mean + offset * variance.sqrt(), (2 * contraction).sigmoid())
        return Estimate(clean, (log_error + (16 * variance / (1 + variance)).log())[..., 0], beliefs[1:])


def _expected_map(weights: Tensor, center: Tensor, contraction: Tensor) -> Tensor:
    """The mean heat map over cells, with the cells drawn in around `center` so that nothing snaps to the grid."""
    cells = cell_centers(weights)
    weights = weights.unflatten(-1, (GRID, GRID))
    marginals = torch.stack([weights.sum(-2), weights.sum(-1)], dim=-2)
    from_mean = cells - (marginals * cells).sum(-1, keepdim=True)
    across, down = profile(center[..., None] + contraction[..., None] * from_mean).unbind(-3)
    return down.mT @ weights @ across
