"""How often balls collide, and how far they sink into each other."""

import numpy as np

from ..inference import Simulation
from ..inference.gaps import neighbour_gaps
from ..inference.repair import HIT_BALL

_LEAST_IMPULSE = 0.25  # pixels a frame: balls that touch with a smaller change of velocity only glide side by side


def deepest_overlap(sim: Simulation) -> float:
    """World units by which two balls sank into each other after the context, between frames too."""
    radii = sim.scene.laws.radii
    straight = (sim.hits == 0) & (np.hypot(sim.misses[..., 0], sim.misses[..., 1]) < 0.1 * radii)
    return max(0.0, -float(neighbour_gaps(sim.measured, radii, straight)[0][sim.scene.context :].min(initial=0)))


def count_collisions(sim: Simulation) -> int:
    """Bounces between balls after the context. Three balls that meet between two frames count as two."""
    scene = sim.scene
    changes = np.diff(sim.velocities, axis=0, prepend=np.nan) - np.divide(scene.laws.gravity, scene.fps)
    gliding = np.hypot(changes[..., 0], changes[..., 1]) * scene.pixels_per_unit / scene.fps < _LEAST_IMPULSE
    balls = ((sim.hits & HIT_BALL > 0) & ~gliding)[scene.context :].sum(axis=1)
    return int(((balls + 1) // 2).sum())
