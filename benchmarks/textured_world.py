"""Three shaded balls that fall and bounce in a box, over a textured background that differs from clip to clip."""

from dataclasses import dataclass

import cv2
import numpy as np

from physcorr.sim import Laws, Look, Scene, simulate

PIXELS, SIDE, FPS, FRAMES = 64, 10.0, 15.0, 25
RADIUS, GRAVITY, SPEEDS = 0.9, 12.0, (5.0, 10.0)  # world units and seconds
COLORS = np.array([(235, 45, 40), (245, 225, 45), (45, 95, 250)], np.uint8)
LAWS = Laws(np.full(3, RADIUS), np.ones(3), (0.0, 0.0, SIDE, SIDE), gravity=(0.0, GRAVITY))
_LIGHT = np.array([-0.4, -0.55, 0.73], np.float32)
_RADIUS_PIXELS = RADIUS * PIXELS / SIDE


@dataclass(frozen=True)
class TexturedClip:
    frames: np.ndarray  # (T, H, W, 3) uint8
    centers: np.ndarray  # (T, N, 2) world units
    background: np.ndarray  # (H, W, 3) uint8

    @property
    def scene(self) -> Scene:
        """The true one, for grading."""
        look = Look(self.background, (0.85 * COLORS).astype(np.uint8), np.full(3, _RADIUS_PIXELS))
        return Scene(look, LAWS, (SIDE, SIDE), FPS)


def textured_clip(rng: np.random.Generator, frames: int = FRAMES) -> TexturedClip:
    while True:
        start = rng.uniform(RADIUS, SIDE - RADIUS, (3, 2))
        if np.linalg.norm(start - np.roll(start, 1, axis=0), axis=1).min() > 2 * RADIUS:
            break
    angles = rng.uniform(0, 2 * np.pi, 3)
    velocities = rng.uniform(*SPEEDS, (3, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    centers, background = simulate(LAWS, start, velocities, frames, FPS)[0], _background(rng)
    return TexturedClip(_render(background, centers), centers, background)


def _background(rng: np.random.Generator) -> np.ndarray:
    """A muted tint, coloured clouds, grey mottling, and stripes at any angle."""

    def clouds(cells: int, channels: int) -> np.ndarray:
        coarse = rng.standard_normal((cells, cells, channels), np.float32)
        return cv2.resize(coarse, (PIXELS, PIXELS), interpolation=cv2.INTER_CUBIC).reshape(PIXELS, PIXELS, channels)

    angle, period, phase = rng.uniform(0, np.pi), rng.uniform(12, 32), rng.random()
    along = np.cos(angle) * np.arange(PIXELS) + np.sin(angle) * np.arange(PIXELS)[:, None]
    stripes = rng.uniform(0, 16) * np.sin(2 * np.pi * (along / period + phase))[..., None]
    tint = rng.uniform(65, 135) + rng.uniform(-18, 18, 3)
    return (tint + 9 * clouds(4, 3) + rng.uniform(4, 12) * clouds(10, 1) + stripes).clip(0, 255).astype(np.uint8)


def _render(background: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Lambert shading with a highlight. It shares no code with the painter that guidance uses."""
    reach = int(_RADIUS_PIXELS) + 2
    frames = np.pad(background, ((reach,), (reach,), (0,)))[None].repeat(len(centers), axis=0)
    window, times = np.arange(-reach, reach + 1), np.arange(len(centers))[:, None, None]
    for color, path in zip(COLORS, centers.transpose(1, 2, 0) * PIXELS / SIDE, strict=True):
        x, y = path[:, :, None, None]
        columns, rows = x.astype(int) + window, y.astype(int) + window[:, None]
        across, down = (columns + 0.5 - x) / _RADIUS_PIXELS, (rows + 0.5 - y) / _RADIUS_PIXELS
        out = np.hypot(across, down)
        lit = (across * _LIGHT[0] + down * _LIGHT[1] + np.sqrt((1 - out**2).clip(0)) * _LIGHT[2]).clip(0, 1)[..., None]
        skin = (color * (0.62 + 0.38 * lit) + 50 * lit**16).clip(0, 255)
        cover = ((1 - out) * _RADIUS_PIXELS + 0.5).clip(0, 1)[..., None]
        place = times, rows + reach, columns + reach
        frames[place] = cover * skin + (1 - cover) * frames[place] + 0.5
    return frames[:, reach:-reach, reach:-reach].copy()
