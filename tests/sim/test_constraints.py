"""Surfaces, rolling friction and pendulums, against closed forms and in both engines."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ellipk

from physcorr import Simulation, rollout
from physcorr.sim import Laws, Pendulum, Surface, billiards, simulate
from physcorr.sim.scene import OPEN_WALLS

FPS, G = 30.0, 10.0
TIMES = np.arange(60) / FPS
BALL = Laws(np.full(1, 0.5), np.ones(1), OPEN_WALLS, (0.0, G), wall_restitution=0.6)
both = pytest.mark.parametrize("engine", ["exact", "pymunk"])


def path(laws, start, velocity, engine, frames=60):
    return simulate(laws, [start], [velocity], frames, FPS, engine)[0][:, 0]


@both
@pytest.mark.parametrize("angle, friction", [(0.4, 0), (0.4, 1.5), (0.1, 1.5)])
def test_a_ball_slides_down_a_ramp_unless_friction_holds_it(engine, angle, friction):
    along, up = np.array([np.cos(angle), np.sin(angle)]), np.array([np.sin(angle), -np.cos(angle)])
    laws = replace(BALL, friction=friction, surfaces=(Surface(*-along, *20 * along),))
    travel = max(G * np.sin(angle) - friction, 0) * TIMES**2 / 2
    np.testing.assert_allclose(path(laws, 0.5 * up, (0, 0), engine), 0.5 * up + np.outer(travel, along), atol=0.01)


@both
@pytest.mark.parametrize("change", [{"gravity": (0, 0)}, {"walls": (-9, -9, 9, 0.5)}])
def test_friction_brings_a_supported_ball_to_rest(engine, change):
    time = np.minimum(TIMES, 1.5)
    found = path(replace(BALL, friction=2.0, **change), (0, 0), (3, 0), engine)
    np.testing.assert_allclose(found, np.outer(3 * time - time**2, (1, 0)), atol=0.01)


@both
def test_friction_leaves_a_ball_in_the_air_alone(engine):
    found = path(replace(BALL, friction=2.0), (0, 0), (3, 0), engine)
    np.testing.assert_allclose(found, np.column_stack([3 * TIMES, G * TIMES**2 / 2]), atol=0.01)


@both
def test_a_surface_reflects_from_either_side_and_only_between_its_ends(engine):
    laws = replace(BALL, gravity=(0, 0), wall_restitution=1.0, surfaces=(Surface(-1, -1, 1, 1),))
    turn = 2 - np.sqrt(0.5)
    for side in (1, -1):
        end = side * np.array([turn - 2, turn - 2 * TIMES[-1]])
        np.testing.assert_allclose(path(laws, (-2 * side, 0), (2 * side, 0), engine)[-1], end * (1, -1), atol=0.01)
    np.testing.assert_allclose(path(laws, (0, 1.6), (2, 0), engine)[-1], (2 * TIMES[-1], 1.6))


@pytest.mark.parametrize("start, velocity", [((-1, -0.5), (1, 0)), ((0.2, -2), (0, 0)), ((-2, -2), (1, 0))])
def test_the_engines_agree_at_a_shelfs_end(start, velocity):
    laws = replace(BALL, drag=0.1, surfaces=(Surface(-5, 0, 0, 0),))
    exact, stepped = (path(laws, start, velocity, engine, 45) for engine in ("exact", "pymunk"))
    np.testing.assert_allclose(exact, stepped, atol=0.03)


@both
def test_a_pendulum_keeps_its_length_and_has_the_true_period(engine):
    found = path(
        replace(BALL, pendulums=(Pendulum(0, 0, 0, 2),)), 2 * np.array([np.sin(1), np.cos(1)]), (0, 0), engine, 120
    )
    np.testing.assert_allclose(np.hypot(*found.T), 2, atol=1e-3)
    crossings = np.flatnonzero(found[:-1, 0] * found[1:, 0] < 0)
    moments = (crossings + found[crossings, 0] / (found[crossings, 0] - found[crossings + 1, 0])) / FPS
    np.testing.assert_allclose(np.diff(moments), 2 * np.sqrt(2 / G) * ellipk(np.sin(0.5) ** 2), rtol=2e-3)


def test_two_pendulums_trade_their_swing():
    rods = Pendulum(0, 0, 0, 3), Pendulum(1, 1, 0, 3)
    laws = Laws(np.full(2, 0.5), np.ones(2), OPEN_WALLS, (0.0, G), pendulums=rods)
    xs, _ = simulate(laws, [[-1.8, 2.4], [1, 3]], np.zeros((2, 2)), 60, FPS)
    assert xs[:, 1, 0].max() == pytest.approx(2.8, abs=0.02) and np.abs(xs[35:, 0, 0]).max() < 0.02


@pytest.mark.parametrize(
    "change",
    [
        {"friction": 2.0, "gravity": (0, 0)},
        {"pendulums": (Pendulum(0, 3, 0, 2),)},
        {"surfaces": (Surface(0, 3, 20, 9),)},
    ],
)
def test_repaired_velocities_and_rollouts_honour_the_laws(change):
    laws = replace(BALL, **change)
    xs, vs = simulate(laws, [[3, 2]], [[3, 0]], 50, FPS, "pymunk")
    sim = Simulation.from_centers(xs, replace(billiards(), laws=laws, fps=FPS))
    assert (
        np.median(np.abs(sim.velocities - vs).max(axis=2)) < 0.01 and np.abs(rollout(sim, 5).centers - xs).max() < 0.02
    )
