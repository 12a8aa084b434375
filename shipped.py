"""The models that come with physcorr. This imports no torch, so a process that only directs workers can find them."""

import os
from pathlib import Path

BUILT_IN = Path(__file__).parent / "models/builtin/weights"
DROP = Path(__file__).parent / "models/drop/weights"
DROP_STEPS = 20  # of its sampler, by default
SMALL_PIPELINES = ("BilliardsPipeline", "DropPipeline")  # theirs, which run in float32, and by default on the CPU


def model_source(model: str | os.PathLike | None) -> str | os.PathLike:
    """A shipped model's folder for None or "drop", and anything else as it is. Name a folder of yours "./drop"."""
    return DROP if model == "drop" else model or BUILT_IN
