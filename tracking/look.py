"""What a clip looks like, in pixels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Look:
    """A static background and the balls on it. Pixel (i, j) covers [j, j+1) x [i, i+1); y points down."""

    background: np.ndarray  # (H, W, 3) uint8 RGB
    colors: np.ndarray  # (N, 3) uint8 RGB
    radii: np.ndarray  # (N,) drawn radii, pixels

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.background.shape[1], self.background.shape[0]
