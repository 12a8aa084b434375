"""True motion in other people's looks, and clips that cannot be scored."""

import cv2
import numpy as np
import pytest
from scorer_looks import COLORS, FPS, render, true_path
from scorer_scenes import judge_clean

from physcorr import InputError, Simulation, score
from physcorr.eval import expected_centers
from physcorr.video import open_clip

RADII, PATH = true_path(1)
PATH = PATH[:25]


def over(backgrounds, path=PATH, radius=8):
    frames = np.array(np.broadcast_to(backgrounds, (len(path), 120, 160, 3)), np.uint8, order="C")
    for frame, centers in zip(frames, path, strict=True):
        for n, center in enumerate(np.rint(16 * centers - 8).astype(int).tolist()):
            cv2.circle(frame, center, round(16 * radius), COLORS[n % 5].tolist(), -1, cv2.LINE_AA, 4)
    return frames


@pytest.mark.parametrize(
    "look", ["hollow", "numbered", "rolling spot", "outlined", "grid", "caption", "flickering", "pulsing and squashed"]
)
def test_a_look_changes_neither_the_count_nor_the_centres(look):
    verdict = judge_clean(open_clip(render(look, 1, RADII, PATH), fps=FPS), PATH)
    assert verdict["counted"] and verdict["scorable"] == 1 and np.median(verdict["errors"]) < 0.2
    assert verdict["said"] == []


@pytest.mark.parametrize("look", ["numbered", "motion blur", "flickering"])
def test_a_look_hides_no_turn(look):
    radii, path = true_path(2)
    back = np.concatenate([path[:13], path[11::-1]])
    violations = score(open_clip(render(look, 2, radii, back), fps=FPS)).violations
    assert violations and all(abs(violation.frame - 13) <= 1 for violation in violations)


def test_a_turn_of_balls_that_may_change_their_depth_is_put_down_to_an_unseen_support():
    radii, path = true_path(2)
    result = score(
        open_clip(render("pulsing and squashed", 2, radii, np.concatenate([path[:13], path[11::-1]])), fps=FPS)
    )
    assert "support that is not seen" in result.reason and result.plausibility < 0.9


def test_a_ball_that_is_gone_for_one_frame_in_the_open_is_named():
    frames = over(255)
    frames[12] = over(255, PATH[12:13, :-1])[0]
    assert [(violation.kind, violation.frame) for violation in score(frames).violations] == [("vanished", 12)]


def test_a_video_models_damage_loses_no_ball_and_hides_no_jump():
    path = PATH.copy()
    path[15:, 0] = PATH[:10, 0]
    result = score(open_clip(render("everything a model does", 1, RADII, path), fps=FPS))
    assert result.reliable and result.balls == len(RADII) and result.violations[0].frame == 15


@pytest.mark.parametrize("times", [2, 3])
def test_repeating_every_frame_changes_nothing_under_fitted_laws(times):
    frames = over(255)
    plain, repeated = score(frames), score(frames.repeat(times, axis=0))
    assert repeated.rollout_1 == pytest.approx(plain.rollout_1, abs=0.002) and not repeated.violations
    assert repeated.uneven_frames == (times - 1) * len(frames)
    sim = Simulation.from_video(frames.repeat(times, axis=0))
    assert np.abs(expected_centers(sim, 1) - sim.centers)[5 * times :].mean() < 0.02


def test_a_still_ball_counts_and_a_button_beyond_the_wall_does_not():
    y = 30 + np.abs(5.0 * np.arange(80) % 164 - 82)  # between walls at 22 and 120
    path = np.stack([np.column_stack([np.full(80, 30), y]), np.full((80, 2), 70.0), np.full((80, 2), (120, 10))], 1)
    sim = Simulation.from_video(over(255, path))
    np.testing.assert_allclose(np.sort(sim.tracks.centers[0, :, 0]), [30, 70], atol=0.2)


def test_more_balls_than_the_limit_are_refused():
    grid = (np.argwhere(np.ones((10, 7))) + 0.5) * 15
    with pytest.raises(InputError, match=r"70 balls.*limit is 64"):
        score(over(0, grid + 0.5 * np.arange(8)[:, None, None], radius=4))


@pytest.mark.parametrize("seed", [8, 17, 31])
def test_a_flicker_on_a_plain_ground_is_no_cut(seed):
    assert Simulation.from_video(render("flickering", seed, *true_path(seed))).shot_end is None
