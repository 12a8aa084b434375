"""The scene of a tracked clip: its look from the roster, and its laws fitted or recognised."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from ..errors import InputError
from ..sim import Look
from ..sim.billiards import COLORS, DRAWN_RADIUS, RADII_DELTA
from ..sim.scene import DEFAULT_FPS, DEFAULT_SIDE, MAX_BALLS, OPEN_WALLS, SIDES, Estimate, Laws, Scene, check_view
from ..tracking import Footage
from ..tracking.assignment import assign
from ..tracking.discs import BLUE, RADIUS, RED, SOFTNESS
from ..tracking.footage import reduced
from ..tracking.roster import Roster
from .fit import fit_scene
from .gaps import neighbour_gaps

_TOUCHING = 0.5  # radii
_SAME_SIZE = 0.025  # radii that differ by no more than this share differ only by noise


def blank_scene(
    look: Look, world_size: tuple[float, float], fps: float | None, context: int | None, view: str | None = None
) -> Scene:
    """A look with no laws yet but that its balls are solid."""
    laws = Laws(look.radii * world_size[0] / look.size[0], np.ones(len(look.radii)), OPEN_WALLS)
    return Scene(look, laws, world_size, fps or DEFAULT_FPS, context or Scene.context, "fitted", view=check_view(view))


def world_of(size: tuple[int, int], given: tuple[float, float] | None = None) -> tuple[float, float]:
    """What a picture of this width and height spans, in world units."""
    if given is not None and not (min(given) > 0 and abs(size[0] * given[1] / given[0] - size[1]) <= 1.5):
        raise InputError(f"a world of {given} has not the shape of a {size[0]}x{size[1]} picture")
    width, height = given or (DEFAULT_SIDE * side / max(size) for side in size)
    return float(width), float(height)


def look_of(footage: Footage, roster: Roster) -> Look:
    usual = roster.usual_discs()
    radii, colors = usual[:, RADIUS].copy(), usual[:, RED : BLUE + 1].round().astype(np.uint8)
    order = np.argsort(radii)
    for group in np.split(order, 1 + np.flatnonzero(np.diff(radii[order]) > _SAME_SIZE * radii[order][1:])):
        if np.ptp(radii[group]) < 2 * _SAME_SIZE * radii[group[0]]:
            radii[group] = radii[group].mean()
    softness = min(np.median(usual[:, SOFTNESS]), np.median(radii) / 2)
    return Look(footage.background, colors, radii, max(float(softness), 1.0))


def with_laws(scene: Scene, centers: np.ndarray, times: np.ndarray | None) -> Scene:
    """A blank scene under the laws that centres (T, N, 2) in pixels show. Billiards is one candidate."""
    return fit_scene(scene, centers, times, None if scene.view == "side" else as_billiards(scene))


def measure_laws(scene: Scene, centers: np.ndarray, times: np.ndarray | None = None) -> Mapping[str, Estimate | None]:
    """What centres (T, N, 2) in pixels measure, as `Scene.estimates`, whatever the scene's own laws say.

    The scene gives the balls' sizes, the background, the rate and the view. `times` (T,) are the seconds since the
    first frame, if the frames are unevenly timed.
    """
    blank = blank_scene(scene.look, scene.world_size, scene.fps, scene.context, scene.view)
    return with_laws(blank, np.asarray(centers, float), times).estimates


def beyond_the_walls(scene: Scene, roster: Roster, centers: np.ndarray, times: np.ndarray | None) -> np.ndarray:
    """(N,) the still things that lie in a wall off which the moving balls bounce: pockets, buttons and legends."""
    still = np.array([not any(piece.moves for piece in ball) for ball in roster.balls])
    if still.all() or not still.any():
        return np.zeros_like(still)
    fitted = fit_scene(scene, np.where(still[:, None], np.nan, centers), times)
    touched = np.isin(SIDES, [support.name for support in fitted.supports if support.touched])
    walls, places = np.where(touched, fitted.laws.walls, OPEN_WALLS) * scene.pixels_per_unit, np.fmax.reduce(centers)
    beyond = still & (np.hstack([places - walls[:2], walls[2:] - places]).min(axis=1) < 0)
    gaps, partners = neighbour_gaps(centers, scene.look.radii)
    hit = ((gaps < _TOUCHING * scene.look.radii) & ~still[partners]).any(axis=0)
    return beyond & ~(beyond & hit).any()  # what was taken for a wall may be one of them


def in_the_look(scene: Scene, look: Look) -> Scene | None:
    """The scene's laws in another look; None if that has other balls."""
    if scene.origin == "billiards":
        return as_billiards(replace(scene, look=look), tolerance=0.25)
    if len(look.radii) != scene.balls:
        return None
    sizes = np.abs(np.log(look.radii / scene.look.radii[:, None]))
    colors = np.linalg.norm(look.balls[:, 1:] - scene.look.balls[:, None, 1:], axis=2)
    order = assign(20 * sizes + colors / 255)
    own = replace(look, colors=look.colors[order], radii=look.radii[order])
    return replace(scene, look=own) if sizes[range(len(order)), order].max() < 0.25 else None


def shrunk(scene: Scene, reduction: int) -> Scene:
    """The scene as frames that are reduced by this factor show it."""
    if reduction == 1:
        return scene
    look, unit = scene.look, reduction / scene.pixels_per_unit
    overlay = None if look.overlay is None else reduced(255 * look.overlay.view(np.uint8), reduction) > 0
    softness = max(look.softness / reduction, 1.0)
    look = replace(look, background=reduced(look.background, reduction), radii=look.radii / reduction)
    look = replace(look, softness=softness, overlay=overlay)
    return replace(scene, look=look, world_size=(unit * look.size[0], unit * look.size[1]))


def enlarged(scene: Scene, reduction: int, size: tuple[int, int], world_size: tuple[float, float]) -> Scene:
    """The reverse of `shrunk`, for a picture of that size."""
    if reduction == 1:
        return scene
    look = scene.look
    picture = cv2.resize(look.background, None, fx=reduction, fy=reduction, interpolation=cv2.INTER_NEAREST)
    picture = cv2.copyMakeBorder(picture, 0, size[1] % reduction, 0, size[0] % reduction, cv2.BORDER_REPLICATE)
    look = replace(look, background=picture, radii=look.radii * reduction, softness=look.softness * reduction)
    return replace(scene, look=look, world_size=world_size)


def scene_for_tracks(
    centers: np.ndarray,
    size: tuple[int, int] | None,
    radii: np.ndarray | float | None,
    fps: float | None,
    context: int | None,
    times: np.ndarray | None,
    view: str | None = None,
) -> Scene:
    """Laws fitted to another tracker's centres (T, N, 2), in pixels; the arguments are `Simulation.from_tracks`'s."""
    if size is None or radii is None:
        raise InputError("tracks need a scene, or else the picture's size and the balls' radii in pixels")
    if centers.ndim != 3 or centers.shape[2] != 2 or not 1 <= centers.shape[1] <= MAX_BALLS:
        raise InputError(f"tracks must have the shape (frames, 1 to {MAX_BALLS} balls, 2), not {centers.shape}")
    if np.size(radii) not in (1, centers.shape[1]) or not 0 < np.min(radii) <= np.max(radii) < min(size) / 2:
        raise InputError("give one radius, or one for each ball, each positive and under half the picture")
    if not np.isfinite(centers).all(axis=2).any():
        raise InputError("the tracks hold no ball; check their coordinates")
    white = np.full((centers.shape[1], 3), 255, np.uint8)
    look = Look(np.zeros((*size[::-1], 3), np.uint8), white, np.broadcast_to(radii, len(white)).astype(float))
    return with_laws(blank_scene(look, world_of(size), fps, context, view), centers, times)


def as_billiards(scene: Scene, tolerance: float = 0.05) -> Scene | None:
    """The scene under the billiards world's laws, if it is square and its balls have that world's size; else None.

    Balls in the standard colours are put in the standard order.
    """
    look, (width, height) = scene.look, scene.look.size
    radius = width * DRAWN_RADIUS / DEFAULT_SIDE
    errors = look.radii / radius - 1
    if abs(width - height) > 1 or abs(np.median(errors)) > tolerance or np.abs(errors).max() > 2 * tolerance:
        return None
    colors, side = look.colors, scene.world_size[0]
    if len(colors) == len(COLORS):
        distances = np.linalg.norm(np.array(COLORS)[:, None] - colors.astype(float), axis=2)
        order = assign(distances)
        errors = distances[range(len(order)), order]
        colors = np.array(COLORS, np.uint8) if errors.max() < 25 else colors[order] if errors.max() < 80 else colors
    radii = np.full(len(colors), (DRAWN_RADIUS + RADII_DELTA) * side / DEFAULT_SIDE)
    look = replace(look, colors=colors, radii=np.full(len(colors), radius))
    laws = Laws(radii, np.ones(len(colors)), (0.0, 0.0, side, side))
    return replace(scene, look=look, laws=laws, world_size=(side, side), origin="billiards")
