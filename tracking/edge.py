"""Sub-pixel circles: how much of each pixel near the edge a ball covers says where that edge lies."""

from typing import NamedTuple

import numpy as np

from ..runs.compiled import compiled, inner
from ..sim.look import HIDDEN
from .colors import SAME_COLOR, Color, disc_color, dot, edge_dot, minus, pixel, pixel_near, plus, squared_distance
from .discs import (
    ARC,
    BLUE,
    CERTAIN,
    CONTRAST,
    DISC_COLUMNS,
    FOREGROUND,
    GREEN,
    MISFIT,
    RADIUS,
    RED,
    SCORE,
    SIGMA,
    SOFTNESS,
    SPREAD,
    X,
    Y,
)

_SECTORS = 16
_NORMALS = np.array([(np.cos(a), np.sin(a)) for a in (np.arange(_SECTORS) + 0.5) * 2 * np.pi / _SECTORS])
_TAN_SECTOR = np.tan(2 * np.pi / _SECTORS)
# Points spread evenly over most of a unit disc, as a sunflower's seeds are.
INTERIOR = np.array([np.sqrt((n + 0.5) / 32) * np.array([np.cos(2.4 * n), np.sin(2.4 * n)]) for n in range(25)])
# Columns of the scratch array with one row a sector. _PAINT is the colour inside the edge, and _LIGHT is how the
# ground outside it differs from the background picture: by a shadow, a flicker, or wholly if there is no picture.
_PULL, _STIFFNESS, _NORMAL_X, _NORMAL_Y, _PAINT, _LIGHT, _SECTOR_COLUMNS = 0, 1, 2, 3, 4, 7, 10
_MOST_RING_PIXELS = 1 << 15
_FAINT_CONTRAST, _HUE_WEIGHT = 25.0, 0.1  # levels: a fainter edge counts less; one of hue alone counts by this weight
# Video keeps chroma at half resolution, so brightness places an edge, unless it varies within the ball or the ground.
_CHROMA_WEIGHT, _SHADING_LEVELS = 0.02, 4.0
_NOISE_LEVELS = 7.0  # smaller differences between sectors are compression's
CLEAN_SIGMA, CLEAN_ARC = 0.12, 0.55  # pixels, and a share: a fit this good needs no other opinion
_CLEAN_ODDS, _LEAST_ROUND = 20.0, 3.0  # how far it raises the odds of a ball; but under this radius, all is round
_MOST_SHIFT = 0.35  # radii: a fit that ends farther from the detector's circle has found another edge


class Scratch(NamedTuple):
    ring: np.ndarray  # x, y, cover, weight and sector of each pixel near an edge
    sectors: np.ndarray
    before: np.ndarray  # a disc as it was before its fit


def scratch() -> Scratch:
    return Scratch(np.empty((_MOST_RING_PIXELS, 5)), np.empty((_SECTORS, _SECTOR_COLUMNS)), np.empty(DISC_COLUMNS))


@compiled
def is_clean(disc: np.ndarray) -> bool:
    """Whether the disc's edge was fitted, and is plainly a circle."""
    return disc[SIGMA] < CLEAN_SIGMA and disc[ARC] > CLEAN_ARC


@compiled
def measure(
    frame: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, chosen: np.ndarray, fuse: bool, work: Scratch
) -> None:
    """Give the `chosen` (n,) of a frame's discs their colour, and fit their edges. `backdrop` is a `Look`'s, or zeros.

    A clean fit replaces the detector's circle. With `fuse`, any other is averaged with it, by their precisions.
    """
    before = work.before
    for n in range(len(discs)):
        if not chosen[n]:
            continue
        disc = discs[n]
        read_color(frame, backdrop, discs, n)
        for column in range(DISC_COLUMNS):
            before[column] = disc[column]
        for _ in range(2):  # the first may show that the edge is softer than was thought
            softness = disc[SOFTNESS]
            fit_edge(frame, backdrop, discs, n, work)
            if disc[SOFTNESS] < max(softness, 1.0) + 0.5:
                break
        shift = np.hypot(disc[X] - before[X], disc[Y] - before[Y])
        share = 0.0
        if max(shift, abs(disc[RADIUS] - before[RADIUS])) < _MOST_SHIFT * before[RADIUS] and disc[SIGMA] < np.inf:
            doubt = np.hypot(disc[SIGMA], shift / 3) / before[SIGMA]
            share = 1.0 if is_clean(disc) else fuse / (1 + doubt**4)
        for column in (X, Y, RADIUS, SIGMA):
            disc[column] = before[column] + share * (disc[column] - before[column]) if share else before[column]
        if not share:
            disc[ARC], disc[SOFTNESS] = before[ARC], before[SOFTNESS]
        if is_clean(disc) and not is_clean(before) and disc[RADIUS] > _LEAST_ROUND:
            disc[SCORE] = _CLEAN_ODDS * disc[SCORE] / (1 + (_CLEAN_ODDS - 1) * disc[SCORE])


@inner
def uncovered_share(frame: np.ndarray, backdrop: np.ndarray, disc: np.ndarray) -> float:
    """The share of a disc that is not the background picture, which shows where something still stands before it."""
    count = shown = 0
    for n in range(len(INTERIOR)):
        x, y = disc[X] + disc[RADIUS] * INTERIOR[n, 0], disc[Y] + disc[RADIUS] * INTERIOR[n, 1]
        if 0 <= x < frame.shape[1] and 0 <= y < frame.shape[0]:
            off = np.sqrt(squared_distance(pixel_near(frame, x, y), pixel_near(backdrop, x, y)))
            count, shown = count + 1, shown + (off > min(disc[CONTRAST] / 3, FOREGROUND))
    return shown / max(count, 1)


@inner
def is_rival(discs: np.ndarray, other: int, index: int) -> bool:
    """Whether another disc may hide this one. One that is far larger is the ground that it passes over."""
    return other != index and discs[other, SCORE] > CERTAIN and discs[other, RADIUS] < 3 * discs[index, RADIUS]


@inner
def read_color(frame: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, index: int) -> None:
    """Fill the disc's colour, SPREAD and CONTRAST. The colour is a geometric median, which markings hardly move."""
    disc, (height, width, _) = discs[index], frame.shape
    x, y, radius = disc[X], disc[Y], max(disc[RADIUS] - 0.5, 0.5)
    shared = 0  # a bit for each point that another disc may cover
    for other in range(len(discs)):
        dx, dy, reach = discs[other, X] - x, discs[other, Y] - y, discs[other, RADIUS]
        if dx * dx + dy * dy < (radius + reach) ** 2 and is_rival(discs, other, index):
            for n in range(len(INTERIOR)):
                shared |= ((radius * INTERIOR[n, 0] - dx) ** 2 + (radius * INTERIOR[n, 1] - dy) ** 2 < reach**2) << n
    color = (0.0, 0.0, 0.0)
    for turn in range(3):
        total, weights, spread, contrast, count = (0.0, 0.0, 0.0), 1e-9, 0.0, 0.0, 1e-9
        for n in range(len(INTERIOR)):
            px, py = x + radius * INTERIOR[n, 0], y + radius * INTERIOR[n, 1]
            if 0 <= px < width and 0 <= py < height:
                here, i, j = pixel(frame, int(py), int(px)), int(py), int(px)
                apart, off = np.sqrt(squared_distance(here, color)), squared_distance(here, pixel(backdrop, i, j))
                weight = 0.01 if shared >> n & 1 or backdrop[i, j, 3] == HIDDEN else 1.0
                spread, contrast, count = spread + weight * apart, contrast + weight * off, count + weight
                # Where the background shows, as inside a ring or beside a post, is not the ball.
                weight *= (off + 1) / (off + _FAINT_CONTRAST**2) / (apart + _SHADING_LEVELS if turn else 1.0)
                total, weights = plus(total, here, weight), weights + weight
        color = total[0] / weights, total[1] / weights, total[2] / weights
        disc[SPREAD], disc[CONTRAST] = spread / count, np.sqrt(contrast / count)
    disc[RED], disc[GREEN], disc[BLUE] = color


@inner
def fit_edge(frame: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, index: int, work: Scratch) -> None:
    """Move `discs[index]` onto its edge, and fill SIGMA, ARC, MISFIT and SOFTNESS. Its radius steadies a short arc."""
    disc, ring, sectors = discs[index], work.ring, work.sectors
    softness, expected_radius = min(max(disc[SOFTNESS] - 0.2, 1.0), 0.5 * disc[RADIUS] + 1), disc[RADIUS]
    band = 1.25 + 0.5 * softness
    for _ in range(4):
        x, y, radius = disc[X], disc[Y], disc[RADIUS]
        mottling = _read_ground(frame, backdrop, discs, index, radius + band + 0.5, sectors)
        chroma = _read_rim(frame, disc, max(radius - band, 0.4 * radius), mottling, sectors)
        count = _gather(frame, backdrop, discs, index, band, chroma, ring, sectors)
        for _ in range(4):
            _measure(ring, count, disc, softness, sectors)
            if _adjust(disc, expected_radius, band, sectors) < 0.06:
                break
        if abs(disc[X] - x) + abs(disc[Y] - y) + abs(disc[RADIUS] - radius) < 0.7:
            break


@inner
def _noted(sectors: np.ndarray, s: int, column: int) -> Color:
    return sectors[s, column], sectors[s, column + 1], sectors[s, column + 2]


@inner
def _note(sectors: np.ndarray, s: int, column: int, color: Color) -> None:
    sectors[s, column], sectors[s, column + 1], sectors[s, column + 2] = color


@inner
def _read_ground(
    frame: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, index: int, reach: float, sectors: np.ndarray
) -> float:
    """Note each sector's _LIGHT, read `reach` pixels from the centre: one for all, but where it plainly differs.

    Returns the variance of the brightness that is left to the sectors.
    """
    x, y, common = discs[index, X], discs[index, Y], (0.0, 0.0, 0.0)
    for s in range(_SECTORS):
        px, py = x + reach * _NORMALS[s, 0], y + reach * _NORMALS[s, 1]
        _note(sectors, s, _LIGHT, minus(pixel_near(frame, px, py), pixel_near(backdrop, px, py)))
        inside = 0 <= px < frame.shape[1] and 0 <= py < frame.shape[0]
        sectors[s, _STIFFNESS] = inside and backdrop[int(py), int(px), 3] != HIDDEN
    for other in range(len(discs)):
        dx, dy, covers = discs[other, X] - x, discs[other, Y] - y, discs[other, RADIUS] + reach - discs[index, RADIUS]
        if dx * dx + dy * dy < (reach + covers) ** 2 and is_rival(discs, other, index):
            for s in range(_SECTORS):
                sectors[s, _STIFFNESS] *= (reach * _NORMALS[s, 0] - dx) ** 2 + (
                    reach * _NORMALS[s, 1] - dy
                ) ** 2 > covers**2
    for turn in range(2):
        total, weights = (0.0, 0.0, 0.0), 1e-9
        for s in range(_SECTORS):
            light = _noted(sectors, s, _LIGHT)
            weight = sectors[s, _STIFFNESS] / (turn * squared_distance(light, common) + _NOISE_LEVELS**2)
            total, weights = plus(total, light, weight), weights + weight
        common = total[0] / weights, total[1] / weights, total[2] / weights
    power = dot(common, common) ** 2
    common = plus((0.0, 0.0, 0.0), common, power / (power + _NOISE_LEVELS**4))
    mottling = 0.0
    for s in range(_SECTORS):
        off = minus(_noted(sectors, s, _LIGHT), common)
        power = edge_dot(off, off, _CHROMA_WEIGHT) ** 2
        share = sectors[s, _STIFFNESS] * power / (power + (2 * _NOISE_LEVELS) ** 4)
        mottling += share * edge_dot(off, off, 0.0) / _SECTORS
        _note(sectors, s, _LIGHT, plus(common, off, share))
    return mottling


@inner
def _read_rim(frame: np.ndarray, disc: np.ndarray, radius: float, mottling: float, sectors: np.ndarray) -> float:
    """Note each sector's _PAINT, one for all unless the ball is shaded or marked. Returns chroma's weight."""
    height, width, _ = frame.shape
    color, mean, power = disc_color(disc), (0.0, 0.0, 0.0), 0.0
    for s in range(_SECTORS):
        x, y = disc[X] + radius * _NORMALS[s, 0] - 0.5, disc[Y] + radius * _NORMALS[s, 1] - 0.5
        paint = color
        if 0 <= x < width - 1 and 0 <= y < height - 1:
            i, j = int(y), int(x)
            sample = (0.0, 0.0, 0.0)
            for corner in range(4):
                down, right = corner // 2, corner % 2
                share = abs(1 - down - (y - i)) * abs(1 - right - (x - j))
                sample = plus(sample, pixel(frame, i + down, j + right), share)
            # On a plain ball, another colour here is something else, or the circle is not yet in place.
            if squared_distance(sample, color) < (SAME_COLOR + 6 * disc[SPREAD]) ** 2:
                paint = sample
        _note(sectors, s, _PAINT, paint)
        mean, power = plus(mean, paint, 1 / _SECTORS), power + edge_dot(paint, paint, _CHROMA_WEIGHT) / _SECTORS
    variance = power - edge_dot(mean, mean, _CHROMA_WEIGHT)
    shaded = variance**2 / (variance**2 + _NOISE_LEVELS**4)
    for s in range(_SECTORS):
        _note(sectors, s, _PAINT, plus(mean, minus(_noted(sectors, s, _PAINT), mean), shaded))
    return min(_CHROMA_WEIGHT * (1 + (shaded * variance + mottling) / _SHADING_LEVELS**2), 0.5)


@inner
def _sector(dx: float, dy: float) -> int:
    a, b = abs(dx), abs(dy)
    s = int(b > _TAN_SECTOR * a) + int(b > a) + int(_TAN_SECTOR * b > a)
    s = 7 - s if dx < 0 else s
    return 15 - s if dy < 0 else s


@inner
def _gather(
    frame: np.ndarray,
    backdrop: np.ndarray,
    discs: np.ndarray,
    index: int,
    band: float,
    chroma: float,
    ring: np.ndarray,
    sectors: np.ndarray,
) -> int:
    """List in `ring` the pixels within `band` of the edge that no other disc touches. Returns their number."""
    height, width, _ = frame.shape
    x, y, radius = discs[index, X], discs[index, Y], discs[index, RADIUS]
    outer, core = radius + band, max(radius - band, 0.0)
    count = 0
    for i in range(max(int(y - outer), 0), min(int(y + outer) + 1, height)):
        dy = i + 0.5 - y
        far, near = np.sqrt(max(outer**2 - dy * dy, 0.0)), np.sqrt(max(core**2 - dy * dy, 0.0))
        for left, right in ((x - far, x - near), (x + near, x + far)):
            for j in range(max(int(left + 0.5), 0), min(int(right + 0.5), width)):
                if backdrop[i, j, 3] == HIDDEN or count == len(ring):
                    continue
                s = _sector(j + 0.5 - x, dy)
                ground = plus(pixel(backdrop, i, j), _noted(sectors, s, _LIGHT), 1.0)
                full = minus(_noted(sectors, s, _PAINT), ground)
                power = edge_dot(full, full, chroma) + 1e-6
                cover = edge_dot(minus(pixel(frame, i, j), ground), full, chroma) / power
                ring[count, 0], ring[count, 1], ring[count, 2] = j + 0.5, i + 0.5, min(max(cover, -0.3), 1.3)
                bold = power + _HUE_WEIGHT * dot(full, full)
                ring[count, 3], ring[count, 4] = bold / (bold + _FAINT_CONTRAST**2), s
                count += 1
    for other in range(len(discs)):
        ox, oy, reach = discs[other, X], discs[other, Y], discs[other, RADIUS] + band - 0.5
        if is_rival(discs, other, index) and (ox - x) ** 2 + (oy - y) ** 2 < (outer + reach) ** 2:
            for n in range(count):
                if (ring[n, 0] - ox) ** 2 + (ring[n, 1] - oy) ** 2 < reach**2:
                    ring[n, 3] = 0.0
    return count


@inner
def _measure(ring: np.ndarray, count: int, disc: np.ndarray, softness: float, sectors: np.ndarray) -> None:
    """For each sector, how far the real edge lies outside the circle: _PULL / _STIFFNESS pixels."""
    for s in range(_SECTORS):
        sectors[s, _PULL] = sectors[s, _STIFFNESS] = sectors[s, _NORMAL_X] = sectors[s, _NORMAL_Y] = 0.0
    x, y, radius = disc[X], disc[Y], disc[RADIUS]
    slope, narrowness, blend, total = 1 / softness, 1 / (0.75 + 0.5 * softness), 0.0, 0.0
    for n in range(count):
        dx, dy, cover = ring[n, 0] - x, ring[n, 1] - y, ring[n, 2]
        inside = radius - np.sqrt(dx * dx + dy * dy)
        weight = ring[n, 3] * max(1 - (inside * narrowness) ** 2, 0.0)
        own = np.uintp(ring[n, 4])
        sectors[own, _PULL] += weight * (cover - min(max(0.5 + inside * slope, 0.0), 1.0))
        sectors[own, _STIFFNESS] += weight
        sectors[own, _NORMAL_X] += weight * dx
        sectors[own, _NORMAL_Y] += weight * dy
        blend += ring[n, 3] * max(cover * (1 - cover), 0.0)
        total += weight
    # The weights integrate to 4 / (3 narrowness) across the edge, and cover * (1 - cover) to a sixth of its width.
    length = 0.75 * narrowness
    disc[SOFTNESS] = 6 * blend / max(total * length, 1.0)
    disc[ARC] = min(total * length / (2 * np.pi * radius), 1.0)
    for s in range(_SECTORS):
        scale = 1 / max(sectors[s, _STIFFNESS] * radius, 1e-9)
        sectors[s, _NORMAL_X] *= scale
        sectors[s, _NORMAL_Y] *= scale
        sectors[s, _STIFFNESS] *= length * (1 - (softness * narrowness) ** 2 / 12)


@inner
def _adjust(disc: np.ndarray, expected_radius: float, band: float, sectors: np.ndarray) -> float:
    """Shift and resize the circle to meet the sectors' edges, discounting those that disagree. Returns the move."""
    dx = dy = dr = 0.0
    scale = 1e3
    for _ in range(3):
        xx = xy = yy = xr = yr = rr = bx = by = br = 0.0
        for s in range(_SECTORS):
            nx, ny, stiffness = sectors[s, _NORMAL_X], sectors[s, _NORMAL_Y], sectors[s, _STIFFNESS]
            offset = sectors[s, _PULL] / max(stiffness, 1e-9)
            w = stiffness / (1 + ((offset - nx * dx - ny * dy - dr) / scale) ** 2) ** 2
            xx, xy, yy, xr, yr, rr = (
                xx + w * nx * nx,
                xy + w * nx * ny,
                yy + w * ny * ny,
                xr + w * nx,
                yr + w * ny,
                rr + w,
            )
            bx, by, br = bx + w * offset * nx, by + w * offset * ny, br + w * offset
        if rr < 1.0:
            disc[SIGMA] = np.inf
            return 0.0
        damping = 0.003 * rr
        if abs(expected_radius - disc[RADIUS]) < 0.4 * expected_radius:
            trust = rr * 0.5 * (1 - disc[ARC]) ** 3
            rr, br = rr + trust, br + trust * (expected_radius - disc[RADIUS])
        xx, xy, yy = xx - xr * xr / rr + damping, xy - xr * yr / rr, yy - yr * yr / rr + damping
        bx, by = bx - xr * br / rr, by - yr * br / rr
        dx, dy = (yy * bx - xy * by) / (xx * yy - xy * xy), (xx * by - xy * bx) / (xx * yy - xy * xy)
        dr = (br - xr * dx - yr * dy) / rr
        misfit = total = 0.0
        for s in range(_SECTORS):
            fitted = sectors[s, _NORMAL_X] * dx + sectors[s, _NORMAL_Y] * dy + dr
            misfit += abs(sectors[s, _PULL] - sectors[s, _STIFFNESS] * fitted)
            total += sectors[s, _STIFFNESS]
        disc[MISFIT] = misfit / max(total, 1e-9)
        scale = 0.15 + 3 * disc[MISFIT]
        # A short arc fixes the centre poorly; on a whole circle, `dilution` is 1.
        dilution = np.sqrt(total * (xx + yy) / (xx * yy - xy * xy)) / 2
        disc[SIGMA] = 0.5 * disc[MISFIT] * dilution / disc[ARC] + 0.01
    move = abs(dx) + abs(dy) + abs(dr)
    share = min(1.0, 2 * band / max(move, 1e-9))
    disc[X], disc[Y], disc[RADIUS] = disc[X] + share * dx, disc[Y] + share * dy, max(disc[RADIUS] + share * dr, 0.5)
    return move
