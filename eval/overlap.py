"""How far balls sink into each other and into walls."""

import numpy as np

from ..inference import Simulation
from ..inference.gaps import neighbour_gaps
from ..inference.repair import HIT_BALL

_LEAST_IMPULSE = 0.25  # pixels a frame: balls that touch with a smaller change of velocity only glide side by side


def nearest_balls(sim: Simulation) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) each ball's least gap to another since the frame before (negative is overlap), and that other ball."""
    radii = sim.scene.laws.radii
    straight = (sim.hits == 0) & (np.hypot(sim.misses[..., 0], sim.misses[..., 1]) < 0.1 * radii)
    return neighbour_gaps(sim.measured, radii, straight)


def wall_gaps(sim: Simulation) -> np.ndarray:
    """(T, N) each ball's gap to its nearest wall; inf for a ball that was not found."""
    laws, centers = sim.scene.laws, sim.measured
    inside = np.minimum(centers - laws.walls[:2], np.subtract(laws.walls[2:], centers))
    return np.fmin(np.minimum(inside[..., 0], inside[..., 1]) - laws.radii, np.inf)


def count_collisions(sim: Simulation) -> int:
    """Bounces between balls after the context. Three balls that meet between two frames count as two."""
    scene = sim.scene
    changes = np.diff(sim.velocities, axis=0, prepend=np.nan) - np.divide(scene.laws.gravity, scene.fps)
    gliding = np.hypot(changes[..., 0], changes[..., 1]) * scene.pixels_per_unit / scene.fps < _LEAST_IMPULSE
    balls = ((sim.hits & HIT_BALL > 0) & ~gliding)[scene.context :].sum(axis=1)
    return int(((balls + 1) // 2).sum())
