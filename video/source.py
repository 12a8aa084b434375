"""What every kind of input provides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Source:
    """Evenly timed frames of one size."""

    size: tuple[int, int]  # width, height
    fps: float | None
    held: np.ndarray  # (T,) bool: the frame only repeats the last, to fill a gap in the file's timestamps

    def frames(self) -> Iterator[np.ndarray]:
        """Yield exactly T frames (H, W, 3) uint8 RGB, from the start; each is valid until the next is asked for."""
        raise NotImplementedError
