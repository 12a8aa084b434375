"""An event-driven engine: discs fly straight from one contact to the next, so there is no time step."""

import numpy as np
from numba import njit

from .scene import Laws

# A ball wedged between others can make contacts without end in no time.
_MAX_CONTACTS_PER_BALL = 64


def simulate(
    laws: Laws, centers: np.ndarray, velocities: np.ndarray, frames: int, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and velocities (frames, N, 2) from a state (N, 2), which is frame 0."""
    path = np.empty((2, frames, *np.shape(centers)))
    path[0, 0], path[1, 0] = centers, velocities
    walls = np.array(laws.walls, float)
    _fill(path[0], path[1], 1 / fps, laws.radii, laws.masses, walls, laws.restitution, laws.wall_restitution)
    return path[0], path[1]


@njit(cache=True)
def _fill(xs, vs, dt, radii, masses, walls, restitution, wall_restitution):
    for t in range(1, len(xs)):
        x, v = xs[t], vs[t]
        x[:], v[:] = xs[t - 1], vs[t - 1]
        left = dt
        for _ in range(_MAX_CONTACTS_PER_BALL * len(x)):
            when, i, j = left, -1, -1
            for a in range(len(x)):
                for k in range(2):
                    if v[a, k] != 0:
                        limit = walls[k + 2] - radii[a] if v[a, k] > 0 else walls[k] + radii[a]
                        s = max((limit - x[a, k]) / v[a, k], 0.0)
                        if s < when:
                            when, i, j = s, a, -1 - k
                for b in range(a):
                    dx, dy = x[a, 0] - x[b, 0], x[a, 1] - x[b, 1]
                    ux, uy = v[a, 0] - v[b, 0], v[a, 1] - v[b, 1]
                    closing = -(dx * ux + dy * uy)
                    gap = dx * dx + dy * dy - (radii[a] + radii[b]) ** 2
                    root = closing * closing - (ux * ux + uy * uy) * gap
                    if closing > 1e-12 and root > 0:
                        s = max(gap / (closing + np.sqrt(root)), 0.0)
                        if s < when:
                            when, i, j = s, a, b
            if i < 0:
                break
            x += when * v
            left -= when
            if j < 0:
                v[i, -1 - j] *= -wall_restitution
            else:
                d = x[i] - x[j]
                impulse = (1 + restitution) * ((v[i] - v[j]) * d).sum() / (d * d).sum() / (masses[i] + masses[j]) * d
                v[i] -= masses[j] * impulse
                v[j] += masses[i] * impulse
        x += left * v
