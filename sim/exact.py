"""An event-driven engine: discs fly from one contact to the next, so there is no time step. NaN balls are absent.

Only friction and pendulums cut a frame into a few steps; see `constraints`.
"""

import numpy as np

from ..runs.compiled import compiled, inner
from .constraints import constrain, from_surface, substeps
from .flight import fly, time_to_ball, time_to_wall
from .scene import Physics

# Columns of a contact log (N, 3): bounces off walls, bounces off balls, and a label shared by balls that met.
WALL_HITS, BALL_HITS, GROUP = range(3)

# A ball wedged between others can make contacts without end in no time.
_MAX_CONTACTS_PER_BALL = 200
# A ball at rest under gravity hops, for twice this share of a frame: too low to see, and finitely often.
HOP = 1 / 24
_TOUCHING = 1e-7  # radii


@compiled
def advance(x: np.ndarray, v: np.ndarray, dt: float, physics: Physics, collide: bool, log: np.ndarray) -> bool:
    """Move a state (N, 2) in place by one frame and fill its contact `log`. False if the contacts never ended.

    Without `collide`, balls meet the walls and surfaces only.
    """
    pairs = np.empty((len(x) * len(x) // 2 if collide else 0, 2), np.int64)
    return advance_within(x, v, dt, physics, log, pairs, _MAX_CONTACTS_PER_BALL * len(x))[0]


@inner
def advance_within(
    x: np.ndarray, v: np.ndarray, dt: float, physics: Physics, log: np.ndarray, pairs: np.ndarray, most: int
) -> tuple[bool, int]:
    """`advance` in at `most` so many flights, and how many it took.

    `pairs` (N * N // 2, 2) is scratch space; if it is empty, balls never meet.
    """
    for n in range(len(x)):
        log[n, WALL_HITS], log[n, BALL_HITS], log[n, GROUP] = 0, 0, n
    steps, finished, flights = substeps(physics), True, 0
    for _ in range(steps):
        constrain(x, v, dt / steps, True, physics)
        count = _bounce_through(x, v, dt / steps, dt, physics, log, pairs, most // steps)
        finished, flights = finished and count <= most // steps, flights + count
        constrain(x, v, dt / steps, False, physics)
    return finished, flights


@inner
def _bounce_through(
    x: np.ndarray,
    v: np.ndarray,
    left: float,
    dt: float,
    physics: Physics,
    log: np.ndarray,
    pairs: np.ndarray,
    most: int,
) -> int:
    """Fly from contact to contact for `left` seconds of a frame of `dt`. Count the flights; over `most` is a jam."""
    radii, near, speed_limit = physics.radii, 0, -1.0
    for flight in range(most):
        when, a, b, fastest = left, -1, -1, 0.0
        for n in range(len(x)):
            if v[n, 0] ** 2 + v[n, 1] ** 2 > fastest:
                fastest = v[n, 0] ** 2 + v[n, 1] ** 2
            for side in range(4):
                axis, out = side % 2, 1.0 if side > 1 else -1.0
                gap, speed = out * (physics.walls[side] - x[n, axis]) - radii[n], out * v[n, axis]
                pull = out * physics.gravity[axis]
                if gap < 2 * left * (abs(speed) + abs(pull) * left) + 1e-12:
                    time = time_to_wall(gap, speed, pull, physics.drag)
                    if time < when:
                        when, a, b = time, n, -1 - side
            # A segment lies behind its nearest tangent, so flying to that tangent, again and again, finds its ends too.
            for k in range(len(physics.surfaces)):
                distance, nx, ny = from_surface(x[n, 0], x[n, 1], physics.surfaces, k)
                pull = -physics.gravity[0] * nx - physics.gravity[1] * ny
                time = time_to_wall(distance - radii[n], -v[n, 0] * nx - v[n, 1] * ny, pull, physics.drag)
                if time < when:
                    when, a, b = time, n, -5 - k
        fastest = np.sqrt(fastest) + (abs(physics.gravity[0]) + abs(physics.gravity[1])) * left
        if len(pairs) > 0 and fastest > speed_limit:
            speed_limit = 1.3 * fastest
            near = _list_near_pairs(x, radii, 2.2 * speed_limit * left, pairs)
        for p in range(near):
            i, j = pairs[p, 0], pairs[p, 1]
            dx, dy, ux, uy = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], v[i, 0] - v[j, 0], v[i, 1] - v[j, 1]
            time = time_to_ball(dx, dy, ux, uy, radii[i] + radii[j], physics.drag)
            if time < when:
                when, a, b = time, i, j
        fly(x, v, when, physics)
        left -= when
        if a < 0:
            return flight + 1
        if b < -4:
            _meet_surface(x, v, a, -5 - b, dt, physics, log)
        elif b < 0:
            axis, out = (-1 - b) % 2, 1.0 if b < -2 else -1.0
            hop = max(out * physics.gravity[axis], 0.0) * HOP * dt
            log[a, WALL_HITS] += out * v[a, axis] > 2 * hop
            v[a, axis] = -out * _rebound(out * v[a, axis], physics.wall_restitution, hop)
        else:
            _collide(x, v, a, b, dt, physics, log)
    return most + 1


@inner
def _list_near_pairs(x: np.ndarray, radii: np.ndarray, margin: float, pairs: np.ndarray) -> int:
    count = 0
    for i in range(len(x)):
        for j in range(i):
            if (x[i, 0] - x[j, 0]) ** 2 + (x[i, 1] - x[j, 1]) ** 2 <= (radii[i] + radii[j] + margin) ** 2:
                pairs[count, 0], pairs[count, 1] = i, j
                count += 1
    return count


@inner
def _rebound(closing: float, restitution: float, hop: float) -> float:
    return max(restitution * closing, hop) if closing > 2 * hop else hop


@inner
def _meet_surface(x: np.ndarray, v: np.ndarray, n: int, k: int, dt: float, physics: Physics, log: np.ndarray) -> None:
    distance, nx, ny = from_surface(x[n, 0], x[n, 1], physics.surfaces, k)
    if distance < (1 + _TOUCHING) * physics.radii[n]:
        closing = -v[n, 0] * nx - v[n, 1] * ny
        # Never quite zero, so that rounding cannot bring the same contact again.
        hop = max(-physics.gravity[0] * nx - physics.gravity[1] * ny, _TOUCHING * physics.radii[n] / dt**2) * HOP * dt
        log[n, WALL_HITS] += closing > 2 * hop
        change = closing + _rebound(closing, physics.wall_restitution, hop)
        v[n, 0] += change * nx
        v[n, 1] += change * ny


@inner
def _collide(x: np.ndarray, v: np.ndarray, a: int, b: int, dt: float, physics: Physics, log: np.ndarray) -> None:
    dx, dy = x[a, 0] - x[b, 0], x[a, 1] - x[b, 1]
    distance = np.sqrt(dx * dx + dy * dy)
    nx, ny = dx / distance, dy / distance
    closing = (v[b, 0] - v[a, 0]) * nx + (v[b, 1] - v[a, 1]) * ny
    hop = abs(physics.gravity[0] * nx + physics.gravity[1] * ny) * HOP * dt
    change = (closing + _rebound(closing, physics.restitution, hop)) / (physics.masses[a] + physics.masses[b])
    for ball, share in ((a, change * physics.masses[b]), (b, -change * physics.masses[a])):
        v[ball, 0] += share * nx
        v[ball, 1] += share * ny
        log[ball, BALL_HITS] += closing > 2 * hop
    merged = log[b, GROUP]
    for n in range(len(x)):
        if log[n, GROUP] == merged:
            log[n, GROUP] = log[a, GROUP]


@inner
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    """`target[:] = source` for (N, 2) arrays; the slice form takes numba seconds to compile."""
    for n in range(len(source)):
        target[n, 0], target[n, 1] = source[n, 0], source[n, 1]


@compiled
def fill_path(xs: np.ndarray, vs: np.ndarray, dt: float, physics: Physics, collide: bool) -> bool:
    """Fill (T, N, 2) from its first frame. False if some frame's contacts never ended."""
    log, finished = np.empty((xs.shape[1], 3), np.int64), True
    for t in range(1, len(xs)):
        copy_state(xs[t - 1], xs[t])
        copy_state(vs[t - 1], vs[t])
        finished &= advance(xs[t], vs[t], dt, physics, collide, log)
    return finished


@compiled
def advance_each(
    xs: np.ndarray, vs: np.ndarray, steps: np.ndarray, dts: np.ndarray, physics: Physics, collide: bool
) -> None:
    """Move each of the states (T, N, 2) in place by its own number of frames, of its own length in seconds."""
    log = np.empty((xs.shape[1], 3), np.int64)
    for t in range(len(xs)):
        for _ in range(steps[t]):
            advance(xs[t], vs[t], dts[t], physics, collide, log)
