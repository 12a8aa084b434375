"""The built-in latent: a Gaussian heat map for each ball and frame. Positions here are in grid cells."""

import math

import torch
from torch import Tensor
from torch.nn import functional

GRID = 16
NORM = 5.0  # of one map; puts the noise levels at which paths are settled in the second half of sampling
MARGIN = 0.07  # of the picture's side, on each side, so that a ball at a wall keeps its whole map
_LOG_PEAK = math.log(NORM / math.sqrt(math.pi)) / 2  # along one axis


def at_least(values: Tensor, floor: float) -> Tensor:
    """As `clamp`, whose gradient takes several times longer on a CPU."""
    return functional.threshold(values, floor, floor)


def cell_centers(like: Tensor) -> Tensor:
    """Coordinates (GRID,) of the cells along one axis."""
    return torch.arange(GRID, dtype=like.dtype, device=like.device) + 0.5


def to_cells(fractions: Tensor) -> Tensor:
    """Grid coordinates of positions given as fractions of the picture's side."""
    return (fractions + MARGIN) * (GRID / (1 + 2 * MARGIN))


def profile(positions: Tensor) -> Tensor:
    """One axis (..., GRID) of the maps centred on `positions` (...), one cell wide."""
    away = cell_centers(positions) - positions[..., None]
    # The floor keeps far cells out of the subnormal range, where a CPU is many times slower.
    return at_least(torch.addcmul(away.new_tensor(_LOG_PEAK), away, away, value=-0.5), _LOG_PEAK - 20).exp()


def heatmaps(positions: Tensor) -> Tensor:
    """Maps (..., GRID, GRID) for x, y `positions` (..., 2)."""
    along = profile(positions)
    return along[..., 1, :, None] * along[..., 0, None, :]
