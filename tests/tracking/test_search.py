"""The learned detector, with its shipped weights."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from drawn import BLUE, RED, WHITE, add_disc, clip, line, photograph, plain

from physcorr import InputError
from physcorr.tracking import Hints, LearnedDetector, load_detector
from physcorr.tracking.discs import CERTAIN, LIKELY, SCORE, SIGMA
from physcorr.tracking.network import WEIGHTS, Network


def sure(frames, least=CERTAIN):
    found = LearnedDetector().start(Hints())(frames)
    return found.where(found.discs[:, SCORE] > least)


@pytest.mark.parametrize("radius", [3, 5, 8, 11, 17, 30, 60])
def test_a_ball_of_any_size_is_found_once(radius):
    found = sure(clip(photograph("brick"), (line((110, 90), (0, 0), 1), radius, RED)))
    np.testing.assert_allclose(found.discs[:, :3], [(110, 90, radius)], atol=0.1 * radius)


def test_a_rack_of_touching_balls_is_counted():
    rack = np.array([(60 + 17.4 * row, 90 + 20 * n - 10 * row) for row in range(5) for n in range(row + 1)])
    found = sure(clip(plain((20, 110, 60)), *((at[None], 10, (RED, BLUE, WHITE)[n % 3]) for n, at in enumerate(rack))))
    assert len(found.discs) == 15 and np.linalg.norm(found.centers[:, None] - rack, axis=2).min(axis=0).max() < 1


def test_cues_boxes_lettering_and_a_shadow_are_no_balls():
    frame = plain()
    cv2.line(frame, (100, 20), (239, 50), (150, 100, 40), 6, cv2.LINE_AA)
    cv2.rectangle(frame, (150, 100), (175, 125), BLUE, -1)
    cv2.putText(frame, "Video 2027", (120, 170), 0, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    cv2.ellipse(frame, (55, 130), (16, 5), 0, 0, 360, (120, 123, 117), -1, cv2.LINE_AA)
    add_disc(frame, (50, 90), 13, RED)
    np.testing.assert_allclose(sure(frame[None]).centers, [(50, 90)], atol=0.2)


def test_a_half_hidden_ball_is_placed():
    frame = clip(plain(), (line((100, 90), (0, 0), 1), 16, RED))
    frame[:, :, 101:140] = 60, 50, 40
    found = LearnedDetector().start(Hints())(frame)
    disc = found.discs[found.discs[:, SCORE].argmax()]
    assert np.hypot(*(disc[:2] - (100, 90))) < 2.5


def test_a_blurred_ball_is_followed_and_its_uncertainty_covers_its_error():
    path = line((30, 40), (14, 7), 13)
    moments = [clip(plain(), (path + share * np.array([14, 7]), 8, BLUE)) for share in np.linspace(-0.45, 0.45, 9)]
    found = sure(np.mean(moments, axis=0).astype(np.uint8), LIKELY)
    assert found.frames.tolist() == list(range(13))
    assert (np.abs(found.centers - path).max(axis=1) < np.minimum(4 * found.discs[:, SIGMA] + 0.15, 1.5)).all()


def test_a_plain_ball_needs_the_network_only_once(monkeypatch):
    calls, run = [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda *arguments: calls.append(1) or run(*arguments))
    path = line((30, 40), (5, 3))
    np.testing.assert_allclose(sure(clip(plain(), (path, 9, RED))).centers, path, atol=0.1)
    assert len(calls) == 1


def test_blocks_of_any_length_give_the_same_discs():
    frames = clip(plain(), (line((30, 40), (5, 3)), 9, RED), (line((260, 150), (-6, 0)), 12, BLUE))
    find = LearnedDetector().start(Hints())
    parts = np.concatenate([find(block).centers for block in np.split(frames, [1, 11, 12])])
    np.testing.assert_allclose(parts, LearnedDetector().start(Hints())(frames).centers, atol=0.1)


@pytest.mark.parametrize("seed", range(10))
def test_any_picture_gives_finite_discs(seed):
    rng = np.random.default_rng(seed)
    block = int(rng.choice([1, 2, 4, 8, 64]))
    frames = rng.integers(0, 256, (3, 64 // block, 64 // block, 3), np.uint8).repeat(block, 1).repeat(block, 2)
    frames = frames[:, : rng.integers(12, 64), : rng.integers(12, 64)]
    assert np.isfinite(LearnedDetector().start(Hints())(frames).discs).all()


def test_the_weights_are_small_and_run_without_torch():
    script = "import sys, physcorr as p, physcorr.sim as s; p.score(s.draw(s.billiards(), s.billiards_path(0)[0]))"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)
    assert WEIGHTS.stat().st_size <= 1_000_000


def test_a_wrong_detector_is_named(tmp_path):
    with pytest.raises(InputError, match="no detector 'yolo'"):
        load_detector("yolo")
    (tmp_path / "a.onnx").write_text("not a network")
    with pytest.raises(InputError, match="not a detector"):
        load_detector(tmp_path / "a.onnx").start(Hints())(plain()[None])
