"""Noise levels: what a scheduler's timestep means, and what a denoiser's output says about the clean latent."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from ..errors import InputError

_FLOW = ("FlowMatchEulerDiscreteScheduler",)
_MULTISTEP = ("UniPCMultistepScheduler", "DPMSolverMultistepScheduler")
_SIGMA_SCALED = ("EulerDiscreteScheduler", "EulerAncestralDiscreteScheduler")  # their sample is clean + sigma * noise
_BY_TIMESTEP = ("DDIMScheduler", "CogVideoXDDIMScheduler", "CogVideoXDPMScheduler")
SCHEDULERS = _FLOW + _MULTISTEP + _SIGMA_SCALED + _BY_TIMESTEP
_PREDICTIONS = ("flow_prediction", "v_prediction", "epsilon", "sample")
_UNSUPPORTED_SETTINGS = ("invert_sigmas", "solver_p", "thresholding")


def even_sigmas(steps: int) -> list[float]:
    """1 - j / steps, for a flow scheduler to shift. Its own spacing would end at a far lower noise level."""
    return [1 - step / steps for step in range(steps)]


@dataclass(frozen=True)
class NoiseLevel:
    """The denoiser sees z = signal * clean + sigma * noise, and the scheduler holds `stretch` * z."""

    signal: float
    sigma: float
    stretch: float = 1.0


@dataclass(frozen=True)
class Position:
    """Where a sampler is: step `index` of `count` goes from `level` to `next_level`."""

    index: int
    count: int
    level: NoiseLevel
    next_level: NoiseLevel


def check_scheduler(scheduler: Any) -> None:
    """Refuse a scheduler whose noise levels, or whose memory of earlier steps, are not known here."""
    name = type(scheduler).__name__
    if not _is(scheduler, SCHEDULERS):
        raise InputError(f"{name} is not supported; set the pipeline's scheduler to one of {', '.join(SCHEDULERS)}")
    for setting in _UNSUPPORTED_SETTINGS:
        if scheduler.config.get(setting):
            raise InputError(f"{name} is not supported with {setting}; turn that off")
    if (prediction := prediction_of(scheduler)) not in _PREDICTIONS:
        raise InputError(f"the prediction type '{prediction}' is not supported; use one of {', '.join(_PREDICTIONS)}")


def is_flow(scheduler: Any) -> bool:
    """Whether signal + sigma = 1, as against signal^2 + sigma^2 = 1."""
    return _is(scheduler, _FLOW) or (_is(scheduler, _MULTISTEP) and scheduler.config.use_flow_sigmas)


def prediction_of(scheduler: Any) -> str:
    # A scheduler made with `from_config` keeps the other one's settings in its config, though it ignores them.
    return "flow_prediction" if _is(scheduler, _FLOW) else scheduler.config.prediction_type


def locate(scheduler: Any, timestep: Tensor) -> Position:
    """The position of the step that `scheduler` is about to take."""
    count = len(scheduler.timesteps)
    if _is(scheduler, _BY_TIMESTEP):
        now = int(timestep)
        then = now - scheduler.config.num_train_timesteps // scheduler.num_inference_steps
        powers = (
            scheduler.alphas_cumprod[now],
            scheduler.alphas_cumprod[then] if then >= 0 else scheduler.final_alpha_cumprod,
        )
        levels = [NoiseLevel(float(power) ** 0.5, (1 - float(power)) ** 0.5) for power in powers]
        return Position(scheduler.timesteps.tolist().index(now), count, *levels)
    index = scheduler.begin_index if scheduler.step_index is None else scheduler.step_index
    if index is None:
        index = scheduler.index_for_timestep(timestep.to(scheduler.timesteps.device))
    return Position(index, count, *(_level(scheduler, sigma) for sigma in scheduler.sigmas[index : index + 2].tolist()))


def clean_estimate(scheduler: Any, noisy: Tensor, output: Tensor, level: NoiseLevel) -> Tensor:
    """x0 from the denoiser's input and output."""
    match prediction_of(scheduler):
        case "flow_prediction":
            return noisy - level.sigma * output
        case "v_prediction":
            return level.signal * noisy - level.sigma * output
        case "epsilon":
            return (noisy - level.sigma * output) / level.signal
    return output


def ideal_output(scheduler: Any, clean: Tensor, noise: Tensor, signal: Tensor | float, sigma: Tensor | float) -> Tensor:
    """What a perfect denoiser returns for signal * clean + sigma * noise."""
    match prediction_of(scheduler):
        case "flow_prediction":
            return noise - clean
        case "v_prediction":
            return signal * noise - sigma * clean
        case "epsilon":
            return noise
    return clean


def forget_history(scheduler: Any) -> None:
    """Make the next step first order. UniPC would otherwise rebuild the sample from the last one, and lose an edit."""
    if _is(scheduler, _MULTISTEP):
        scheduler.last_sample, scheduler.lower_order_nums = None, 0


def _level(scheduler: Any, sigma: float) -> NoiseLevel:
    if is_flow(scheduler):
        return NoiseLevel(1 - sigma, sigma)
    norm = (1 + sigma**2) ** 0.5
    return NoiseLevel(1 / norm, sigma / norm, norm if _is(scheduler, _SIGMA_SCALED) else 1.0)


def _is(scheduler: Any, names: tuple[str, ...]) -> bool:
    return any(parent.__name__ in names for parent in type(scheduler).__mro__)
