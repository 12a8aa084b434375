"""Clips with known paths, drawn with no code of the product's."""

import cv2
import numpy as np
import skimage.data

SIZE = 240, 180
RED, BLUE, WHITE = (220, 40, 40), (40, 80, 230), (245, 245, 245)


def plain(color=(200, 205, 195), size=SIZE):
    return np.full((size[1], size[0], 3), color, np.uint8)


def photograph(name="chelsea", size=SIZE):
    photo = getattr(skimage.data, name)()
    return cv2.resize(photo if photo.ndim == 3 else np.dstack([photo] * 3), size, interpolation=cv2.INTER_AREA)


def add_disc(picture, center, radius, color):
    """Supersampled, in place. A NaN centre draws nothing."""
    if not np.isfinite(center).all():
        return
    left, top = (max(int(at - radius) - 1, 0) for at in center)
    patch = picture[top : max(int(center[1] + radius) + 2, 0), left : max(int(center[0] + radius) + 2, 0)]
    y, x = (np.mgrid[: 8 * len(patch), : 8 * patch.shape[1]] + 0.5) / 8
    inside = np.hypot(x + left - center[0], y + top - center[1]) < radius
    cover = inside.reshape(len(patch), 8, patch.shape[1], 8).mean(axis=(1, 3))[..., None]
    patch[...] = np.rint(patch + cover * (np.subtract(color, patch, dtype=float)))


def clip(background, *balls):
    """Frames (T, H, W, 3) of balls, each (path (T, 2), radius, colour), on one background or on one for each frame."""
    frames = np.array(np.broadcast_to(background, (len(balls[0][0]), *np.shape(background)[-3:])), order="C")
    for path, radius, color in balls:
        for frame, center in zip(frames, path, strict=True):
            add_disc(frame, center, radius, color)
    return frames


def line(start, step, frames=30):
    return np.add(start, np.arange(frames)[:, None] * np.array(step, float))


def bounce(times, floor=168.0, gravity=600.0, start=(30.0, 40.0), pace=70.0):
    """Centres (T, 2) at these seconds, of an elastic ball that is let go sideways."""
    fall = np.sqrt(2 * (floor - start[1]) / gravity)
    since_top = (times + fall) % (2 * fall) - fall
    return np.column_stack([start[0] + pace * times, start[1] + gravity * since_top**2 / 2])


def filmed(world, poses, size=SIZE):
    """What a camera shows of frames (T, H, W, 3), if pixel z = x + iy of its picture is a z + b of theirs."""
    views = []
    for frame, (a, b) in zip(world, poses, strict=True):
        b += (a - 1) * (0.5 + 0.5j)
        matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
        views.append(cv2.warpAffine(frame, matrix, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP))
    return np.array(views)
