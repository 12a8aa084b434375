"""What every kind of input provides, and how large it may be."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError

MOST_SIDE, MOST_FRAMES = 8192, 200_000


def check_limits(size: tuple[int, int], frames: int) -> None:
    """Refuse a clip that is too large, before any of it is decoded."""
    if max(size) > MOST_SIDE:
        raise InputError(f"a {size[0]}x{size[1]} picture is over the limit of {MOST_SIDE} pixels a side; scale it down")
    if frames > MOST_FRAMES:
        raise InputError(f"the clip is over the limit of {MOST_FRAMES} frames; split it")


@dataclass(frozen=True, eq=False)
class Source:
    """Frames of one size."""

    size: tuple[int, int]  # width, height
    fps: float | None
    held: np.ndarray  # (T,) bool: the frame only repeats the last, to fill a gap in the file's timestamps
    times: np.ndarray | None = field(default=None, kw_only=True)  # (T,) seconds, if they fit no even grid

    def frames(self) -> Iterator[np.ndarray]:
        """Yield exactly T frames (H, W, 3) uint8 RGB, from the start; each is valid until the next is asked for."""
        raise NotImplementedError
