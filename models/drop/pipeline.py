"""The drop model as a pipeline: the published set-up, with the drop world's size, length and frame rate."""

import numpy as np
from diffusers.models.transformers.transformer_wan import WanTransformer3DModel
from diffusers.schedulers.scheduling_flow_match_euler_discrete import FlowMatchEulerDiscreteScheduler

from ...errors import InputError
from ...shipped import DROP_STEPS
from ..adapter import Sampling
from ..pinned.pipeline import PinnedWanAdapter, PinnedWanPipeline
from .autoencoder import ConvAutoencoder
from .render import SIDE
from .world import FPS, FRAMES, drop_clip


class DropAdapter(PinnedWanAdapter):
    default_steps = DROP_STEPS
    default_frames = FRAMES
    default_size = (SIDE, SIDE)
    fps = FPS

    def world_clip(self, seed: int, frames: int) -> np.ndarray:
        return drop_clip(seed, frames).frames

    def check_sampling(self, sampling: Sampling) -> None:
        super().check_sampling(sampling)
        if sampling.size and tuple(sampling.size) != self.default_size:
            raise InputError(f"this model draws only {SIDE}x{SIDE} clips; give that resolution, and square clips")


class DropPipeline(PinnedWanPipeline):
    """Samples from no context, one frame or five."""

    # diffusers checks the parts that it loads against these types.
    def __init__(
        self, vae: ConvAutoencoder, transformer: WanTransformer3DModel, scheduler: FlowMatchEulerDiscreteScheduler
    ) -> None:
        super().__init__(vae, transformer, scheduler)  # type: ignore[arg-type]
