"""One call for both engines."""

from typing import Literal

import numpy as np

from . import exact, stepped
from .scene import Laws


def simulate(
    laws: Laws,
    centers: np.ndarray,
    velocities: np.ndarray,
    frames: int,
    fps: float,
    engine: Literal["auto", "exact", "pymunk"] = "auto",
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and velocities (frames, N, 2) from a state (N, 2), which is frame 0. A NaN ball is absent.

    "auto" is the exact engine, and pymunk for balls that jam in a pile, whose contacts are too many to count.
    """
    if engine not in ("auto", "exact", "pymunk"):
        raise ValueError(f"engine must be 'auto', 'exact' or 'pymunk', not {engine!r}")
    if not np.shape(centers) == np.shape(velocities) == (len(laws.radii), 2) or frames < 1:
        raise ValueError(f"expected at least one frame, and centres and velocities of shape ({len(laws.radii)}, 2)")
    xs, vs = np.empty((2, frames, len(laws.radii), 2))
    xs[0], vs[0] = centers, velocities
    finished = engine != "pymunk" and exact.fill_path(xs, vs, 1 / fps, laws.physics, True)
    if not finished and engine != "exact":
        stepped.fill_path(xs, vs, 1 / fps, laws)
    return xs, vs
