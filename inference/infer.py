"""A scene from nothing but the clip."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..sim import Look
from ..sim.billiards import COLORS, DRAWN_RADIUS, RADII_DELTA
from ..sim.scene import DEFAULT_FPS, DEFAULT_SIDE, MAX_BALLS, OPEN_WALLS, Laws, Scene
from ..tracking import SEEN, Tracks, detect
from ..tracking.assignment import assign
from ..tracking.census import latecomers, painted_in, remeasured, with_balls
from ..tracking.survey import survey
from ..video import Clip
from .fit import fit_scene
from .follow import follow
from .scenery import find_scenery

_FEWEST_SAMPLES, _MOST_SAMPLES = 9, 25
_SAMPLE_BYTES = 48 << 20
_SMALLEST_SIDE = 12


def blank_scene(look: Look, world_size: tuple[float, float] | None, fps: float | None, context: int | None) -> Scene:
    """A look with no laws yet but that its balls are solid."""
    width, height = (DEFAULT_SIDE * side / max(look.size) for side in look.size)
    if world_size is not None:
        if not (min(world_size) > 0 and abs(look.size[0] * world_size[1] / world_size[0] - look.size[1]) <= 1.5):
            raise InputError(f"a world of {world_size} has not the shape of a {look.size[0]}x{look.size[1]} picture")
        width, height = world_size
    laws = Laws(look.radii * width / look.size[0], np.ones(len(look.radii)), OPEN_WALLS)
    return Scene(look, laws, (float(width), float(height)), fps or DEFAULT_FPS, context or Scene.context, "fitted")


def infer_tracks(clip: Clip, world_size: tuple[float, float] | None, context: int | None) -> tuple[Scene, Tracks]:
    """Infer the look, track the clip, and fit the laws; then track again with those laws as the predictor."""
    look, sizes = survey_clip(clip, context or Scene.context)
    _check_count(clip, look)
    found, unobserved = detect(clip.chunks(), look, sizes), unobserved_frames(clip)
    for _ in range(MAX_BALLS):
        _check_count(clip, look)
        tracks = follow(found, blank_scene(look, world_size, clip.fps, context), unobserved)
        if not (tracks.status == SEEN).any():
            raise InputError(f"{clip.name}: no ball in sight; check the clip and its crop")
        scene = blank_scene(remeasured(look, tracks), world_size, clip.fps, context)
        if (scenery := find_scenery(scene, tracks)).any():
            look = painted_in(scene.look, tracks, scenery, next(clip.chunks())[0])
            found = detect(clip.chunks(), look, sizes)
            continue
        known = as_billiards(scene)
        scene, walled = (known, np.ones(4, bool)) if known else fit_scene(scene, tracks.centers)
        newcomers = latecomers(scene.look, tracks, walled, scene.context)
        if not len(newcomers):
            break
        look = with_balls(look, np.vstack([scene.look.balls, newcomers]))
    final = follow(found, scene, unobserved)
    if not known and not np.array_equal(final.centers, tracks.centers, equal_nan=True):
        scene, _ = fit_scene(scene, final.centers)
        final = follow(found, scene, unobserved)
    return scene, final


def _check_count(clip: Clip, look: Look) -> None:
    if len(look.radii) > MAX_BALLS:
        raise InputError(f"{clip.name}: shows {len(look.radii)} balls or round marks; the limit is {MAX_BALLS}")


def survey_clip(clip: Clip, context: int) -> tuple[Look, tuple[float, float]]:
    """Survey the context and a bounded number of frames spread over the clip."""
    if min(clip.size) < _SMALLEST_SIDE:
        raise InputError(f"{clip.name}: a picture of {clip.size[0]}x{clip.size[1]} is too small to find balls in")
    room = _SAMPLE_BYTES // (3 * clip.size[0] * clip.size[1])
    fewest = _FEWEST_SAMPLES if room > 1 else 5
    count = min(max(min(len(clip) // 6, _MOST_SAMPLES, room), fewest) | 1, len(clip))
    # Uneven steps, so that a periodic motion is not caught at one phase.
    spread = np.linspace(0, len(clip) - 1, count) + (np.arange(count) * 0.618 % 1 - 0.5) * (len(clip) / count - 1) / 2
    samples, leading = (
        np.unique(spread.round().clip(0, len(clip) - 1).astype(int)),
        np.arange(min(context, len(clip)))[-fewest // 2 :],
    )
    wanted, start = np.concatenate([samples, leading]), 0
    frames = np.empty((len(wanted), *clip.size[::-1], 3), np.uint8)
    for chunk in clip.chunks():
        inside = (wanted >= start) & (wanted < start + len(chunk))
        frames[inside] = chunk[wanted[inside] - start]
        start += len(chunk)
    try:
        return survey(frames[: len(samples)], frames[len(samples) :])
    except InputError as error:
        raise InputError(f"{clip.name}: {error}") from None


def unobserved_frames(clip: Clip) -> np.ndarray:
    """(T,) frames that a recorder dropped. A GIF's long frame is instead a picture that really stood still."""
    return clip.held & (clip.path is None or clip.path.suffix.lower() != ".gif")


def with_look_of(clip: Clip, scene: Scene) -> Scene | None:
    """The scene's laws in the look of the clip's context frames; None if those show other balls."""
    try:
        look, _ = survey_clip(clip, scene.context)
    except InputError:
        return None
    if scene.origin == "billiards":
        return as_billiards(replace(scene, look=look), tolerance=0.25)
    if len(look.radii) != scene.balls:
        return None
    sizes = np.abs(np.log(look.radii / scene.look.radii[:, None]))
    colors = np.linalg.norm(look.balls[:, 1:] - scene.look.balls[:, None, 1:], axis=2)
    order = assign(20 * sizes + colors / 255)
    return (
        replace(scene, look=with_balls(look, look.balls[order]))
        if sizes[range(len(order)), order].max() < 0.25
        else None
    )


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
