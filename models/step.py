"""One sampler step, held open so that its latent can be edited."""

from collections.abc import Sequence
from contextlib import ExitStack

import torch
from torch import Tensor

from ..errors import InputError
from .adapter import Adapter
from .calls import DenoiserCall
from .continuation import continued_slices
from .memory import check_differentiable, lean_gradients
from .replay import Replay, with_leading
from .schedule import Position, clean_estimate


class Step:
    """The noisy latent z, `latents`, and the model's clean estimate x0(z), both float32 (B, C, F, H, W), before the
    scheduler has moved. `sample` and `output` are what the scheduler will be given, in the pipeline's own layout.
    The pipeline fixes the first `held` slices itself.
    """

    def __init__(
        self, adapter: Adapter, position: Position, calls: Sequence[DenoiserCall], sample: Tensor, output: Tensor
    ) -> None:
        if not calls:
            raise InputError(f"{type(adapter.pipe).__name__} took a step without calling its adapter's denoisers")
        self.adapter, self.sample, self.output = adapter, sample, output
        self.index, self.count = position.index, position.count
        self.level, self.next_level = position.level, position.next_level
        self._scheduled = adapter.from_scheduler(sample, calls[0]).float()
        self._prediction = adapter.output_sign * adapter.from_scheduler(output, calls[0]).float()
        self.replay = Replay(adapter, calls, self._scheduled / self.level.stretch, self._prediction)
        self.latents = self.replay.latents
        self.held = max(self.replay.given.shape[2], continued_slices(adapter.pipe))
        self.edited = False
        self.nudge: Tensor | None = None  # latents to add to the scheduler's result
        self._gradients: ExitStack | None = None

    @property
    def size(self) -> float:
        """|sigma_j - sigma_(j+1)|."""
        return abs(self.level.sigma - self.next_level.sigma)

    @property
    def clean(self) -> Tensor:
        return self._clean(self.latents, self._prediction)

    def denoise(self, latents: Tensor) -> Tensor:
        """x0 at other latents, for one run of the denoiser; differentiable where gradients are on."""
        return self._clean(latents, self._predict(latents))

    def move_to(self, latents: Tensor) -> Tensor:
        """As `denoise`, and the scheduler will step from these latents."""
        prediction, adapter = self._predict(latents), self.adapter
        self.latents, self._prediction, self.edited = (
            self.replay.with_given(latents.detach()),
            prediction.detach(),
            True,
        )
        untouched = self._scheduled[:, :, : self.replay.given.shape[2]]
        self.sample = adapter.to_scheduler(with_leading(untouched, self.latents * self.level.stretch)).to(self.sample)
        self.output = adapter.to_scheduler(adapter.output_sign * self._prediction).to(self.output)
        return self._clean(latents, prediction)

    def require_gradients(self) -> None:
        """Refuse now if `denoise` could not be differentiated."""
        check_differentiable(self.adapter)

    def close(self) -> None:
        """Undo what gradients needed of the pipeline."""
        if self._gradients:
            self._gradients.close()

    def _predict(self, latents: Tensor) -> Tensor:
        if torch.is_grad_enabled() and latents.requires_grad and not self._gradients:
            self.require_gradients()
            self._gradients = lean_gradients(self.adapter, latents)
        return self.replay(latents)

    def _clean(self, latents: Tensor, prediction: Tensor) -> Tensor:
        return self.replay.with_given(clean_estimate(self.adapter.pipe.scheduler, latents, prediction, self.level))
