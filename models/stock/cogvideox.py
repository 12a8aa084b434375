"""CogVideoX, whose latents have time before channels."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError
from ..adapter import Sampling
from ..calls import DenoiserCall
from .base import StockAdapter


class CogVideoXAdapter(StockAdapter):
    fps = 8.0

    def __init__(self, pipe: Any) -> None:
        config, cell = pipe.transformer.config, pipe.vae_scale_factor_spatial
        if config.patch_size_t:
            raise InputError("CogVideoX 1.5 pads its latents in time, which is not supported; use CogVideoX 2B or 5B")
        super().__init__(pipe, config.in_channels, pipe.vae_scale_factor_temporal, cell, config.patch_size)
        self.default_size = (config.sample_width * cell, config.sample_height * cell)
        self.default_frames = config.sample_frames

    def unpack(self, tensor: Tensor, call: DenoiserCall) -> Tensor:
        return tensor.transpose(1, 2)

    def pack(self, latents: Tensor) -> Tensor:
        return latents.transpose(1, 2)

    def vae_decode(self, latents: Tensor) -> Tensor:
        # Given an even number of slices, the decoder makes a full slice of frames from the first one too.
        slices = latents.shape[2]
        odd = latents if slices % 2 else torch.cat([latents, latents[:, :, -1:]], dim=2)
        return super().vae_decode(odd)[:, :, : self.frames_in(slices)]

    def check_sampling(self, sampling: Sampling) -> None:
        super().check_sampling(sampling)
        self._check_length(self.slices_in(sampling.frames))

    def check_call(self, call: DenoiserCall) -> None:
        self._check_length(call.input.shape[1])

    def embed(self, prompts: list[str]) -> dict[str, Tensor]:
        return {"prompt_embeds": self.pipe.encode_prompt(prompts, do_classifier_free_guidance=False)[0]}

    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        config = self.pipe.transformer.config
        return {"prompt_embeds": self.zeros(cases, config.max_text_seq_length, config.text_embed_dim)}

    def predict(self, latents: Tensor, timesteps: Tensor, condition: Mapping[str, Tensor]) -> Tensor:
        transformer, places = self.pipe.transformer, None
        if transformer.config.use_rotary_positional_embeddings:
            height, width = (side * self.pixels_per_cell for side in latents.shape[3:])
            places = self.pipe._prepare_rotary_positional_embeddings(height, width, latents.shape[2], latents.device)
        text = condition["prompt_embeds"].to(self.dtype)
        return transformer(self.pack(latents).to(self.dtype), text, timesteps, image_rotary_emb=places)[0].transpose(
            1, 2
        )

    def _check_length(self, slices: int) -> None:
        if slices % 2 == 0:
            raise InputError(
                f"CogVideoX cannot decode {self.frames_in(slices)} frames in step with its latent; "
                f"use {self.frames_in(slices - 1)} or {self.frames_in(slices + 1)}"
            )
