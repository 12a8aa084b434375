"""What diffusers' video pipelines have in common."""

import zlib
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...errors import InputError
from ..adapter import Adapter, Sampling
from ..continuation import holding
from ..pixels import to_video


class StockAdapter(Adapter):
    """A pipeline with a `vae` and, usually, a text encoder. Without one it is given zeros for a prompt."""

    takes_context = False  # whether the pipeline itself holds every frame of a context
    needs_image = False

    def __init__(self, pipe: Any, channels: int, frames_per_slice: int, pixels_per_cell: int, patch: int = 1) -> None:
        super().__init__(pipe)
        self.channels, self.frames_per_slice, self.pixels_per_cell = channels, frames_per_slice, pixels_per_cell
        self.size_multiple = pixels_per_cell * patch
        self.context_frames = self.whole_frames(self.context_frames)

    def statistics(self) -> tuple[Tensor, Tensor]:
        """The VAE's own latent is mean + deviation * ours; one value, or one for each channel."""
        return torch.zeros(1), torch.tensor([1 / self.pipe.vae.config.scaling_factor])

    def encode(self, video: Tensor) -> Tensor:
        mean, deviation = self._statistics()
        with torch.no_grad():
            cases = [self.vae_encode(each.to(self.device, self.pipe.vae.dtype)) for each in video.split(1)]
        return (torch.cat(cases).float() - mean) / deviation

    def decode(self, latents: Tensor) -> Tensor:
        mean, deviation = self._statistics()
        with self._borrowed_randomness():
            return self.vae_decode((latents.to(mean) * deviation + mean).to(self.pipe.vae.dtype))

    def vae_encode(self, video: Tensor) -> Tensor:
        return self.pipe.vae.encode(video).latent_dist.mode()

    def vae_decode(self, latents: Tensor) -> Tensor:
        return self.pipe.vae.decode(latents).sample

    def noise_shape(self, sampling: Sampling) -> tuple[int, ...]:
        width, height = self._size(sampling)
        return (
            self.channels,
            self.slices_in(sampling.frames),
            height // self.pixels_per_cell,
            width // self.pixels_per_cell,
        )

    def sample(self, contexts: np.ndarray, noise: Tensor, sampling: Sampling) -> np.ndarray:
        self.check_sampling(sampling)
        (width, height), known = self._size(sampling), self.slices_in(contexts.shape[1])
        if known:
            self.check_picture(contexts[0], noise)
        if self.needs_image and not known:
            raise InputError(f"{type(self.pipe).__name__} starts from a picture; give it an image or a clip")
        video, seeds = to_video(contexts), _seeds(noise)
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        arguments = {"width": width, "height": height, "num_frames": sampling.frames, "generator": generators}
        arguments |= self.prompt_arguments(sampling, len(noise)) | self.start_arguments(video, noise)
        held = holding(self, self.encode(video)) if known and not self.takes_context else nullcontext()
        with held, self._borrowed_randomness():
            torch.manual_seed(seeds[0])
            given = {name: value for name, value in arguments.items() if value is not None}
            clips = self.pipe(**given, num_inference_steps=sampling.steps, output_type="np").frames
        if not np.isfinite(clips).all():
            raise InputError(
                "the model's frames are not finite; check its weights, and try --dtype float32 or bfloat16"
            )
        return np.rint(np.multiply(clips, 255, out=clips), out=clips).astype(np.uint8)

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        """The arguments of `__call__` that carry the noise, and the context video if the pipeline takes any of it."""
        return {"latents": self.pack(noise).to(self.dtype)}

    def prompt_arguments(self, sampling: Sampling, cases: int) -> dict[str, Any]:
        if not self.reads_text:
            return self.blank_prompts(cases) | {"guidance_scale": 1.0}
        negative = None if sampling.negative_prompt is None else [sampling.negative_prompt] * cases
        return {
            "prompt": [sampling.prompt] * cases,
            "negative_prompt": negative,
            "guidance_scale": sampling.guidance_scale,
        }

    @property
    def given_slices(self) -> int:
        return super().given_slices if self.takes_context else 0

    def condition(self, video: Tensor, prompts: Sequence[str]) -> dict[str, Tensor]:
        if len(self.denoisers()) > 1:
            raise InputError("a pipeline with two denoisers cannot be trained; choose a model with one")
        with torch.no_grad():
            return self.embed(list(prompts)) if self.reads_text else self.blank_prompts(len(prompts))

    @abstractmethod
    def embed(self, prompts: list[str]) -> dict[str, Tensor]:
        """The text encoder's view of the prompts, under the names that `__call__` takes."""

    @abstractmethod
    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        """Zeros in place of `embed`'s result."""

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, device=self.device, dtype=self.dtype)

    def _borrowed_randomness(self) -> AbstractContextManager[None]:
        """Puts torch's global generator back afterwards. LTX 0.9.1's decoder and stochastic flow steps draw from it."""
        device = self.device
        return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)

    def _statistics(self) -> list[Tensor]:
        return [values.to(self.device, torch.float32).view(1, -1, 1, 1, 1) for values in self.statistics()]

    def _size(self, sampling: Sampling) -> tuple[int, int]:
        size = sampling.size or self.default_size
        if size is None:
            raise InputError(f"{type(self.pipe).__name__} has no size of its own; give one")
        return size


def _seeds(noise: Tensor) -> list[int]:
    """Whatever else a pipeline draws at random follows from each case's noise, so that a control shares it."""
    return [zlib.crc32(each.float().cpu().numpy().tobytes()) for each in noise]
