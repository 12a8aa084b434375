"""Where in the latent the balls are, or should be."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..models import Adapter
from ..sim import Scene

_MARGIN_CELLS = 2.0  # an autoencoder spreads a ball beyond its own outline
_EXEMPLARS = 32
_FAINTEST = 0.1  # of a ball's contrast with the background
_LEAST_LIKENESS = 0.6  # a cosine


class BallRegion:
    """Found without decoding, from the encoded target (C, F, H, W) and the centres (T, N, 2) that it shows."""

    def __init__(self, adapter: Adapter, target: Tensor, centers: np.ndarray, scene: Scene) -> None:
        beyond_edge = _cells_beyond_edge(adapter, target, centers, scene)
        self.planned = beyond_edge <= _MARGIN_CELLS
        vectors = target.movedim(0, -1)
        self.ground = vectors.median(dim=0).values
        covered = beyond_edge <= beyond_edge.min().clamp(min=-0.7) + 0.5
        stride = max(int(covered.sum()) // _EXEMPLARS, 1) | 1
        self.balls = vectors[covered][::stride]
        self.contrast = torch.cdist(self.ground.flatten(0, 1), self.balls).unflatten(0, self.ground.shape[:2])

    def mask(self, clean: Tensor) -> Tensor:
        """(F, H, W) bool: the planned path, and wherever `clean` departs from the background toward a ball."""
        departure = clean.movedim(0, -1) - self.ground
        size = departure.square().sum(-1).sqrt()  # `norm` is slow across a strided axis
        stray = (size > _FAINTEST * self.contrast.mean(-1)) & ~self.planned
        _, rows, columns = stray.nonzero(as_tuple=True)
        departure = departure[stray]
        toward = departure @ self.balls.T - (departure * self.ground[rows, columns]).sum(-1, keepdim=True)
        likeness = (toward / self.contrast[rows, columns].clamp(min=1e-6)).amax(-1) / size[stray]
        balls = torch.zeros_like(size).masked_scatter(stray, (likeness > _LEAST_LIKENESS).to(size))
        return self.planned | (functional.max_pool2d(balls, 3, 1, 1) > 0)


def _cells_beyond_edge(adapter: Adapter, target: Tensor, centers: np.ndarray, scene: Scene) -> Tensor:
    """(F, H, W): how far each cell is outside the nearest ball of any frame in its slice; negative inside."""
    _, slices, height, width = target.shape
    places = torch.from_numpy(np.nan_to_num(centers / scene.world_size, nan=-1e3)).to(target)
    span = torch.from_numpy(scene.look.radii[:, None] / scene.look.size).to(target)
    cells = adapter.to_grid(places, target)
    radii = (adapter.to_grid(span, target) - adapter.to_grid(0 * span, target)).amax(-1)
    grid = torch.cartesian_prod(torch.arange(height), torch.arange(width)).flip(-1).to(target) + 0.5
    by_frame = torch.stack([(torch.cdist(grid, each) - radii).amin(-1) for each in cells])
    owners = torch.tensor([adapter.slice_of(frame) for frame in range(len(centers))], device=target.device)
    nearest = by_frame.new_full((slices, len(grid)), torch.inf)
    return nearest.scatter_reduce(0, owners[:, None].expand_as(by_frame), by_frame, "amin").view(-1, height, width)
