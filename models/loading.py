"""A model's name or folder to an adapter around its pipeline."""

from diffusers.utils import logging

from .adapter import Adapter
from .builtin.pipeline import WEIGHTS, BilliardsPipeline
from .registry import adapt


def load_model(model: str | None = None) -> Adapter:
    """Load a diffusers folder, or the built-in model, ready to sample."""
    logging.disable_progress_bar()
    pipe = BilliardsPipeline.from_pretrained(model or WEIGHTS, use_safetensors=True)
    pipe.set_progress_bar_config(disable=True)
    pipe.vae.requires_grad_(False)
    pipe.transformer.requires_grad_(False)
    return adapt(pipe)
