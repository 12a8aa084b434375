"""One sampler step, held open so that its latent can be edited."""

from collections.abc import Callable

import torch
from torch import Tensor

from .adapter import Adapter
from .schedule import Position, clean_estimate


class Step:
    """The noisy latent z and the model's clean estimate x0(z), both float32 (B, C, F, H, W), before the scheduler
    has moved. `sample` and `output` are what the scheduler will be given, in the pipeline's own layout.
    """

    def __init__(
        self, adapter: Adapter, position: Position, sample: Tensor, output: Tensor, predict: Callable[[Tensor], Tensor]
    ) -> None:
        self.adapter, self.sample, self.output, self._predict = adapter, sample, output, predict
        self.index, self.count = position.index, position.count
        self.level, self.next_level = position.level, position.next_level
        self.edited = False
        self.nudge: Tensor | None = None  # latents to add to the scheduler's result

    @property
    def size(self) -> float:
        """|sigma_j - sigma_(j+1)|."""
        return abs(self.level.sigma - self.next_level.sigma)

    @property
    def latents(self) -> Tensor:
        return self.adapter.unpack(self.sample).float()

    @property
    def clean(self) -> Tensor:
        return self._clean(self.sample, self.output)

    def denoise(self, latents: Tensor) -> Tensor:
        """x0 at other latents, for one run of the denoiser; differentiable where gradients are on."""
        sample = self._packed(latents)
        return self._clean(sample, self._predict(sample))

    def move_to(self, latents: Tensor) -> Tensor:
        """As `denoise`, and the scheduler will step from these latents."""
        sample = self._packed(latents)
        output = self._predict(sample)
        self.sample, self.output, self.edited = sample.detach(), output.detach(), True
        return self._clean(sample, output)

    def _packed(self, latents: Tensor) -> Tensor:
        return self.adapter.pack(latents).to(self.sample.dtype)

    def _clean(self, sample: Tensor, output: Tensor) -> Tensor:
        with torch.autocast(sample.device.type, enabled=False):
            return self.adapter.unpack(clean_estimate(self.adapter.pipe.scheduler, sample, output, self.level))
