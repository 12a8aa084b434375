from dataclasses import replace

import numpy as np
import pytest

from physcorr import InputError, Simulation, score
from physcorr.eval import penalised_errors, usable_sources
from physcorr.sim import billiards, billiards_path, draw, simulate
from physcorr.video import write_video

SCENE = billiards()


def saved(tmp_path, frames):
    write_video(tmp_path / "clip.mp4", frames, 15)
    return tmp_path / "clip.mp4"


def with_disc(frames, centers, color):
    """Draw one more disc, at centres (T, 2) that are NaN where it is absent."""
    for frame, center in zip(frames, centers, strict=True):
        look = replace(SCENE.look, background=frame, colors=np.tile(np.uint8(color), (5, 1)))
        frame[...] = draw(replace(SCENE, look=look), np.vstack([center, np.full((4, 2), np.nan)])[None])[0]
    return frames


def emptiest_places(centers):
    grid = np.argwhere(np.ones((9, 9))) + 1.0
    return grid[np.linalg.norm(centers[:, None] - grid[:, None], axis=-1).min(axis=2).argmax(axis=1)]


@pytest.mark.parametrize("scene", ["billiards", None])
@pytest.mark.parametrize("seed", range(4))
def test_true_clips_score_at_the_floor(tmp_path, seed, scene):
    result = score(saved(tmp_path, draw(SCENE, billiards_path(seed)[0])), scene)
    assert result.rollout_1 < 0.008 and result.rollout_5 < 0.04 and result.speed_ratio == pytest.approx(1, abs=0.02)
    assert (result.scorable, result.transitions, result.violations, result.scene_origin) == (220, 220, (), "billiards")


@pytest.mark.parametrize("scene", ["billiards", None])
@pytest.mark.parametrize("seed", range(5))
def test_planted_faults_are_counted_exactly(tmp_path, seed, scene):
    true = billiards_path(seed)[0]
    centers, recoloured, extra = true.copy(), *np.full((2, 49, 2), np.nan)
    centers[10:13, seed] = centers[22:26, seed - 1] = np.nan
    recoloured[22:26], extra[35:37] = true[22:26, seed - 1], emptiest_places(true)[35:37]
    frames = with_disc(with_disc(draw(SCENE, centers), recoloured, (40, 220, 230)), extra, SCENE.look.colors[seed])
    result = score(saved(tmp_path, frames), scene)
    assert (result.missing, result.wrong_color, result.extra) == (3, 4, 2)
    # Each fault costs its first frame's ball (an extra: all five), and all five after each of its frames.
    assert result.scorable == 220 - (1 + 3 * 5) - (1 + 4 * 5) - (5 + 2 * 5)
    named = [(violation.kind, violation.frame, violation.ball) for violation in result.violations]
    assert named == [("vanished", 10, seed), ("recoloured", 22, (seed - 1) % 5), ("appeared", 35, None)]
    assert result.penalised_1 == pytest.approx(52 / 220 * 200**0.5, abs=0.01) and not result.reliable


def test_a_usable_source_needs_a_run_of_three():
    centers = billiards_path(0)[0]
    centers[[10, 13, 17], 0] = np.nan
    sim = Simulation.from_centers(centers, SCENE)
    assert np.flatnonzero(~usable_sources(sim)).tolist() == [10, 11, 12, 13, 17]
    np.testing.assert_allclose(penalised_errors(sim)[[9, 10, 11, 15]], np.array([0, 0.2, 1, 0]) * 200**0.5, atol=0.02)


def test_rollout_error_is_the_mean_distance_from_the_prediction():
    centers = np.tile(np.column_stack([np.full(5, 3.0), np.arange(5) * 2 + 1]), (15, 1, 1))
    centers[:, 0, 0] += 0.01 * np.arange(15) ** 2
    result = score(Simulation.from_centers(centers, SCENE))
    assert result.rollout_1 == pytest.approx(0.02 / 5) and result.rollout_5_max == pytest.approx(0.01 * 5 * 6)


@pytest.mark.parametrize("factor", [0.0, 0.5, 1.5])
def test_a_clip_that_changes_speed_ranks_below_a_noisy_one(factor):
    true, velocities = billiards_path(0)
    changed = np.vstack([true[:4], simulate(SCENE.laws, true[4], factor * velocities[4], 45, 15)[0]])
    noisy = true + np.random.default_rng(0).normal(0, 0.02, true.shape)
    result, rival = (score(Simulation.from_centers(centers, SCENE)) for centers in (changed, noisy))
    assert result.speed_ratio == pytest.approx(factor, abs=0.02)
    assert result.rollout_1 < rival.rollout_1 and result.ranking_error > rival.ranking_error


def test_the_distance_from_a_reference():
    true = billiards_path(0)[0]
    shifted = true + np.where(np.arange(49) > 4, 0.1, 0)[:, None, None] * [0.6, 0.8]
    assert score(draw(SCENE, shifted), reference=draw(SCENE, true)).reference_distance == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize("scene", ["billiards", None])
def test_too_few_frames_or_no_ball_is_an_error_and_never_a_score(scene):
    with pytest.raises(InputError, match="too few"):
        score(draw(SCENE, billiards_path(0, 5)[0]), scene)
    noise = np.random.default_rng(0).integers(0, 256, (12, 128, 128, 3), np.uint8)
    for frames in (np.zeros_like(noise), np.full_like(noise, 255), noise):
        with pytest.raises(InputError, match="no ball"):
            score(frames, scene)
