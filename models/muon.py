"""Muon (Jordan et al., 2024), batched: `torch.optim.Muon` launches its kernels matrix by matrix, which on a GPU takes
as long as a small network's whole step, and it refuses convolutions.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5  # the authors' Newton-Schulz iteration
_ADAM_RMS = 0.2  # updates are scaled to AdamW's usual size, so that the two share learning rates
_STACK_ENTRIES = 2**24  # at most, unless one matrix has more; it bounds the extra memory


class Muon(Optimizer):
    """As torch's with Nesterov momentum and `match_rms_adamw`. A kernel counts as a matrix of its first axis's rows."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike = defaultdict(list)
            for weight in group["params"]:
                alike[weight.shape].append(weight)
            for shape, weights in alike.items():
                size = max(_STACK_ENTRIES // shape.numel(), 1)
                for start in range(0, len(weights), size):
                    self._update(weights[start : start + size], group["lr"], group["weight_decay"])

    def _update(self, weights: list[Any], rate: float, decay: float) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        gradients, momenta = [each.grad for each in weights], [self.state[each]["momentum_buffer"] for each in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        ahead = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM))
        updates = _orthogonalized(ahead.flatten(2))
        scale = _ADAM_RMS * max(updates.shape[1:]) ** 0.5
        torch._foreach_mul_(weights, 1 - rate * decay)
        torch._foreach_add_(weights, updates.to(ahead).reshape(ahead.shape).contiguous().unbind(), alpha=-rate * scale)


def optimizers_for(weights: Mapping[str, Tensor], matrices: Collection[str], rate: float) -> list[Optimizer]:
    """Muon for the weights named in `matrices`, and AdamW for the rest."""
    others = [weight for name, weight in weights.items() if name not in matrices]
    return [
        Muon([weights[name] for name in matrices], lr=rate, weight_decay=0.02),
        torch.optim.AdamW(others, lr=rate / 2, betas=(0.9, 0.99), weight_decay=0),
    ]


def _orthogonalized(matrices: Tensor) -> Tensor:
    """(B, M, N), with every singular value brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalized(matrices.mT).mT
    a, b, c = _QUINTIC
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if x.is_cuda else x  # most CPUs only emulate it
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
