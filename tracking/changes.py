"""Where a picture has changed in a way that no known disc explains, and how much of that the network can afford."""

from typing import NamedTuple

import cv2
import numpy as np

from ..runs.compiled import compiled, inner
from ..sim.look import HIDDEN
from .colors import minus, pixel, plus, squared_distance
from .discs import RADIUS, SMALLEST, SOFTNESS, Hints, X, Y
from .edge import INTERIOR
from .network import Window, level_for

# A point of the grid is bare ground, lies under a disc, or shows something unexplained.
BARE, CLAIMED, CHANGED = range(3)
_STRIDE, _CHANGE = 3, 28.0  # pixels between the grid's points, and the RGB distance that is a change
_TILE = 9  # pixels: changes in neighbouring tiles are one patch
_ROOM = 6  # pixels of a level: a sliver of change may be this far from its ball's centre
# The search earns a pixel of the network's input for so many of the file's, which keeps it cheaper than decoding, but
# no fewer than _LEAST_INCOME a frame. It saves, and spends on one frame, no more than _MOST_CREDIT.
_PIXELS_PER_CREDIT, _LEAST_INCOME, _MOST_CREDIT = 300, 2000, 80_000
_LONGEST_WAIT = 10  # frames without a search


class Grid(NamedTuple):
    """The picture as it was last explained, at a point in the middle of each `stride` pixels."""

    ground: np.ndarray  # (h, w, 3) float32; NaN where a disc has always lain
    background: np.ndarray  # (h, w, 4) float32: a given look's backdrop, or NaN and then 0
    marks: np.ndarray  # (h, w) uint8 BARE, CLAIMED or CHANGED
    light: np.ndarray  # (3,) how much brighter the frame is than `ground`
    stride: int
    threshold: float  # RGB distance


class Changes:
    """One clip's grid, and its budget."""

    def __init__(self, frame: np.ndarray, hints: Hints) -> None:
        look, (height, width, _) = hints.look, frame.shape
        # The smallest disc that may be a given ball still holds a point.
        stride = _STRIDE if look is None else int(np.clip(2**0.5 * SMALLEST * look.radii.min(), 1, min(height, width)))
        self.points = tuple(slice(stride // 2, side // stride * stride, stride) for side in (height, width))
        background = np.tile(np.array([np.nan, np.nan, np.nan, 0], np.float32), (height // stride, width // stride, 1))
        if look is not None:
            background[...] = look.backdrop[self.points]
        marks, threshold = np.zeros(background.shape[:2], np.uint8), _CHANGE if look is None else float(look.threshold)
        self.grid = Grid(background[..., :3].copy(), background, marks, np.zeros(3), stride, threshold)
        self.income = max(height * width * hints.reduction**2 / _PIXELS_PER_CREDIT, _LEAST_INCOME)
        self.credit = float(_MOST_CREDIT)

    @property
    def wait(self) -> int:
        """Frames until there is credit."""
        return int(-self.credit // self.income) + 1

    def earn(self, frames: int, spent: int = 0) -> None:
        self.credit = min(max(self.credit + frames * self.income - spent, -_LONGEST_WAIT * self.income), _MOST_CREDIT)

    def opening_windows(self, frame: np.ndarray, levels: range) -> list[Window]:
        """All of a first frame, but that the costly finest level passes over what is smooth."""
        points = np.ascontiguousarray(frame[self.points])
        self.grid.marks[...] = CHANGED * (cv2.absdiff(points, cv2.blur(points, (7, 7))).max(axis=2) > _CHANGE / 2)
        whole = [Window(level, 0, 0, *frame.shape[1::-1]) for level in levels[1:]]
        return whole + self._windows(levels[:1], {levels[0]})

    def windows(self, levels: range | list[int], usual: set[int]) -> list[Window]:
        """About the CHANGED points, as many as can be afforded: at the `usual` levels first, then the cheapest."""
        windows = sorted(self._windows(levels, usual), key=lambda one: (one.level not in usual, one.cost))
        return windows[: 1 + np.searchsorted(np.cumsum([one.cost for one in windows]), _MOST_CREDIT)]

    def _windows(self, levels: range | list[int], usual: set[int]) -> list[Window]:
        """Each patch at the levels for a ball that could have made it. A slow ball changes only a sliver of itself."""
        marks, pool, windows = self.grid.marks, max(_TILE // self.grid.stride, 1), []
        tiles = cv2.dilate((marks == CHANGED).view(np.uint8), np.ones((pool, pool), np.uint8), anchor=(0, 0))
        patches = cv2.connectedComponentsWithStats(np.ascontiguousarray(tiles[::pool, ::pool]))[2][1:, :4]
        for left, top, width, height in (pool * self.grid.stride * patches).tolist():
            coarsest = max(level_for(max(width, height)), min(levels))
            for level in (level for level in levels if level <= coarsest or level in usual):
                room = max(_ROOM * 2**level - min(width, height) / 2, 0)
                windows.append(Window(level, left - room, top - room, left + width + room, top + height + room))
        return windows

    def accept(self, frame: np.ndarray) -> None:
        """Take what has CHANGED, and has been searched, for ground."""
        changed = self.grid.marks == CHANGED
        self.grid.ground[changed] = frame[self.points][changed] - self.grid.light


@inner
def claim(disc: np.ndarray, grid: Grid) -> None:
    """Mark the points that a disc, with its halo, explains."""
    stride, marks = grid.stride, grid.marks
    x, y, reach = disc[X] / stride - 0.5, disc[Y] / stride - 0.5, (1.1 * disc[RADIUS] + disc[SOFTNESS] + 1) / stride
    for i in range(max(int(y - reach), 0), min(int(y + reach) + 1, marks.shape[0])):
        for j in range(max(int(x - reach), 0), min(int(x + reach) + 1, marks.shape[1])):
            if (i - y) ** 2 + (j - x) ** 2 < reach**2:
                marks[i, j] = CLAIMED


@compiled
def mark_changes(frame: np.ndarray, grid: Grid) -> bool:
    """Mark each BARE point that has CHANGED, and say whether any has. Ground that is first seen is noted."""
    ground, background, marks, stride, half = grid.ground, grid.background, grid.marks, grid.stride, grid.stride // 2
    light, changed = (grid.light[0], grid.light[1], grid.light[2]), False
    for _ in range(3):  # the geometric median of a few points: a video model's light flickers
        total, weights = (0.0, 0.0, 0.0), 1e-9
        for n in range(len(INTERIOR)):
            i, j = int((1 + INTERIOR[n, 1]) * marks.shape[0] / 2), int((1 + INTERIOR[n, 0]) * marks.shape[1] / 2)
            off = minus(pixel(frame, i * stride + half, j * stride + half), pixel(ground, i, j))
            if marks[i, j] == BARE and np.isfinite(off[0]):
                weight = 1 / (np.sqrt(squared_distance(off, light)) + 1)
                total, weights = plus(total, off, weight), weights + weight
        light = total[0] / weights, total[1] / weights, total[2] / weights
    grid.light[0], grid.light[1], grid.light[2] = light
    for i in range(marks.shape[0]):
        for j in range(marks.shape[1]):
            here = minus(pixel(frame, i * stride + half, j * stride + half), light)
            change = squared_distance(here, pixel(ground, i, j))
            if not change < grid.threshold**2 and marks[i, j] == BARE:
                allowed = (grid.threshold + background[i, j, 3]) ** 2
                if np.isnan(change) or squared_distance(here, pixel(background, i, j)) < allowed:
                    ground[i, j, 0], ground[i, j, 1], ground[i, j, 2] = here
                elif background[i, j, 3] != HIDDEN and change > allowed:
                    marks[i, j], changed = CHANGED, True
    return changed
