"""Scenes, engines, tracked simulations and drawing."""

from .billiards import CLIP_FRAMES, billiards, billiards_path
from .conditions import InitialCondition
from .describe import describe
from .drawing import Discs, draw, draw_discs, frame_discs, redraw
from .engines import simulate
from .files import load_scene, save_scene
from .npz import Record, read_npz, write_npz
from .scene import Laws, Scene
from .setting import infer_scene
from .simulation import Simulation, rollout
from .state import estimate_state

__all__ = [
    "CLIP_FRAMES",
    "Discs",
    "InitialCondition",
    "Laws",
    "Record",
    "Scene",
    "Simulation",
    "billiards",
    "billiards_path",
    "describe",
    "draw",
    "draw_discs",
    "estimate_state",
    "frame_discs",
    "infer_scene",
    "load_scene",
    "read_npz",
    "redraw",
    "rollout",
    "save_scene",
    "simulate",
    "write_npz",
]
