"""A fixed-step engine on pymunk. It places a contact only to a substep, but copes with balls that lie in a pile."""

import numpy as np

from .scene import Laws

SUBSTEPS = 200


def fill_path(xs: np.ndarray, vs: np.ndarray, dt: float, laws: Laws, substeps: int = SUBSTEPS) -> None:
    """Fill centres and velocities (T, N, 2) from their first frame. NaN balls are absent."""
    import pymunk

    space = pymunk.Space()
    space.gravity, space.damping = laws.physics.gravity, float(np.exp(-laws.drag))
    space.collision_slop = 1e-3 * float(np.min(laws.radii))
    # pymunk multiplies the two shapes' elasticities.
    elasticity = max(np.sqrt(laws.restitution), 1e-6)
    present = np.flatnonzero(np.isfinite(xs[0] + vs[0]).all(axis=1))
    bodies = []
    for n in present:
        body = pymunk.Body(laws.masses[n], np.inf)
        body.position, body.velocity = tuple(xs[0, n]), tuple(vs[0, n])
        ball = pymunk.Circle(body, laws.radii[n])
        ball.elasticity = elasticity
        space.add(body, ball)
        bodies.append(body)
    far, thickness = 1e4 * np.max(laws.radii), 10 * np.max(laws.radii)
    for side in np.flatnonzero(np.isfinite(laws.walls)):
        middle = laws.walls[side] + (thickness if side > 1 else -thickness)
        ends = [(middle, along) if side % 2 == 0 else (along, middle) for along in (-far, far)]
        wall = pymunk.Segment(space.static_body, ends[0], ends[1], thickness)
        wall.elasticity = laws.wall_restitution / elasticity
        space.add(wall)
    xs[1:] = vs[1:] = np.nan
    for t in range(1, len(xs)):
        for _ in range(substeps):
            space.step(dt / substeps)
        for n, body in zip(present, bodies, strict=True):
            xs[t, n], vs[t, n] = body.position, body.velocity
