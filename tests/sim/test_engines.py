from dataclasses import replace

import numpy as np
import pytest

from physcorr.sim import Laws, billiards, billiards_path, simulate, stepped

FPS, BOX = 15.0, (0.0, 0.0, 10.0, 10.0)


def random_box(seed, **further):
    """Unequal balls on a jittered grid, so that none overlap."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 17))
    cells = rng.permutation(np.argwhere(np.ones((4, 4))))[:count]
    laws = Laws(rng.uniform(0.3, 0.9, count), rng.uniform(0.5, 5, count), BOX, **further)
    return laws, 1.25 + 2.5 * cells + rng.uniform(-0.3, 0.3, (count, 2)), rng.normal(0, 6, (count, 2))


def energy(laws, xs, vs):
    return (laws.masses * ((vs**2).sum(axis=2) / 2 + (10 - xs) @ np.array(laws.gravity))).sum(axis=1)


def least_gap(laws, xs):
    apart = np.linalg.norm(xs[:, :, None] - xs[:, None], axis=-1) - laws.radii - laws.radii[:, None]
    return min((apart + 99 * np.eye(len(laws.radii))).min(), (np.minimum(xs, 10 - xs) - laws.radii[:, None]).min())


@pytest.mark.parametrize("seed", range(20))
def test_elastic_balls_keep_their_energy_and_never_overlap(seed):
    laws, x, v = random_box(seed)
    xs, vs = simulate(laws, x, v, 500, FPS, "exact")
    np.testing.assert_allclose(energy(laws, xs, vs), energy(laws, xs, vs)[0], rtol=1e-9)
    assert least_gap(laws, xs) > -1e-9


@pytest.mark.parametrize("seed", range(20))
def test_a_reversed_state_retraces_its_path(seed):
    laws, x, v = random_box(seed)
    xs, vs = simulate(laws, x, v, 20, FPS, "exact")
    np.testing.assert_allclose(simulate(laws, xs[-1], -vs[-1], 20, FPS, "exact")[0], xs[::-1], atol=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_momentum_is_kept_without_walls(seed):
    laws, x, v = random_box(seed, restitution=0.6)
    _, vs = simulate(replace(laws, walls=(-np.inf, -np.inf, np.inf, np.inf)), x, v + 2 * (5 - x), 30, FPS, "exact")
    np.testing.assert_allclose(laws.masses @ vs[-1], laws.masses @ vs[0], atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_lossy_balls_settle_inside_the_box(seed):
    laws, x, v = random_box(seed, gravity=(0.0, 20.0), restitution=0.6, wall_restitution=0.5, drag=0.3)
    xs, vs = simulate(laws, x, v, 120, FPS)
    energies = energy(laws, xs, vs)
    assert np.diff(energies).max() < 1e-3 * energies[0] and np.abs(vs[-1]).mean() < 0.5
    assert least_gap(laws, xs) > -0.03


@pytest.mark.parametrize(
    "further", [{}, {"gravity": (0.0, 9.0), "restitution": 0.8, "wall_restitution": 0.7, "drag": 0.4}]
)
def test_the_exact_engine_agrees_with_finely_stepped_pymunk(further):
    errors = []
    for seed in range(8):
        laws, x, v = random_box(seed, **further)
        exact, _ = simulate(laws, x, v, 6, FPS, "exact")
        xs, vs = np.tile(x, (6, 1, 1)), np.tile(v, (6, 1, 1))
        stepped.fill_path(xs, vs, 1 / FPS, laws, substeps=2000)
        errors.append(np.abs(xs - exact).max())
    assert max(errors) < 0.02 and np.median(errors) < 0.005


def test_a_head_on_collision_follows_the_textbook():
    laws = Laws(np.array([0.5, 1.0]), np.array([1.0, 3.0]), BOX, restitution=0.5)
    _, vs = simulate(laws, [[3, 5], [6, 5]], [[4, 0], [0, 0]], 10, FPS)
    np.testing.assert_allclose(vs[-1], [[-0.5, 0], [1.5, 0]], atol=1e-12)


def test_a_corner_hit_comes_straight_back():
    xs, vs = simulate(Laws(np.ones(1), np.ones(1), BOX), [[8, 8]], [[15, 15]], 3, FPS)
    np.testing.assert_allclose([xs[-1, 0], vs[-1, 0]], [[8, 8], [-15, -15]], atol=1e-12)


def test_a_row_of_touching_balls_passes_the_blow_to_the_last():
    x, v = [[2, 5], [4, 5], [5, 5], [6, 5]], [[6, 0], [0, 0], [0, 0], [0, 0]]
    _, vs = simulate(Laws(np.full(4, 0.5), np.ones(4), BOX), x, v, 6, FPS)
    np.testing.assert_allclose(vs[-1, :, 0], [0, 0, 0, 6], atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_states_that_overlap_or_lie_outside_stay_finite_and_gain_nothing(seed):
    laws, x, v = random_box(seed)
    x = np.random.default_rng(seed).uniform(-1, 4, x.shape)
    x[1] = x[0]
    xs, vs = simulate(laws, x, v, 10, FPS, "exact")
    assert np.isfinite(xs).all()
    np.testing.assert_allclose(energy(laws, xs, vs), energy(laws, xs, vs)[0], rtol=1e-9)


@pytest.mark.parametrize("engine", ["exact", "pymunk"])
def test_an_absent_ball_disturbs_nothing(engine):
    xs, _ = simulate(Laws(np.ones(2), np.ones(2), BOX), [[2, 5], [np.nan] * 2], [[3, 0], [0, 0]], 16, FPS, engine)
    np.testing.assert_allclose(xs[-1], [[5, 5], [np.nan] * 2], atol=1e-6)


def test_billiards_cases_have_the_published_speeds():
    speeds = np.linalg.norm([billiards_path(seed)[1] for seed in range(60)], axis=-1)
    np.testing.assert_allclose(np.quantile(speeds, [0.05, 0.5, 0.95]), [2.4, 8.2, 14.4], atol=0.5)
    assert least_gap(billiards().laws, billiards_path(0)[0]) > -1e-9
