import numpy as np
import pytest

from physcorr import Difference, InitialCondition, InputError, Simulation, rollout
from physcorr.guidance.painter import Painter, frame_discs
from physcorr.inference import estimate_state
from physcorr.sim import billiards, billiards_path, draw
from physcorr.video import write_video

SCENE = billiards()


def test_the_published_python_lines_work_as_written(tmp_path):
    centers, velocities = billiards_path(1)
    write_video(path := tmp_path / "true.mp4", draw(SCENE, centers), 15)
    conditions = [
        InitialCondition(0.7, *ball) for ball in zip(SCENE.look.colors, centers[0], velocities[0], strict=True)
    ]
    sim = Simulation.from_video(path, conditions, world_size=(10, 10), fps=15, clipped=True, radii_delta=-0.05)
    for h, floor in ((1, 0.008), (5, 0.04)):
        assert 0 < Difference.from_simulations(sim, rollout(sim, horizon=h)).avg_center_error((5, None)) < floor
    assert len(sim) == 49 and Difference.from_simulations(sim, sim).centers_error.shape == (49, 5, 2)
    np.testing.assert_allclose(sim.centers, centers, atol=0.02)
    np.testing.assert_allclose(Simulation.from_video(path).centers, centers, atol=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_velocities_are_repaired_across_contacts(seed):
    centers, velocities = billiards_path(seed)
    plain = np.abs(np.diff(centers, axis=0) * 15 - velocities[1:]).max(axis=2)
    repaired = np.abs(Simulation.from_centers(centers, SCENE).velocities - velocities).max(axis=2)
    assert (plain > 0.1).mean() > 0.05 and (repaired[4:] > 0.1).mean() < 0.015


@pytest.mark.parametrize("k", [4, 5, 17, 40])
@pytest.mark.parametrize("later", ["another clip", "blank", "noise"])
def test_frames_after_k_never_change_the_state_at_k(k, later):
    frames = draw(SCENE, billiards_path(k)[0])
    changed = {
        "another clip": draw(SCENE, billiards_path(99)[0]),
        "blank": np.zeros_like(frames),
        "noise": np.random.default_rng(k).integers(0, 256, frames.shape, np.uint8),
    }[later]
    changed[: k + 1] = frames[: k + 1]
    first, second = (Simulation.from_video(clip, scene=SCENE) for clip in (frames, changed))
    for name in ("centers", "velocities", "status", "extras"):
        np.testing.assert_array_equal(getattr(first, name)[: k + 1], getattr(second, name)[: k + 1])


def test_centres_are_measured_and_never_pulled_toward_the_simulator():
    centers = billiards_path(2)[0] + np.random.default_rng(0).normal(0, 0.03, (49, 5, 2))
    assert np.abs(Simulation.from_video(draw(SCENE, centers), scene=SCENE).centers - centers).mean() < 0.002


def test_a_lost_ball_keeps_its_last_centre_and_comes_back_at_its_true_speed():
    centers, velocities = billiards_path(3)
    centers[20:22, 1] = np.nan
    sim = Simulation.from_video(draw(SCENE, centers), scene=SCENE)
    np.testing.assert_array_equal(sim.centers[20:22, 1], sim.centers[[19, 19], 1])
    np.testing.assert_allclose(sim.velocities[22, 1], velocities[22, 1], atol=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_the_state_fitted_to_the_context_is_the_true_one(seed):
    centers, velocities = billiards_path(seed, 5)
    x, v = estimate_state(Simulation.from_video(draw(SCENE, centers), scene=SCENE))
    np.testing.assert_allclose(x, centers[-1], atol=0.005)
    np.testing.assert_allclose(v, velocities[-1], atol=0.05)


def test_a_frame_painted_from_its_detections_matches_its_source():
    frames = draw(SCENE, billiards_path(0, 8)[0])
    sim = Simulation.from_video(frames, scene=SCENE)
    assert np.abs(Painter(frames, sim).paint(frame_discs(sim, 7)) - frames[7].astype(int)).max() < 12


def test_too_many_balls_are_refused():
    with pytest.raises(InputError, match="1 to 64 balls"):
        Simulation.from_video(np.zeros((6, 32, 32, 3), np.uint8), [InitialCondition(0.1, (255, 0, 0))] * 65)
