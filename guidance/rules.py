"""Update rules: how far to move against a normalised gradient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .draft import Draft


def normalised_gradient(loss: Tensor, latents: Tensor, pinned: int, keep_graph: bool = False) -> Tensor:
    """dL/dz (B, C, F, H, W), zero on the context slices, over each case's RMS on the others."""
    (gradient,) = torch.autograd.grad(loss, latents, retain_graph=keep_graph)
    gradient[:, :, :pinned] = 0
    rms = gradient[:, :, pinned:].square().mean((1, 2, 3, 4), keepdim=True).sqrt()
    return gradient / rms.clamp(min=1e-6)


@dataclass(frozen=True)
class Proposal:
    """A move for one case, to be scaled by a strength."""

    draft: Draft
    strength: float  # the schedule's, at this step
    attempt: Callable[[float], Draft]  # the draft that a strength would lead to; costs a denoiser call


# Returns the strength to apply, or None to apply nothing and end the step.
Rule = Callable[[Proposal], float | None]


def unchecked(proposal: Proposal) -> float:
    """Take the scheduled strength. Nothing is checked or rolled back."""
    return proposal.strength


@dataclass(frozen=True)
class FirstImprovement:
    """Take the first of these strengths that lowers the clip's penalised error."""

    strengths: Sequence[float]

    def __call__(self, proposal: Proposal) -> float | None:
        return next((each for each in self.strengths if proposal.attempt(each).error < proposal.draft.error), None)
