"""The weighted Diffusion-DPO loss, and the objective that feeds it batches of cached pairs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..models import Adapter, prediction_errors
from ..models.schedule import is_flow
from .latents import CachedPair
from .settings import Training

_FLOW_BETA, _NOISE_BETA = 500.0, 5000.0
_LOWEST_LEVEL = 1e-3


def dpo_loss(errors: Tensor, reference: Tensor, weights: Tensor, beta: float) -> tuple[Tensor, Tensor]:
    """The mean of -w log sigmoid(m), and the margins m = -beta / 2 ((e_w - e_w_ref) - (e_l - e_l_ref)).

    `errors` and `reference` are (B, 2), the winner first. The weights (B,) are not scaled by the batch.
    """
    change = errors - reference
    margins = -beta / 2 * (change[:, 0] - change[:, 1])
    return -(weights * functional.logsigmoid(margins)).mean(), margins


@contextmanager
def lora_off(denoiser: Any) -> Iterator[None]:
    """The model is its own reference."""
    denoiser.disable_adapters()
    try:
        yield
    finally:
        denoiser.enable_adapters()


class PreferenceObjective(nn.Module):
    """A winner and its loser share their noise and its level."""

    def __init__(self, adapter: Adapter, pairs: Sequence[CachedPair], training: Training) -> None:
        super().__init__()
        self.adapter, self.denoiser, self.pairs, self.settings = adapter, adapter.denoisers()[0], pairs, training
        self.beta = training.beta or (_FLOW_BETA if is_flow(adapter.pipe.scheduler) else _NOISE_BETA)

    def forward(self, rng: np.random.Generator) -> dict[str, Tensor]:
        by_shape = defaultdict(list)
        for index in rng.integers(len(self.pairs), size=self.settings.batch):
            tensors = load_file(self.pairs[index].file) | {"weight": torch.tensor([self.pairs[index].weight])}
            by_shape[tuple(value.shape for value in tensors.values())].append(tensors)
        parts = [self._errors(alike, rng) for alike in by_shape.values()]
        errors, reference, weights = map(torch.cat, zip(*parts, strict=True))
        loss, margins = dpo_loss(errors, reference, weights, self.beta)
        supervised = (weights * errors[:, 0]).mean()
        values = {
            "loss": supervised if self.settings.objective == "winners" else loss + self.settings.supervised * supervised
        }
        values |= {"margin": margins.mean(), "accuracy": (margins.sign().mean() + 1) / 2}
        for side, own, theirs in zip(("winner", "loser"), errors.mean(0), reference.mean(0), strict=True):
            values |= {f"{side}_error": own, f"{side}_ratio": own / theirs}
        return values

    def _errors(self, pairs: Sequence[dict[str, Tensor]], rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The model's and the reference's errors (B, 2), and the weights (B,)."""
        device = next(self.denoiser.parameters()).device
        condition = {name: torch.cat([pair[name] for pair in pairs]).to(device) for name in pairs[0]}
        clean, weights = condition.pop("latents"), condition.pop("weight")
        levels = torch.from_numpy(rng.uniform(*self.settings.levels, len(pairs))).clamp(min=_LOWEST_LEVEL)
        noise = torch.from_numpy(rng.standard_normal((len(pairs), *clean.shape[1:]), np.float32))
        shared = [each.to(device, torch.float32).repeat_interleave(2, dim=0) for each in (noise, levels)]
        with torch.no_grad(), lora_off(self.denoiser):
            reference = prediction_errors(self.adapter, clean, shared[0], shared[1], condition)
        errors = prediction_errors(self.adapter, clean, shared[0], shared[1], condition)
        return errors.view(-1, 2), reference.view(-1, 2), weights
