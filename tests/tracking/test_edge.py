"""The edge fit, started from a circle that is as far off as the network's may be."""

import numpy as np
import pytest
from drawn import RED, add_disc, clip, photograph, plain

from physcorr.runs.compiled import read_only
from physcorr.sim import Look
from physcorr.tracking import Detections
from physcorr.tracking.discs import SIGMA
from physcorr.tracking.edge import measure, scratch


def fitted(frame, background, centers, radius):
    rough = [(x + 0.5, y - 0.4, 1.04 * radius, 1, 0.4, 1) for x, y in centers]
    found, look = Detections.of([rough]), Look(background, np.empty((0, 3)), np.empty(0))
    measure(read_only(frame), read_only(look.backdrop), found.discs, np.ones(len(centers), bool), True, scratch())
    return found


def errors(rng, centers, radius):
    ground = rng.integers(0, 256, 3)
    background, color = plain(ground, (64, 64)), (ground + rng.integers(90, 166, 3)) % 256
    frame = clip(background, *((center[None], radius, color) for center in centers))[0]
    return np.linalg.norm(fitted(frame, background, centers, radius).centers - centers, axis=1)


@pytest.mark.parametrize("seed", range(20))
def test_a_disc_is_placed_to_a_twentieth_of_a_pixel(seed):
    rng = np.random.default_rng(seed)
    assert errors(rng, rng.uniform(12, 52, (1, 2)), rng.uniform(3, 10)).max() < 0.05


@pytest.mark.parametrize("seed", range(20))
def test_touching_discs_of_one_colour_keep_their_centres(seed):
    rng = np.random.default_rng(seed)
    radius, angle = rng.uniform(3, 10), rng.uniform(0, np.pi)
    offset = rng.uniform(0.85, 1.05) * radius * np.array([np.cos(angle), np.sin(angle)])
    assert errors(rng, 32 + np.array([offset, -offset]), radius).max() < 0.15


@pytest.mark.parametrize("seed", range(10))
def test_a_disc_cut_by_the_border_keeps_its_centre(seed):
    rng = np.random.default_rng(seed)
    radius = rng.uniform(3, 10)
    assert errors(rng, np.array([[rng.uniform(0.2, 1) * radius, 30.3]]), radius).max() < 0.3


def test_a_shadow_that_the_background_lacks_shifts_no_centre():
    frame, center = plain(), np.array([60.3, 70.6])
    add_disc(frame, center + 8, 14, (110, 112, 107))
    add_disc(frame, center, 14, RED)
    assert np.linalg.norm(fitted(frame, plain(), [center], 14).centers - center) < 0.1


def test_a_marking_does_not_change_the_colour():
    frame, center = photograph(), np.array([60.3, 70.6])
    add_disc(frame, center, 14, RED)
    add_disc(frame, center, 6, (255, 255, 255))
    assert np.abs(fitted(frame, photograph(), [center], 14).colors - RED).max() < 15


def test_a_misshapen_ball_is_less_certain_than_a_round_one():
    frame, center = plain(), np.array([60.3, 70.6])
    add_disc(frame, center, 14, RED)
    round_sigma = fitted(frame, plain(), [center], 14).discs[0, SIGMA]
    add_disc(frame, center + 5, 11, RED)
    add_disc(frame, center + np.array([-6, 3]), 10, RED)
    assert round_sigma < 0.05 < 0.15 < fitted(frame, plain(), [center], 14).discs[0, SIGMA]
