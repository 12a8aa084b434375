"""Tracks to a scene and to states; the whole path from a clip to a tracked clip."""

from .redrawing import frame_discs, redraw
from .simulation import Simulation, infer_scene, rollout
from .state import estimate_state

__all__ = ["Simulation", "estimate_state", "frame_discs", "infer_scene", "redraw", "rollout"]
