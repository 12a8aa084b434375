"""What a clip measures of its own laws, as plain numbers."""

from collections.abc import Mapping

import numpy as np

from ..errors import InputError
from ..inference import Simulation, measure_laws
from ..sim.scene import Estimate

EARTH_GRAVITY = 9.81  # m/s²


def laws_of(sim: Simulation, ball_diameter: float | None) -> Mapping[str, Estimate | None]:
    """`Scene.estimates` for the clip itself, and `gravity_m_s2` from a `ball_diameter` in metres."""
    if ball_diameter is not None and not 0 < ball_diameter < np.inf:
        raise InputError(f"the ball's diameter is {ball_diameter}; give a positive number of metres")
    scene = sim.scene
    laws = measure_laws(scene, sim.measured * scene.pixels_per_unit, sim.times) if sim.given else scene.estimates
    gravity = laws["gravity"] if ball_diameter else None
    return {**laws, "gravity_m_s2": gravity and Estimate(*(each * (ball_diameter or 0) / 2 for each in gravity))}
