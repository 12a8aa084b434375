"""Frames to detections. Each frame is read by itself, so no frame can influence another's discs."""

from collections.abc import Iterable

import numpy as np

from ..runs.compiled import compiled, inner, read_only
from ..sim.look import Look
from .blobs import center_on_mass
from .colors import pixel, same_paint, squared_distance
from .discs import ARC, BLUE, DISC_COLUMNS, GREEN, RADIUS, RED, SUPPORT, Detections, X, Y, disc_color
from .echoes import drop_echoes, is_repeat
from .edge import RING_COLUMNS, SECTOR_COLUMNS, SECTORS, refine
from .markings import painted_over
from .outline import RAYS, best_circle, cast_rays
from .paint import measure_contrast, read_inside
from .prepare import lit_runs
from .seeds import find_seeds

# Discs are sought between these multiples of the look's smallest and largest radius.
SMALLEST, LARGEST = 0.4, 1.7
_MIN_RADIUS = 1.2
_MIN_SUPPORT = 0.2
_SPARE_DISCS = 16
_SEEDS_PER_DISC = 6  # bounds the work on a frame of noise


def detect(chunks: Iterable[np.ndarray], look: Look, radius_range: tuple[float, float] | None = None) -> Detections:
    """Every disc in blocks of (t, H, W, 3) uint8 frames, whether or not it is one of the look's balls.

    `radius_range`, in pixels, replaces the sizes that the look's balls suggest; the look then needs no balls.
    """
    smallest, largest = radius_range or (SMALLEST * look.radii.min(), LARGEST * look.radii.max())
    sizes = max(float(smallest), _MIN_RADIUS), float(largest)
    most = 2 * len(look.radii) + _SPARE_DISCS if radius_range is None else 160
    edge = float(look.threshold), float(look.softness)
    tables, counts = [np.empty((0, DISC_COLUMNS))], [np.zeros(1, np.int64)]
    for chunk in chunks:
        if chunk.shape[1:] != look.background.shape or chunk.dtype != np.uint8:
            raise ValueError(f"expected uint8 frames of shape {look.background.shape}, got {chunk.shape[1:]}")
        for frames, backdrop in lit_runs(painted_over(chunk, look) if look.hollow else chunk, look):
            discs, found = np.empty((len(frames) * most, DISC_COLUMNS)), np.zeros(len(frames), np.int64)
            _detect_frames(read_only(frames), read_only(backdrop), look.balls, edge, sizes, discs, found)
            tables.append(discs[: found.sum()].copy())
            counts.append(found)
    return Detections(np.concatenate(tables), np.cumsum(np.concatenate(counts)))


@compiled
def _detect_frames(
    frames: np.ndarray,
    backdrop: np.ndarray,
    balls: np.ndarray,
    edge: tuple[float, float],
    sizes: tuple[float, float],
    table: np.ndarray,
    found: np.ndarray,
) -> None:
    threshold, softness = edge
    stride = max(int(1.35 * sizes[0]), 1)  # the smallest disc still holds a point of the grid
    step = max(0.3 * sizes[0], 1.0)
    rows, columns = (frames.shape[1] - 1 - stride // 2) // stride + 1, (frames.shape[2] - 1 - stride // 2) // stride + 1
    depth, cells = np.zeros((rows + 2, columns + 2), np.int64), np.empty((rows * columns, 2), np.int64)
    contrast, ends = np.empty(int((2 * sizes[1] + softness) / step) + 3), np.empty((RAYS, 4))
    ring = np.empty((int(8 * (sizes[1] + 4) * (3.5 + softness)), RING_COLUMNS))
    sectors = np.empty((SECTORS, SECTOR_COLUMNS))
    slack, most, first = 0.45 + 0.1 * softness + 0.15 * step, len(table) // max(len(frames), 1), 0
    for t in range(len(frames)):
        frame, discs = frames[t], table[first : first + most]
        waiting = find_seeds(frame, backdrop, threshold, stride, depth, cells)
        count = found[t]
        for _ in range(_SEEDS_PER_DISC * most):
            waiting, row, column = _deepest(depth, cells, waiting)
            if waiting == 0 or count == most:
                break
            i, j = (row - 1) * stride + stride // 2, (column - 1) * stride + stride // 2
            cast_rays(frame, backdrop, (i, j), threshold, softness, step, contrast, ends)
            (x, y, radius), support = best_circle(ends, slack, sizes[0], sizes[1])
            disc = discs[count]
            disc[RED], disc[GREEN], disc[BLUE] = pixel(frame, i, j)
            # Whatever came of this seed, its neighbours would give the same.
            disc[X], disc[Y], disc[RADIUS] = j + 0.5, i + 0.5, (0.5 * depth[row, column] + 0.6) * stride
            _retire(frame, depth, stride, disc, 0.0)
            if support >= _MIN_SUPPORT:
                disc[X], disc[Y], disc[RADIUS], disc[SUPPORT] = j + 0.5 + x, i + 0.5 + y, radius, support
                if read_inside(frame, backdrop, disc, threshold):
                    _retire(frame, depth, stride, disc, 1 + 0.6 * softness + 0.08 * radius)
                    count += not is_repeat(discs, count)
        for attempt in range(2):  # an echo hides part of its ball's edge, so fit that again without it
            for n in range(count):
                if attempt == 0 or discs[n, ARC] < 0.75:
                    refine(
                        frame, backdrop, discs[:count], n, _expected_radius(discs[n], balls), softness, ring, sectors
                    )
                    measure_contrast(frame, backdrop, discs[n])
            found[t] = drop_echoes(discs[:count], sizes[0])
            if found[t] == count:
                break
            count = found[t]
        for n in range(found[t]):
            center_on_mass(frame, backdrop, discs[: found[t]], n)
        first += found[t]


@inner
def _deepest(depth: np.ndarray, cells: np.ndarray, count: int) -> tuple[int, int, int]:
    """Drop retired cells from the list. Returns how many are left, and the deepest one."""
    left = deepest = row = column = 0
    for n in range(count):
        r, c = cells[n, 0], cells[n, 1]
        if depth[r, c] > 0:
            cells[left, 0], cells[left, 1] = r, c
            left += 1
            if depth[r, c] > deepest:
                deepest, row, column = depth[r, c], r, c
    return left, row, column


@inner
def _retire(frame: np.ndarray, depth: np.ndarray, stride: int, disc: np.ndarray, rim: float) -> None:
    """Take out of the search the cells that a disc explains: those of its paint, and all within `rim` of its edge."""
    x, y, outer, core = disc[X], disc[Y], disc[RADIUS] + rim, max(disc[RADIUS] - rim, 0.0)
    color, offset = disc_color(disc), stride // 2 - stride
    for row in range(max(int((y - outer) / stride), 1), min(int((y + outer) / stride) + 2, depth.shape[0] - 1)):
        for column in range(max(int((x - outer) / stride), 1), min(int((x + outer) / stride) + 2, depth.shape[1] - 1)):
            i, j = row * stride + offset, column * stride + offset
            away = (j + 0.5 - x) ** 2 + (i + 0.5 - y) ** 2
            if depth[row, column] and away < outer**2 and (away > core**2 or same_paint(pixel(frame, i, j), color)):
                depth[row, column] = 0


@inner
def _expected_radius(disc: np.ndarray, balls: np.ndarray) -> float:
    """The radius of the ball (a row of radius, R, G, B) that the disc most resembles; NaN if there are none."""
    radius, least = np.nan, np.inf
    for n in range(len(balls)):
        unlike = squared_distance(disc_color(disc), (balls[n, 1], balls[n, 2], balls[n, 3])) / 30.0**2
        unlike += ((disc[RADIUS] / balls[n, 0] - 1) / 0.1) ** 2
        if unlike < least:
            radius, least = balls[n, 0], unlike
    return radius
