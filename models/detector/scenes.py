"""The pictures that the detector learns from: balls among clutter, as a camera or a video model would show them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...tracking.network import BEYOND
from .balls import Style, draw_ball
from .clutter import add_clutter, direction, stroke
from .paint import color, ground, log_uniform

SIDE = 80  # pixels

_RADII = 2.3, 19.0  # pixels
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PAD = 72  # room for balls and their blur beyond the edges


class TrainingScene(NamedTuple):
    picture: np.ndarray  # (SIDE, SIDE, 3) uint8
    # (n, 5): x, y and radius in pixels; the share that nothing covers; and how far the ball stands out, in levels
    balls: np.ndarray


def draw_scene(rng: Generator) -> TrainingScene:
    drawing = rng.random() < 0.14  # flat balls on a plain ground
    picture = np.tile(color(rng), (SIDE, SIDE, 1)) if drawing else ground(rng, SIDE)
    if rng.random() < 0.3:  # a floor, a wall or a table's edge
        y, x = np.ogrid[:SIDE, :SIDE]
        beyond = (y - rng.uniform(0, SIDE) + rng.normal(0, 0.5) * rng.integers(2) * (x - SIDE / 2)).clip(0, 1)
        picture += beyond[..., None].astype(np.float32) * (ground(rng, SIDE) - picture)
    for _ in range(rng.integers(1, 10) * (rng.random() < 0.8 - 0.5 * drawing)):
        add_clutter(rng, picture, rng.uniform(0, SIDE, 2), log_uniform(rng, 2.5, 16))
    circles = _arrange(rng)
    if not drawing:
        _cast_shadows(rng, picture, circles)
    behind = picture.copy()
    picture, covers = _add_balls(rng, picture, circles, drawing)
    areas = covers.sum(axis=(1, 2)) + 1e-3
    for x, y, radius in circles[rng.random(len(circles)) < 0.35 / max(len(circles), 1) ** 0.5]:
        at = (x, y) + direction(rng.uniform(0, 7)) * radius * rng.uniform(0.3, 1.8)
        covers *= 1 - add_clutter(rng, picture, at, radius * log_uniform(rng, 0.15, 2))
    for n in range(1, len(circles)):
        covers[:n] *= 1 - covers[n]
    shown = covers.sum(axis=(1, 2))
    contrasts = np.tensordot(covers, np.linalg.norm(picture - behind, axis=2), 2) / (shown + 1e-3)
    picture, gain = _through_a_camera(rng, picture)
    inside = np.ones((SIDE, SIDE), bool)
    for turn in np.flatnonzero(rng.random(4) < 0.1).tolist():
        np.rot90(inside, turn)[: rng.integers(2, 30)] = False
    picture[~inside] = BEYOND
    # A ball that is nearly all beyond the border cannot be made out, whatever its contrast.
    contrasts *= gain * ((covers * inside).sum(axis=(1, 2)) > 0.27 * np.pi * circles[:, 2] ** 2)
    return TrainingScene(picture, np.column_stack([circles, shown / areas, contrasts]).astype(np.float32))


def _arrange(rng: Generator) -> np.ndarray:
    """(n, 3) circles, back to front: none, a few, a crowd, a rack or a heap."""
    kind, radius = rng.random(), log_uniform(rng, *_RADII) if rng.random() < 0.45 else rng.uniform(5, 12)
    if kind < 0.12:
        return np.empty((0, 3))
    room = int(min(900 / radius**2, 10)) + 2
    crowded, solid = kind > 0.72 and radius > 3, rng.random() < 0.65
    turn, circles = rng.uniform(0, 7), [np.array([*rng.uniform(4, SIDE - 4, 2), radius])]
    for _ in range(room + 3 if crowded else rng.integers(min(room, 6))):
        size = radius * log_uniform(rng, 0.9, 1.1) if crowded or rng.random() < 0.7 else log_uniform(rng, *_RADII)
        center, other = rng.uniform(0, SIDE, 2), circles[rng.integers(len(circles))]
        if rng.random() < (0.8 if crowded else 0.25):
            angle = turn + rng.integers(6) * np.pi / 3 + rng.normal(0, 0.3) * (kind < 0.86)
            center = other[:2] + direction(angle) * (size + other[2]) * rng.uniform(0.97 if solid else 0.45, 1.06)
        placed = np.array(circles)
        apart = np.hypot(*(placed[:, :2] - center).T) / (placed[:, 2] + size)
        if 0 < center.min() <= center.max() < SIDE and apart.min() > (0.93 if solid else 0.42):
            circles.append(np.array([*center, size]))
    return rng.permutation(circles)


def _cast_shadows(rng: Generator, picture: np.ndarray, circles: np.ndarray) -> None:
    """Hard or soft, beside a ball or flat on a floor far below it."""
    for _ in range(rng.choice(3, p=[0.4, 0.5, 0.1]) if len(circles) else 0):
        mask, far = np.zeros((SIDE, SIDE), np.uint8), rng.random() < 0.3
        way = direction(rng.uniform(0, 7) if rng.random() < 0.6 else rng.normal(np.pi / 2, 0.4))
        offset = way * (rng.uniform(2, 6) if far else rng.uniform(0.2, 2))
        axes = np.array([2, 2 * rng.uniform(0.2, 0.75 if far else 1)]) * rng.uniform(0.8, 1.3)
        angle = np.degrees(np.arctan2(*offset[::-1])) + (90 if rng.random() < 0.7 else rng.uniform(0, 180))
        for *center, radius in circles.tolist():
            cv2.ellipse(mask, ((center + radius * offset).tolist(), (radius * axes).tolist(), angle), 255, -1, 16)
        soft = cv2.GaussianBlur(mask, (0, 0), 0.3 + circles[0, 2] * 0.45 * rng.random() ** 2)
        picture *= 1 - soft[..., None].astype(np.float32) * rng.uniform(0.15, 0.95) / 255


def _add_balls(
    rng: Generator, picture: np.ndarray, circles: np.ndarray, drawing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The picture with balls, their strings and their reflections; and each ball's cover, (n, SIDE, SIDE)."""
    style, shared, alike = Style.random(rng, picture.mean(axis=(0, 1)), drawing), color(rng), rng.random() < 0.35
    mirror, hung = rng.uniform(0.12, 0.55) * (rng.random() < 0.13), rng.random() < 0.12 and len(circles) < 5
    moving = rng.random() < (0.35 if len(circles) < 7 else 0.1)
    canvas = np.pad(picture, ((_PAD, _PAD), (_PAD, _PAD), (0, 0)))
    covers, layers = np.zeros((len(circles), *canvas.shape[:2]), np.float32), []
    for n, (x, y, radius) in enumerate(circles):
        paint = shared if alike else color(rng)
        if rng.random() < 0.12:  # hardly stands out
            paint = (picture[int(y), int(x)] + rng.normal(0, 32, 3)).clip(0, 255).astype(np.float32)
        elif rng.random() < 0.2:  # as bright as its ground, so that only its hue shows it
            paint = (paint + (picture[int(y), int(x)] - paint) @ _LUMA).clip(0, 255)
        blur = min(radius * (log_uniform(rng, 0.3, 4) if rng.random() < 0.6 else rng.uniform(2, 6)), 48) * (
            moving and rng.random() < 0.8
        )
        ball = draw_ball(rng, style, paint, radius, np.array([x, y]) % 1, blur)
        top, left = (int(place) + _PAD - len(ball) // 2 for place in (y, x))
        covers[n, top : top + len(ball), left : left + len(ball)] = ball[..., 3]
        layers.append((ball, top, left))
        if mirror:
            image = cv2.GaussianBlur(ball[::-1], (0, 0), 0.3 + 0.2 * radius * rng.random())
            fading = np.linspace(1, rng.random(), len(ball), dtype=np.float32)[:, None, None]
            layers.insert(0, (mirror * fading * image, top + int(radius * log_uniform(rng, 1.6, 3.2)), left))
        if hung:
            mask, knot = np.zeros(canvas.shape[:2], np.uint8), np.array([x, y]) + _PAD - 0.5
            stroke(mask, knot, knot + 200 * direction(rng.uniform(0, 7)), radius * log_uniform(rng, 0.05, 0.6))
            layers.insert(0, (mask[..., None] * np.append(color(rng), np.float32(1)) / 255, 0, 0))
    for layer, top, left in layers:
        patch = canvas[top : top + len(layer), left : left + len(layer)]
        patch += layer[: len(patch), :, :3] - layer[: len(patch), :, 3:] * patch
    return canvas[_PAD:-_PAD, _PAD:-_PAD].copy(), covers[:, _PAD:-_PAD, _PAD:-_PAD].copy()


def _through_a_camera(rng: Generator, picture: np.ndarray) -> tuple[np.ndarray, float]:
    """As uint8, with a lens's blur, a cast of light, noise and compression; and the gain in contrast."""
    gain = np.ones(3, np.float32)
    if rng.random() < 0.5:
        soft = cv2.GaussianBlur(picture, (0, 0), log_uniform(rng, 0.35, 1.3))
        picture = soft if rng.random() < 0.8 else 1.7 * picture - 0.7 * soft
    if rng.random() < 0.4:  # video keeps colour at a lower resolution than brightness
        soft = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 1.8))
        picture = soft + ((picture - soft) @ _LUMA)[..., None]
    if rng.random() < 0.35:
        gain = rng.uniform(0.3, 1.1, 3).astype(np.float32)
        picture = picture * gain + rng.random() * (1 - gain).clip(0) * 120
    if rng.random() < 0.35:
        picture = picture + rng.standard_normal((SIDE, SIDE, rng.choice([1, 3])), np.float32) * log_uniform(rng, 1, 9)
    pixels = picture.clip(0, 255).round().astype(np.uint8)
    if rng.random() < 0.5:
        packed = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 98))])[1]
        pixels = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return pixels, float(gain.mean())
