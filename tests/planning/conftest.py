"""A ball dropped on a table, by closed forms, and drawn with a shadow by code of its own. In pixels and frames."""

from types import SimpleNamespace

import numpy as np
import pytest

SIZE, RADIUS, FLOOR, GRAVITY, FRAMES, FPS = (128, 112), 7.0, 84.0, 0.9, 40, 20.0


def path(restitutions, start=(25.0, 20.0), across=1.8, held=0):
    """(T, 2) with one restitution for each bounce."""
    times, speed = (np.arange(FRAMES) - held).clip(0), np.sqrt(2 * GRAVITY * (FLOOR - RADIUS - start[1]))
    ys, contact = start[1] + GRAVITY * times**2 / 2, speed / GRAVITY
    for restitution in restitutions:
        speed, since = restitution * speed, times - contact
        ys = np.where(since > 0, FLOOR - RADIUS - speed * since + GRAVITY * since**2 / 2, ys)
        contact += 2 * speed / GRAVITY
    return np.column_stack([start[0] + across * times, ys])


def render(centers):
    """A bar slides along the table, as a thing that is no ball."""
    xs, ys = np.arange(SIZE[0]) + 0.5, np.arange(SIZE[1])[:, None] + 0.5
    frames = np.empty((len(centers), *SIZE[::-1], 3))
    frames[:] = (
        np.where(ys[..., None] < FLOOR, (190, 195, 205), (150, 130, 105))
        + (16 * np.sin(xs / 3) * np.sin(ys / 4))[..., None]
    )
    for t, (frame, (x, y)) in enumerate(zip(frames, centers, strict=True)):
        frame[100:106, 2 * t : 2 * t + 30] = (240, 240, 120)
        if np.isfinite(x):
            shade = np.exp(-(((xs - x) / RADIUS) ** 2) - ((ys - FLOOR - 2) / 3) ** 2 - (FLOOR - RADIUS - y) / 60)
            frame *= 1 - 0.5 * shade[..., None]
            light = 1 - 0.25 * np.hypot(xs - x + 2, ys - y + 2)[..., None] / RADIUS
            cover = (RADIUS + 0.5 - np.hypot(xs - x, ys - y)).clip(0, 1)[..., None]
            frame += cover * (light * (230, 40, 30) - frame)
    return frames.round().astype(np.uint8)


@pytest.fixture(scope="session")
def table():
    return SimpleNamespace(path=path, render=render, radius=RADIUS, floor=FLOOR, gravity=GRAVITY, fps=FPS)
