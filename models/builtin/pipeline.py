"""The built-in model as a diffusers pipeline."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from diffusers.pipelines.pipeline_utils import DiffusionPipeline
from diffusers.schedulers.scheduling_flow_match_euler_discrete import FlowMatchEulerDiscreteScheduler
from diffusers.utils.outputs import BaseOutput
from diffusers.utils.torch_utils import randn_tensor
from diffusers.video_processor import VideoProcessor
from torch import Tensor

from ...sim import CLIP_FRAMES
from ..pixels import to_video
from ..schedule import even_sigmas
from .autoencoder import HeatmapAutoencoder
from .denoiser import HeatmapDenoiser
from .heatmaps import GRID

WEIGHTS = Path(__file__).parent / "weights"
DEFAULT_STEPS = 50


@dataclass
class BilliardsOutput(BaseOutput):
    """`frames` is (B, T, H, W, 3) in [0, 1], or whatever else `output_type` asked for."""

    frames: np.ndarray | Tensor | list


class BilliardsPipeline(DiffusionPipeline):
    """Continues clips of the billiards world by flow matching, with the context's latents pinned."""

    vae: HeatmapAutoencoder
    transformer: HeatmapDenoiser
    scheduler: FlowMatchEulerDiscreteScheduler

    def __init__(
        self, vae: HeatmapAutoencoder, transformer: HeatmapDenoiser, scheduler: FlowMatchEulerDiscreteScheduler
    ) -> None:
        super().__init__()
        self.register_modules(vae=vae, transformer=transformer, scheduler=scheduler)
        self.video_processor = VideoProcessor(do_resize=False)

    @classmethod
    def pretrained(cls) -> BilliardsPipeline:
        """The pipeline with the weights that ship in the package."""
        return cls.from_pretrained(WEIGHTS, use_safetensors=True)

    @torch.no_grad()
    def __call__(
        self,
        context: np.ndarray | None = None,
        num_frames: int = CLIP_FRAMES,
        num_inference_steps: int = DEFAULT_STEPS,
        generator: torch.Generator | list[torch.Generator] | None = None,
        latents: Tensor | None = None,
        output_type: str = "np",
    ) -> BilliardsOutput:
        """Continue `context`, uint8 RGB frames (T, H, W, 3) or a batch of clips. `latents` is the starting noise."""
        device = self.transformer.device
        known = None if context is None else self.vae.encode(to_video(context).to(device))
        if latents is None:
            shape = (1 if known is None else len(known), self.vae.config["balls"], num_frames, GRID, GRID)
            latents = randn_tensor(shape, generator, device)
        latents = latents.to(device, torch.float32)
        known = latents[:, :, :0] if known is None else known
        pinned = known.shape[2]
        generated = (torch.arange(latents.shape[2], device=device) >= pinned).expand(len(latents), -1)

        self.scheduler.set_timesteps(sigmas=even_sigmas(num_inference_steps), device=device)
        latents = torch.cat([known, latents[:, :, pinned:]], dim=2)
        for timestep in self.progress_bar(self.scheduler.timesteps):
            # Context frames have timestep 0 and so no velocity: the step leaves them as they are.
            velocity = self.transformer(hidden_states=latents, timestep=timestep * generated)
            latents = self.scheduler.step(velocity, timestep, latents, return_dict=False)[0]  # type: ignore[arg-type]

        if output_type == "latent":
            return BilliardsOutput(latents)
        return BilliardsOutput(self.video_processor.postprocess_video(self.vae.decode(latents), output_type))
