import numpy as np
import pytest

from physcorr import InputError, PlanDeclined, plan
from physcorr.sim import billiards, billiards_path, draw


def planned(table, centers, **options):
    return plan(table.render(centers), fps=table.fps, **options)


def apexes(ys):
    return ys[1:-1][(ys[1:-1] < ys[:-2]) & (ys[1:-1] <= ys[2:])]


def test_a_lawful_clip_stays_where_it_is(table):
    truth = table.path([0.7] * 4)
    assert np.abs(planned(table, truth).centers[:, 0] - truth).max() < 0.1 * table.radius


def test_a_bounce_that_gains_energy_is_lowered_onto_the_clips_own_table(table):
    result = planned(table, table.path([0.5, 2.0, 1.0]))
    ys, scene = result.centers[:, 0, 1], result.plan.scene
    assert len(apexes(ys)) > 1 and (np.diff([ys[0], *apexes(ys)]) > 0).all()
    assert scene.laws.walls[3] * scene.pixels_per_unit == pytest.approx(table.floor, abs=0.2 * table.radius)
    assert ys.max() < table.floor - 0.8 * table.radius


def test_a_ball_that_vanishes_goes_on_as_it_would_have(table):
    truth = table.path([0.7] * 4)
    faded = np.where(np.arange(len(truth))[:, None] < 26, truth, np.nan)
    assert np.abs(planned(table, faded).centers[:, 0] - truth).max() < 0.3 * table.radius


def test_a_steady_fall_is_made_to_accelerate(table):
    times = np.arange(40)
    centers = np.column_stack([np.full(40, 60.0), np.minimum(12 + 2.6 * times, table.floor - table.radius)])
    ys = planned(table, centers).centers[:, 0, 1]
    assert ys[18] - ys[15] > 1.5 * (ys[3] - ys[0])


def test_context_frames_stay_and_fix_the_state(table):
    truth = table.path([0.7] * 4)
    slowed = truth.copy()
    slowed[6:, 0] = truth[5, 0] + 0.3 * (truth[6:, 0] - truth[5, 0])
    slowed[25:, 1] -= np.arange(15) ** 2 / 5
    result = planned(table, slowed, context=6)
    assert not result.plan.simulated[:6].any()
    assert np.abs(result.centers[:11, 0] - truth[:11]).max() < 0.25 * table.radius


def test_a_given_scene_fixes_the_laws():
    centers, scene = billiards_path(0, 20)[0], billiards()
    shaky = centers + np.random.default_rng(0).normal(0, 0.08, centers.shape) * (np.arange(20) > 2)[:, None, None]
    result = plan(draw(scene, shaky), scene).plan
    assert result.scene.laws.walls == scene.laws.walls and result.scene.laws.restitution == 1
    assert np.abs(result.centers - centers).mean() < 0.5 * np.abs(shaky - centers).mean()


def test_a_clip_that_no_world_explains_is_declined(table):
    times = np.arange(40)
    loops = np.column_stack([64 + 45 * np.sin(times / 2.5), 42 + 28 * np.sin(times / 1.9)])
    with pytest.raises(PlanDeclined, match="no lawful world explains"):
        planned(table, loops)


def test_a_ball_is_not_sent_down_where_the_floor_is_unknown(table):
    centers = table.path([], start=(40.0, 10.0), across=0.5)
    centers[8:] = np.nan
    with pytest.raises(PlanDeclined, match="where the floor is"):
        planned(table, centers)


def test_other_gravity_and_restitution_keep_the_start_and_the_table(table):
    asked = table.gravity * 2 * table.fps**2 / table.radius
    ys = planned(table, table.path([0.7] * 4), gravity=asked, restitution=0.5).centers[:, 0, 1]
    assert ys[:7] == pytest.approx(20 + table.gravity * np.arange(7) ** 2, abs=0.2 * table.radius)
    rest = table.floor - table.radius
    assert rest - apexes(ys)[0] == pytest.approx(0.25 * (rest - 20), abs=0.2 * table.radius)


@pytest.mark.parametrize(("diameter", "unit"), [(None, 1), (0.2, 0.1)])
def test_a_still_picture_is_thrown(table, diameter, unit):
    picture, seconds = table.render([(30.0, 50.0)]), np.arange(12) / table.fps
    asked = {"velocity": np.array([10, -12]) * unit, "gravity": 40 * unit, "ball_diameter": diameter}
    result = plan(picture, fps=table.fps, length=12, **asked)
    wanted = (30, 50) + table.radius * np.column_stack([10 * seconds, -12 * seconds + 20 * seconds**2])
    assert result.centers[:, 0] == pytest.approx(wanted, abs=0.25 * table.radius)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "shows no motion"),
        ({"velocity": [1, 2, 3]}, "must be X,Y"),
        ({"velocity": [1, np.nan]}, "must be X,Y"),
        ({"velocity": [1, 2, 3, 4]}, "given for 2 balls, but 1"),
        ({"velocity": [1, 2], "context": 5}, "already fix the velocity"),
        ({"gravity": -1}, "gravity must be"),
        ({"restitution": 1.5}, "restitution must be"),
    ],
)
def test_an_impossible_request_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        plan(table.render([(30.0, 50.0)]), length=8, **options)
