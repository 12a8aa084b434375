"""What is no ball, though it may move or look round: hands, cues, boxes, lettering, watermarks and glare."""

import cv2
import numpy as np
from numpy.random import Generator

from .paint import clouds, color, log_uniform, photograph

_SHIFT = 3  # fractional bits of OpenCV's coordinates


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.rint(points * 2**_SHIFT).astype(np.int32)


def direction(angle: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def stroke(mask: np.ndarray, start: np.ndarray, end: np.ndarray, width: float) -> None:
    """A line with round ends."""
    cv2.line(mask, _fixed(start).tolist(), _fixed(end).tolist(), 255, max(round(width), 1), cv2.LINE_AA, _SHIFT)


def _polygon(mask: np.ndarray, corners: np.ndarray) -> None:
    cv2.fillPoly(mask, [_fixed(corners)], 255, cv2.LINE_AA, _SHIFT)


def _shape(rng: Generator, mask: np.ndarray, at: np.ndarray, size: float) -> None:
    """Draw one silhouette, about `size` pixels in radius."""
    kind, angle = rng.random(), rng.uniform(0, 2 * np.pi)
    upright = angle if rng.random() < 0.5 else np.pi / 2 * rng.integers(4)
    along, across = direction(upright), direction(upright + np.pi / 2)
    if kind < 0.17:  # a cue, a post or a string
        stroke(mask, at - along * 200 * (rng.random() < 0.4), at + along * size * rng.uniform(6, 30), 0.7 * size)
        for step in range(12 * (rng.random() < 0.25)):  # a ruler's marks, or a row of dashes
            mark = at + along * size * (1 + 2 * step)
            cv2.line(
                mask, _fixed(mark - across * size).tolist(), _fixed(mark + across * size).tolist(), 0, 2, 16, _SHIFT
            )
    elif kind < 0.32:  # a hand, open or curled
        stroke(mask, at, at - direction(angle) * size * rng.uniform(1, 10), size * rng.uniform(0.9, 1.4))
        for spread in np.linspace(-1, 1, 5) * rng.uniform(0.3, 1.2) + rng.normal(0, 0.12, 5):
            knuckle = at + direction(angle + spread) * size * rng.uniform(0.8, 1.7)
            stroke(mask, at, knuckle, 0.5 * size)
            stroke(mask, knuckle, knuckle + direction(angle + rng.normal(0, 0.8)) * size * rng.random(), 0.4 * size)
    elif kind < 0.47:  # a box
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (size, size * log_uniform(rng, 1, 2.5))
        _polygon(mask, at + corners @ np.array([along, across]))
    elif kind < 0.55:
        _polygon(mask, at + rng.normal(0, 1.5 * size, (rng.integers(3, 7), 2)))
    elif kind < 0.68:  # a lump: a toy, a bag or a stain
        y, x = np.ogrid[: len(mask), : len(mask)]
        bumps = clouds(rng, (int(1.6 * len(mask) / size),) * 2, len(mask))[..., 0]
        out = np.hypot(x - at[0], (y - at[1]) * log_uniform(rng, 0.6, 1.6)) / size + 0.4 * bumps
        mask[:] = 255 * ((1.2 - out) * size).clip(0, 1)
    elif kind < 0.75:  # a star, as in a watermark
        points = 2 * rng.choice([4, 4, 5])
        reach = size * np.resize([1.3, rng.uniform(0.3, 0.75)], points)[:, None]
        _polygon(mask, at + reach * direction(upright + np.arange(points) * 2 * np.pi / points))
    elif kind < 0.87:
        text = "".join(map(chr, rng.integers(48, 123, rng.integers(2, 9))))
        origin, scale = (at - (20, 0)).astype(int).tolist(), log_uniform(rng, 0.2, 0.9)
        cv2.putText(mask, text, origin, int(rng.integers(4)), scale, 255, int(rng.integers(1, 3)), cv2.LINE_AA)
    elif kind < 0.92:
        axes = 3 * size, size * rng.uniform(0.4, 1.1)
        cv2.ellipse(mask, (at.tolist(), axes, np.degrees(upright)), 255, -1, cv2.LINE_AA)
    elif kind < 0.96:  # specks, smaller than any ball
        for speck in at + rng.normal(0, 15, (rng.integers(1, 8), 2)):
            cv2.circle(mask, _fixed(speck).tolist(), int(rng.integers(1, 7)), 255, -1, cv2.LINE_AA, _SHIFT)
    else:  # a cable, or a ball's trail
        bends = np.cumsum(direction(angle + np.cumsum(rng.normal(0, 0.5, 12))) * rng.uniform(3, 8), axis=0)
        cv2.polylines(mask, [_fixed(at + bends)], False, 255, int(rng.integers(1, 3)), cv2.LINE_AA, _SHIFT)


def add_clutter(rng: Generator, picture: np.ndarray, at: np.ndarray, size: float) -> np.ndarray:
    """Draw one thing on a square picture. Returns how much of each pixel it covers, (H, W)."""
    side, kind = len(picture), rng.random()
    mask, paint = np.zeros((side, side), np.uint8), color(rng)
    if kind < 0.07:  # glare, or a soft shadow: round, but with no edge
        y, x = np.ogrid[:side, :side]
        glow = np.exp(-((x - at[0]) ** 2 + (y - at[1]) ** 2 * log_uniform(rng, 1, 6)) / (size + 3) ** 2)
        picture += (glow[..., None] * rng.uniform(0.2, 0.7) * (255 * rng.integers(2) - picture)).astype(np.float32)
        return mask.astype(np.float32)
    if kind < 0.2 and size > 3.5:  # a cube, whose outline is nearly round
        axes, shading = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.uniform(0.1, 0.7)
        axes *= np.sign(axes[:, 2:])
        for face in range(3):
            normal, first, second = np.roll(axes, face, axis=0)[:, :2]
            outline = _fixed(
                at + 0.8 * size * (normal + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ [first, second])
            )
            cv2.fillPoly(mask, [outline], 255, cv2.LINE_AA, _SHIFT)
            cv2.fillPoly(picture, [outline], (paint * (1 - shading * rng.random())).tolist(), cv2.LINE_8, _SHIFT)
        return mask.astype(np.float32) / 255
    _shape(rng, mask, at, size)
    cover = mask.astype(np.float32) / 255
    if rng.random() < 0.22:
        paint = photograph(rng, side)
    if rng.random() < 0.45:  # rounded, and lit from one side
        bulge = np.roll(
            cv2.blur(cover, (int(size) + 2,) * 2), np.rint(rng.normal(0, 0.2 * size, 2)).astype(int), (0, 1)
        )
        paint = paint * (0.4 + 0.7 * bulge[..., None])
    if rng.random() < 0.2:
        cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.5, 1.6), cover)
    cover *= 1 if rng.random() < 0.85 else rng.uniform(0.3, 0.8)
    picture += cover[..., None] * (paint - picture)
    return cover
