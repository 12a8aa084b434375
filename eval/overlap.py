"""How far balls sink into each other and into walls."""

import numpy as np

from ..sim import Simulation
from ..sim.repair import HIT_BALL
from ..tracking.compiled import compiled


def nearest_balls(sim: Simulation) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) each ball's gap to its nearest neighbour (world units; negative is overlap), and that neighbour.

    For balls that did not bounce, the gap is the least on their straight way from the frame before.
    """
    gaps, partners = np.full(sim.status.shape, np.inf), np.zeros(sim.status.shape, np.int64)
    radii = sim.scene.laws.physics.radii
    straight = (sim.hits == 0) & (np.hypot(sim.misses[..., 0], sim.misses[..., 1]) < 0.1 * radii)
    _fill_gaps(sim.measured, radii, straight, gaps, partners)
    return gaps, partners


@compiled
def _fill_gaps(x: np.ndarray, radii: np.ndarray, straight: np.ndarray, gaps: np.ndarray, partners: np.ndarray) -> None:
    for t in range(len(x)):
        for a in range(len(radii)):
            for b in range(a):
                dx, dy = x[t, a, 0] - x[t, b, 0], x[t, a, 1] - x[t, b, 1]
                if t > 0 and straight[t, a] and straight[t, b]:
                    ux, uy = x[t - 1, a, 0] - x[t - 1, b, 0] - dx, x[t - 1, a, 1] - x[t - 1, b, 1] - dy
                    back = -(dx * ux + dy * uy) / (ux * ux + uy * uy)
                    if 0 < back < 1:
                        dx, dy = dx + back * ux, dy + back * uy
                gap = np.sqrt(dx * dx + dy * dy) - radii[a] - radii[b]
                if gap < gaps[t, a]:
                    gaps[t, a], partners[t, a] = gap, b
                if gap < gaps[t, b]:
                    gaps[t, b], partners[t, b] = gap, a


def wall_gaps(sim: Simulation) -> np.ndarray:
    """(T, N) each ball's gap to its nearest wall; inf for a ball that was not found."""
    laws, centers = sim.scene.laws, sim.measured
    inside = np.minimum(centers - laws.walls[:2], np.subtract(laws.walls[2:], centers))
    return np.fmin(np.minimum(inside[..., 0], inside[..., 1]) - laws.radii, np.inf)


def count_collisions(sim: Simulation) -> int:
    """Bounces between balls after the context. Three balls that meet between two frames count as two."""
    balls = ((sim.hits[sim.scene.context :] & HIT_BALL) > 0).sum(axis=1)
    return int(((balls + 1) // 2).sum())
