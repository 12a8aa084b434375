"""Targets: a reference clip in which one frame is the simulator's prediction."""

from collections.abc import Callable

import numpy as np

from ..sim import simulate
from .draft import Draft
from .painter import frame_discs

# Called with the draft, the source frame, and the span of frames that the loss needs. Returns those frames, uint8.
Target = Callable[[Draft, int, slice], np.ndarray]


def redrawn(draft: Draft, source: int, span: slice) -> np.ndarray:
    """The other frames are redrawn from the detections, extras too."""
    paint, frame = draft.context.painter.paint, source + draft.horizon
    frames = range(span.start, span.stop)
    return np.stack([prediction(draft, source) if t == frame else paint(frame_discs(draft.sim, t)) for t in frames])


def decoded(draft: Draft, source: int, span: slice) -> np.ndarray:
    """The other frames are the draft's own."""
    frames = draft.frames[span].copy()
    frames[source + draft.horizon - span.start] = prediction(draft, source)
    return frames


def prediction(draft: Draft, source: int) -> np.ndarray:
    """The frame (H, W, 3) that the simulator expects `draft.horizon` frames after the source."""
    sim = draft.sim
    centers, _ = simulate(sim.scene.laws, sim.centers[source], sim.velocities[source], draft.horizon + 1, sim.scene.fps)
    return draft.context.painter.paint_path(centers[-1:])[0]


TARGETS: dict[str, Target] = {"redrawn": redrawn, "decoded": decoded}
