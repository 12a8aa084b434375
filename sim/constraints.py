"""What holds a ball between its bounces: surfaces, rolling friction and a pendulum's rod.

Friction and rods act as half a kick before a short free flight and half a kick after it (the leapfrog and RATTLE
schemes), which is exact for a constant deceleration and keeps a pendulum's energy.
"""

import numpy as np

from ..runs.compiled import inner
from .flight import flight_terms, fly
from .scene import Physics

# Flights in a frame, where friction or a rod acts. A swing of 20 frames then has its period right to 0.03%.
SUBSTEPS = 4
# Radii. A ball that cannot hop higher than this above a surface rolls on it: tracked centres are never exact.
ROLLING_HEIGHT = 0.05


@inner
def substeps(physics: Physics) -> int:
    return SUBSTEPS if physics.friction != 0 or len(physics.pendulums) > 0 else 1


@inner
def from_surface(x: float, y: float, surfaces: np.ndarray, k: int) -> tuple[float, float, float]:
    """The distance from segment k to a point, and the unit vector from the one to the other."""
    ux, uy = surfaces[k, 2] - surfaces[k, 0], surfaces[k, 3] - surfaces[k, 1]
    dx, dy = x - surfaces[k, 0], y - surfaces[k, 1]
    along = min(max((dx * ux + dy * uy) / (ux * ux + uy * uy), 0.0), 1.0)
    dx, dy = dx - along * ux, dy - along * uy
    distance = np.sqrt(dx * dx + dy * dy)
    return distance, dx / distance, dy / distance


@inner
def coast(x: np.ndarray, v: np.ndarray, dt: float, physics: Physics) -> None:
    """Move a state (N, 2) in place by one frame, under the forces and through everything."""
    steps = substeps(physics)
    for _ in range(steps):
        constrain(x, v, dt / steps, True, physics)
        fly(x, v, dt / steps, physics)
        constrain(x, v, dt / steps, False, physics)


@inner
def constrain(x: np.ndarray, v: np.ndarray, span: float, before: bool, physics: Physics) -> None:
    """Give the velocities (N, 2) the half kick that comes `before` a flight of `span` seconds, or the one after it."""
    if physics.friction != 0:
        for n in range(len(x)):
            _brake(x, v, n, span / 2, before, physics)
    for k in range(len(physics.pendulums)):
        n, length = int(physics.pendulums[k, 0]), physics.pendulums[k, 3]
        dx, dy = x[n, 0] - physics.pendulums[k, 1], x[n, 1] - physics.pendulums[k, 2]
        distance = np.sqrt(dx * dx + dy * dy)
        nx, ny = dx / distance, dy / distance
        outward = v[n, 0] * nx + v[n, 1] * ny
        if before:  # aim along the rod so that the flight ends on the circle
            s, q = flight_terms(physics.drag, span)
            ex, ey = dx + s * v[n, 0] + q * physics.gravity[0], dy + s * v[n, 1] + q * physics.gravity[1]
            outward = (ex * nx + ey * ny - np.sqrt(max(length**2 - (ex * ny - ey * nx) ** 2, 0.0))) / s
        if np.isfinite(outward):
            v[n, 0] -= outward * nx
            v[n, 1] -= outward * ny


@inner
def _brake(x: np.ndarray, v: np.ndarray, n: int, time: float, before: bool, physics: Physics) -> None:
    gx, gy = physics.gravity
    ux, uy = v[n, 0], v[n, 1]
    if gx != 0 or gy != 0:
        nx, ny = _support(x, v, n, physics)
        # Counting the coming pull too lets friction hold a ball on a gentle slope.
        along = (ux + before * gx * time) * ny - (uy + before * gy * time) * nx
        ux, uy = along * ny, -along * nx
    speed = np.sqrt(ux * ux + uy * uy)
    if speed > 0:
        share = min(physics.friction * time / speed, 1.0)
        v[n, 0] -= share * ux
        v[n, 1] -= share * uy


@inner
def _support(x: np.ndarray, v: np.ndarray, n: int, physics: Physics) -> tuple[float, float]:
    """The normal of the wall or surface on which ball n rolls; zero if there is none."""
    for k in range(4 + len(physics.surfaces)):
        if k < 4:
            inward = -1.0 if k > 1 else 1.0
            distance, nx, ny = inward * (x[n, k % 2] - physics.walls[k]), inward * (1 - k % 2), inward * (k % 2)
        else:
            distance, nx, ny = from_surface(x[n, 0], x[n, 1], physics.surfaces, k - 4)
        pull, rise = -physics.gravity[0] * nx - physics.gravity[1] * ny, v[n, 0] * nx + v[n, 1] * ny
        # A wall beside a slightly tilted gravity carries no weight.
        carries = pull > 0.3 * (abs(physics.gravity[0]) + abs(physics.gravity[1]))
        if carries and distance + rise * rise / (2 * pull) < (1 + ROLLING_HEIGHT) * physics.radii[n]:
            return nx, ny
    return 0.0, 0.0
