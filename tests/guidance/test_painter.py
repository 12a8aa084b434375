"""The direct methods' references, in the clip's own look."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from physcorr import Simulation
from physcorr.guidance.painter import Painter
from physcorr.models.drop.world import drop_clip
from physcorr.sim import Discs, Laws, Look, Scene, billiards, billiards_path, draw

PIXELS, SIDE = 96, 10.0


@pytest.fixture(scope="module")
def clip():
    """Three shaded balls, in world units."""
    truth, unit = drop_clip(1), PIXELS / SIDE
    look = Look(truth.background, (0.85 * truth.colors).astype(np.uint8), truth.radii)
    scene = Scene(look, Laws(truth.radii / unit, np.ones(3), (0.0, 0.0, SIDE, SIDE)), (SIDE, SIDE), truth.fps)
    return SimpleNamespace(frames=truth.frames, background=truth.background, centers=truth.centers / unit, scene=scene)


@pytest.fixture(scope="module")
def painter(clip):
    return Painter(clip.frames[:5], Simulation.from_centers(clip.centers[:5], clip.scene))


def rms(frames, others):
    return np.sqrt(np.square(frames - others.astype(float)).mean())


def test_the_future_is_painted_far_closer_to_the_truth_than_flat_discs_are(clip, painter):
    above = np.s_[:, :70]  # the painter casts no shadows on the floor
    flat = rms(draw(clip.scene, clip.centers)[above], clip.frames[above])
    assert rms(painter.paint_path(clip.centers)[above], clip.frames[above]) < 0.35 * flat


def test_an_extra_disc_is_shaded_and_keeps_its_colour_and_size(clip, painter):
    color = np.array([(180, 60, 120)], np.uint8)
    frame = painter.paint(Discs(np.array([(5.0, 5.0)]), np.array([9.0]), color, np.array([-1])))
    assert (frame != clip.background).any(axis=-1).sum() == pytest.approx(np.pi * 9.3**2, rel=0.08)
    inside = frame[42:54, 42:54].reshape(-1, 3)
    assert np.abs(inside.mean(axis=0) - color).max() < 20 < np.ptp(inside[:, 0])


def test_frames_in_which_a_ball_is_half_formed_do_not_dim_it():
    scene, centers = billiards(), billiards_path(0, 5)[0]
    frames = draw(scene, centers)
    frames[:3] = draw(replace(scene, look=replace(scene.look, radii=scene.look.radii / 2)), centers[:3])
    painted = Painter(frames, Simulation.from_centers(centers, scene)).paint_path(centers)
    assert rms(painted, draw(scene, centers)) < 0.5
