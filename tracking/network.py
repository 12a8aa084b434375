"""Runs the detector's network on windows of a frame, at any level of its pyramid, through OpenCV."""

import math
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..errors import InputError
from ..runs.compiled import compiled
from .discs import DISC_COLUMNS, RADIUS, SCORE, SIGMA, VISIBLE, X, Y

WEIGHTS = Path(__file__).parent / "weights" / "detector.onnx"
# Each cell of STRIDE pixels predicts the ball whose centre is near it: the offset in cells, the radius in units of
# UNIT_RADIUS, the centre's standard deviation in pixels, and the visible share.
STRIDE, UNIT_RADIUS = 4, 8.0
LOGIT, DX, DY, LOG_RADIUS, LOG_SIGMA, VISIBLE_LOGIT = range(6)
OUTPUTS = 6
BEYOND = 128  # the grey that the network is shown outside a picture

_GRAIN = 16  # pixels: the network's sides are multiples of this
BEST_RADIUS = 5.5  # pixels: a level of the pyramid is for radii from this to twice this
_LEAST_RADIUS, _MOST_RADIUS = 3.5, 16.0  # pixels: what a level may report
TINIEST = 1.6  # pixels: what the finest level may report
_FAINTEST = 0.07  # the least score that is reported
_VAGUE = 0.09  # of a radius plus a cell: a larger sigma lowers the score
DUPLICATE = 0.6  # radii: centres nearer than this are one ball's, unless one disc is as much smaller


_loaded = threading.local()  # a network holds its activations, so threads cannot share one


class Window(NamedTuple):
    """Where to look for centres, in the frame's pixels. Level n shows the frame at 2 ** -n of its size."""

    level: int
    left: float
    top: float
    right: float
    bottom: float

    @property
    def cost(self) -> float:
        """Pixels of the network's input."""
        zoom = 2.0**self.level
        return ((self.right - self.left) / zoom + 2 * _GRAIN) * ((self.bottom - self.top) / zoom + 2 * _GRAIN)


def level_for(radius: float) -> int:
    """The level at which the network sees a ball of that radius best."""
    return max(math.floor(math.log2(radius / BEST_RADIUS)), -1)


class Network:
    """`cost` counts the pixels that it has been run on."""

    def __init__(self, weights: Path, finest: int) -> None:
        self.weights, self.finest, self.cost = weights, finest, 0

    def __call__(self, frame: np.ndarray, windows: Iterable[Window]) -> np.ndarray:
        """Discs (n, DISC_COLUMNS) in the windows of a frame (H, W, 3), with duplicates between windows."""
        by_level: dict[int, list[tuple[int, ...]]] = {}
        for window in windows:
            by_level.setdefault(window.level, []).append(_box(window, frame.shape))
        found = [np.empty((0, DISC_COLUMNS))]
        for level, boxes in by_level.items():
            found += [self._run(frame, level, box) for box in _merged(boxes)]
        return np.concatenate(found)

    def _run(self, frame: np.ndarray, level: int, box: tuple[int, ...]) -> np.ndarray:
        zoom, (left, top, right, bottom) = 2.0**level, box
        columns, rows = (int(side / zoom) for side in frame.shape[1::-1])
        x0, y0, x1, y1 = max(left, 0), max(top, 0), min(right, columns), min(bottom, rows)
        if x1 - x0 < 2 or y1 - y0 < 2:
            return np.empty((0, DISC_COLUMNS))
        piece = frame[int(y0 * zoom) : int(y1 * zoom), int(x0 * zoom) : int(x1 * zoom)]
        for _ in range(level):
            piece = halved(piece)
        if level < 0:
            piece = cv2.resize(piece, None, fx=1 / zoom, fy=1 / zoom)
        picture = np.full((1, 3, bottom - top, right - left), BEYOND, np.float32)
        picture[0, :, y0 - top :, x0 - left :][:, : len(piece), : piece.shape[1]] = piece.transpose(2, 0, 1)
        network = _network(self.weights)
        network.setInput(picture)
        self.cost += picture.size // 3
        # A ball that the window cuts is left to another window; one that the picture's border cuts is not.
        inside = np.array([left > 0, top > 0, right < columns, bottom < rows])
        discs = _decode(network.forward()[0], inside, TINIEST / zoom if level <= self.finest else _LEAST_RADIUS)
        discs[:, X : Y + 1] += left, top
        discs[:, [X, Y, RADIUS, SIGMA]] *= zoom
        return discs


def halved(picture: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """The mean of each 2 x 2 pixels; an odd last row or column is dropped."""
    height, width = len(picture) // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), out, interpolation=cv2.INTER_AREA)


def _network(weights: Path) -> Any:
    networks = vars(_loaded)
    if (key := str(weights)) not in networks:
        try:
            network = cv2.dnn.readNetFromONNX(np.fromfile(weights, np.uint8))
            network.setInput(np.zeros((1, 3, _GRAIN, _GRAIN), np.float32))
            shape = network.forward().shape
        except cv2.error:
            shape = ()
        if shape != (1, OUTPUTS, _GRAIN // STRIDE, _GRAIN // STRIDE):
            raise InputError(f"{weights}: not a detector; give a file that 'physcorr train' wrote")
        networks[key] = network
    return networks[key]


def _box(window: Window, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A window in its level's pixels, with room for a ball about any centre in it."""
    zoom, spans = 2.0**window.level, []
    for low, high, side in ((window.left, window.right, shape[1]), (window.top, window.bottom, shape[0])):
        low, high = max(low / zoom - _GRAIN, -STRIDE), min(high / zoom + _GRAIN, side / zoom + STRIDE)
        length = max(int(-((low - high) // _GRAIN)), 1) * _GRAIN
        start = 2 * round((low + high - length) / 4)
        spans.append((start, start + length))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]


def _merged(boxes: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """The boxes, joined wherever one around two is less work."""

    def area(box: tuple[int, ...]) -> int:
        return (box[2] - box[0]) * (box[3] - box[1])

    merged: list[tuple[int, ...]] = []
    for box in sorted(boxes, key=area, reverse=True):
        for other in merged[:]:
            left, top = min(box[0], other[0]), min(box[1], other[1])
            right, bottom = max(box[2], other[2]), max(box[3], other[3])
            both = left, top, right + (left - right) % _GRAIN, bottom + (top - bottom) % _GRAIN
            if area(both) <= area(box) + area(other):
                merged.remove(other)
                box = both
        merged.append(box)
    return merged


@compiled
def _decode(cells: np.ndarray, inside: np.ndarray, least_radius: float) -> np.ndarray:
    """One disc for each group of cells (OUTPUTS, h, w) that agree, as their mean weighted by score and precision."""
    _, height, width = cells.shape
    votes, count = np.empty((height * width, VISIBLE + 1)), 0
    for i in range(height):
        for j in range(width):
            if cells[LOGIT, i, j] > np.log(_FAINTEST / (1 - _FAINTEST)):
                vote, cell = votes[count], cells[:, i, j]
                vote[X], vote[Y] = STRIDE * (j + 0.5 + cell[DX]), STRIDE * (i + 0.5 + cell[DY])
                vote[RADIUS], vote[SIGMA] = UNIT_RADIUS * np.exp(cell[LOG_RADIUS]), np.exp(cell[LOG_SIGMA])
                # Between the balls of a heap, a cell is sure that one is near, and cannot say where.
                vagueness = 1 + (vote[SIGMA] / (_VAGUE * (vote[RADIUS] + STRIDE))) ** 6
                vote[SCORE] = 1 / (1 + vagueness * np.exp(-cell[LOGIT]))
                vote[VISIBLE], count = 1 / (1 + np.exp(-cell[VISIBLE_LOGIT])), count + (vote[SCORE] > _FAINTEST)
    discs, found = np.zeros((count, DISC_COLUMNS)), 0
    while count:
        best, disc, total = 0, discs[found], 0.0
        for n in range(count):
            best = n if votes[n, SCORE] > votes[best, SCORE] else best
        x, y, radius, score, left = votes[best, X], votes[best, Y], votes[best, RADIUS], votes[best, SCORE], 0
        for n in range(count):
            same = np.hypot(votes[n, X] - x, votes[n, Y] - y) < max(DUPLICATE * radius, STRIDE / 2)
            weight = same * (votes[n, SCORE] / votes[n, SIGMA]) ** 2
            for column in range(VISIBLE + 1):
                disc[column] += weight * votes[n, column]
                votes[left, column] = votes[n, column]
            total, left = total + weight, left + (not same)
        cut = inside[0] * (radius - x), inside[1] * (radius - y)
        beyond = inside[2] * (x + radius - STRIDE * width), inside[3] * (y + radius - STRIDE * height)
        kept = max(max(cut), max(beyond)) <= 0 and least_radius < radius < _MOST_RADIUS
        for column in range(VISIBLE + 1):
            disc[column] *= kept / total
        disc[SCORE], found, count = score * kept, found + kept, left
    return discs[:found]


@compiled
def distinct(discs: np.ndarray, settled: int) -> np.ndarray:
    """(n,) which discs are no duplicate of a surer one. The first `settled` are kept in any case."""
    kept, merits = np.ones(len(discs), np.bool_), discs[:, SCORE] * discs[:, RADIUS] / discs[:, SIGMA]
    for n in range(settled, len(discs)):
        for m in range(len(discs)):
            small, large = min(discs[n, RADIUS], discs[m, RADIUS]), max(discs[n, RADIUS], discs[m, RADIUS])
            same = np.hypot(discs[n, X] - discs[m, X], discs[n, Y] - discs[m, Y]) < DUPLICATE * large
            kept[n] &= not (
                same and small > DUPLICATE * large and kept[m] and (m < settled or (merits[m], m) > (merits[n], n))
            )
    return kept
