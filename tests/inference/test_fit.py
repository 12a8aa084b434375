"""Laws fitted to noisy tracks of pymunk's balls, in pixels."""

from dataclasses import replace

import numpy as np
import pytest

from physcorr import InputError, Simulation
from physcorr.inference import measure_laws, rollout
from physcorr.inference.scenes import blank_scene, scene_for_tracks, with_laws
from physcorr.sim import Laws, Look, Pendulum, Support, Surface, billiards, billiards_path, describe, simulate
from physcorr.sim.scene import check_laws

SIZE, FPS = (200, 150), 30.0
RADII = np.array([8.0, 8.0, 12.0, 12.0, 10.0])
ELASTIC = Laws(RADII, np.ones(5), (0, 0, *SIZE))


def path(laws, seed=0):
    rng = np.random.default_rng(seed)
    start = np.column_stack([np.arange(5) * 38 + 22, rng.uniform(30, 100, 5)])
    return simulate(laws, start, rng.normal(0, 90, (5, 2)), 120, FPS, "pymunk")[0] + rng.normal(0, 0.02, (120, 5, 2))


def fitted(centers):
    return Simulation.from_tracks(centers, size=SIZE, radii=RADII[: centers.shape[1]], fps=FPS)


@pytest.mark.parametrize("seed", range(4))
def test_every_constant_is_recovered(seed):
    laws = Laws(RADII - 0.5, RADII**2, (6, 6, 194, 144), (0.0, 150.0), 0.85, 0.9, 0.15)
    sim = fitted(path(laws, seed))
    found, scale = sim.scene.laws, sim.scene.pixels_per_unit
    np.testing.assert_allclose(np.array(found.gravity) * scale, laws.gravity, rtol=0.02)
    np.testing.assert_allclose([found.restitution, found.wall_restitution, found.drag], [0.85, 0.9, 0.15], atol=0.03)
    np.testing.assert_allclose(found.radii * scale, laws.radii, atol=0.2)
    np.testing.assert_allclose(found.masses, laws.masses / 64, rtol=0.1)
    assert found.walls[3] * scale == pytest.approx(144, abs=0.3)
    assert "lose kinetic energy" in describe(sim.scene)[4]


def test_an_elastic_box_is_given_no_forces_and_no_loss():
    laws = fitted(path(ELASTIC)).scene.laws
    assert laws.gravity == (0, 0) and not laws.lossy and np.ptp(laws.masses) == 0


@pytest.mark.parametrize(
    "name, change",
    [
        ("surface_restitution", {"wall_restitution": 1.25}),
        ("drag", {"drag": -0.3}),
        ("gravity", {"gravity": (0, -150)}),
    ],
)
def test_a_fit_never_gains_energy_or_falls_upward(name, change):
    centers = simulate(replace(ELASTIC, **change), path(ELASTIC)[0], np.full((5, 2), 60.0), 120, FPS, "exact")[0]
    scene = fitted(centers).scene
    laws = scene.laws
    assert max(laws.restitution, laws.wall_restitution) <= 1 and min(laws.drag, laws.friction, laws.gravity[1]) >= 0
    assert scene.estimates[name] is None


def test_a_fit_never_excuses_passing_through():
    scene = fitted(path(replace(ELASTIC, radii=np.full(5, 0.01), walls=(12, 12, 188, 138)))).scene
    assert (scene.laws.radii * scene.pixels_per_unit >= 0.699 * RADII).all()


def test_a_turn_in_mid_air_is_no_wall():
    x = 120 - 4.0 * np.abs(np.arange(40) - 20)
    scene = fitted(np.column_stack([x, np.full(40, 70)])[:, None]).scene
    assert scene.laws.surfaces == () and not any(support.touched for support in scene.supports)


def test_no_wall_is_assumed_where_a_ball_leaves():
    x = 100 + 5.0 * np.arange(40)
    sim = fitted(np.column_stack([np.where(x < 204, x, np.nan), np.full(40, 70)])[:, None])
    assert sim.scene.laws.walls == (0, 0, np.inf, 7.5) and np.nanmax(sim.centers[..., 0]) == 10


ONE = Laws(RADII[:1], np.ones(1), (0, 0, 200, 140), (0.0, 300.0), wall_restitution=0.5)


def lone(laws, start, velocity, frames=60, seed=0):
    centers = simulate(laws, [start], [velocity], frames, FPS, "pymunk")[0]
    return centers + np.random.default_rng(seed).normal(0, 0.03, centers.shape)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high and estimate.high - estimate.low < 0.2 * truth


@pytest.mark.parametrize(
    "surface, start, velocity",
    [(Surface(0, 60, 150, 140), (25, 25), (0, 0)), (Surface(0, 60, 70, 60), (15, 52), (70, 0))],
)
def test_a_ramp_or_a_shelf_is_found_and_predicts(surface, start, velocity):
    sim = fitted(lone(replace(ONE, surfaces=(surface,)), start, velocity, 50))
    (x0, y0, x1, y1), scale = np.array(sim.scene.laws.surfaces[0]) * 20, sim.scene.pixels_per_unit
    assert len(sim.scene.laws.surfaces) == 1 and sim.scene.laws.walls[3] * scale == pytest.approx(140, abs=0.5)
    assert y0 + (50 - x0) * (y1 - y0) / (x1 - x0) == pytest.approx(np.interp(50, surface[::2], surface[1::2]), abs=0.5)
    assert holds(sim.scene.estimates["gravity"], 300 / 8)
    assert np.linalg.norm(rollout(sim).centers - sim.centers, axis=2)[5:].mean() * scale < 0.15


def test_a_pendulum_is_found_and_measured():
    scene = fitted(lone(replace(ONE, pendulums=(Pendulum(0, 100, 10, 100),)), (160, 90), (0, 0), 90)).scene
    np.testing.assert_allclose(np.array(scene.laws.pendulums[0]) * 20, (0, 100, 10, 100), atol=1)
    assert holds(scene.estimates["pendulum_length"], 100 / 8) and holds(scene.estimates["gravity"], 300 / 8)
    assert "pendulum: ball 0" in "".join(describe(scene))


@pytest.mark.parametrize("direction", [(1, 0), (0, -1), (0.6, 0.8)])
def test_a_ball_that_rolls_to_a_stop_has_friction_and_no_gravity(direction):
    time = np.minimum(np.arange(70) / FPS, 1.5)
    centers = np.add((70, 75), np.outer(75 * time - 25 * time**2, direction))
    scene = fitted(centers[:, None] + np.random.default_rng(0).normal(0, 0.03, (70, 1, 2))).scene
    assert scene.laws.gravity == (0, 0) and scene.laws.drag == 0 and holds(scene.estimates["friction"], 50 / 8)


def test_what_a_clip_cannot_show_is_none_and_is_not_printed():
    scene = fitted(lone(ONE, (30, 20), (60, 0), 20)).scene
    assert {name for name, found in scene.estimates.items() if found} == {"gravity", "drag"}
    (line,) = [line for line in describe(scene) if line.startswith("measured")]
    assert "gravity" in line and "restitution" not in line
    assert not any(fitted(np.full((20, 1, 2), 50.0)).scene.estimates.values())


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    laws, truths = (
        replace(ONE, drag=0.2, wall_restitution=0.8),
        {"gravity": 37.5, "drag": 0.2, "surface_restitution": 0.8},
    )
    found = [fitted(lone(laws, (30, 20 + seed), (60, 0), seed=seed)).scene.estimates for seed in range(20)]
    assert all(sum(holds(each[name], truth) for each in found) >= 17 for name, truth in truths.items())


def test_a_held_ball_hides_no_gravity_and_stands_on_no_shelf():
    drop = lone(ONE, (100, 20), (0, 0))
    scene = fitted(np.concatenate([np.tile(drop[0], (30, 1, 1)), drop])).scene
    assert holds(scene.estimates["gravity"], 300 / 8) and scene.laws.surfaces == ()


@pytest.mark.parametrize("drawn", [False, True])
def test_a_floor_knows_whether_the_picture_shows_it(drawn):
    background = np.full((150, 200, 3), 200, np.uint8)
    background[100:] -= 80 * drawn
    blank = blank_scene(Look(background, np.zeros((1, 3), np.uint8), RADII[:1]), (10.0, 7.5), FPS, None)
    scene = with_laws(blank, lone(replace(ONE, walls=(0, 0, 200, 100)), (30, 20), (40, 0)), None)
    assert scene.supports[3] == Support("bottom", True, drawn) and scene.supports[0] == Support("left", False, True)
    assert any("not seen in the picture: bottom" in note for note in scene.notes) != drawn


def test_a_given_view_settles_gravity():
    falling, rolling = lone(ONE, (30, 20), (40, 0)), lone(ONE, (30, 132), (40, 0))
    top, side = (
        scene_for_tracks(x, SIZE, 8, FPS, None, None, view) for x, view in ((falling, "top"), (rolling, "side"))
    )
    assert top.laws.gravity == (0, 0) and side.laws.gravity[1] > 0 and side.laws.walls[3] == pytest.approx(7, abs=0.02)
    assert top.estimates["gravity"] is None and side.estimates["gravity"] is None
    with pytest.raises(InputError, match="'side' or 'top'"):
        scene_for_tracks(falling, SIZE, 8, FPS, None, None, "front")


@pytest.mark.parametrize("frames, wander", [(49, 0), (5, 0), (49, 0.03)])
def test_billiards_wins_on_its_own_clips_even_if_they_wander(frames, wander):
    for seed in range(8):
        drift = np.random.default_rng(seed).normal(0, 0.002 + wander, (frames, 5, 2))
        centers = (billiards_path(seed, frames)[0] + drift) * 12.8
        assert scene_for_tracks(centers, (128, 128), 8.96, 15, None, None).origin == "billiards"


@pytest.mark.parametrize("change", [{"gravity": (0, 20.0), "wall_restitution": 0.8}, {"walls": (1, 1, 9, 9)}])
def test_balls_of_billiards_size_keep_their_own_laws(change):
    laws = replace(Laws(np.full(2, 0.7), np.ones(2), (0, 0, 10, 10)), **change)
    centers = simulate(laws, [[3, 3], [7, 5]], [[6, 2], [-3, 7]], 60, 15, "pymunk")[0] * 12.8
    scene = scene_for_tracks(centers, (128, 128), 8.96, 15, None, None)
    assert scene.origin == "fitted" and scene.laws.walls[3] == pytest.approx(laws.walls[3], abs=0.05)


def test_a_clip_is_measured_whatever_the_given_scene_says():
    scene, (x, v) = billiards(), billiards_path(0, 1)
    centers = simulate(replace(scene.laws, gravity=(0, 14.0)), x[0], v[0], 49, 15, "pymunk")[0]
    assert holds(measure_laws(scene, centers * scene.pixels_per_unit)["gravity"], 14 / 0.7)


def test_uneven_times_are_used():
    frames = np.append(0, np.random.default_rng(0).integers(2, 5, 40).cumsum())
    centers = simulate(replace(ONE, wall_restitution=0.9), [[30, 20]], [[60, 0]], 170, 90, "pymunk")[0][frames]
    scene = scene_for_tracks(centers, SIZE, 8, FPS, None, frames / 90)
    assert holds(scene.estimates["gravity"], 300 / 8) and holds(scene.estimates["surface_restitution"], 0.9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_tracks_get_possible_laws(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 3, 6, 30, 70]), rng.integers(1, 4), 2
    centers = rng.uniform(-10, 160, shape[1:]) + rng.normal(0, rng.choice([0, 0.5, 20]), shape).cumsum(axis=0)
    centers[1:][rng.random(shape[:2])[1:] < rng.choice([0, 0.3, 1])] = np.nan
    laws = scene_for_tracks(centers, SIZE, 8, FPS, None, None, [None, "side", "top"][seed % 3]).laws
    assert check_laws(laws).gravity[1] >= 0
