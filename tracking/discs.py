"""Detections: every disc found in a clip, before any is given an identity; and the interface of what finds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..sim import Look

# A disc is one row of floats, with lengths in pixels. A detector gives the first six:
X, Y, RADIUS = range(3)
SCORE = 3  # the chance that it is a ball
SIGMA = 4  # the standard deviation of X and of Y
VISIBLE = 5  # the share of it that nothing covers
# The edge fit adds the rest:
RED, GREEN, BLUE = 6, 7, 8
SPREAD = 9  # of its colours about that one, as an RGB distance
CONTRAST = 10  # its RMS distance in RGB from the background picture under it
SOFTNESS = 11  # the width over which its edge fades
ARC = 12  # the share of its edge that shows
MISFIT = 13  # the mean distance of that edge from the circle; 0 if there was no fit
INTRUSION = 14  # how much moves against it that is no ball; see `intrusion`
DISC_COLUMNS = 15
LENGTHS = [X, Y, RADIUS, SIGMA, SOFTNESS, MISFIT]

SMALLEST, LARGEST = 0.4, 1.7  # a disc between these multiples of a ball's radius may be that ball
FIRST_STEP = 12.0  # radii a frame that a ball may move, before its velocity is known
LIKELY, CERTAIN = 0.5, 0.85  # scores
FOREGROUND = 20.0  # the contrast of a disc that is not part of the background
COVERED = 0.75  # a ball of which less is visible is passing behind something


@dataclass(frozen=True, eq=False)
class Detections:
    """The discs of all frames in one table; frame t has rows `starts[t]` to `starts[t + 1]`."""

    discs: np.ndarray  # (D, DISC_COLUMNS)
    starts: np.ndarray  # (T + 1,)

    @classmethod
    def of(cls, frames: Sequence[ArrayLike]) -> Detections:
        """From each frame's rows of x, y, radius, score, sigma and visible share."""
        tables = [np.asarray(rows, float).reshape(-1, VISIBLE + 1) for rows in frames]
        discs = np.pad(np.concatenate(tables), ((0, 0), (0, DISC_COLUMNS - VISIBLE - 1)))
        return cls(discs, np.cumsum([0, *map(len, tables)]))

    @classmethod
    def joined(cls, parts: Sequence[Detections]) -> Detections:
        counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        return cls(np.concatenate([part.discs for part in parts]), np.cumsum(counts))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def rows(self, frame: int) -> slice:
        return slice(self.starts[frame], self.starts[frame + 1])

    def until(self, stop: int) -> Detections:
        return Detections(self.discs[: self.starts[stop]], self.starts[: stop + 1])

    def where(self, kept: np.ndarray) -> Detections:
        """The discs marked in `kept` (D,)."""
        return Detections(self.discs[kept], np.append(0, np.cumsum(kept))[self.starts])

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


class Point(NamedTuple):
    """A place on a ball, in the pixels of one frame."""

    x: float
    y: float
    frame: int = 0


class Hints(NamedTuple):
    """What is known of a clip beforehand, in the pixels of the frames that a detector is shown."""

    points: Sequence[Point] = ()  # on the balls to follow
    look: Look | None = None  # a given scene's; a frame's discs must then owe nothing to later frames
    reduction: int = 1  # how many of the file's pixels span one of these


class Detector(Protocol):
    """Finds balls in frames. It is sent to worker processes, so it must be picklable."""

    def start(self, hints: Hints) -> Callable[[np.ndarray], Detections]:
        """A function for one clip, which is called with its blocks of frames (t, H, W, 3) uint8 RGB, in order."""
