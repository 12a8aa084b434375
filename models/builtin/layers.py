"""The denoiser's layers. Tokens are (B, N, T, width): one for each ball and frame, with weights shared by all."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .evidence import Belief
from .heatmaps import GRID

MOTION_FEATURES = 24


def shifted(tokens: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """The tokens that many frames earlier and later; zero beyond the clip's ends."""
    shift = min(frames, tokens.shape[2])
    return functional.pad(tokens, (0, 0, shift, -shift)), functional.pad(tokens, (0, 0, -shift, shift))


def local_paths(mean: Tensor) -> Tensor:
    """Each place, and the displacements into it and out of it, which are zero beyond the clip's ends.

    From (B, N, T, 2) to (3, 2, B, N, T): a CPU is slow along a short last axis.
    """
    place = mean.movedim(-1, 0)
    moves = place.diff()
    return torch.stack([place, functional.pad(moves, (1, 0)), functional.pad(moves, (0, 1))])


def motion_features(belief: Belief, paths: Tensor, error: Tensor) -> Tensor:
    """Each token's believed place and motion (B, N, T, MOTION_FEATURES), on coarse and fine scales."""
    mean, before, after = paths
    place, turn = (mean - GRID / 2) / (GRID / 4), after - before
    bounded = torch.cat([before / 3, after / 3, turn / 4, turn, turn / (10 * error[..., 0])]).tanh()
    waves = torch.cat([2 * place, 4 * place])
    motion = torch.cat([place, 2.5 * bounded, waves.sin(), waves.cos()]).movedim(0, -1)
    spread = (belief.variance + error.square()).log() / 3
    doubt = (belief.variance / 4).tanh()
    sureness = (belief.weights * belief.weights).sum(-1, keepdim=True)
    return torch.cat([motion, spread, doubt, sureness, belief.match], dim=-1)


class TimeMixer(nn.Module):
    """A residual MLP over a token and its two neighbours `dilation` frames away."""

    def __init__(self, width: int, hidden: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.expand = nn.Linear(3 * width, hidden)
        self.contract = nn.Linear(hidden, width)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = functional.layer_norm(tokens, tokens.shape[-1:])
        window = torch.cat([normed, *shifted(normed, self.dilation)], dim=-1)
        return tokens + self.contract(functional.silu(self.expand(window)))


class BallMixer(nn.Module):
    """Messages between the balls of one frame, weighted by how near they are believed to be."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.ends = nn.Linear(width, 2 * hidden)
        self.geometry = nn.Linear(7, hidden, bias=False)
        self.contract = nn.Linear(hidden, width)

    def forward(self, tokens: Tensor, paths: Tensor) -> Tensor:
        apart = paths.unsqueeze(-3) - paths.unsqueeze(-2)
        offset = apart[0]
        square, closing = (apart * offset).sum(1).split([1, 2])
        distance = (square + 0.01).sqrt()
        geometry = torch.cat([offset, offset / distance, 2 * distance - 4, (closing / distance / 2).tanh() * 2])
        receiver, sender = self.ends(functional.layer_norm(tokens, tokens.shape[-1:])).chunk(2, dim=-1)
        messages = functional.silu(receiver[:, :, None] + sender[:, None] + self.geometry(geometry.movedim(0, -1)))
        others = 1 - torch.eye(tokens.shape[1], dtype=paths.dtype, device=paths.device)[:, :, None]
        nearness = (6 - 2 * distance).sigmoid() * others
        return tokens + self.contract((messages * nearness.movedim(0, -1)).sum(2))
