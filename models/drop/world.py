"""Random clips of the drop world, in batches for training and one at a time with their truth."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..pixels import to_frames
from .physics import Laws, overlaps, trajectories
from .render import SIDE, Looks, backgrounds, render

FRAMES, FPS = 33, 16.0

# The ranges of uniform draws, in pixels and frames. With these, a ball bounces two or three times in a clip.
_RADIUS = (6.0, 9.0)
_FLOOR = (66.0, 88.0)
_GRAVITY = (0.6, 1.3)
_RESTITUTION = (0.6, 0.9)
_RAMP_SHARE, _RAMP_LENGTH, _RAMP_SLOPE = 0.25, (35.0, 60.0), (0.15, 0.4)
_START_SPEED = (1.5, 2.5)  # at most, along x and y
_START_HEIGHT = 12.0  # at least, above the ground
_TRIES = 16  # starts for each scene; the one that best stays in the picture is kept


@dataclass(frozen=True)
class Worlds:
    """A batch of clips, not yet drawn."""

    laws: Laws
    looks: Looks
    centers: Tensor  # (B, T, 3, 2) pixels

    def __len__(self) -> int:
        return len(self.centers)

    def __getitem__(self, clips: slice | Tensor) -> Worlds:
        return Worlds(_rows(self.laws, clips), _rows(self.looks, clips), self.centers[clips])


@dataclass(frozen=True, eq=False)
class DropClip:
    """One clip and its truth, in pixels and seconds. y is down, and a pixel's centre is at its index plus a half."""

    frames: np.ndarray  # (T, H, W, 3) uint8
    background: np.ndarray  # (H, W, 3) uint8, with no balls or shadows
    centers: np.ndarray  # (T, N, 2)
    radii: np.ndarray  # (N,); masses go with their cubes
    colors: np.ndarray  # (N, 3) uint8, before shading
    floor: float  # its y
    ramp: np.ndarray | None  # (2, 2): where it meets the floor and the picture's side, beyond which it goes on
    gravity: float
    restitution: float  # of every contact
    fps: float = FPS


def drop_clip(seed: int, frames: int = FRAMES) -> DropClip:
    """The clip of a case's seed. A longer one starts the same, but its balls may leave: there are no side walls."""
    world = random_worlds(np.random.default_rng([seed, 0]), 1, frames)
    laws, present = _rows(world.laws, 0), world.laws.present[0]
    floor, (across, down), offset = -float(laws.offsets[0]), laws.normals[1].tolist(), float(laws.offsets[1])
    side = 0 if across > 0 else SIDE
    return DropClip(
        frames=to_frames(render(world.laws, world.looks, world.centers))[0],
        background=to_frames(2 * backgrounds(world.laws, world.looks)[0][:, :, None] - 1)[0, 0],
        centers=world.centers[0][:, present].double().numpy(),
        radii=laws.radii[present].double().numpy(),
        colors=(255 * world.looks.balls[0, present]).round().byte().numpy(),
        floor=floor,
        ramp=np.array([((offset - down * floor) / across, floor), (side, (offset - across * side) / down)])
        if across
        else None,
        gravity=float(laws.gravity) * FPS**2,
        restitution=float(laws.restitution),
    )


def training_worlds(seed: int, count: int, device: torch.device) -> Worlds:
    """From a random stream that no case's seed gives."""
    return random_worlds(np.random.default_rng([seed, 1, 1, 1]), count, FRAMES, device)


def random_worlds(
    rng: np.random.Generator, count: int, frames: int = FRAMES, device: torch.device | str = "cpu"
) -> Worlds:
    def tensors(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
        kinds = {name: torch.bool if value.dtype == bool else torch.float32 for name, value in arrays.items()}
        return {name: torch.as_tensor(value, dtype=kinds[name], device=device) for name, value in arrays.items()}

    laws, looks = Laws(**tensors(_random_laws(rng, count))), Looks(**tensors(_random_looks(rng, count)))
    draws = torch.from_numpy(rng.random((2, _TRIES, count, 3, 2), np.float32)).to(device)
    x = laws.radii + (SIDE - 2 * laws.radii) * draws[0, ..., 0]
    ground = (laws.offsets[:, None] - laws.normals[:, None, :, 0] * x[..., None]) / laws.normals[:, None, :, 1]
    y = laws.radii + (ground.amin(-1) - _START_HEIGHT - 2 * laws.radii).clamp(min=0) * draws[0, ..., 1]
    starts = torch.stack([x, y], dim=-1)
    paths = trajectories(laws, starts, draws.new_tensor(_START_SPEED) * (2 * draws[1] - 1), max(frames, FRAMES))
    beyond = (paths[:, :, :FRAMES] - SIDE / 2).abs().amax((2, 4)) + laws.radii - SIDE / 2
    faults = (beyond.clamp(min=0) * laws.present).sum(-1) + 1e6 * overlaps(laws, starts)[0].sum(-1)
    return Worlds(laws, looks, paths[faults.argmin(0), torch.arange(count), :frames])


def _random_laws(rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    floor, side = rng.uniform(*_FLOOR, count), rng.choice([-1, 1], count)
    foot = SIDE / 2 + side * (SIDE / 2 - rng.uniform(*_RAMP_LENGTH, count))
    slope = side * rng.uniform(*_RAMP_SLOPE, count) * (rng.random(count) < _RAMP_SHARE)
    ramp = -np.column_stack([slope, np.ones(count)]) / np.hypot(slope, 1)[:, None]
    ramp_floor = np.where(slope == 0, 2 * SIDE, floor)  # an absent ramp lies level, far under the floor
    return {
        "radii": rng.uniform(*_RADIUS, (count, 3)),
        "present": np.arange(3) < rng.integers(1, 4, (count, 1)),
        "normals": np.stack([np.broadcast_to([0.0, -1.0], (count, 2)), ramp], axis=1),
        "offsets": np.column_stack([-floor, ramp[:, 0] * foot + ramp[:, 1] * ramp_floor]),
        "gravity": rng.uniform(*_GRAVITY, count),
        "restitution": rng.uniform(*_RESTITUTION, count),
    }


def _random_looks(rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    """Vivid balls of different hues, before a muted wall that is lighter or darker than the ground."""
    hues = rng.random((count, 1)) + rng.choice([-1, 1], (count, 1)) * np.arange(3) / 3
    hues += rng.uniform(-0.07, 0.07, (count, 3))
    pure = (np.abs((6 * hues[..., None] + (0, 4, 2)) % 6 - 3) - 1).clip(0, 1)
    saturation, value = rng.uniform(0.75, 1, (2, count, 3, 1))
    wall = rng.uniform(0.15, 0.85, (count, 1, 1))
    ground = wall + np.where(wall > rng.uniform(0.45, 0.55, wall.shape), -1, 1) * rng.uniform(0.18, 0.33, wall.shape)
    clouds = rng.normal(0, 0.035, (count, 1, 4, 4)) + rng.normal(0, 0.015, (count, 3, 4, 4))
    angle, period = rng.uniform(0, math.pi, count), rng.uniform(16, 48, count)
    amplitude = rng.uniform(-0.03, 0.06, count).clip(0)
    return {
        "balls": value * (1 - saturation * (1 - pure)),
        "wall": wall[..., None] + rng.uniform(-0.08, 0.08, (count, 3, 1, 1)) + clouds,
        "grounds": ground + rng.uniform(-0.08, 0.08, (count, 1, 3)) + rng.uniform(-0.04, 0.04, (count, 2, 3)),
        "stripes": np.column_stack([amplitude, np.cos(angle) / period, np.sin(angle) / period, rng.random(count)]),
    }


def _rows(tensors: Any, rows: int | slice | Tensor) -> Any:
    return type(tensors)(*(getattr(tensors, field.name)[rows] for field in fields(tensors)))
