"""The built-in pipeline behind the adapter interface."""

import numpy as np
from torch import Tensor

from ...sim import billiards
from ..adapter import Adapter, Sampling
from ..pixels import to_frames
from .heatmaps import GRID, to_cells
from .pipeline import BilliardsPipeline


class BilliardsAdapter(Adapter):
    """One latent slice for each frame."""

    reentrant = True

    def __init__(self, pipe: BilliardsPipeline) -> None:
        super().__init__(pipe)
        self.scene = billiards()

    def encode(self, video: Tensor) -> Tensor:
        return self.pipe.vae.encode(video.to(self.pipe.vae.device))

    def decode(self, latents: Tensor) -> Tensor:
        return self.pipe.vae.decode(latents)

    def noise_shape(self, sampling: Sampling) -> tuple[int, ...]:
        return self.pipe.vae.config["balls"], sampling.frames, GRID, GRID

    def sample(self, contexts: np.ndarray, noise: Tensor, sampling: Sampling) -> np.ndarray:
        known = contexts if contexts.shape[1] else None
        latents = self.pipe(known, num_inference_steps=sampling.steps, latents=noise, output_type="latent").frames
        return to_frames(self.decode(latents))

    def to_grid(self, fractions: Tensor, latents: Tensor) -> Tensor:
        return to_cells(fractions)
