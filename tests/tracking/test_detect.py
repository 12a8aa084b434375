"""Discs drawn by supersampling, found under a known look."""

import numpy as np
import pytest

from physcorr.sim import Look
from physcorr.tracking import detect


def picture(look, centers):
    height, width, _ = look.background.shape
    y, x = (np.mgrid[: 8 * height, : 8 * width] + 0.5) / 8
    frame = look.background.astype(float)
    for (cx, cy), radius, color in zip(centers, look.radii, look.colors, strict=True):
        cover = (np.hypot(x - cx, y - cy) < radius).reshape(height, 8, width, 8).mean(axis=(1, 3))
        frame += cover[..., None] * (color - frame)
    return frame.round().astype(np.uint8)


def errors(look, centers):
    found = detect([picture(look, centers)[None]], look)
    assert len(found.discs) == len(centers)
    return np.linalg.norm(found.centers[:, None] - centers, axis=2).min(axis=0)


def random_look(rng, balls):
    ground = rng.integers(0, 256, 3)
    color = (ground + rng.integers(90, 166, 3)) % 256
    background = np.full((64, 64, 3), ground, np.uint8)
    return Look(background, np.tile(color, (balls, 1)).astype(np.uint8), np.full(balls, rng.uniform(3, 10)))


@pytest.mark.parametrize("seed", range(20))
def test_a_disc_is_placed_to_a_twentieth_of_a_pixel(seed):
    rng = np.random.default_rng(seed)
    assert errors(random_look(rng, 1), rng.uniform(12, 52, (1, 2))).max() < 0.05


@pytest.mark.parametrize("seed", range(20))
def test_touching_discs_of_one_colour_stay_two(seed):
    rng = np.random.default_rng(seed)
    look, angle = random_look(rng, 2), rng.uniform(0, np.pi)
    offset = rng.uniform(0.85, 1.05) * look.radii[0] * np.array([np.cos(angle), np.sin(angle)])
    assert errors(look, 32 + np.array([offset, -offset])).max() < 0.15


@pytest.mark.parametrize("seed", range(10))
def test_a_disc_cut_by_the_border_keeps_its_centre(seed):
    rng = np.random.default_rng(seed)
    look = random_look(rng, 1)
    assert errors(look, np.array([[rng.uniform(0.2, 1) * look.radii[0], 30.3]])).max() < 0.2


@pytest.mark.parametrize("seed", range(10))
def test_any_picture_gives_finite_discs(seed):
    rng = np.random.default_rng(seed)
    block = int(rng.choice([1, 2, 4, 8, 64]))
    frames = rng.integers(0, 256, (3, 64 // block, 64 // block, 3), np.uint8).repeat(block, 1).repeat(block, 2)
    assert np.isfinite(detect([frames], random_look(rng, 3)).discs).all()
