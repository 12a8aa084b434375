"""Numbers, spots and logos on balls. They are painted over, so that the search for discs meets plain ones."""

from collections.abc import Iterator

import cv2
import numpy as np

_SAME = 45  # levels, in the channel that differs most
_LEAST_AREA = 60  # pixels: a smaller ball has no room for a marking
_MOST_PAINTS = 8  # in one group of balls that touch

Marking = tuple[np.ndarray, list[float]]  # an outline (k, 1, 2), and the paint around it


def find_markings(frame: np.ndarray, foreground: np.ndarray) -> Iterator[Marking]:
    """The roundish patches that one paint encloses, within the `foreground` (H, W) uint8."""
    for outline in cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(outline) < _LEAST_AREA:
            continue
        x, y, width, height = cv2.boundingRect(outline)
        patch, shape = frame[y : y + height, x : x + width], np.zeros((height, width), np.uint8)
        cv2.fillPoly(shape, [outline], 1, offset=(-x, -y))
        inner = cv2.erode(shape, np.ones((3, 3), np.uint8), iterations=2, borderValue=0)
        rim = (inner > cv2.erode(inner, np.ones((3, 3), np.uint8), borderValue=0)) & (foreground[y:, x:][:height, :width] > 0)
        for paint in _paints(patch[rim]):
            painted = cv2.inRange(patch, paint - _SAME, paint + _SAME)
            for hole in round_holes(painted, 0.5):
                yield hole + np.int32([x, y]), paint.tolist()


def _paints(pixels: np.ndarray) -> Iterator[np.ndarray]:
    """The colours that many of the pixels (n, 3) have, commonest first."""
    pixels, least = pixels.astype(float), max(8, len(pixels) // (2 * _MOST_PAINTS))
    while len(pixels) >= least:
        alike = np.abs(pixels[:: 1 + len(pixels) // 24, None] - pixels).max(axis=2) < _SAME
        same = alike[alike.sum(axis=1).argmax()]
        if same.sum() < least:
            break
        yield pixels[same].mean(axis=0)
        pixels = pixels[~same]


def round_holes(ink: np.ndarray, roundness: float) -> list[np.ndarray]:
    """The outlines (k, 1, 2) of the holes in `ink` (H, W) that fill that share of a circle. They run along the ink."""
    padded = cv2.copyMakeBorder(ink, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    outlines, tree = cv2.findContours(padded, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE, offset=(-1, -1))
    holes = [outline for n, outline in enumerate(outlines) if tree[0, n, 3] >= 0 and len(outline) > 10]
    return [hole for hole in holes if cv2.contourArea(hole) > roundness * np.pi * cv2.minEnclosingCircle(hole)[1] ** 2]
