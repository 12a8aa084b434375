"""The drop world's motion: smooth balls under gravity, on a floor and a ramp. It shares no code with `sim`.

Lengths are pixels, with y down, and time is in frames. Every tensor's leading axes (...) count clips.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

SUBSTEPS = 16  # a frame; flight is exact, and each contact is dated within its substep


@dataclass(frozen=True)
class Laws:
    """A ground is the half-plane of points p with normal . p < offset. A clip has three balls, some of them absent."""

    radii: Tensor  # (..., 3)
    present: Tensor  # (..., 3) bool
    normals: Tensor  # (..., 2, 2) unit vectors out of the floor and the ramp
    offsets: Tensor  # (..., 2)
    gravity: Tensor  # (...)
    restitution: Tensor  # (...) of every contact

    def heights(self, points: Tensor, ground: int) -> Tensor:
        """How far points (..., N, 2) lie above the floor, 0, or the ramp, 1."""
        return (points * self.normals[..., None, ground, :]).sum(-1) - self.offsets[..., None, ground]


def trajectories(laws: Laws, centers: Tensor, velocities: Tensor, frames: int) -> Tensor:
    """Centres (..., frames, 3, 2), from the first frame's centres and velocities (..., 3, 2)."""
    dt, path = 1 / SUBSTEPS, [centers]
    gravity = torch.stack([torch.zeros_like(laws.gravity), laws.gravity], dim=-1)[..., None, :]
    for _ in range(frames - 1):
        for _ in range(SUBSTEPS):
            centers, velocities = centers + dt * velocities + dt**2 / 2 * gravity, velocities + dt * gravity
            centers, velocities = _collide(laws, centers, velocities)
            for ground in range(2):
                centers, velocities = _bounce(laws, ground, centers, velocities)
        path.append(centers)
    return torch.stack(path, dim=-3)


def overlaps(laws: Laws, centers: Tensor) -> tuple[Tensor, Tensor]:
    """How deep (..., 3) each ball is in the one before it, which covers all three pairs; and the normals out of it."""
    gaps = centers - centers.roll(1, -2)
    distances = gaps.square().sum(-1).sqrt().clamp(min=1e-6)
    depths = (laws.radii + laws.radii.roll(1, -1) - distances).clamp(min=0)
    return depths * (laws.present & laws.present.roll(1, -1)), gaps / distances[..., None]


def _bounce(laws: Laws, ground: int, centers: Tensor, velocities: Tensor) -> tuple[Tensor, Tensor]:
    normal, restitution = laws.normals[..., None, ground, :], laws.restitution[..., None]
    depth = (laws.radii - laws.heights(centers, ground)).clamp(min=0)
    approach = (-(velocities * normal).sum(-1)).clamp(min=0) * (depth > 0)
    since = (depth / approach.clamp(min=1e-6)).clamp(max=1 / SUBSTEPS)
    gained = -laws.gravity[..., None] * normal[..., 1] * since  # speed from gravity, since the contact
    rebound = (restitution * (approach - gained) - gained).clamp(min=0)
    return centers + (depth + rebound * since)[..., None] * normal, velocities + (approach + rebound)[
        ..., None
    ] * normal


def _collide(laws: Laws, centers: Tensor, velocities: Tensor) -> tuple[Tensor, Tensor]:
    depths, normals = overlaps(laws, centers)
    approach = (-((velocities - velocities.roll(1, -2)) * normals).sum(-1)).clamp(min=0) * (depths > 0)
    masses = laws.radii[..., None] ** 3  # solid spheres of one material
    reduced = masses * masses.roll(1, -2) / (masses + masses.roll(1, -2))
    push = (1 + laws.restitution[..., None, None]) * reduced * normals

    def shared(amounts: Tensor) -> Tensor:
        impulses = amounts[..., None] * push
        return (impulses - impulses.roll(-1, -2)) / masses

    return centers + shared(depths), velocities + shared(approach)
