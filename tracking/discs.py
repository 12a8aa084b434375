"""Detections: every disc found in a clip, before any is given an identity."""

from dataclasses import dataclass

import numpy as np

from ..runs.compiled import inner
from .colors import Color

# A disc is one row of floats. Lengths are pixels. SUPPORT is the share of rays that ended on its circle, ARC the share
# of its edge that shows against the background, and MISFIT the mean distance between that edge and the circle.
# CONTRAST is its colour's RGB distance from the background under it, and STEP that from the frame around it.
X, Y, RADIUS, RED, GREEN, BLUE, SOFTNESS, SUPPORT, ARC, MISFIT, CONTRAST, STEP = range(12)
DISC_COLUMNS = 12


@inner
def disc_color(disc: np.ndarray) -> Color:
    return disc[RED], disc[GREEN], disc[BLUE]


@dataclass(frozen=True, eq=False)
class Detections:
    """The discs of all frames in one table; frame t has rows `starts[t]` to `starts[t + 1]`."""

    discs: np.ndarray  # (D, DISC_COLUMNS)
    starts: np.ndarray  # (T + 1,)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def rows(self, frame: int) -> slice:
        return slice(self.starts[frame], self.starts[frame + 1])

    @property
    def frames(self) -> np.ndarray:
        """(D,) the frame of each disc."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @property
    def centers(self) -> np.ndarray:
        return self.discs[:, X : Y + 1]

    @property
    def radii(self) -> np.ndarray:
        return self.discs[:, RADIUS]

    @property
    def colors(self) -> np.ndarray:
        return self.discs[:, RED : BLUE + 1]
