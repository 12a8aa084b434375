"""The forward model: scenes, engines and drawing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .billiards import CLIP_FRAMES, billiards, billiards_path
from .conditions import InitialCondition
from .describe import describe
from .drawing import Discs, draw
from .engines import simulate
from .files import SceneSource, load_scene, save_scene
from .look import Look
from .npz import Record, read_npz, write_npz
from .scene import ESTIMATE_UNITS, Estimate, Laws, Pendulum, Scene, Support, Surface

if TYPE_CHECKING:
    from ..inference import Simulation, rollout

__all__ = [
    "CLIP_FRAMES",
    "ESTIMATE_UNITS",
    "Discs",
    "Estimate",
    "InitialCondition",
    "Laws",
    "Look",
    "Pendulum",
    "Record",
    "Scene",
    "SceneSource",
    "Simulation",
    "Support",
    "Surface",
    "billiards",
    "billiards_path",
    "describe",
    "draw",
    "load_scene",
    "read_npz",
    "rollout",
    "save_scene",
    "simulate",
    "write_npz",
]


def __getattr__(name: str) -> Any:
    """The published scripts take these two from here. They load on first use, so the engines need no tracker."""
    if name not in ("Simulation", "rollout"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("physcorr.inference"), name)
