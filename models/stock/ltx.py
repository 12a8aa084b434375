"""LTX-Video, whose latents are packed into tokens (B, F * H * W, C)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...errors import InputError
from ..adapter import Sampling
from ..calls import DenoiserCall
from ..replay import with_leading
from .base import StockAdapter


class LTXAdapter(StockAdapter):
    default_frames = 161
    default_size = (704, 512)
    fps = 25.0  # the default `frame_rate` of every LTX pipeline
    prompt_tokens = 128

    def __init__(self, pipe: Any) -> None:
        if (pipe.transformer_spatial_patch_size, pipe.transformer_temporal_patch_size) != (1, 1):
            raise InputError("LTX transformers with patches of more than one latent cell are not supported")
        channels = pipe.transformer.config.in_channels
        super().__init__(pipe, channels, pipe.vae_temporal_compression_ratio, pipe.vae_spatial_compression_ratio)

    def statistics(self) -> tuple[Tensor, Tensor]:
        vae = self.pipe.vae
        return vae.latents_mean, vae.latents_std / vae.config.scaling_factor

    def vae_decode(self, latents: Tensor) -> Tensor:
        timestep = latents.new_zeros(len(latents)) if self.pipe.vae.config.timestep_conditioning else None
        return self.pipe.vae.decode(latents, timestep).sample

    def unpack(self, tensor: Tensor, call: DenoiserCall) -> Tensor:
        return _unpacked(tensor, self.grid(call))

    def pack(self, latents: Tensor) -> Tensor:
        return latents.flatten(2).transpose(1, 2)

    def grid(self, call: DenoiserCall) -> tuple[int, ...]:
        """F, H and W of the call's latent."""
        return tuple(call.kwargs[name] for name in ("num_frames", "height", "width"))

    def check_call(self, call: DenoiserCall) -> None:
        if self.pipe.guidance_rescale > 0 and self.pipe.do_classifier_free_guidance:
            raise InputError("guidance_rescale is not supported; set it to 0")

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        return {"latents": self.pack(noise)}

    def embed(self, prompts: list[str]) -> dict[str, Tensor]:
        embeds, mask, _, _ = self.pipe.encode_prompt(
            prompts, do_classifier_free_guidance=False, max_sequence_length=self.prompt_tokens
        )
        return {"prompt_embeds": embeds, "prompt_attention_mask": mask}

    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        embeds = self.zeros(cases, 1, self.pipe.transformer.config.caption_channels)
        return {"prompt_embeds": embeds, "prompt_attention_mask": self.zeros(cases, 1) + 1}

    def predict(self, latents: Tensor, timesteps: Tensor, condition: Mapping[str, Tensor]) -> Tensor:
        if self.given_slices:
            timesteps = self.slice_timesteps(timesteps, latents).repeat_interleave(latents[0, 0, 0].numel(), dim=1)
        text, mask = condition["prompt_embeds"].to(self.dtype), condition["prompt_attention_mask"]
        output = self.pipe.transformer(self.pack(latents).to(self.dtype), text, timesteps, mask, **self.places(latents))
        return _unpacked(output[0], latents.shape[2:])

    def places(self, latents: Tensor) -> dict[str, Any]:
        """The transformer's arguments that say where each token lies."""
        slices, height, width = latents.shape[2:]
        scale = (self.frames_per_slice / self.fps, self.pixels_per_cell, self.pixels_per_cell)
        return {"num_frames": slices, "height": height, "width": width, "rope_interpolation_scale": scale}


class LTXImageAdapter(LTXAdapter):
    """Its scheduler gets unpacked latents, without the first slice."""

    needs_image = True

    def from_scheduler(self, tensor: Tensor, call: DenoiserCall) -> Tensor:
        return functional.pad(tensor, (0, 0, 0, 0, 1, 0))

    def to_scheduler(self, latents: Tensor) -> Tensor:
        return latents[:, :, 1:]

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        # Given latents, the pipeline ignores `image` and keeps their first slice.
        return {"latents": self.pack(with_leading(self.encode(context[:, :, :1]), noise.to(self.device)))}

    @property
    def given_slices(self) -> int:
        return 1


class LTXConditionAdapter(LTXAdapter):
    takes_context = True
    output_sign = -1
    prompt_tokens = 256

    def check_sampling(self, sampling: Sampling) -> None:
        super().check_sampling(sampling)
        if self.pipe.scheduler.config.get("use_dynamic_shifting"):  # as in LTX 0.9.0 and 0.9.1
            raise InputError("LTXConditionPipeline cannot run with use_dynamic_shifting; turn it off in the scheduler")

    def grid(self, call: DenoiserCall) -> tuple[int, ...]:
        return tuple(len(axis.unique()) for axis in call.kwargs["video_coords"][0])

    def check_call(self, call: DenoiserCall) -> None:
        super().check_call(call)
        timesteps, times = call.timestep[0], call.kwargs["video_coords"][0, 0]
        in_order = bool((times.diff() >= 0).all()) and torch.Size(self.grid(call)).numel() == len(times)
        if not in_order or ((timesteps > 0) & (timesteps < timesteps.max())).any():
            raise InputError("only a condition at frame_index 0 with strength 1 is supported; drop the others")
        scheduler = self.pipe.scheduler
        if not torch.allclose(scheduler.sigmas[:-1].cpu() * 1000, scheduler.timesteps.cpu(), atol=0.1):
            raise InputError("LTXConditionPipeline's timesteps differ from its scheduler's sigmas; turn off the shift")

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        # The pipeline takes no starting noise: it draws its own from the generators, which follow from ours.
        return {"video": context.transpose(1, 2) / 2 + 0.5} if context.shape[2] else {}

    def places(self, latents: Tensor) -> dict[str, Any]:
        cells = self.pipe._prepare_video_ids(len(latents), *latents.shape[2:], device=latents.device)
        places = self.pipe._scale_video_ids(
            cells, self.pixels_per_cell, self.frames_per_slice, device=latents.device
        ).float()
        places[:, 0] /= self.fps
        return {"video_coords": places}


def _unpacked(tokens: Tensor, grid: tuple[int, ...]) -> Tensor:
    return tokens.transpose(1, 2).unflatten(2, grid)
