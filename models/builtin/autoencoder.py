"""The built-in autoencoder: each frame, on its own, to one heat map for each ball and back."""

from functools import partial
from itertools import accumulate

import torch
from diffusers.configuration_utils import ConfigMixin, register_to_config
from diffusers.models.modeling_utils import ModelMixin
from torch import Tensor, nn
from torch.nn import functional

from .heatmaps import GRID, cell_centers, to_cells

_FRAMES_AT_ONCE = 8  # keeps the full-size intermediate maps in the CPU's cache


def _distances(pixels: int) -> Tensor:
    """From each pixel to each cell along one axis, (pixels, GRID), in cells."""
    places = to_cells((torch.arange(pixels) + 0.5) / pixels)
    return places[:, None] - cell_centers(places)


class _Encoder(nn.Module):
    """Sorts each pixel among the balls by colour, pools onto the grid, and makes up for hidden parts."""

    def __init__(self, balls: int, size: int) -> None:
        super().__init__()
        # With no biases a pixel's share is proportional to its cover, which keeps edges, and so centres, true.
        linear = partial(nn.Linear, bias=False)
        self.sort = nn.Sequential(linear(3, 32), nn.ReLU(), linear(32, 16), nn.ReLU(), linear(16, balls))
        self.pool = nn.Parameter((-_distances(size // 2).square() / 1.5).exp())
        self.mend = nn.Sequential(nn.Conv2d(balls, 48, 3, padding=1), nn.SiLU(), nn.Conv2d(48, balls, 3, padding=1))

    def forward(self, frames: Tensor) -> Tensor:
        shares = self.sort(functional.avg_pool2d(frames, 2).movedim(1, -1) + 1).movedim(-1, 1)
        maps = self.pool.T @ shares @ self.pool / GRID
        return maps + 0.1 * self.mend(maps)


class _Decoder(nn.Module):
    """Spreads each map over the pixels, cuts it at a level, and lays the balls' colours one over another."""

    def __init__(self, balls: int, size: int) -> None:
        super().__init__()
        self.spread = nn.Parameter(_distances(size).sinc() * (-_distances(size).square() / 18).exp())
        self.log_gain = nn.Parameter(torch.tensor(0.0))
        self.level = nn.Parameter(torch.tensor(1.0))
        self.colors = nn.Parameter(torch.zeros(balls, 3))
        self.ground = nn.Parameter(torch.zeros(3))

    def forward(self, maps: Tensor) -> Tensor:
        gain = self.log_gain.exp()
        rows = self.spread @ (-gain * maps.transpose(0, 1))
        clear = functional.linear(rows, self.spread, (0.5 + gain * self.level).expand(len(self.spread))).clamp_(0, 1)
        # From the top down, what shows through every ball so far trades the last colour for the next.
        through = torch.stack(list(accumulate(reversed(clear.unbind()), torch.mul)))
        palette = torch.cat([self.colors.flip(0), self.ground[None]]).T
        picture = torch.addmm(palette[:, :1], palette.diff(), through.flatten(1))
        return picture.unflatten(1, through.shape[1:]).transpose(0, 1)


class HeatmapAutoencoder(ModelMixin, ConfigMixin):  # type: ignore[misc]
    """Videos are (B, 3, T, size, size) in [-1, 1]; latents are (B, balls, T, GRID, GRID)."""

    @register_to_config
    def __init__(self, balls: int = 5, size: int = 128) -> None:
        super().__init__()
        self.encoder = _Encoder(balls, size)
        self.decoder = _Decoder(balls, size)

    def encode(self, video: Tensor) -> Tensor:
        return _by_frame(self.encoder, video)

    def decode(self, latents: Tensor) -> Tensor:
        return _by_frame(self.decoder, latents)


def _by_frame(network: nn.Module, clips: Tensor) -> Tensor:
    frames = clips.transpose(1, 2).flatten(0, 1)
    result = torch.cat([network(some) for some in frames.split(_FRAMES_AT_ONCE)])
    return result.unflatten(0, (len(clips), -1)).transpose(1, 2)
