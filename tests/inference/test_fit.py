"""Laws fitted to noisy tracks of pymunk's balls, in pixels."""

from dataclasses import replace

import numpy as np
import pytest

from physcorr import Simulation, score
from physcorr.sim import Laws, describe, simulate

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
    assert "lose kinetic energy" in describe(sim.scene)[4] and score(sim).laws_energy_loss > 0.3


def test_an_elastic_box_is_given_no_forces_and_no_loss():
    laws = fitted(path(ELASTIC)).scene.laws
    assert laws.gravity == (0, 0) and not laws.lossy and np.ptp(laws.masses) == 0


@pytest.mark.parametrize("change", [{"wall_restitution": 1.25}, {"drag": -0.3}])
def test_a_fit_never_excuses_gaining_energy(change):
    centers = simulate(replace(ELASTIC, **change), path(ELASTIC)[0], np.full((5, 2), 60.0), 120, FPS, "exact")[0]
    assert "gained energy" in {violation.kind for violation in score(fitted(centers)).violations}


def test_a_fit_never_excuses_passing_through():
    ghosts = path(replace(ELASTIC, radii=np.full(5, 0.01), walls=(12, 12, 188, 138)))
    assert "passed through" in {violation.kind for violation in score(fitted(ghosts)).violations}


def test_a_turn_in_mid_air_is_no_wall():
    x = 120 - 4.0 * np.abs(np.arange(40) - 20)
    (violation,) = score(fitted(np.column_stack([x, np.full(40, 70)])[:, None])).violations
    assert (violation.kind, violation.frame) == ("turned with no contact", 21)


def test_a_ball_that_leaves_by_an_open_side_counts_neither_way():
    x = 100 + 5.0 * np.arange(40)
    result = score(fitted(np.column_stack([np.where(x < 204, x, np.nan), np.full(40, 70)])[:, None]))
    assert (result.missing, result.scorable, result.transitions, result.violations) == (0, 16, 16, ())
