"""Where to look for discs: foreground cells of a coarse grid, each with its depth inside a patch of one paint."""

import numpy as np

from ..runs.compiled import inner
from ..sim.look import HIDDEN
from .colors import pixel, same_paint, squared_distance

_UNBOUNDED = 10_000


@inner
def find_seeds(
    frame: np.ndarray, backdrop: np.ndarray, threshold: float, stride: int, depth: np.ndarray, cells: np.ndarray
) -> int:
    """Fill `depth` (rows + 2, columns + 2; 0 is background) and list its foreground `cells`. Returns their number.

    Cell (row, column) stands for pixel ((row - 1) * stride + stride // 2, (column - 1) * stride + stride // 2).
    """
    count, offset = 0, stride // 2 - stride
    for row in range(1, depth.shape[0] - 1):
        i = row * stride + offset
        for column in range(1, depth.shape[1] - 1):
            j = column * stride + offset
            depth[row, column] = 0
            contrast = squared_distance(pixel(frame, i, j), pixel(backdrop, i, j))
            if (
                contrast > threshold**2
                and contrast > (threshold + backdrop[i, j, 3]) ** 2
                and backdrop[i, j, 3] != HIDDEN
            ):
                depth[row, column] = _UNBOUNDED
                cells[count, 0], cells[count, 1] = row, column
                count += 1
    for n in range(count):
        row, column = cells[n, 0], cells[n, 1]
        i, j = row * stride + offset, column * stride + offset
        nearest = min(depth[row - 1, column], depth[row, column - 1])
        if nearest > 0:
            here = pixel(frame, i, j)
            if not (same_paint(here, pixel(frame, i - stride, j)) and same_paint(here, pixel(frame, i, j - stride))):
                nearest = 0
        depth[row, column] = nearest + 1
    for n in range(count - 1, -1, -1):
        row, column = cells[n, 0], cells[n, 1]
        depth[row, column] = min(depth[row, column], depth[row + 1, column] + 1, depth[row, column + 1] + 1)
    return count
