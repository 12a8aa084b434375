"""What is done to frames and their background before discs are sought. Each frame is treated by itself."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from .background import difference
from .look import Look

_LEVEL_STEP = 8  # smaller changes of light do no harm
_LEAST_HOLE = 5  # pixels across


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


def shows_rings(frames: np.ndarray, look: Look) -> bool:
    """Whether what moves is drawn hollow, or with a middle of the background's colour."""
    for frame in frames:
        contrast = difference(frame, look.background)
        area = sum(cv2.contourArea(outline) for outline in _round_holes(contrast, look))
        if area <= 0.2 * np.count_nonzero(contrast > 2 * look.threshold):
            return False
    return True


def filled_rings(frames: np.ndarray, look: Look) -> np.ndarray:
    """The frames with each ring filled in its own ink."""
    frames = frames.copy()
    for frame in frames:
        contrast = difference(frame, look.background)
        for outline in _round_holes(contrast, look):
            middle = outline.mean(axis=0)
            outward = (outline - middle) / np.linalg.norm(outline - middle, axis=2, keepdims=True)
            x, y = np.rint(outline + outward * np.arange(3)[:, None]).astype(int).reshape(-1, 2).T
            x, y = x.clip(0, look.size[0] - 1), y.clip(0, look.size[1] - 1)
            boldest = np.argsort(contrast[y, x])[-len(outline) // 2 :]
            ink = np.median(frame[y[boldest], x[boldest]], axis=0)
            cv2.fillPoly(frame, [outline], ink.tolist())
    return frames


def _round_holes(contrast: np.ndarray, look: Look) -> list[np.ndarray]:
    """The outlines (k, 1, 2) of the foreground's round holes, which run along the ink's inner side."""
    ink = cv2.copyMakeBorder((contrast > look.threshold).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    outlines, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(-1, -1))
    holes = [outline for n, outline in enumerate(outlines) if tree[0, n, 3] >= 0 and len(outline) > 2 * _LEAST_HOLE]
    return [hole for hole in holes if cv2.contourArea(hole) > 0.7 * np.pi * cv2.minEnclosingCircle(hole)[1] ** 2]
