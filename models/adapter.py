"""One interface over pipelines, so that each guidance method, and the trainer, is written once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..sim import CLIP_FRAMES, Scene
from ..sim.scene import DEFAULT_FPS
from .calls import DenoiserCall


@dataclass(frozen=True)
class Sampling:
    """What to ask of a pipeline, apart from context and noise. None is the model's own choice."""

    steps: int = 50
    frames: int = CLIP_FRAMES
    size: tuple[int, int] | None = None  # width and height in pixels
    prompt: str = ""
    negative_prompt: str | None = None
    guidance_scale: float | None = None


class Adapter(ABC):
    """A pipeline's conventions. Latents are (B, C, F, H, W), as the denoiser scales them; videos are
    (B, 3, T, H, W) in [-1, 1]. The first latent slice holds one frame, and each later one `frames_per_slice`.

    Guidance through `attach` needs only `encode` and `decode`, and overrides of whichever defaults do not fit.
    """

    frames_per_slice: int = 1
    context_frames: int = Scene.context  # how many frames of a clip `sample` continues
    scene: Scene | None = None  # the only world that the model can draw, if it has just one
    default_steps: int = Sampling.steps
    default_frames: int = CLIP_FRAMES
    default_size: tuple[int, int] | None = None
    size_multiple: int = 1
    pixels_per_cell: int = 0  # along each side of a latent cell; 0 if unknown
    fps: float = DEFAULT_FPS  # of the clips that the model learned from
    output_sign: int = 1  # -1 where the pipeline hands the scheduler its denoiser's output negated
    reentrant: bool = False  # whether one thread may decode while another encodes and takes gradients

    def __init__(self, pipe: Any) -> None:
        self.pipe = pipe

    @property
    def device(self) -> torch.device:
        """Where the networks run, which under offloading is not where their weights lie."""
        return self.pipe._execution_device

    @property
    def dtype(self) -> torch.dtype:
        return self.denoisers()[0].dtype

    @abstractmethod
    def encode(self, video: Tensor) -> Tensor:
        """Latents of a video, with no sampling noise."""

    @abstractmethod
    def decode(self, latents: Tensor) -> Tensor:
        """The video of some latents; differentiable."""

    # Sampling, for the commands.

    def noise_shape(self, sampling: Sampling) -> tuple[int, ...]:
        """(C, F, H, W) of one case's starting latent."""
        raise self._lacks("noise_shape")

    def sample(self, contexts: np.ndarray, noise: Tensor, sampling: Sampling) -> np.ndarray:
        """Run the pipeline's own `__call__` on uint8 contexts (B, T, H, W, 3), where T may be 0; return uint8 clips."""
        raise self._lacks("sample")

    def world_clip(self, seed: int, frames: int) -> np.ndarray | None:
        """A simulated case's true frames (T, H, W, 3), if the model has a world of its own; None for billiards."""
        return None

    @property
    def reads_text(self) -> bool:
        return getattr(self.pipe, "text_encoder", None) is not None

    def sampling(self, **asked: Any) -> Sampling:
        """A checked `Sampling`, with this model's own steps, length and size where `asked` has None or nothing."""
        own = Sampling(
            self.default_steps, self.default_frames, self.scene.look.size if self.scene else self.default_size
        )
        chosen = replace(own, **{name: value for name, value in asked.items() if value is not None})
        self.check_sampling(chosen)
        return chosen

    def check_sampling(self, sampling: Sampling) -> None:
        """Refuse what the pipeline would round, ignore or fail on."""
        self.slices_in(sampling.frames)
        if not self.reads_text and (sampling.prompt or sampling.negative_prompt or sampling.guidance_scale is not None):
            raise InputError("this model has no text encoder; drop the prompt and the guidance scale")
        if self.scene and sampling.size and tuple(sampling.size) != self.scene.look.size:
            raise InputError("this model draws only {}x{} clips; drop the resolution".format(*self.scene.look.size))
        if sampling.size and any(side % self.size_multiple or side < 1 for side in sampling.size):
            width, height = sampling.size
            raise InputError(
                f"this model's width and height are multiples of {self.size_multiple}, not {width}x{height}"
            )

    # The denoiser's calls, for the hook.

    def denoisers(self) -> list[Any]:
        """The networks whose calls make up a prediction."""
        parts = (getattr(self.pipe, name, None) for name in ("transformer", "transformer_2", "unet"))
        return [part for part in parts if part is not None]

    def unpack(self, tensor: Tensor, call: DenoiserCall) -> Tensor:
        """(B, C, F, H, W) from the layout of the denoiser's input and output."""
        return tensor

    def pack(self, latents: Tensor) -> Tensor:
        """The inverse of `unpack`."""
        return latents

    def from_scheduler(self, tensor: Tensor, call: DenoiserCall) -> Tensor:
        """(B, C, F, H, W) from the layout that `scheduler.step` takes."""
        return self.unpack(tensor, call)

    def to_scheduler(self, latents: Tensor) -> Tensor:
        """The inverse of `from_scheduler`."""
        return self.pack(latents)

    def clean_slices(self, call: DenoiserCall, slices: int) -> int:
        """How many leading slices the denoiser was shown without noise. By default, those with a lower timestep."""
        timesteps = call.timestep
        return int((timesteps[0] < timesteps.max()).sum()) * slices // timesteps.shape[1] if timesteps.ndim == 2 else 0

    def check_call(self, call: DenoiserCall) -> None:  # noqa: B027 (most pipelines have nothing to refuse)
        """Refuse a setting of this run, seen in its first denoiser call, that guidance cannot follow."""

    # Training; see `prediction_errors`.

    @property
    def given_slices(self) -> int:
        """How many leading slices the denoiser is shown without noise in training, and is not graded on."""
        return self.slices_in(self.context_frames)

    def condition(self, video: Tensor, prompts: Sequence[str]) -> dict[str, Tensor]:
        """All else that the denoiser needs for these clips, each tensor batch first, so that it can be cached."""
        return {}

    def predict(self, latents: Tensor, timesteps: Tensor, condition: Mapping[str, Tensor]) -> Tensor:
        """The denoiser's output (B, C, F, H, W) at timesteps (B,), with no classifier-free guidance."""
        return self.denoisers()[0](hidden_states=latents, timestep=self.slice_timesteps(timesteps, latents))

    def slice_timesteps(self, timesteps: Tensor, latents: Tensor) -> Tensor:
        """(B, F): each case's timestep, and 0 on the given slices."""
        return timesteps[:, None] * (torch.arange(latents.shape[2], device=timesteps.device) >= self.given_slices)

    # Frames and places in the latent.

    def check_picture(self, frames: np.ndarray, latents: Tensor) -> None:
        """Refuse frames (T, H, W, 3) of another size than these latents decode to, where that is known."""
        cell = self.pixels_per_cell
        size = self.scene.look.size if self.scene else cell and (latents.shape[-1] * cell, latents.shape[-2] * cell)
        if size and frames.shape[2:0:-1] != size:
            sides = (*frames.shape[2:0:-1], *size)
            raise InputError("the context is {}x{}, but the model draws {}x{}; resize the context".format(*sides))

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

    def whole_frames(self, frames: int) -> int:
        """The fewest frames, from `frames` up, that end on a slice."""
        return self.frames_in(self.slice_of(frames - 1) + 1)

    def support(self, frame: int) -> tuple[slice, slice]:
        """The fewest frames, and their slices, that must pass through the autoencoder to reach `frame`'s slice."""
        if self.frames_per_slice == 1:
            return slice(frame, frame + 1), slice(frame, frame + 1)
        slices = self.slice_of(frame) + 1
        return slice(0, self.frames_in(slices)), slice(0, slices)

    def _lacks(self, method: str) -> InputError:
        return InputError(f"{type(self).__name__} cannot run its pipeline; give it `{method}`, or use `attach`")
