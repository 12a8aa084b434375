"""Settle which scene a clip is tracked under, and track it."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..tracking import Tracks, detect
from ..video import Clip
from .conditions import InitialCondition, box_scene
from .files import load_scene
from .follow import follow
from .scene import Scene

SceneSource = Scene | str | os.PathLike


def track_clip(
    clip: Clip,
    source: SceneSource | None,
    conditions: Sequence[InitialCondition] | None,
    world_size: tuple[float, float] | None,
    fps: float | None,
    radii_delta: float | None,
    context: int | None,
) -> tuple[Scene, Tracks]:
    scene = load_scene(source or "billiards")
    if conditions is not None:
        radii, colors = np.array([c.radius for c in conditions]), np.array([c.color for c in conditions])
        scene = box_scene(radii, colors, world_size or (10, 10), fps or 15, radii_delta or 0, clip.size[0])
    if context is not None and context < 2:
        raise InputError(f"the context must be at least 2 frames, not {context}")
    scene = replace(scene.resized(clip.size), fps=fps or scene.fps, context=context or scene.context)
    return scene, follow(detect(clip.chunks(), scene.look), scene)
