"""The denoising loss of any adapter's model: flow, v or epsilon."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from .adapter import Adapter
from .schedule import ideal_output, is_flow


def prediction_errors(
    adapter: Adapter, clean: Tensor, noise: Tensor, levels: Tensor, condition: Mapping[str, Tensor]
) -> Tensor:
    """Each clip's mean (B,) of `squared_misses`."""
    return squared_misses(adapter, clean, noise, levels, condition).flatten(1).mean(1)


def squared_misses(
    adapter: Adapter, clean: Tensor, noise: Tensor, levels: Tensor, condition: Mapping[str, Tensor]
) -> Tensor:
    """The squared prediction error of each entry of the slices that the model generates, in float32.

    `clean` and `noise` are (B, C, F, H, W), on the denoiser's device. `levels` (B,) are
    sigma / (signal + sigma), from 0, clean, to 1, noise. `condition` is from `adapter.condition`.
    """
    scheduler, given = adapter.pipe.scheduler, adapter.given_slices
    clean, noise = clean.float(), noise.float()
    timesteps, signal, sigma = _nearest_timesteps(scheduler, levels.to(clean))
    signal, sigma = signal.view(-1, 1, 1, 1, 1), sigma.view(-1, 1, 1, 1, 1)
    noisy = torch.cat([clean[:, :, :given], (signal * clean + sigma * noise)[:, :, given:]], dim=2)
    output = adapter.predict(noisy, timesteps, {name: value.to(clean.device) for name, value in condition.items()})
    misses = output.float() - ideal_output(scheduler, clean, noise, signal, sigma)
    return misses[:, :, given:].square()


def _nearest_timesteps(scheduler: Any, levels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The timestep, signal and sigma for each level."""
    if is_flow(scheduler):
        return scheduler.config.num_train_timesteps * levels, 1 - levels, levels
    power = scheduler.alphas_cumprod.to(levels)
    signals, sigmas = power.sqrt(), (1 - power).sqrt()
    timesteps = (sigmas / (signals + sigmas) - levels[:, None]).abs().argmin(dim=1)
    return timesteps, signals[timesteps], sigmas[timesteps]
