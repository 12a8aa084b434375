"""Put the fitted parts together as a scene."""

from dataclasses import replace

import numpy as np

from ...sim import Look
from ...sim.scene import SIDES, Laws, Scene
from ..clock import frame_ticks, on_source_clock
from ..gaps import neighbour_gaps
from .bounces import Bounces, find_bounces
from .collisions import fit_collisions
from .forces import fit_forces
from .polish import keeps_energy, polish
from .walls import fit_walls

_MOST_FRAMES = 3000  # a few constants need no more
_ENOUGH_BOUNCES = 3


def fit_scene(scene: Scene, centers: np.ndarray) -> tuple[Scene, np.ndarray]:
    """The scene with laws fitted to centres (T, N, 2) in pixels, and which of its four walls a ball really touched."""
    centers = centers[max(int(np.isfinite(centers).any(axis=(1, 2)).argmax()) - 1, 0) :][:_MOST_FRAMES]
    centers = on_source_clock(centers, frame_ticks(centers), np.nan)
    stride = _stride(centers, scene.look)
    centers = centers[::stride]
    if len(centers) < 4:
        centers = np.concatenate([centers, np.full((4 - len(centers), *centers.shape[1:]), np.nan)])
    laws, touched, collided = _fit_laws(centers, scene.look)
    unit, fps = 1 / scene.pixels_per_unit, scene.fps / stride
    left, top, right, bottom = (float(place * unit) for place in laws.walls)
    gravity = float(laws.gravity[0] * unit * fps**2), float(laws.gravity[1] * unit * fps**2)
    laws = replace(
        laws, radii=laws.radii * unit, walls=(left, top, right, bottom), gravity=gravity, drag=laws.drag * fps
    )
    notes = []
    if guessed := np.compress(np.isfinite(laws.walls) & ~touched, SIDES).tolist():
        notes.append(f"assumed, since no ball reaches them: the walls at the {', '.join(guessed)}")
    if not collided and scene.balls > 1:
        notes.append("assumed, since no two balls are seen to bounce: masses, collision radius and their restitution")
    return replace(scene, laws=laws, origin="fitted", notes=tuple(notes)), touched


def _fit_laws(centers: np.ndarray, look: Look) -> tuple[Laws, np.ndarray, bool]:
    """Laws in pixels and frames, the walls that were touched, and whether two balls were seen to bounce."""
    crowded = _crowded(look, centers)
    for directions in ((True, True), (False, False)):
        forces = fit_forces(centers, crowded, directions)
        bounces = find_bounces(centers, forces)
        collisions = fit_collisions(bounces, look.radii, forces.tolerance)
        radii = look.radii + (collisions.radii_delta or 0.0)
        # Beside another ball, a bounce off a wall may be two bounces.
        clear = bounces._replace(alone=bounces.alone & ~_jostled(bounces, centers, look.radii))
        walls = fit_walls(centers, radii, clear, ~collisions.paired, forces, look.background)
        # Gravity that points anywhere but down must be strong, and hold several balls, or bring one to a wall and back.
        axis = int(np.abs(forces.gravity).argmax())
        side = axis + 2 * (forces.gravity[axis] > 0)
        plain = abs(forces.gravity[0]) <= 0.2 * forces.gravity[1]
        upright = np.abs(forces.gravity).min() <= 0.2 * np.abs(forces.gravity).max()
        strong = (
            np.abs(forces.gravity).max() * len(centers) > np.nanmax(np.abs(np.diff(centers, axis=0)), initial=0) / 2
        )
        if plain or (upright and strong and walls.touched[side] and (len(radii) > 1 or len(bounces.frames) > 1)):
            break
    known = [value for value in (collisions.restitution, walls.restitution) if value is not None] or [1.0]
    masses = np.ones(len(radii)) if collisions.masses is None else collisions.masses
    laws = Laws(radii, masses, tuple(walls.places), tuple(forces.gravity), known[0], known[-1], forces.drag)
    between_balls = (bounces.alone & collisions.paired).sum() < 2 * _ENOUGH_BOUNCES and crowded.any()
    off_walls = (clear.alone & ~collisions.paired).sum() < _ENOUGH_BOUNCES or walls.restitution is None
    polished = polish(
        laws,
        centers,
        look.radii,
        2 * forces.tolerance,
        bool(between_balls),
        bool(off_walls and walls.touched.any()),
        walls.options,
    )
    if polished.lossy and keeps_energy(polished, centers):
        polished = replace(polished, restitution=1.0, wall_restitution=1.0, drag=0.0)
    return (
        polished,
        walls.touched,
        collisions.masses is not None or polished.restitution != laws.restitution or np.ptp(polished.masses) > 0,
    )


def _stride(centers: np.ndarray, look: Look) -> int:
    """Where a frame's travel is small beside the noise, bounces show only in every few frames."""
    steps = np.linalg.norm(np.diff(centers, axis=0), axis=2)
    jitters = np.linalg.norm(np.diff(centers, n=3, axis=0), axis=2)[steps[1:-1] > 0.15]
    if np.isfinite(jitters).sum() < 30:
        return 1
    step, jitter = np.median(steps[steps > 0.15]), np.median(jitters[np.isfinite(jitters)])
    return max(int(min(8 * jitter / step, look.radii.mean() / step, len(centers) / 25)), 1)


def _jostled(bounces: Bounces, centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(n,) whether another ball lay against the one that bounced, at that moment."""
    times = bounces.times[:, None, None]
    others = (1 - times) * centers[bounces.frames] + times * centers[bounces.frames + 1]
    gaps = np.linalg.norm(others - bounces.places[:, None], axis=2) - radii - radii[bounces.balls, None]
    gaps[np.arange(len(gaps)), bounces.balls] = np.inf
    return (gaps < 0.1 * radii + 0.5 * np.hypot(*bounces.impulses.T)[:, None]).any(axis=1)


def _crowded(look: Look, centers: np.ndarray) -> np.ndarray:
    """(T, N) whether a ball is within a frame's travel of another."""
    gaps, partners = neighbour_gaps(centers, look.radii)
    steps = np.nan_to_num(np.linalg.norm(np.gradient(centers, axis=0), axis=2))
    return gaps < steps + np.take_along_axis(steps, partners, axis=1) + 0.2 * look.radii
