"""One adapter interface over diffusers pipelines; the built-in model and its training."""

from .adapter import Adapter, Sampling
from .builtin.pipeline import BilliardsPipeline
from .calls import DenoiserCall
from .loading import load_model
from .lora import add_lora, save_lora
from .noising import prediction_errors
from .pixels import to_frames, to_video
from .registry import adapt, continuing, register_adapter
from .step import Step
from .tap import tap

__all__ = [
    "Adapter",
    "BilliardsPipeline",
    "DenoiserCall",
    "Sampling",
    "Step",
    "adapt",
    "add_lora",
    "continuing",
    "load_model",
    "prediction_errors",
    "register_adapter",
    "save_lora",
    "tap",
    "to_frames",
    "to_video",
]
