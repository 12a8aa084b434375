"""Tracks to a scene and to states; the whole path from a clip to a tracked clip."""

from .scenes import measure_laws
from .simulation import Simulation, infer_scene, rollout
from .state import estimate_state

__all__ = ["Simulation", "estimate_state", "infer_scene", "measure_laws", "rollout"]
