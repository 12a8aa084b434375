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
from .latents import LOCAL_TENSORS, CachedPair
from .local import local_means, local_pairs, sides_of
from .settings import Training

_FLOW_BETA, _NOISE_BETA = 500.0, 5000.0
_LOWEST_LEVEL = 1e-3
_DRIFT_COST = 0.025  # times beta, for each side of a local preference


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
            tensors = _tensors_of(self.pairs[index])
            by_shape[tuple(value.shape for value in tensors.values())].append(tensors)
        parts = [self._errors(alike, rng) for alike in by_shape.values()]
        errors, reference, drifts, weights = map(torch.cat, zip(*parts, strict=True))
        # An error's change is a first-order part plus the drift, the squared distance from the reference's output.
        # A local loser could gain by any wild output at its fault, which makes balls flicker; so drift only costs.
        loss, margins = dpo_loss(errors - drifts, reference, weights, self.beta)
        loss = loss + _DRIFT_COST * self.beta * (weights * drifts.sum(1)).mean()
        supervised = (weights * errors[:, 0]).mean()
        loss = supervised if self.settings.objective == "winners" else loss + self.settings.supervised * supervised
        values = {"loss": loss, "margin": margins.mean(), "accuracy": (margins.sign().mean() + 1) / 2}
        for side, own, theirs in zip(("winner", "loser"), errors.mean(0), reference.mean(0), strict=True):
            values |= {f"{side}_error": own, f"{side}_ratio": own / theirs}
        return values

    def _errors(self, groups: Sequence[dict[str, Tensor]], rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Of the preferences in these groups: the model's and the reference's errors (P, 2), the drifts (P, 2), which
        are 0 unless the preferences are local, and the weights (P,).
        """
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

        outputs: list[Tensor] = []
        with self.denoiser.register_forward_hook(lambda _module, _inputs, output: outputs.append(output)):
            with torch.no_grad(), lora_as(self.start) if self.start else lora_off(self.denoiser):
                reference = squared_misses(self.adapter, clean, noise, levels, condition)
            own = squared_misses(self.adapter, clean, noise, levels, condition)
        if costs is None:
            own, reference = (squares.flatten(1).mean(1).unflatten(0, each) for squares in (own, reference))
            return own, reference, torch.zeros_like(own), weights
        drifts = (outputs[1].float() - outputs[0].float())[:, :, self.adapter.given_slices :].square()
        indices, gaps = local_pairs(costs.unflatten(0, each))
        sides = [sides_of(local_means(x).unflatten(0, each), indices).flatten(0, -2) for x in (own, reference, drifts)]
        return *sides, (weights[:, None, None, None] * gaps).flatten()


def _tensors_of(pair: CachedPair) -> dict[str, Tensor]:
    tensors = {name: value for name, value in load_file(pair.file).items() if name not in LOCAL_TENSORS}
    local = {} if pair.costs is None else {"costs": torch.from_numpy(pair.costs).float()}
    return tensors | local | {"weight": torch.tensor([pair.weight])}
