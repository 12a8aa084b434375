"""HunyuanVideo, which takes its guidance scale as an input."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ...errors import InputError
from ..adapter import Sampling
from .base import StockAdapter

_TRAINING_GUIDANCE = 1000.0  # a scale of 1, at which the output is a plain flow


class HunyuanVideoAdapter(StockAdapter):
    default_frames = 129
    default_size = (1280, 720)
    fps = 24.0

    def __init__(self, pipe: Any) -> None:
        config = pipe.transformer.config
        super().__init__(
            pipe, config.in_channels, pipe.vae_scale_factor_temporal, pipe.vae_scale_factor_spatial, config.patch_size
        )

    def check_sampling(self, sampling: Sampling) -> None:
        super().check_sampling(sampling)
        if sampling.negative_prompt is not None:
            raise InputError("HunyuanVideo ignores a negative prompt without true_cfg_scale; drop it, or use `attach`")

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        return {"latents": noise}

    def embed(self, prompts: list[str]) -> dict[str, Tensor]:
        embeds, pooled, mask = self.pipe.encode_prompt(prompts, device=self.device)
        return {"prompt_embeds": embeds, "pooled_prompt_embeds": pooled, "prompt_attention_mask": mask}

    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        config = self.pipe.transformer.config
        return {
            "prompt_embeds": self.zeros(cases, 1, config.text_embed_dim),
            "pooled_prompt_embeds": self.zeros(cases, config.pooled_projection_dim),
            "prompt_attention_mask": self.zeros(cases, 1) + 1,
        }

    def predict(self, latents: Tensor, timesteps: Tensor, condition: Mapping[str, Tensor]) -> Tensor:
        text = (
            condition[name].to(self.dtype)
            for name in ("prompt_embeds", "prompt_attention_mask", "pooled_prompt_embeds")
        )
        guidance = torch.full_like(timesteps, _TRAINING_GUIDANCE, dtype=self.dtype)
        return self.pipe.transformer(latents.to(self.dtype), timesteps, *text, guidance)[0]
