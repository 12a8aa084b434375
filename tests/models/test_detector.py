"""The detector's recipe, and SAM 2.1 with its real weights."""

import cv2
import numpy as np
from drawn import BLUE, RED, clip, line, photograph

from physcorr import Simulation
from physcorr.cli import main
from physcorr.models.detector.recipe import targets
from physcorr.models.detector.scenes import SIDE, draw_scene
from physcorr.tracking import Hints, load_detector
from physcorr.tracking.network import STRIDE


def test_a_seed_gives_its_scene_again():
    first, again, other = (draw_scene(np.random.default_rng(seed)) for seed in (3, 3, 4))
    assert first.picture.shape == (SIDE, SIDE, 3) and np.array_equal(first.picture, again.picture)
    assert not np.array_equal(first.picture, other.picture)


def test_each_positive_cell_points_at_its_ball_and_a_hidden_ball_is_ignored():
    label, x, y, radius, *_ = targets(np.array([[21.3, 40.2, 12, 1, 80], [60, 60, 6, 0.1, 80]]))
    rows, columns = np.nonzero(label == 1)
    found = np.column_stack([(columns + 0.5) * STRIDE + x[label == 1], (rows + 0.5) * STRIDE + y[label == 1]])
    assert len(found) and np.allclose(found, (21.3, 40.2)) and (radius[label == 1] == 12).all()
    assert label[15, 15] == -1 and label[2, 17] == 0


def test_training_writes_a_detector_that_the_tracker_runs(tmp_path, capsys):
    command = ["train", "--architecture", "detector", "--steps", "2", "--out", str(tmp_path)]
    assert main(command) == 0 and [path.name for path in tmp_path.glob("detector*")] == ["detector.onnx"]
    assert len(load_detector(tmp_path / "detector.onnx").start(Hints())(photograph()[None])) == 1
    assert main(command) == 2 and "--overwrite" in capsys.readouterr().err


def test_sam2_follows_a_thing_that_is_not_round_both_ways_from_its_point():
    path = line((60, 70), (20, 10), 3)
    frames = clip(photograph("brick"), (line((200, 30), (-5, 0), 3), 10, RED))
    for frame, (x, y) in zip(frames, path.astype(int), strict=True):
        cv2.rectangle(frame, (x - 20, y - 9), (x + 19, y + 8), BLUE, -1)
    sim = Simulation.from_video(frames, ball=(85, 78, 1), detector="sam2")
    np.testing.assert_allclose(sim.tracks.centers, path[:, None], atol=1.5)
