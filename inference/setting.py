"""Settle which scene a clip is tracked under, and track it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..sim import Look
from ..sim.conditions import InitialCondition, box_scene
from ..sim.files import SceneSource, load_scene
from ..sim.scene import DEFAULT_FPS, DEFAULT_SIDE, MAX_BALLS, Scene, check_laws
from ..tracking import OUTSIDE, SEEN, Tracks, detect
from ..video import Clip, Crop, open_clip
from .fit import fit_scene
from .follow import follow
from .infer import as_billiards, blank_scene, infer_tracks, unobserved_frames, with_look_of

_LOST_SHARE = 0.4  # of the context's balls, or of its background: beyond this, the look is not the clip's


def infer_scene(
    video: Any,
    *,
    crop: Crop | None = None,
    fps: float | None = None,
    world_size: tuple[float, float] | None = None,
    context: int | None = None,
) -> Scene:
    """The look and laws of anything that `open_clip` takes, from one frame up. `describe` says what was assumed."""
    return track_clip(open_clip(video, crop=crop, fps=fps), None, None, world_size, fps, None, context)[0]


def track_clip(
    clip: Clip,
    source: SceneSource | None,
    conditions: Sequence[InitialCondition] | None,
    world_size: tuple[float, float] | None,
    fps: float | None,
    radii_delta: float | None,
    context: int | None,
) -> tuple[Scene, Tracks]:
    """The arguments are those of `Simulation.from_video`."""
    _check_context(context)
    if conditions is not None:
        if source is not None:
            raise InputError("both conditions and a scene were given; give one of them")
        longer = max(clip.size)
        size = world_size or (DEFAULT_SIDE * clip.size[0] / longer, DEFAULT_SIDE * clip.size[1] / longer)
        radii, colors = np.array([c.radius for c in conditions]), np.array([c.color for c in conditions])
        source = box_scene(radii, colors, size, clip.fps or DEFAULT_FPS, 0.0, clip.size[0])
    if source is None:
        scene, tracks = infer_tracks(clip, world_size, context)
    else:
        scene, tracks = _track_under(clip, _timed(load_scene(source), fps, context), world_size)
    if radii_delta is not None:
        radii = scene.look.radii / scene.pixels_per_unit + radii_delta
        scene = replace(scene, laws=check_laws(replace(scene.laws, radii=radii)))
    return scene, tracks


def _check_context(context: int | None) -> None:
    if context is not None and context < 1:
        raise InputError(f"the context must be at least 1 frame, not {context}")


def _timed(scene: Scene, fps: float | None, context: int | None) -> Scene:
    return replace(scene, fps=fps or scene.fps, context=context or scene.context)


def _track_under(clip: Clip, scene: Scene, world_size: tuple[float, float] | None) -> tuple[Scene, Tracks]:
    if world_size is not None and not np.allclose(world_size, scene.world_size):
        raise InputError(f"world_size {world_size} is not the scene's {scene.world_size}; leave it out")
    try:
        scene = scene.resized(clip.size)
    except InputError as error:
        raise InputError(f"{clip.name}: {error}") from None
    tracks = follow(detect(clip.chunks(), scene.look), scene, unobserved_frames(clip))
    status, first = tracks.status[: scene.context], next(clip.chunks())[0]
    clean = ((status == SEEN) | (status == OUTSIDE)).all(axis=1) & (tracks.extras[: scene.context] == 0)
    stride = 1 + min(clip.size) // 16
    changed = np.abs(first[::stride, ::stride] - scene.look.background[::stride, ::stride].astype(int)).max(axis=2) > 12
    if changed.mean() > _LOST_SHARE or (not clean.any() and (status != SEEN).mean() >= _LOST_SHARE):
        own = with_look_of(open_clip(clip, max_frames=scene.context), scene)
        if own is not None:
            return own, follow(detect(clip.chunks(), own.look), own, unobserved_frames(clip))
    return scene, tracks


def scene_for_tracks(
    centers: np.ndarray,
    source: SceneSource | None,
    size: tuple[int, int] | None,
    radii: np.ndarray | float | None,
    fps: float | None,
    context: int | None,
) -> Scene:
    """The scene for another tracker's centres (T, N, 2), in pixels; the arguments are `Simulation.from_tracks`'s."""
    _check_context(context)
    if source is not None:
        scene = _timed(load_scene(source), fps, context)
        return scene.resized(size or scene.look.size)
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
    scene = blank_scene(look, None, fps, context)
    return as_billiards(scene) or fit_scene(scene, centers)[0]
