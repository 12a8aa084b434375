"""The drop world's pictures: shaded balls and their shadows at a wall. It shares no code with `sim` or guidance."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from .physics import Laws

SIDE = 96  # pixels
_LIGHT = (-0.4, -0.55, 0.73)  # a unit vector toward the upper left and the viewer
_SHADOW_DARKNESS = 0.5  # the share of light that a resting ball takes from the ground under it
_SHADOW_FADE = 40.0  # pixels of height over which a shadow pales by a factor of e


@dataclass(frozen=True)
class Looks:
    """Colours are RGB in [0, 1]. The leading axis counts clips."""

    balls: Tensor  # (B, 3, 3): ball, colour
    wall: Tensor  # (B, 3, 4, 4): colours on a coarse grid
    grounds: Tensor  # (B, 2, 3): of the floor and the ramp
    stripes: Tensor  # (B, 4): on the wall; amplitude, cycles a pixel along x and y, and phase in cycles


def backgrounds(laws: Laws, looks: Looks) -> tuple[Tensor, Tensor]:
    """The pictures (B, 3, H, W) with no balls, and how much (B, 1, H, W) of each pixel is ground."""
    along = torch.arange(SIDE, device=looks.wall.device) + 0.5
    pixels = torch.stack(torch.meshgrid(along, along, indexing="xy"), dim=-1)
    amplitude, across, down, phase = looks.stripes.T[..., None, None, None]
    pictures = functional.interpolate(looks.wall, (SIDE, SIDE), mode="bicubic", align_corners=True)
    pictures = pictures + amplitude * torch.sin(2 * math.pi * (across * along + down * along[:, None] + phase))
    covers = [(0.5 - laws.heights(pixels.flatten(0, 1), each)).clamp(0, 1).view(-1, 1, SIDE, SIDE) for each in (0, 1)]
    for ground in (1, 0):
        pictures = pictures.lerp(looks.grounds[:, ground, :, None, None], covers[ground])
    return pictures.clamp(0, 1), torch.maximum(*covers)


def render(laws: Laws, looks: Looks, centers: Tensor) -> Tensor:
    """Videos (B, 3, T, H, W) in [-1, 1] of centres (B, T, 3, 2). A pixel's centre is at its index plus a half."""
    pictures, ground = (each[:, :, None] for each in backgrounds(laws, looks))
    xs = torch.arange(SIDE, device=centers.device) + 0.5
    ys = xs[:, None]
    # Each is (B, 1, T or 1, 1, 1), for each ball.
    x, y = centers.permute(3, 2, 0, 1)[:, :, :, None, :, None, None]
    radii, present = (each.T[..., None, None, None, None] for each in (laws.radii, laws.present))
    normal_x, normal_y, offset = (
        each.T[..., None, None, None, None] for each in (*laws.normals.unbind(-1), laws.offsets)
    )

    surface = ((offset - normal_x * xs) / normal_y).amin(0)  # the ground's y in each column
    for ball in range(3):
        height = (((offset - normal_x * x[ball]) / normal_y).amin(0) - y[ball] - radii[ball]).clamp(min=0)
        spread = ((xs - x[ball]) / (radii[ball] + 0.08 * height)) ** 2 + ((ys - surface) / (0.6 * radii[ball])) ** 2
        shade = _SHADOW_DARKNESS * present[ball] * torch.exp(-spread - height / _SHADOW_FADE)
        pictures = pictures * (1 - ground * shade)
    for ball in range(3):
        across, down = (xs - x[ball]) / radii[ball], (ys - y[ball]) / radii[ball]
        out = across**2 + down**2
        lit = (_LIGHT[0] * across + _LIGHT[1] * down + _LIGHT[2] * (1 - out).clamp(min=0).sqrt()).clamp(0, 1)
        skin = looks.balls[:, ball, :, None, None, None] * (0.62 + 0.38 * lit) + 0.2 * lit**16  # Lambert, a highlight
        cover = ((1 - out.sqrt()) * radii[ball] + 0.5).clamp(0, 1) * present[ball]
        pictures = pictures + cover * (skin.clamp(max=1) - pictures)
    return 2 * pictures - 1
