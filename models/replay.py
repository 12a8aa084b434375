"""One step's denoiser calls, made again at another latent."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from ..errors import InputError
from .adapter import Adapter
from .calls import DenoiserCall


class Replay:
    """`latents` and `output` are what reached the scheduler, as float32 (B, C, F, H, W) in the denoiser's scale and
    sign. `given` is the leading slices that the denoiser was shown clean, whatever the scheduler holds there.
    """

    def __init__(self, adapter: Adapter, calls: Sequence[DenoiserCall], latents: Tensor, output: Tensor) -> None:
        self.adapter, self.calls, self.output = adapter, calls, output
        cases, channels, slices = latents.shape[:3]
        self._shown = adapter.unpack(calls[0].input, calls[0])[:cases, :channels]
        self.given = self._shown[:, :, : adapter.clean_slices(calls[0], slices)].float()
        self.latents = self.with_given(latents)

    def with_given(self, latents: Tensor) -> Tensor:
        return with_leading(self.given, latents)

    def __call__(self, latents: Tensor) -> Tensor:
        """The `output` that other latents would have led to."""
        latents = self.with_given(latents)
        return self._mixed([call.repeated(self._input(call, latents)) for call in self.calls])

    def check(self) -> None:
        """Refuse unless the recorded calls explain what reached the scheduler."""
        mixed = self._mixed([call.output for call in self.calls])
        rounding = max(torch.finfo(self.calls[0].input.dtype).eps, torch.finfo(self.calls[0].output.dtype).eps, 1e-5)
        if _differ(self._shown, self.latents, 2 * rounding):
            raise self._refusal("shows its denoiser another latent than its scheduler gets")
        if _differ(self._generated(mixed), self._generated(self.output), 2 * rounding * (1 + abs(self._weight))):
            raise self._refusal("changes its denoiser's output by more than classifier-free guidance")

    def _input(self, call: DenoiserCall, latents: Tensor) -> Tensor:
        shown = self.adapter.unpack(call.input, call)
        if shown.shape != latents.shape:  # a copy for each prompt, or channels that carry a condition
            copies = latents.repeat(len(shown) // len(latents), 1, 1, 1, 1)
            latents = torch.cat([copies, shown[:, latents.shape[1] :].float()], dim=1)
        return self.adapter.pack(latents).to(call.input.dtype)

    def _parts(self, outputs: Sequence[Tensor]) -> list[Tensor]:
        """The prediction for each prompt, whether they came from one call or two."""
        unpacked = [self.adapter.unpack(output, call).float() for output, call in zip(outputs, self.calls, strict=True)]
        return [part for each in unpacked for part in each.split(len(self.latents))]

    def _mixed(self, outputs: Sequence[Tensor]) -> Tensor:
        first, *others = self._parts(outputs)
        return first.lerp(others[0], self._weight) if others else first

    @cached_property
    def _weight(self) -> float:
        """w in first + w * (second - first). Fitted, since a pipeline may vary it by step, or not expose it."""
        first, *others = self._parts([call.output for call in self.calls])
        if len(others) > 1:
            raise self._refusal(f"mixes {len(others) + 1} predictions at a step, where guidance can follow two")
        if not others:
            return 0.0
        gap, shift = self._generated(others[0] - first), self._generated(self.output - first)
        return float((gap * shift).sum() / gap.square().sum().clamp(min=1e-30))

    def _generated(self, latents: Tensor) -> Tensor:
        return latents[:, :, self.given.shape[2] :]

    def _refusal(self, fault: str) -> InputError:
        return InputError(f"{type(self.adapter.pipe).__name__} {fault}; turn that off, or register an adapter for it")


def with_leading(leading: Tensor, latents: Tensor) -> Tensor:
    """`latents` with its first slices replaced."""
    return torch.cat([leading, latents[:, :, leading.shape[2] :]], dim=2) if leading.shape[2] else latents


def _differ(found: Tensor, wanted: Tensor, tolerance: float) -> bool:
    return found.shape != wanted.shape or bool((found - wanted).norm() > tolerance * wanted.norm())
