"""A Wan transformer and VAE as a pipeline that continues a context, with no prompt and no classifier-free guidance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from diffusers.models.autoencoders.autoencoder_kl_wan import AutoencoderKLWan
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel
from diffusers.pipelines.pipeline_utils import DiffusionPipeline
from diffusers.schedulers.scheduling_flow_match_euler_discrete import FlowMatchEulerDiscreteScheduler
from diffusers.utils.outputs import BaseOutput
from diffusers.utils.torch_utils import randn_tensor
from diffusers.video_processor import VideoProcessor
from torch import Tensor

from ...errors import InputError
from ...sim import CLIP_FRAMES, billiards
from ..adapter import Sampling
from ..calls import DenoiserCall
from ..pixels import to_frames, to_video
from ..registry import adapt
from ..replay import with_leading
from ..schedule import even_sigmas
from ..stock.wan import WanAdapter

SHIFT = 5.0


@dataclass
class PinnedWanOutput(BaseOutput):
    """`frames` is (B, T, H, W, 3) in [0, 1], or whatever else `output_type` asked for."""

    frames: np.ndarray | Tensor | list


class PinnedWanPipeline(DiffusionPipeline):
    """Euler steps, with the context's clean latents in place of the first slices and one timestep for all tokens."""

    model_cpu_offload_seq: Any = "transformer->vae"
    vae: AutoencoderKLWan
    transformer: WanTransformer3DModel
    scheduler: Any

    def __init__(
        self, vae: AutoencoderKLWan, transformer: WanTransformer3DModel, scheduler: FlowMatchEulerDiscreteScheduler
    ) -> None:
        super().__init__()
        self.register_modules(vae=vae, transformer=transformer, scheduler=scheduler)
        self.video_processor = VideoProcessor(do_resize=False)
        self.empty_prompt: Tensor | None = None  # (1, tokens, text_dim) from a text encoder; zeros if None
        self.pinned_slices = 0  # of the run in progress

    @classmethod
    def around(cls, transformer: Any, vae: Any) -> PinnedWanPipeline:
        """The pipeline with the published scheduler."""
        if transformer.config.in_channels != vae.config.z_dim:
            raise InputError(
                f"the transformer takes {transformer.config.in_channels} channels but the VAE makes "
                f"{vae.config.z_dim}; give a text-to-video transformer and the VAE that it was trained with"
            )
        return cls(vae, transformer, FlowMatchEulerDiscreteScheduler(shift=SHIFT))

    @torch.no_grad()
    def __call__(
        self,
        context: np.ndarray | None = None,
        num_frames: int | None = None,
        height: int | None = None,
        width: int | None = None,
        num_inference_steps: int | None = None,
        generator: torch.Generator | list[torch.Generator] | None = None,
        latents: Tensor | None = None,
        output_type: str = "np",
    ) -> PinnedWanOutput:
        """Continue `context`, uint8 RGB frames (T, H, W, 3) or a batch of clips. `latents` is the starting noise."""
        adapter: Any = adapt(self)
        video = None if context is None else to_video(context)
        self.pinned_slices = 0 if video is None else adapter.slices_in(video.shape[2])
        if latents is None:
            size = (width, height) if width and height else None if video is None else (video.shape[4], video.shape[3])
            shape = adapter.noise_shape(adapter.sampling(frames=num_frames, size=size))
            latents = randn_tensor((1 if video is None else len(video), *shape), generator, adapter.device)
        latents = latents.to(adapter.device, torch.float32)
        known = latents[:, :, :0] if video is None else adapter.encode(video)
        text = adapter.blank_prompts(len(latents))["prompt_embeds"]

        sigmas = even_sigmas(num_inference_steps or adapter.default_steps)
        self.scheduler.set_timesteps(sigmas=sigmas, device=adapter.device)
        latents = with_leading(known, latents)
        for timestep in self.progress_bar(self.scheduler.timesteps):
            velocity = self.transformer(latents.to(text.dtype), timestep.expand(len(latents)), text)[0]
            latents = with_leading(known, self.scheduler.step(velocity.float(), timestep, latents)[0])

        if output_type != "latent":
            latents = self.video_processor.postprocess_video(adapter.decode(latents), output_type)
        self.maybe_free_model_hooks()
        return PinnedWanOutput(latents)


class PinnedWanAdapter(WanAdapter):
    takes_context = True
    default_frames = CLIP_FRAMES
    default_size = billiards().look.size
    fps = billiards().fps

    def clean_slices(self, call: DenoiserCall, slices: int) -> int:
        return self.pipe.pinned_slices

    def start_arguments(self, context: Tensor, noise: Tensor) -> dict[str, Any]:
        return {"latents": noise, "context": to_frames(context) if context.shape[2] else None}

    def prompt_arguments(self, sampling: Sampling, cases: int) -> dict[str, Any]:
        return {}

    def blank_prompts(self, cases: int) -> dict[str, Tensor]:
        if self.pipe.empty_prompt is None:
            return super().blank_prompts(cases)
        return {"prompt_embeds": self.pipe.empty_prompt.to(self.device, self.dtype).expand(cases, -1, -1)}
