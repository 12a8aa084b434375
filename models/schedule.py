"""Noise levels: what a scheduler's timestep means, and what a denoiser's output says about the clean latent."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor


def even_sigmas(steps: int) -> list[float]:
    """1 - j / steps, for a flow scheduler to shift. Its own spacing would end at a far lower noise level."""
    return [1 - step / steps for step in range(steps)]


@dataclass(frozen=True)
class NoiseLevel:
    """z = signal * clean + sigma * noise."""

    signal: float
    sigma: float


@dataclass(frozen=True)
class Position:
    """Where a sampler is: step `index` of `count` goes from `level` to `next_level`."""

    index: int
    count: int
    level: NoiseLevel
    next_level: NoiseLevel


def locate(scheduler: Any, timestep: Tensor) -> Position:
    """The position of the step that `scheduler` is about to take."""
    index = scheduler.index_for_timestep(timestep)
    now, then = scheduler.sigmas[index : index + 2].tolist()
    return Position(index, len(scheduler.timesteps), NoiseLevel(1 - now, now), NoiseLevel(1 - then, then))


def clean_estimate(scheduler: Any, noisy: Tensor, output: Tensor, level: NoiseLevel) -> Tensor:
    """x0, in float32, from the output that `scheduler.step` takes."""
    return noisy.float() - level.sigma * output.float()
