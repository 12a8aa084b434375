"""A fixed-step engine on pymunk. It places a contact only to a substep, but copes with balls that lie in a pile."""

import numpy as np

from .constraints import ROLLING_HEIGHT
from .scene import Laws

SUBSTEPS = 200
_STEPS_PER_CHECK = 10  # of which balls roll: asking costs more than a step


def fill_path(xs: np.ndarray, vs: np.ndarray, dt: float, laws: Laws, substeps: int = SUBSTEPS) -> None:
    """Fill centres and velocities (T, N, 2) from their first frame. NaN balls are absent."""
    import pymunk

    space = pymunk.Space()
    space.gravity, space.damping = laws.physics.gravity, float(np.exp(-laws.drag))
    space.collision_slop = 1e-3 * float(np.min(laws.radii))
    # pymunk multiplies the two shapes' elasticities.
    elasticity = max(np.sqrt(laws.restitution), 1e-6)
    present = np.flatnonzero(np.isfinite(xs[0] + vs[0]).all(axis=1)).tolist()
    bodies, brakes = {}, {}
    for n in present:
        body = pymunk.Body(laws.masses[n], np.inf)
        body.position, body.velocity = tuple(xs[0, n]), tuple(vs[0, n])
        ball = pymunk.Circle(body, laws.radii[n])
        ball.elasticity = elasticity
        space.add(body, ball)
        bodies[n] = body
        if laws.friction > 0:  # a joint to the ground that corrects no position, and slips beyond a force
            brakes[n] = pymunk.PivotJoint(space.static_body, body, (0, 0), (0, 0))
            brakes[n].max_bias, brakes[n].max_force = 0, laws.friction * laws.masses[n]
            space.add(brakes[n])
    for n, x, y, length in laws.pendulums:
        if n in bodies:
            rod = pymunk.PinJoint(space.static_body, bodies[n], (x, y), (0, 0))
            rod.distance = length
            space.add(rod)
    far, thickness = 1e4 * np.max(laws.radii), 10 * np.max(laws.radii)
    solids = [pymunk.Segment(space.static_body, (x0, y0), (x1, y1), 0) for x0, y0, x1, y1 in laws.surfaces]
    for side in np.flatnonzero(np.isfinite(laws.walls)):
        middle = laws.walls[side] + (thickness if side > 1 else -thickness)
        ends = [(middle, along) if side % 2 == 0 else (along, middle) for along in (-far, far)]
        solids.append(pymunk.Segment(space.static_body, ends[0], ends[1], thickness))
    for solid in solids:
        solid.elasticity = laws.wall_restitution / elasticity
        space.add(solid)

    def rolls(n: int, solid: pymunk.Segment) -> bool:
        nearest = solid.point_query(bodies[n].position)
        pull, rise = -nearest.gradient.dot(space.gravity), nearest.gradient.dot(bodies[n].velocity)
        return pull > 0 and nearest.distance + rise**2 / (2 * pull) < (1 + ROLLING_HEIGHT) * laws.radii[n]

    xs[1:] = vs[1:] = np.nan
    for t in range(1, len(xs)):
        for step in range(substeps):
            for n, brake in brakes.items() if any(laws.gravity) and step % _STEPS_PER_CHECK == 0 else ():
                brake.max_force = laws.friction * laws.masses[n] * any(rolls(n, solid) for solid in solids)
            space.step(dt / substeps)
        for n, body in bodies.items():
            xs[t, n], vs[t, n] = body.position, body.velocity
