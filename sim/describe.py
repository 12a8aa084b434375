"""What a scene assumes, in words."""

import numpy as np

from .scene import ESTIMATE_UNITS, SIDES, Scene

_ORIGINS = {
    "billiards": "the billiards world's fixed laws",
    "fitted": "laws fitted to the clip",
    "npz": "laws from an NPZ's constants",
    "file": "laws from a scene file",
    "given": "given laws",
}


def describe(scene: Scene) -> list[str]:
    """A few lines on the balls, the walls, the forces and the energy that these laws lose."""

    def unmeasured(name: str) -> str:
        return " (not measured)" * (scene.origin == "fitted" and scene.estimates[name] is None)

    laws, (width, height) = scene.laws, scene.world_size
    drawn = scene.look.radii / scene.pixels_per_unit
    masses = "equal masses" if np.ptp(laws.masses) == 0 else f"masses {_span(laws.masses / laws.masses.min())}"
    walls = (f"{side} {f'{at:.2f}' if np.isfinite(at) else 'open'}" for side, at in zip(SIDES, laws.walls, strict=True))
    gravity = "gravity ({:.3g}, {:.3g}) units/s^2, y down".format(*laws.gravity) if any(laws.gravity) else "no gravity"
    gravity += unmeasured("gravity")
    drag = (f"drag {laws.drag:.3g}/s" if laws.drag else "no drag") + unmeasured("drag")
    drag += f"; rolling friction {laws.friction:.3g} units/s^2{unmeasured('friction')}" * bool(laws.friction)
    losses = {
        "in a head-on collision": 1 - laws.restitution**2,
        "in a square bounce off a wall": 1 - laws.wall_restitution**2,
        "each second to drag": -np.expm1(-2 * laws.drag),
    }
    parts = [f"{share:.0%} {where}" for where, share in losses.items() if share > 0]
    lost = ", ".join(parts + ["all of a rolling ball's, in time"] * bool(laws.friction))
    measured = ", ".join(
        f"{name.replace('_', ' ')} {found.value:.3g} ({found.low:.3g} to {found.high:.3g}) {unit}".rstrip()
        for name, unit in ESTIMATE_UNITS.items()
        if (found := scene.estimates[name])
    )
    return [
        f"{_ORIGINS[scene.origin]}; the picture is {width:.3g} x {height:.3g} units, at {scene.fps:.4g} fps",
        f"{scene.balls} ball{'s' * (scene.balls > 1)}: radius {_span(drawn)}, "
        f"collision radius {_span(laws.radii)}, {masses}",
        f"walls: {', '.join(walls)}",
        f"{gravity}; {drag}; restitution {laws.restitution:.3g} between balls{unmeasured('restitution')}, "
        f"{laws.wall_restitution:.3g} at walls{unmeasured('surface_restitution')}",
        f"these laws lose kinetic energy: {lost}" if lost else "these laws keep energy",
        *(
            "surface {}: from ({:.2f}, {:.2f}) to ({:.2f}, {:.2f})".format(n, *ends)
            for n, ends in enumerate(laws.surfaces)
        ),
        *("pendulum: ball {} hangs from ({:.2f}, {:.2f}), at {:.3g} units".format(*rod) for rod in laws.pendulums),
        *([f"measured, with 95% intervals: {measured}"] if measured else []),
        *scene.notes,
    ]


def _span(values: np.ndarray) -> str:
    low, high = f"{values.min():.3g}", f"{values.max():.3g}"
    return low if low == high else f"{low} to {high}"
