"""One interface over pipelines, so that each guidance method is written once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from ..sim import CLIP_FRAMES, Scene


@dataclass(frozen=True)
class Sampling:
    """What to ask of a pipeline, apart from context and noise."""

    steps: int = 50
    frames: int = CLIP_FRAMES


@dataclass(frozen=True)
class DenoiserCall:
    """One call that a pipeline made to its denoiser."""

    module: nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any


class Adapter(ABC):
    """A pipeline's conventions. Latents are (B, C, F, H, W), as the scheduler scales them; videos are
    (B, 3, T, H, W) in [-1, 1]. The first latent slice holds one frame, and each later one `frames_per_slice`.
    """

    frames_per_slice: int = 1
    context_frames: int = Scene.context  # how many frames `sample` continues
    scene: Scene | None = None  # the only world that the model can draw, if it has just one

    def __init__(self, pipe: Any) -> None:
        self.pipe = pipe

    @abstractmethod
    def encode(self, video: Tensor) -> Tensor:
        """Latents of a video, with no sampling noise."""

    @abstractmethod
    def decode(self, latents: Tensor) -> Tensor:
        """The video of some latents; differentiable."""

    @abstractmethod
    def noise_shape(self, sampling: Sampling) -> tuple[int, ...]:
        """(C, F, H, W) of one case's starting latent."""

    @abstractmethod
    def sample(self, contexts: np.ndarray, noise: Tensor, sampling: Sampling) -> np.ndarray:
        """Run the pipeline's own `__call__` on uint8 contexts (B, T, H, W, 3); return uint8 clips in that layout."""

    def denoisers(self) -> list[nn.Module]:
        """The networks whose calls make up a prediction."""
        return [self.pipe.transformer]

    def unpack(self, sample: Tensor) -> Tensor:
        """Latents from the layout that `scheduler.step` takes."""
        return sample

    def pack(self, latents: Tensor) -> Tensor:
        """The inverse of `unpack`."""
        return latents

    def predictor(self, calls: Sequence[DenoiserCall], sample: Tensor, output: Tensor) -> Callable[[Tensor], Tensor]:
        """A function that gives the `output` that this step's `calls` would have led to from another `sample`."""
        (call,) = calls
        return lambda edited: call.module(*call.args, **(call.kwargs | {"hidden_states": edited}))

    def to_grid(self, fractions: Tensor, latents: Tensor) -> Tensor:
        """Latent-grid x, y of places given as fractions (..., 2) of the picture's width and height."""
        return fractions * torch.tensor([latents.shape[-1], latents.shape[-2]]).to(fractions)

    def slice_of(self, frame: int) -> int:
        """The latent slice that holds a frame."""
        return (frame - 1) // self.frames_per_slice + 1

    def frames_in(self, slices: int) -> int:
        """How many frames the first `slices` slices hold."""
        return max((slices - 1) * self.frames_per_slice + 1, 0)

    def slices_in(self, frames: int) -> int:
        """How many slices hold the first `frames` frames, which must end on one."""
        slices = self.slice_of(frames - 1) + 1 if frames else 0
        if self.frames_in(slices) != frames:
            raise InputError(
                f"{frames} frames end inside a latent slice of this model; "
                f"use {self.frames_in(slices - 1)} or {self.frames_in(slices)}"
            )
        return slices

    def support(self, frame: int) -> tuple[slice, slice]:
        """The fewest frames, and their slices, that must pass through the autoencoder to reach `frame`'s slice."""
        if self.frames_per_slice == 1:
            return slice(frame, frame + 1), slice(frame, frame + 1)
        slices = self.slice_of(frame) + 1
        return slice(0, self.frames_in(slices)), slice(0, slices)
