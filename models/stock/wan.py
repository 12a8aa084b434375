"""Wan 2.1 and 2.2: text, image and video to video."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from diffusers.models.autoencoders.autoencoder_kl_wan import AutoencoderKLWan, unpatchify
from PIL import Image
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ...errors import InputError
from ..pixels import to_frames
from .base import StockAdapter

PROMPT_TOKENS = 512  # what `__call__` pads to; `encode_prompt` has another default


class WanAdapter(StockAdapter):
    default_frames = 81
    default_size = (832, 480)
    fps = 16.0

    def __init__(self, pipe: Any) -> None:
        vae = pipe.vae.config
        # Not `or`: a compiled module has no truth value.
        self.patch = (pipe.transformer_2 if pipe.transformer is None else pipe.transformer).config.patch_size[1]
        super().__init__(pipe, vae.z_dim, vae.scale_factor_temporal, vae.scale_factor_spatial, self.patch)
        if pipe.config.get("expand_timesteps"):  # Wan 2.2's 5B model
            self.default_frames, self.default_size, self.fps = 121, (1280, 704), 24.0

    def statistics(self) -> tuple[Tensor, Tensor]:
        return torch.tensor(self.pipe.vae.config.latents_mean), torch.tensor(self.pipe.vae.config.latents_std)

    def vae_decode(self, latents: Tensor) -> Tensor:
        if torch.is_grad_enabled() and latents.requires_grad and isinstance(self.pipe.vae, AutoencoderKLWan):
            return _decode_for_gradient(self.pipe.vae, latents)
        return super().vae_decode(latents)

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        return {"latents": noise}

    def embed(self, prompts: list[str]) -> dict[str, Tensor]:
        embeds, _ = self.pipe.encode_prompt(
            prompts, do_classifier_free_guidance=False, max_sequence_length=PROMPT_TOKENS
        )
        return {"prompt_embeds": embeds}

    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        # One zero token acts as any number do; but an image's tokens are told from the text's by counting.
        config = self.denoisers()[0].config
        return {"prompt_embeds": self.zeros(cases, PROMPT_TOKENS if config.image_dim else 1, config.text_dim)}

    def predict(self, latents: Tensor, timesteps: Tensor, condition: Mapping[str, Tensor]) -> Tensor:
        if self.pipe.config.get("expand_timesteps"):
            tokens = latents.shape[3] * latents.shape[4] // self.patch**2
            timesteps = self.slice_timesteps(timesteps, latents).repeat_interleave(tokens, dim=1)
        if "image_latents" in condition:
            latents = torch.cat([latents, condition["image_latents"]], dim=1)
        image = condition["image_embeds"].to(self.dtype) if "image_embeds" in condition else None
        text = condition["prompt_embeds"].to(self.dtype)
        return self.denoisers()[0](latents.to(self.dtype), timesteps, text, image, return_dict=False)[0]


class WanImageAdapter(WanAdapter):
    needs_image = True

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        if not (context[:, :, 0] == context[:1, :, 0]).all():
            raise InputError(f"{type(self.pipe).__name__} takes one picture for a whole batch; use --batch 1")
        # With a generator for each case, the pipeline would encode the picture once for each.
        return {"latents": noise, "image": _first_picture(context), "generator": torch.Generator().manual_seed(0)}

    @property
    def given_slices(self) -> int:
        return int(self.pipe.config.expand_timesteps)

    def condition(self, video: Tensor, prompts: Sequence[str]) -> dict[str, Tensor]:
        condition = super().condition(video, prompts)
        frames, height, width = video.shape[2:]
        with torch.no_grad():
            if not self.given_slices:
                sizes = (1, self.channels, height, width, frames, torch.float32, self.device, torch.Generator())
                made = [self.pipe.prepare_latents(each[:, :, 0], *sizes)[1] for each in video.split(1)]
                condition["image_latents"] = torch.cat(made)
            if self.pipe.transformer.config.image_dim:
                pictures = [_first_picture(each) for each in video.split(1)]
                condition["image_embeds"] = self.pipe.encode_image(pictures, self.device)
        return condition


class WanVideoAdapter(WanAdapter):
    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        # The clip's own future must not reach the model, so there is no video to start from.
        return {"latents": noise, "strength": 1.0, "num_frames": None}


def _first_picture(video: Tensor) -> Image.Image:
    return Image.fromarray(to_frames(video[:1, :, :1])[0, 0])


def _decode_for_gradient(vae: Any, latents: Tensor) -> Tensor:
    """`vae.decode`, checkpointed slice by slice, which it cannot do itself; and its clamp lets the gradient through."""

    def decode_slice(latent: Tensor, cache: list[Any], first: bool) -> tuple[Tensor, list[Any]]:
        cache = list(cache)  # the decoder writes to it, and runs twice
        return vae.decoder(latent, feat_cache=cache, feat_idx=[0], first_chunk=first), cache

    if hasattr(vae, "_hf_hook"):  # offloaded weights
        vae._hf_hook.pre_forward(vae)
    vae.clear_cache()
    cache, parts = vae._feat_map, []
    for index, latent in enumerate(vae.post_quant_conv(latents).split(1, dim=2)):
        frames, cache = checkpoint(decode_slice, latent, cache, index == 0, use_reentrant=False)
        parts.append(frames)
    video = unpatchify(torch.cat(parts, dim=2), vae.config.patch_size or 1)
    return video + (video.clamp(-1, 1) - video).detach()
