import cv2
import numpy as np
import pytest
from drawn import filmed, photograph, plain

from physcorr.tracking import Detections
from physcorr.tracking.camera import STILL_POSE, Camera, stabilised

T = np.arange(30)
JITTER = np.random.default_rng(0).normal(size=(30, 2)) @ [1, 1j] * (T > 0)
MOTIONS = {
    "a slow drift": (1 + 0j * T, (0.1 + 0.05j) * T),
    "a pan": (1 + 0j * T, (2.5 - 0.5j) * T),
    "a shake": (1 + 0j * T, 1.5 * JITTER),
    "a violent shake": (1 + 0j * T, 8 * JITTER),
    "a turn and a zoom": (np.exp((0.002j - 0.003) * T), 0.4 * T),
}


def poses_of(frames, camera=None):
    camera = camera or Camera()
    return np.concatenate([camera(block, Detections.of([[]] * len(block))) for block in np.array_split(frames, 2)])


@pytest.mark.parametrize("motion", MOTIONS)
def test_the_camera_is_found_to_a_fraction_of_a_pixel(motion):
    true = np.column_stack(MOTIONS[motion])
    frames = filmed([photograph("astronaut", (400, 300))] * 30, true + np.array([0, 60 + 60j]))
    places = np.array([[(60.0, 45), (180, 135)]])
    assert np.abs(stabilised(places, poses_of(frames)[:, None]) - stabilised(places, true[:, None])).max() < 0.4


def test_noise_a_flicker_and_a_moving_cue_are_no_camera():
    rng = np.random.default_rng(0)
    cloth = 100 + cv2.GaussianBlur(rng.normal(0, 25, (180, 240)), (0, 0), 1.5)[..., None] * np.ones(3)
    frames = (cloth * rng.uniform(0.95, 1.05, (30, 1, 1, 1)) + rng.normal(0, 3, (30, 180, 240, 3))).astype(np.uint8)
    for t, frame in enumerate(frames):
        cv2.line(frame, (60, 40 + t), (239, 70 + t), (240, 220, 180), 5, cv2.LINE_AA)
    assert (poses_of(frames) == STILL_POSE).all()


def test_a_floors_line_gives_the_shake_across_it_and_an_uncertainty_along_it():
    world, camera = plain(size=(300, 240)), Camera()
    world[180:] = 70
    poses = poses_of(filmed([world] * 30, [(1, 30 + 30j + shift) for shift in JITTER]), camera)
    seen = stabilised(np.array([120.0, 150]), poses) - (120, 150)
    assert np.abs(seen[:, 1] - JITTER.imag).max() < 0.2 and np.abs(seen[:, 0]).max() < 0.2 and camera.sigma > 0.7
