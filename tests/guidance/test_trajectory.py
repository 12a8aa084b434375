import numpy as np
import pytest
import torch

from physcorr import InputError, OracleGuidance, Simulation, TrajectoryGuidance, score
from physcorr.guidance import Guide, best_of
from physcorr.models import to_frames
from physcorr.sim import billiards, billiards_path, draw
from physcorr.tracking import Detections


def distance_from_truth(builtin, latents, seed=3):
    centers = Simulation.from_video(to_frames(builtin.decode(latents))[0], scene=billiards()).centers
    return np.linalg.norm(centers - billiards_path(seed, len(centers))[0], axis=-1).mean()


@pytest.mark.parametrize("steps", [10, 20, 50])
def test_it_follows_the_true_future_at_any_step_count(run, builtin, truth, steps):
    control, _ = run(Guide(), steps)
    guided, trace = run(TrajectoryGuidance(truth[:5]), steps)
    assert distance_from_truth(builtin, guided) < min(0.05, distance_from_truth(builtin, control) / 3)
    assert max(update.step for update in trace.updates) == steps - 2
    assert trace.denoiser_calls < 2 * steps
    assert torch.equal(guided[:, :, :5], control[:, :, :5])


def test_a_target_fainter_than_the_model_can_draw_does_not_erase_the_balls(run, builtin, truth):
    faint = (0.85 * truth[:5]).astype(np.uint8)
    guided, _ = run(TrajectoryGuidance(faint), 100)
    assert distance_from_truth(builtin, guided) < 0.1


def test_the_last_step_is_never_corrected(run, truth):
    _, trace = run(TrajectoryGuidance(truth[:5], end_step=9))
    assert max(update.step for update in trace.updates) == 8
    with pytest.raises(InputError, match="no step reaches"):
        run(TrajectoryGuidance(truth[:5], start_step=9))


def test_each_case_of_a_batch_gets_its_own_path(run, builtin):
    contexts = [draw(billiards(), billiards_path(seed, 5)[0]) for seed in (5, 6)]
    latents, _ = run(TrajectoryGuidance(contexts), 20, contexts)
    assert distance_from_truth(builtin, latents[:1], 5) < 0.1
    assert distance_from_truth(builtin, latents[1:], 6) < 0.1


def test_an_empty_context_stops_the_run(run, truth):
    with pytest.raises(InputError, match="cannot be tracked"):
        run(TrajectoryGuidance(np.zeros_like(truth[:5])))


def test_the_hook_comes_off_after_an_error(run, builtin, truth):
    before, _ = run(Guide())
    with pytest.raises(InputError):
        run(TrajectoryGuidance(truth[:5], start_step=99))
    assert "step" not in vars(builtin.pipe.scheduler)
    assert not builtin.pipe.transformer._forward_hooks
    assert torch.equal(run(Guide())[0], before)


def test_the_oracle_moves_each_result_by_its_strength(run, truth):
    steps = []
    _, trace = run(OracleGuidance(truth, strength=2), on_step=steps.append)
    assert len(trace.updates) == 10
    step, following = steps[7:9]
    euler = step.sample + (step.next_level.sigma - step.level.sigma) * step.output
    assert (following.sample - euler)[:, :, 5:].square().mean().sqrt().item() == pytest.approx(2 * step.size, rel=1e-3)


def test_best_of_n_prefers_a_shaky_clip_to_a_frozen_slowed_or_vanishing_one():
    scene, (centers, _) = billiards(), billiards_path(1)
    shaky = centers + np.random.default_rng(0).normal(0, 0.03, centers.shape) * (np.arange(49) > 4)[:, None, None]
    frozen, vanishing = centers.copy(), centers.copy()
    frozen[5:], vanishing[30:, 0] = centers[4], np.nan
    times = np.minimum(np.arange(49), 4 + (np.arange(49) - 4) / 4)
    slowed = np.apply_along_axis(lambda path: np.interp(times, np.arange(49), path), 0, centers)
    clips = [draw(scene, each) for each in (frozen, slowed, vanishing, shaky)]
    assert score(clips[0], scene).rollout_1 < score(clips[3], scene).rollout_1
    assert best_of(clips, scene) is clips[3]


def test_a_given_detector_tracks_the_context(run, truth):
    class Blind:
        def start(self, hints):
            return lambda frames: Detections.of([[]] * len(frames))

    with pytest.raises(InputError, match="context cannot be tracked"):
        run(TrajectoryGuidance(truth[:5], detector=Blind()), 10)


def test_a_ball_starts_from_one_picture_at_the_velocity_that_is_asked_for(run, builtin):
    scene, start = billiards(), np.array([(1.5, 5.0), (3.0, 1.5), (5.0, 8.5), (7.0, 1.5), (8.5, 8.5)])
    picture = draw(scene, start[None])
    latents, _ = run(TrajectoryGuidance(picture, velocity=(8, 0)), 20, [picture])
    centers = Simulation.from_video(to_frames(builtin.decode(latents))[0], scene=scene).centers
    wanted = np.repeat(start[None], len(centers), axis=0)
    wanted[:, 0, 0] += 8 * 0.7 * np.arange(len(centers)) / scene.fps
    assert np.linalg.norm(centers - wanted, axis=2).mean() < 0.1


def test_a_lower_restitution_slows_the_balls(run, builtin, truth):
    latents, _ = run(TrajectoryGuidance(truth[:5], restitution=0.6), 20)
    assert score(to_frames(builtin.decode(latents))[0], billiards()).speed_ratio < 0.85
    with pytest.raises(InputError, match="already fix the velocity"):
        run(TrajectoryGuidance(truth[:5], velocity=(1, 0)))
