"""Scenes, engines and drawing."""

from .billiards import CLIP_FRAMES, billiards, billiards_path
from .drawing import draw
from .exact import simulate
from .scene import Laws, Scene

__all__ = ["CLIP_FRAMES", "Laws", "Scene", "billiards", "billiards_path", "draw", "simulate"]
