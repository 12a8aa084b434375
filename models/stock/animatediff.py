"""AnimateDiff: a U-Net, and an image VAE applied to each frame."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError
from ..adapter import Sampling
from .base import StockAdapter

_FRAMES_AT_ONCE = 8


class AnimateDiffAdapter(StockAdapter):
    default_frames = 16
    fps = 8.0

    def __init__(self, pipe: Any) -> None:
        super().__init__(pipe, pipe.unet.config.in_channels, 1, pipe.vae_scale_factor)
        self.size_multiple = max(self.size_multiple, 8)
        self.default_size = (pipe.unet.config.sample_size * pipe.vae_scale_factor,) * 2

    def vae_encode(self, video: Tensor) -> Tensor:
        return _frame_by_frame(super().vae_encode, video)

    def vae_decode(self, latents: Tensor) -> Tensor:
        return _frame_by_frame(super().vae_decode, latents)

    def check_sampling(self, sampling: Sampling) -> None:
        super().check_sampling(sampling)
        most = self.pipe.unet.config.motion_max_seq_length
        if sampling.frames > most and not self.pipe.free_noise_enabled:
            raise InputError(f"this model's motion module takes at most {most} frames, not {sampling.frames}")

    def embed(self, prompts: list[str]) -> dict[str, Tensor]:
        return {"prompt_embeds": self.pipe.encode_prompt(prompts, self.device, 1, False)[0]}

    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        return {"prompt_embeds": self.zeros(cases, 1, self.pipe.unet.config.cross_attention_dim)}

    def predict(self, latents: Tensor, timesteps: Tensor, condition: Mapping[str, Tensor]) -> Tensor:
        text = condition["prompt_embeds"].to(self.dtype).repeat_interleave(latents.shape[2], dim=0)
        return self.pipe.unet(latents.to(self.dtype), timesteps, text)[0]


def _frame_by_frame(network: Callable[[Tensor], Tensor], video: Tensor) -> Tensor:
    frames = video.transpose(1, 2).flatten(0, 1)
    results = torch.cat([network(some) for some in frames.split(_FRAMES_AT_ONCE)])
    return results.unflatten(0, (len(video), -1)).transpose(1, 2)
