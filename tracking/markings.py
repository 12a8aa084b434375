"""Rings, and balls with numbers, spots or logos: painted over, so that the search for discs meets plain ones."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..sim.look import Look
from .background import colors_at, difference

_SAME = 45  # levels, in the channel that differs most
_LEAST_AREA = 60  # pixels: a smaller ball has no room for a marking
_LEAST_OUTLINE = 10  # pixels around a hole
_RING_SHARE, _MARKED_SHARE = 0.2, 0.08  # of the balls' area
_SHAPES_TRIED = 4
_SQUARE = np.ones((3, 3), np.uint8)


def shows_markings(frames: np.ndarray, look: Look) -> bool:
    """Whether, in every frame, what moves is drawn hollow or has markings."""
    for frame in frames:
        contrast = difference(frame, look.background)
        foreground = (contrast > look.threshold).view(np.uint8)
        hollow = sum(map(cv2.contourArea, _round_holes(foreground, 0.7)))
        if hollow <= _RING_SHARE * np.count_nonzero(contrast > 2 * look.threshold):
            shapes = [shape for shape in _shapes(foreground) if _roundness(shape) > 0.7][:_SHAPES_TRIED]
            marked = sum(cv2.contourArea(hole) for shape in shapes for hole, _ in _markings(frame, contrast, shape))
            if marked <= _MARKED_SHARE * sum(map(cv2.contourArea, shapes)):
                return False
    return True


def painted_over(frames: np.ndarray, look: Look) -> np.ndarray:
    """The frames with each marking filled in the paint around it, and each ring in its own ink."""
    frames = frames.copy()
    for frame in frames:
        contrast = difference(frame, look.background)
        foreground = (contrast > look.threshold).view(np.uint8)
        for hole in _round_holes(foreground, 0.7):
            cv2.fillPoly(frame, [hole], _ring_ink(frame, contrast, hole).tolist())
        for shape in _shapes(foreground):
            for hole, paint in _markings(frame, contrast, shape):
                cv2.fillPoly(frame, [hole], paint.tolist())
    return frames


def _ring_ink(frame: np.ndarray, contrast: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The colour of the boldest pixels around a hole: a thin ring is mostly a blend with the background."""
    middle = hole.mean(axis=0)
    outward = (hole - middle) / np.linalg.norm(hole - middle, axis=2, keepdims=True)
    x, y = np.rint(hole + outward * np.arange(3)[:, None]).astype(int).reshape(-1, 2).T
    x, y = x.clip(0, frame.shape[1] - 1), y.clip(0, frame.shape[0] - 1)
    boldest = np.argsort(contrast[y, x])[-len(hole) // 2 :]
    return np.median(frame[y[boldest], x[boldest]], axis=0)


def _shapes(foreground: np.ndarray) -> list[np.ndarray]:
    """The outlines (k, 1, 2) of the balls, or of groups that touch, largest first."""
    outlines = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sorted((line for line in outlines if cv2.contourArea(line) > _LEAST_AREA), key=cv2.contourArea, reverse=True)


def _markings(frame: np.ndarray, contrast: np.ndarray, shape: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The outline of each roundish patch that a paint of the shape's rim encloses, and that paint."""
    x, y, width, height = cv2.boundingRect(shape)
    patch, inside = frame[y : y + height, x : x + width], np.zeros((height, width), np.uint8)
    cv2.fillPoly(inside, [shape], 1, offset=(-x, -y))
    outer, inner = (cv2.erode(inside, _SQUARE, iterations=depth, borderValue=0) for depth in (2, 3))
    rim = outer > inner
    for paint in _paints(patch[rim & (contrast[y : y + height, x : x + width] > 1.5 * _SAME)]):  # and so no halo
        painted = cv2.inRange(patch, paint - _SAME, paint + _SAME)
        for hole in _round_holes(painted, 0.5):
            if _is_marking(patch, painted, hole, paint):
                yield hole + np.array([x, y], np.int32), paint


def _is_marking(patch: np.ndarray, painted: np.ndarray, hole: np.ndarray, paint: np.ndarray) -> bool:
    """A highlight differs less from the paint, and the soft edge or the outline of a plain ball is thinner."""
    within = cv2.fillPoly(np.zeros_like(painted), [hole], 1) > painted
    middle = hole.mean(axis=0)
    thick = colors_at(painted, np.rint(middle + 1.25 * (hole - middle))).mean() > 0.6 * 255
    return bool(thick and np.median(np.abs(patch[within] - paint).max(axis=1)) > 2.2 * _SAME)


def _paints(pixels: np.ndarray) -> Iterator[np.ndarray]:
    """The colours that many of the pixels (n, 3) have, commonest first."""
    pixels, least = pixels.astype(np.int16), max(8, len(pixels) // 16)
    while len(pixels) >= least:
        alike = np.abs(pixels[:: 1 + len(pixels) // 12, None] - pixels).max(axis=2) < _SAME
        same = alike[alike.sum(axis=1).argmax()]
        if same.sum() < least:
            break
        yield pixels[same].mean(axis=0)
        pixels = pixels[~same]


def _round_holes(ink: np.ndarray, roundness: float) -> list[np.ndarray]:
    """The outlines (k, 1, 2) of the holes in `ink` (H, W) of at least that roundness. They run along the ink."""
    padded = cv2.copyMakeBorder(ink, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    outlines, tree = cv2.findContours(padded, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(-1, -1))
    holes = [line for n, line in enumerate(outlines) if tree[0, n, 3] >= 0 and len(line) > _LEAST_OUTLINE]
    return [hole for hole in holes if _roundness(hole) > roundness]


def _roundness(outline: np.ndarray) -> float:
    """The share of the circle around it that an outline fills."""
    return cv2.contourArea(outline) / (np.pi * cv2.minEnclosingCircle(outline)[1] ** 2)
