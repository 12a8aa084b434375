"""The verdict on motion in closed form, which owes nothing to the product's engines."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import BLUE, RED, SIZE, add_disc, clip, line, plain

from physcorr import InputError, Simulation, score
from physcorr.video import open_clip

RADIUS, FLOOR, GRAVITY = 9.0, 150.0, 500.0  # pixels and seconds; FLOOR is where a ball's centre turns


def bouncing(times, restitution=0.8, gravity=GRAVITY, start=(30.0, 50.0), pace=60.0):
    """A ball that is let go sideways, by the formula of each flight."""
    speed, landing = np.sqrt(2 * gravity * (FLOOR - start[1])), np.sqrt(2 * (FLOOR - start[1]) / gravity)
    y = start[1] + gravity * times**2 / 2
    for _ in range(30):
        speed, since = restitution * speed, times - landing
        y = np.where(since > 0, FLOOR - (speed * since - gravity * since**2 / 2).clip(0), y)
        landing += 2 * speed / gravity
    return np.column_stack([start[0] + pace * times, y])


def room():
    picture = plain()
    picture[int(FLOOR + RADIUS) :] = 70
    return picture


def filmed(*paths, fps=30, background=None, **options):
    balls = ((path, RADIUS, color) for path, color in zip(paths, (RED, BLUE), strict=False))
    return score(open_clip(clip(room() if background is None else background, *balls), fps=fps), **options)


def tracked(*paths, fps=30, zoom=1, view=None):
    size = SIZE[0] * zoom, SIZE[1] * zoom
    return score(
        Simulation.from_tracks(zoom * np.stack(paths, axis=1), size=size, radii=zoom * RADIUS, fps=fps, view=view)
    )


def kinds(result):
    return [violation.kind for violation in result.violations]


TIMES = np.arange(75) / 30
BOUNCE = bouncing(TIMES)


def test_a_lawful_bounce_is_lawful_and_measures_its_laws():
    result = filmed(BOUNCE, ball_diameter=2 * RADIUS * 9.81 / GRAVITY)
    assert (result.verdict, result.violations, result.not_judged) == ("lawful", (), ())
    assert result.plausibility > 0.95 and result.ranking_error < 0.02
    assert result.laws["gravity"].low < GRAVITY / RADIUS < result.laws["gravity"].high
    assert result.laws["gravity_m_s2"].value == pytest.approx(9.81, rel=0.02)
    assert result.laws["surface_restitution"].value == pytest.approx(0.8, abs=0.03)
    assert result.laws["restitution"] is result.laws["pendulum_length"] is None


@pytest.mark.parametrize(("restitution", "verdict"), [(0.8, "lawful"), (1.12, "broken")])
def test_neither_rate_nor_resolution_changes_the_judgement(restitution, verdict):
    results = [
        tracked(bouncing(np.arange(round(2.5 * fps)) / fps, restitution), fps=fps, zoom=zoom)
        for fps, zoom in ((12, 1), (24, 1), (60, 4), (120, 2))
    ]
    assert {result.verdict for result in results} == {verdict}
    assert np.ptp([result.plausibility for result in results]) < 0.05


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        (BOUNCE[::-1], "gained energy"),
        (bouncing(TIMES, 1.06), "gained energy"),
        (BOUNCE * (1, -1) + (0, FLOOR + RADIUS), "gained energy"),
        (np.vstack([BOUNCE[:30], np.add(BOUNCE[30:], (30, 0))]), "jumped"),
        (np.vstack([BOUNCE[:30], BOUNCE[30:] * np.nan]), "vanished"),
        (line((120, 15), (0, 3), 45), "fell wrongly"),
    ],
    ids=["backward", "gaining", "upward gravity", "a jump", "gone", "a steady fall"],
)
def test_each_fault_is_broken_and_named(path, kind):
    result = filmed(path)
    assert result.verdict == "broken" and kind in kinds(result)
    assert str(max(result.violations, key=lambda each: each.severity)) in result.reason
    assert result.plausibility < 0.5


def test_every_ball_has_the_same_gravity():
    first = bouncing(TIMES, 0.9, pace=0)
    assert tracked(first, bouncing(TIMES, 0.9, start=(120, 70), pace=0)).verdict == "lawful"
    assert "fell wrongly" in kinds(tracked(first, bouncing(TIMES, 0.9, 2.5 * GRAVITY, (120, 70), pace=0)))


def test_one_fault_is_reported_once():
    kicked = np.vstack([line((30, 60), (2, 0.5), 20), line((70, 70), (5, 1.25), 20)])
    assert [(each.kind, each.frame) for each in filmed(kicked).violations] == [("gained energy", 20)]


@pytest.mark.parametrize("last", [0.55, 1.7])
def test_a_ball_keeps_its_size_where_its_path_shows_no_depth(last):
    frames = np.repeat(room()[None], len(BOUNCE), axis=0)
    for frame, center, scale in zip(frames, BOUNCE, np.geomspace(1, last, len(BOUNCE)), strict=True):
        add_disc(frame, center, scale * RADIUS, RED)
    assert "changed size" in kinds(score(open_clip(frames, fps=30)))


def test_a_ball_that_rolls_toward_the_camera_may_grow_and_quicken():
    depths = np.linspace(3, 1.8, 50)
    frames = np.repeat(plain()[None], len(depths), axis=0)
    for frame, depth in zip(frames, depths, strict=True):
        add_disc(frame, np.array([120 + 120 / depth, -20 + 300 / depth]), 24 / depth, RED)
    assert score(open_clip(frames, fps=30)).verdict == "lawful"


def test_frozen_and_crawling_clips_are_unclear_and_rank_below_a_broken_one():
    frozen, crawling, broken = (
        filmed(path) for path in (line((60, 60), (0, 0)), line((60, 60), (0.1, 0)), BOUNCE[::-1])
    )
    assert frozen.verdict == crawling.verdict == "unclear" and "nothing moves" in frozen.reason
    assert max(frozen.plausibility, crawling.plausibility) < broken.plausibility


def test_motion_that_the_frames_do_not_resolve_is_never_lawful():
    assert tracked(np.random.default_rng(0).uniform(40, 140, (40, 2))).verdict != "lawful"


def test_the_view_settles_a_ball_that_drifts_to_a_halt():
    path = np.add((60, 30), np.outer(1 - np.exp(-1.5 * TIMES), (45, 100)))
    assert [tracked(path, view=view).verdict for view in (None, "top", "side")] == ["lawful", "lawful", "broken"]
    assert tracked(BOUNCE, view="top").verdict == "broken"
    with pytest.raises(InputError, match="'side' or 'top'"):
        tracked(path, view="front")


def test_a_start_is_a_fault_unless_a_cue_is_seen_to_make_it():
    path = np.vstack([line((90, 80), (0, 0), 15), line((90, 80), (4, 0), 25)])
    table = np.repeat(plain((40, 130, 60))[None], len(path), axis=0)
    assert kinds(filmed(path, background=table)) == ["gained energy"]
    for frame, tip in zip(table, np.minimum(6 + 5 * np.arange(len(path)), 81), strict=True):
        frame[78:82, :tip] = 230, 200, 150
    result = filmed(path, background=table)
    assert result.verdict == "lawful" and "pushes" in result.not_judged[0]


def test_an_unseen_support_is_named_and_costs_plausibility():
    result = filmed(BOUNCE - (0, 35))
    assert result.verdict == "lawful" and "support that is not seen" in result.reason
    assert result.plausibility < filmed(BOUNCE).plausibility


@pytest.mark.parametrize(
    ("striker", "struck", "expected"),
    [(0, 3, []), (-1, 2, []), (1.5, 1.5, []), (-3, -2, ["bounced wrongly"]), (-3, 3, ["gained energy"])],
    ids=["elastic", "a heavier ball", "dead", "pulled", "an explosion"],
)
def test_a_collision_keeps_momentum_and_gains_no_energy(striker, struck, expected):
    first = np.vstack([line((42, 90), (3, 0), 20), line((102, 90), (striker, 0), 20)])
    second = np.vstack([line((120, 90), (0, 0), 20), line((120, 90), (struck, 0), 20)])
    assert kinds(tracked(first, second)) == expected


def test_a_pendulum_and_a_ball_that_rolls_to_a_stop_are_lawful_and_a_circle_is_not():
    from scipy.integrate import odeint

    angles = odeint(lambda state, _: (state[1], -GRAVITY / 100 * np.sin(state[0])), (0.9, 0), TIMES)[:, 0]
    assert tracked(np.column_stack([120 + 100 * np.sin(angles), 30 + 100 * np.cos(angles)])).verdict == "lawful"
    rolling = np.minimum(TIMES, 2)
    stops = tracked(np.column_stack([30 + 120 * rolling - 30 * rolling**2, np.full(len(TIMES), 100)]))
    assert stops.verdict == "lawful" and stops.ranking_error < 0.02
    assert tracked(np.column_stack([120 + 50 * np.sin(2 * TIMES), 90 + 50 * np.cos(2 * TIMES)])).verdict == "broken"


def test_a_ball_that_is_held_and_then_dropped_ranks_near_the_floor():
    result = tracked(bouncing((TIMES - 1).clip(0), pace=0))
    assert result.verdict == "lawful" and result.ranking_error < 0.05


def test_given_laws_must_hold_too():
    sim = Simulation.from_tracks(BOUNCE[:, None], size=SIZE, radii=RADIUS, fps=30)
    scene = replace(sim.scene, origin="file")
    other = replace(scene, laws=replace(scene.laws, gravity=(0.0, 8 * scene.laws.gravity[1])))
    same, wrong = (score(Simulation.from_tracks(BOUNCE[:, None], scene=each)) for each in (scene, other))
    assert same.verdict == "lawful" and kinds(wrong) == ["left the given laws"]
    assert wrong.laws["gravity"].value == pytest.approx(GRAVITY / RADIUS, rel=0.02)


@pytest.mark.parametrize("seed", range(40))
def test_any_tracks_get_a_finite_plausibility_that_agrees_with_the_verdict(seed):
    rng = np.random.default_rng(seed)
    frames, balls = rng.integers(8, 40), rng.integers(1, 5)
    steps = rng.integers(-6, 7, (frames, balls, 2))[np.arange(frames) // rng.integers(1, 12)] * rng.integers(
        0, 2, (balls, 2)
    )
    centers = (rng.integers(4, 8, (balls, 2)) * 18 + steps.cumsum(axis=0)).astype(float)
    centers[1:][rng.random((frames - 1, balls)) < rng.choice([0, 0.05, 0.3])] = np.nan
    try:
        result = tracked(*centers.swapaxes(0, 1), view=rng.choice([None, "side", "top"]))
    except InputError as error:
        assert "no ball stays in sight" in str(error)
    else:
        assert 0 <= result.plausibility <= 1 and (result.plausibility > 0.5) == (result.verdict == "lawful")
        assert np.isfinite(result.ranking_error)
