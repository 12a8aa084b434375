"""The denoiser's layers. Tokens are (B, N, T, width): one for each ball and frame, with weights shared by all."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .evidence import Belief
from .heatmaps import GRID

MOTION_FEATURES = 24


def shifted(tokens: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """The tokens that many frames earlier and later; zero beyond the clip's ends."""
    padded = functional.pad(tokens, (0, 0, frames, frames))
    return padded[:, :, : -2 * frames], padded[:, :, 2 * frames :]


def steps(mean: Tensor) -> tuple[Tensor, Tensor]:
    """The displacement (B, N, T, 2) into each frame and out of it; zero beyond the clip's ends."""
    padded = functional.pad(mean.diff(dim=2), (0, 0, 1, 1))
    return padded[:, :, :-1], padded[:, :, 1:]


def motion_features(belief: Belief, error: Tensor) -> Tensor:
    """Each token's believed place and motion (B, N, T, MOTION_FEATURES), on coarse and fine scales."""
    place = (belief.mean - GRID / 2) / (GRID / 4)
    before, after = steps(belief.mean)
    turn = after - before
    bounded = torch.cat([before / 3, after / 3, turn / 4, turn, turn / (10 * error)], dim=-1).tanh()
    waves = torch.cat([2 * place, 4 * place], dim=-1)
    spread = (belief.variance + error.square()).log() / 3
    doubt = (belief.variance / 4).tanh()
    sureness = belief.weights.square().sum(-1, keepdim=True)
    return torch.cat([place, 2.5 * bounded, waves.sin(), waves.cos(), spread, doubt, sureness, belief.match], dim=-1)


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

    def forward(self, tokens: Tensor, mean: Tensor) -> Tensor:
        motion = torch.cat([mean, *steps(mean)], dim=-1)
        apart = (motion[:, None] - motion[:, :, None]).unflatten(-1, (3, 2))
        offset = apart[..., 0, :]
        square, closing = (apart * offset[..., None, :]).sum(-1).split([1, 2], dim=-1)
        distance = (square + 0.01).sqrt()
        geometry = torch.cat([offset, offset / distance, 2 * distance - 4, (closing / distance / 2).tanh() * 2], dim=-1)
        receiver, sender = self.ends(functional.layer_norm(tokens, tokens.shape[-1:])).chunk(2, dim=-1)
        messages = functional.silu(receiver[:, :, None] + sender[:, None] + self.geometry(geometry))
        others = 1 - torch.eye(tokens.shape[1], dtype=mean.dtype, device=mean.device)[:, :, None, None]
        nearness = (6 - 2 * distance).sigmoid() * others
        return tokens + self.contract((messages * nearness).sum(2))
