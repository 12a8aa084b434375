"""Lettering and lines, which may be drawn over the balls and say nothing about them."""

import cv2
import numpy as np

from .background import PLAIN, difference, disc_mask, is_flat

_INK = 48  # levels
_CHANGING_SHARE = 0.3  # of the frames, in which a caption differs from its median


def find_overlay(frames: np.ndarray, circles: list[np.ndarray], background: np.ndarray) -> np.ndarray | None:
    """(H, W) bool: captions that change, and thin strokes on a plain ground. `circles` are each frame's balls."""
    overlay = _changing_captions(frames, circles, background)
    strokes = difference(background, cv2.medianBlur(background, 5)) > 1.25 * _INK
    if not is_flat(background, PLAIN):  # a picture is full of strokes, so take only the rest of a changing line
        gray, line = cv2.cvtColor(background, cv2.COLOR_RGB2GRAY), overlay.max(axis=1)[:, None] > 0
        smooth = (strokes & ~line).mean() < 0.005
        strokes &= line & (smooth | (gray < 70) | (gray > 185))
    elif strokes.any():
        strokes &= ~_behind_the_balls(strokes, frames, circles)
    overlay = cv2.dilate(overlay | strokes, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return overlay > 0 if 0 < overlay.mean() < 0.25 else None


def _behind_the_balls(strokes: np.ndarray, frames: np.ndarray, circles: list[np.ndarray]) -> np.ndarray:
    """(H, W) bool: the strokes that a ball is seen to cover, such as a grid."""
    count, labels = cv2.connectedComponents(strokes.view(np.uint8))
    votes = np.zeros(count)
    for frame, balls in zip(frames, circles, strict=True):
        crossed = strokes & (disc_mask(strokes.shape, balls, 0, 0.6) > 0)
        # A stroke over a ball still stands out from what lies beside it.
        for y, x in np.argwhere(crossed)[:: 1 + crossed.sum() // 20].tolist():
            beside = frame[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
            votes[labels[y, x]] += 1 if np.ptp(beside, axis=(0, 1)).max() < _INK / 2 else -1
    return np.take(votes > 2, np.asarray(labels, int))


def _changing_captions(frames: np.ndarray, circles: list[np.ndarray], background: np.ndarray) -> np.ndarray:
    """(H, W) uint8: low boxes in which something thinner than a ball keeps changing, away from the balls."""
    boxes = np.zeros(background.shape[:2], np.uint8)
    radius = float(np.median(np.concatenate(circles)[:, 2]))
    thick = np.ones((max(int(0.8 * radius), 5) | 1,) * 2, np.uint8)
    marks = []
    for frame, balls in zip(frames, circles, strict=True):
        changed, near = (difference(frame, background) > _INK).view(np.uint8), disc_mask(boxes.shape, balls, 2, 1.3)
        if (stray := changed & ~near).any():
            marks.append((stray & (cv2.dilate(cv2.morphologyEx(changed, cv2.MORPH_OPEN, thick), thick) == 0), near))
    if len(marks) < _CHANGING_SHARE * len(frames):
        return boxes
    counts = np.add.reduce([mark for mark, _ in marks], dtype=np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(np.minimum(counts, 1), np.ones((3, 7), np.uint8)))
    for label in np.unique(labels[counts > 1]):
        x, y, width, height, _ = stats[label]
        box = np.s_[y + 1 : y + height - 1, x + 2 : x + width - 2]
        lasting = sum(mark[box].any() for mark, _ in marks) >= max(_CHANGING_SHARE * len(frames), 3)
        fringe = (
            np.mean([near[y : y + height, x : x + width].mean() > 0.2 for _, near in marks]) > 0.8
        )  # of a still ball
        boxes[box] |= lasting and not fringe and height < max(0.15 * len(boxes), 20)
    return boxes
