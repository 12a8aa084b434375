"""One batch of cases through one method. A control is the method `none`, through the same code."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..guidance import (
    Guide,
    LargestErrorGuidance,
    Method,
    OracleGuidance,
    SmallestErrorGuidance,
    Trace,
    TrajectoryGuidance,
    attach,
    best_of,
)
from ..guidance.settings import BestOfSettings
from ..models import Adapter, Sampling, Step
from ..planning import Plan
from ..video import map_npy, open_clip
from .cases import Case, OpenCase, given_scene
from .sizing import resized

CONTROL = Method.choose("none")
_FROM_CONTEXT: dict[str, Callable[..., Guide]] = {
    "trajectory": TrajectoryGuidance,
    "smallest-error": SmallestErrorGuidance,
    "largest-error": LargestErrorGuidance,
}


@dataclass(frozen=True, eq=False)
class Generation:
    """One case's clip. `seconds` is its share of the batch's time, from the context to the decoded frames."""

    frames: np.ndarray  # (T, H, W, 3) uint8
    trace: Trace
    seconds: float
    plan: Plan | None = None  # what guidance steered toward, if it plans


def starting_noise(seed: int, shape: tuple[int, ...], draw: int = 0) -> Tensor:
    """A case's starting latent (C, F, H, W): the same on every device and in every batch."""
    return torch.from_numpy(np.random.default_rng([seed, draw, 1]).standard_normal(shape, np.float32))


def read_noise(path: Path, shape: tuple[int, ...]) -> Tensor:
    """A starting latent (C, F, H, W) from an NPY file, which may have a batch axis of one."""
    try:
        noise = map_npy(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if noise.shape not in (shape, (1, *shape)) or noise.dtype.kind != "f":
        raise InputError(f"{path} holds {noise.dtype} {noise.shape}, but this model starts from floats {shape}")
    if not (np.abs(noise) <= np.finfo(np.float16).max).all():
        raise InputError(f"{path} holds values that are huge or not finite; give Gaussian noise, as in noise.npy")
    return torch.from_numpy(np.array(noise, np.float32).reshape(shape))


def samples_of(method: Method) -> int:
    """How many times a method runs the sampler."""
    return method.settings.samples if isinstance(method.settings, BestOfSettings) else 1


def generate(
    adapter: Adapter,
    cases: Sequence[Case | OpenCase],
    method: Method,
    sampling: Sampling,
    noise: Tensor | None = None,
    on_step: Callable[[Step], None] | None = None,
) -> list[Generation]:
    """Continue the cases in one batch. `noise` (C, F, H, W) replaces that of every case's seed."""
    method.settings.check(sampling.steps)
    started = time.perf_counter()
    contexts, shape = np.stack([case.frames for case in cases]), adapter.noise_shape(sampling)
    draws, guide = [], _guide(method, cases, sampling)
    with attach(adapter, guide, on_step) as trace:
        for draw in range(samples_of(method)):
            given = noise if draw == 0 else None
            latents = [starting_noise(case.seed, shape, draw) if given is None else given for case in cases]
            draws.append(adapter.sample(contexts, torch.stack(latents), sampling))
    clips = list(draws[0])
    if len(draws) > 1:
        clips = [
            best_of((each[index] for each in draws), given_scene(case), case.detector)
            for index, case in enumerate(cases)
        ]
        trace.note(f"it chooses among {len(draws)} unguided samples")
    seconds = (time.perf_counter() - started) / len(cases)
    used = guide.plans
    return [Generation(frames, trace.of_case(index), seconds, used.get(index)) for index, frames in enumerate(clips)]


def _guide(method: Method, cases: Sequence[Case | OpenCase], sampling: Sampling) -> Guide:
    settings = vars(method.settings)
    if method.name in _FROM_CONTEXT:
        given = [case.context if isinstance(case, Case) else case.frames for case in cases]
        return _FROM_CONTEXT[method.name](given, given_scene(cases[0]), detector=cases[0].detector, **settings)
    if method.name == "oracle":
        whole = _with_clips(method, cases)
        truths = [resized(open_clip(case.truth, max_frames=sampling.frames), sampling.size) for case in whole]
        return OracleGuidance(truths, **settings)
    return Guide()


def _with_clips(method: Method, cases: Sequence[Case | OpenCase]) -> list[Case]:
    if any(isinstance(case, OpenCase) for case in cases):
        raise InputError(f"the method {method.name} needs a clip to continue, not a prompt or one image")
    return [case for case in cases if isinstance(case, Case)]
