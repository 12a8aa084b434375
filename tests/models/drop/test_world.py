"""The drop world's motion against closed forms, and its pictures against its stated truth."""

import numpy as np
import pytest
import torch
from scipy.ndimage import center_of_mass

from physcorr.models.drop.physics import Laws, trajectories
from physcorr.models.drop.world import drop_clip, random_worlds, training_worlds


def path_of(centers, velocities, radii, gravity, restitution, slope=0.0, frames=33):
    """Over a floor at y = 80, or a ramp through (0, 0) if it has a slope."""
    absent = 3 - len(radii)
    normals = torch.nn.functional.normalize(torch.tensor([(0, -1), (slope, -1.0)]))
    offsets = torch.tensor([-1e4, 0] if slope else [-80, -1e4])
    scalars = torch.tensor(gravity), torch.tensor(restitution)
    laws = Laws(torch.tensor(radii + [5.0] * absent), torch.arange(3) < len(radii), normals, offsets, *scalars)
    # Absent balls start inside the first, which must not feel them.
    start = (torch.tensor(each + each[:1] * absent) for each in (centers, velocities))
    return trajectories(laws, *start, frames).numpy()


def test_a_dropped_ball_follows_the_closed_form_through_its_bounces():
    g, e, height, times = 0.9, 0.7, 40.0, np.arange(33.0)
    landing, speed = np.sqrt(2 * height / g), np.sqrt(2 * g * height)
    wanted = height - g * times**2 / 2
    for _ in range(3):
        speed *= e
        wanted = np.where(times > landing, speed * (times - landing) - g * (times - landing) ** 2 / 2, wanted)
        landing += 2 * speed / g
    path = path_of([(20.0, 72 - height)], [(1.0, 0.0)], [8.0], g, e)[:, 0]
    np.testing.assert_allclose(path, np.column_stack([20 + times, 72 - wanted]), atol=0.02)


def test_a_ball_slides_down_a_ramp_at_g_sin_theta():
    angle = np.arctan(0.3)
    start = (8 * float(np.sin(angle)), -8 * float(np.cos(angle)))
    path = path_of([start], [(0.0, 0.0)], [8.0], 1.0, 0.7, slope=0.3, frames=17)[:, 0]
    along = np.sin(angle) * np.arange(17) ** 2 / 2
    np.testing.assert_allclose(path - start, along[:, None] * (np.cos(angle), np.sin(angle)), atol=0.02)


def test_a_collision_keeps_momentum_and_scales_the_closing_speed():
    path = path_of([(10.0, 30.0), (40.0, 30.0)], [(3.0, 0.0), (-1.0, 0.0)], [6.0, 9.0], 0.0, 0.8, frames=9)
    first, second = path[-1, :2, 0] - path[-2, :2, 0]
    assert 6**3 * first + 9**3 * second == pytest.approx(6**3 * 3 - 9**3, rel=1e-3)
    assert second - first == pytest.approx(0.8 * 4, rel=1e-3)


def test_the_pictures_show_the_stated_truth():
    clip = drop_clip(3)
    assert clip.frames.shape == (33, 96, 96, 3) and clip.centers.shape == (33, 1, 2)
    ball = np.abs(clip.frames[0].astype(int) - clip.background).max(-1) > 40
    ball[int(clip.centers[0, 0, 1] + clip.radii[0]) + 3 :] = False  # its shadow
    assert np.add(center_of_mass(ball)[::-1], 0.5) == pytest.approx(clip.centers[0, 0], abs=0.25)
    assert np.sqrt(ball.sum() / np.pi) == pytest.approx(clip.radii[0], abs=0.5)
    assert np.diff(clip.centers[:3, 0, 1], 2) * clip.fps**2 == pytest.approx(clip.gravity, rel=1e-3)
    edges = np.abs(np.diff(clip.background.astype(int), axis=0)).sum(-1)
    side = int(min(clip.ramp[1, 0], 95))
    assert edges[:, 95 - side].argmax() + 1 == pytest.approx(clip.floor, abs=1)
    assert edges[: int(clip.floor) - 2, side].argmax() + 1 == pytest.approx(clip.ramp[1, 1], abs=1.2)
    assert np.array_equal(drop_clip(3, 41).frames[:33], clip.frames)


def test_most_balls_stay_in_the_picture_and_training_shares_no_clip_with_a_case():
    worlds = training_worlds(0, 64, torch.device("cpu"))
    inside = ((worlds.centers - 48).abs() < 48).all(-1).all(1)
    assert inside[worlds.laws.present].float().mean() > 0.85
    assert not torch.isin(random_worlds(np.random.default_rng([0, 0]), 1).laws.radii, worlds.laws.radii).any()
