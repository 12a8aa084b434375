"""How near balls come to each other and to walls, and how far they sink in."""

import numpy as np

from ..inference import Simulation
from ..inference.gaps import neighbour_gaps
from ..inference.repair import HIT_BALL
from ..runs.compiled import compiled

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


def count_within_reach(
    centers: np.ndarray, radii: np.ndarray, steps: np.ndarray, wall_gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) how many balls or walls each ball may have met since the frame before, and its fastest way to one.

    A contact needs a way there and back that the two `steps` (T, N) allow.
    """
    counts, pace = np.zeros(steps.shape, np.int64), steps.copy()
    counts[1:] = wall_gaps[1:] + wall_gaps[:-1] < 1.2 * steps[1:]
    _count_balls(np.ascontiguousarray(centers), np.array(radii, float), steps, counts, pace)
    return counts, pace


@compiled
def _count_balls(x: np.ndarray, radii: np.ndarray, steps: np.ndarray, counts: np.ndarray, pace: np.ndarray) -> None:
    for t in range(1, len(x)):
        for a in range(len(radii)):
            for b in range(len(radii)):
                way, both = -2 * (radii[a] + radii[b]), steps[t, a] + steps[t, b]
                for frame in range(t - 1, t + 1):
                    way += np.sqrt((x[frame, a, 0] - x[frame, b, 0]) ** 2 + (x[frame, a, 1] - x[frame, b, 1]) ** 2)
                if a != b and way < both:
                    counts[t, a] += 1
                    pace[t, a] = max(pace[t, a], both)
