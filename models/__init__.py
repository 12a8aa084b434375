"""One adapter interface over diffusers pipelines; the built-in model and its training."""

from .adapter import Adapter, DenoiserCall, Sampling
from .builtin.pipeline import BilliardsPipeline
from .loading import load_model
from .pixels import to_frames, to_video
from .registry import adapt, register_adapter
from .step import Step
from .tap import tap

__all__ = [
    "Adapter",
    "BilliardsPipeline",
    "DenoiserCall",
    "Sampling",
    "Step",
    "adapt",
    "load_model",
    "register_adapter",
    "tap",
    "to_frames",
    "to_video",
]
