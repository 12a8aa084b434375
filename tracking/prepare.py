"""What is done to frames and their background before discs are sought. Each frame is treated by itself."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from ..sim.look import Look

_LEVEL_STEP = 8  # smaller changes of light do no harm


def lit_runs(frames: np.ndarray, look: Look) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Runs of frames, each with the look's backdrop in their light: a video model's ground flickers and drifts."""
    rows, columns = (slice(side // 14, None, max(side // 7, 1)) for side in frames.shape[1:3])
    changes = frames[:, rows, columns] - look.background[rows, columns].astype(np.int16)
    changes = np.sort(changes.reshape(len(frames), -1, 3), axis=1)
    levels = np.rint(changes[:, changes.shape[1] // 2] / _LEVEL_STEP) * _LEVEL_STEP
    starts = [0, *(1 + np.flatnonzero(np.diff(levels, axis=0).any(axis=1))), len(frames)]
    for start, stop in pairwise(starts):
        level = levels[start]
        yield frames[start:stop], cv2.add(look.backdrop, np.append(level, 0.0)) if level.any() else look.backdrop
