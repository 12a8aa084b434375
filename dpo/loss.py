"""The weighted Diffusion-DPO loss, and the objective that feeds it batches of cached pairs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..models import Adapter
from ..models.noising import squared_misses
from ..models.schedule import is_flow
from .latents import CachedPair
from .local import local_errors, local_pairs, sides_of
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


@contextmanager
def lora_as(weights: Mapping[nn.Parameter, Tensor]) -> Iterator[None]:
    """The model with other values in its LoRA."""
    own = {parameter: parameter.data for parameter in weights}

    def put(values: Mapping[nn.Parameter, Tensor]) -> None:
        for parameter, value in values.items():
            parameter.data = value
        torch.clear_autocast_cache()  # it knows a weight by identity, and would serve the old values

    put(weights)
    try:
        yield
    finally:
        put(own)


class PreferenceObjective(nn.Module):
    """A winner and its loser share their noise and its level."""

    def __init__(self, adapter: Adapter, pairs: Sequence[CachedPair], training: Training) -> None:
        super().__init__()
        self.adapter, self.denoiser, self.pairs, self.settings = adapter, adapter.denoisers()[0], pairs, training
        self.beta = training.beta or (_FLOW_BETA if is_flow(adapter.pipe.scheduler) else _NOISE_BETA)
        moving = training.reference == "start"
        self.start = {p: p.detach().clone() for p in self.denoiser.parameters() if p.requires_grad and moving}

    def forward(self, rng: np.random.Generator) -> dict[str, Tensor]:
        by_shape = defaultdict(list)
        for index in rng.integers(len(self.pairs), size=self.settings.batch):
            tensors = load_file(self.pairs[index].file) | {"weight": torch.tensor([self.pairs[index].weight])}
            by_shape[tuple(value.shape for value in tensors.values())].append(tensors)
        parts = [self._errors(alike, rng) for alike in by_shape.values()]
        errors, reference, weights = map(torch.cat, zip(*parts, strict=True))
        loss, margins = dpo_loss(errors, reference, weights, self.beta)
        supervised = (weights * errors[:, 0]).mean()
        loss = supervised if self.settings.objective == "winners" else loss + self.settings.supervised * supervised
        values = {"loss": loss, "margin": margins.mean(), "accuracy": (margins.sign().mean() + 1) / 2}
        for side, own, theirs in zip(("winner", "loser"), errors.mean(0), reference.mean(0), strict=True):
            values |= {f"{side}_error": own, f"{side}_ratio": own / theirs}
        return values

    def _errors(self, groups: Sequence[dict[str, Tensor]], rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The model's and the reference's errors (P, 2), and the weights (P,), of the preferences in these groups."""
        device = next(self.denoiser.parameters()).device
        condition = {name: torch.cat([group[name] for group in groups]).to(device) for name in groups[0]}
        clean, weights, costs = condition.pop("latents"), condition.pop("weight"), condition.pop("costs", None)
        each = (len(groups), len(clean) // len(groups))
        low, high = self.settings.levels
        drawn = (
            rng.standard_normal((len(groups), *clean.shape[1:]), np.float32),
            rng.uniform(low, high, len(groups)).clip(min=_LOWEST_LEVEL),
        )
        noise, levels = (torch.from_numpy(x).to(device, torch.float32).repeat_interleave(each[1], 0) for x in drawn)

        def errors() -> Tensor:
            misses = squared_misses(self.adapter, clean, noise, levels, condition)
            return (misses.flatten(1).mean(1) if costs is None else local_errors(misses)).unflatten(0, each)

        with torch.no_grad(), lora_as(self.start) if self.start else lora_off(self.denoiser):
            reference = errors()
        if costs is None:
            return errors(), reference, weights
        indices, gaps = local_pairs(costs.unflatten(0, each))
        own, theirs = (sides_of(values, indices).flatten(0, -2) for values in (errors(), reference))
        return own, theirs, (weights[:, None, None, None] * gaps).flatten()
