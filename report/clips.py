"""Each scored clip's overlay and error plot."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..eval import Score, expected_centers, reference_distances
from ..eval.difference import mean_over_balls
from ..eval.entries import Entry
from ..inference import Simulation
from ..runs import atomic_path
from ..video import Clip
from .overlay import write_overlay
from .plots import error_by_frame


def _overlay_name(entry: Entry) -> str:
    """Clips in different folders often share a stem."""
    stem = re.sub(r"[^\w-]", "_", entry.path.stem, flags=re.ASCII)[:60]
    options = entry.name, entry.scene, entry.crop, entry.frames, entry.ball, entry.detector
    return f"{stem}-{hashlib.sha256(ascii(options).encode()).hexdigest()[:10]}.mp4"


def draw_clip(folder: Path, entry: Entry, sim: Simulation, result: Score, reference: Any, clip: Clip | None) -> Path:
    """Write the overlay in `folder`, with the plot beside it as a PNG, and return the overlay's path."""
    path = folder / _overlay_name(entry)
    errors = {
        f"rollout-{horizon}": mean_over_balls(
            np.linalg.norm(expected_centers(sim, horizon) - sim.centers, axis=2), np.nan
        )
        for horizon in (1, 5)
    }
    if reference is not None:
        errors["from the reference"] = reference_distances(sim, reference)
    write_overlay(path, sim, result.violations, clip)
    with atomic_path(path.with_suffix(".png")) as draft:
        draft.write_bytes(error_by_frame(errors, sim.scene.context, result.violations, sim.first_frame))
    return path
