"""physcorr's own small models. This imports no torch, so that a process that only directs workers can use it."""

import os
from pathlib import Path

BUILT_IN = Path(__file__).parent / "models/builtin/weights"
DROP_STEPS = 20  # the default sampler steps of what `physcorr train --architecture drop` makes
SMALL_PIPELINES = ("BilliardsPipeline", "DropPipeline")  # these run in float32, and by default on the CPU


def model_source(model: str | os.PathLike | None) -> str | os.PathLike:
    """The built-in model's folder for None, and anything else as it is."""
    return model or BUILT_IN
