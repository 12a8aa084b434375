"""Sub-pixel circles: how much of each pixel near the edge a ball covers says where that edge lies."""

import numpy as np

from ..runs.compiled import inner
from ..sim.look import HIDDEN
from .colors import Color, edge_dot, minus, pixel, plus, same_paint
from .discs import ARC, MISFIT, RADIUS, SOFTNESS, SUPPORT, X, Y, disc_color

SECTORS = 16
_NORMALS = np.array([(np.cos(a), np.sin(a)) for a in (np.arange(SECTORS) + 0.5) * 2 * np.pi / SECTORS])
_TAN_SECTOR = np.tan(2 * np.pi / SECTORS)
# Columns of the scratch array with one row a sector.
_PULL, _STIFFNESS, _NORMAL_X, _NORMAL_Y, _PAINT, SECTOR_COLUMNS = 0, 1, 2, 3, 4, 7
RING_COLUMNS = 5  # x, y, cover, weight, sector
_FAINT_CONTRAST = 25.0
# Video keeps chroma at half resolution, so brightness places an edge, unless shading makes it vary within the ball.
_CHROMA_WEIGHT, _SHADING_LEVELS = 0.02, 4.0


@inner
def refine(
    frame: np.ndarray,
    backdrop: np.ndarray,
    discs: np.ndarray,
    index: int,
    expected_radius: float,
    softness: float,
    ring: np.ndarray,
    sectors: np.ndarray,
) -> None:
    """Move `discs[index]` onto its edge. `expected_radius` (or NaN) steadies the fit when little edge shows."""
    disc = discs[index]
    disc[MISFIT] = 0.0
    band = 1.25 + 0.5 * softness
    start = disc[X], disc[Y], disc[RADIUS]
    for _ in range(4):
        x, y, radius = disc[X], disc[Y], disc[RADIUS]
        chroma = _rim_paint(frame, disc, max(radius - band, 0.4 * radius), sectors)
        count = _gather(frame, backdrop, discs, index, band, chroma, ring, sectors)
        for _ in range(4):
            _measure(ring, count, disc, softness, sectors)
            if _adjust(disc, expected_radius, band, sectors) < 0.06:
                break
        if abs(disc[X] - x) + abs(disc[Y] - y) + abs(disc[RADIUS] - radius) < 0.7:
            break
    if not abs(disc[X] - start[0]) + abs(disc[Y] - start[1]) + abs(disc[RADIUS] - start[2]) < 1.5 * start[2]:
        disc[X], disc[Y], disc[RADIUS] = start


@inner
def _rim_paint(frame: np.ndarray, disc: np.ndarray, radius: float, sectors: np.ndarray) -> float:
    """Note the colour inside each sector's edge, one for all unless the ball is shaded. Returns chroma's weight."""
    height, width, _ = frame.shape
    color, mean, power = disc_color(disc), (0.0, 0.0, 0.0), 0.0
    for s in range(SECTORS):
        x, y = disc[X] + radius * _NORMALS[s, 0] - 0.5, disc[Y] + radius * _NORMALS[s, 1] - 0.5
        paint = color
        if 0 <= x < width - 1 and 0 <= y < height - 1:
            i, j = int(y), int(x)
            sample = (0.0, 0.0, 0.0)
            for corner in range(4):
                down, right = corner // 2, corner % 2
                share = abs(1 - down - (y - i)) * abs(1 - right - (x - j))
                sample = plus(sample, pixel(frame, i + down, j + right), share)
            if same_paint(sample, color):
                paint = sample
        sectors[s, _PAINT], sectors[s, _PAINT + 1], sectors[s, _PAINT + 2] = paint
        mean, power = plus(mean, paint, 1 / SECTORS), power + edge_dot(paint, paint, _CHROMA_WEIGHT) / SECTORS
    variance = power - edge_dot(mean, mean, _CHROMA_WEIGHT)
    shaded = variance**2 / (variance**2 + 7.0**4)
    for s in range(SECTORS):
        for c in range(3):
            sectors[s, _PAINT + c] = mean[c] + shaded * (sectors[s, _PAINT + c] - mean[c])
    return min(_CHROMA_WEIGHT * (1 + shaded * variance / _SHADING_LEVELS**2), 0.5)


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
                ground = pixel(backdrop, i, j)
                paint: Color = sectors[s, _PAINT], sectors[s, _PAINT + 1], sectors[s, _PAINT + 2]
                full = minus(paint, ground)
                power = edge_dot(full, full, chroma) + 1e-6
                cover = edge_dot(minus(pixel(frame, i, j), ground), full, chroma) / power
                ring[count, 0], ring[count, 1], ring[count, 2] = j + 0.5, i + 0.5, min(max(cover, -0.3), 1.3)
                ring[count, 3], ring[count, 4] = power / (power + _FAINT_CONTRAST**2), s
                count += 1
    for other in range(len(discs)):
        ox, oy, reach = discs[other, X], discs[other, Y], discs[other, RADIUS] + band - 0.5
        rival = other != index and discs[other, SUPPORT] > min(0.5 * discs[index, SUPPORT], 0.4) - 0.1
        if rival and (ox - x) ** 2 + (oy - y) ** 2 < (outer + reach) ** 2:
            for n in range(count):
                if (ring[n, 0] - ox) ** 2 + (ring[n, 1] - oy) ** 2 < reach**2:
                    ring[n, 3] = 0.0
    return count


@inner
def _measure(ring: np.ndarray, count: int, disc: np.ndarray, softness: float, sectors: np.ndarray) -> None:
    """For each sector, how far the real edge lies outside the circle: _PULL / _STIFFNESS pixels."""
    for s in range(SECTORS):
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
    for s in range(SECTORS):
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
        for s in range(SECTORS):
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
        for s in range(SECTORS):
            fitted = sectors[s, _NORMAL_X] * dx + sectors[s, _NORMAL_Y] * dy + dr
            misfit += abs(sectors[s, _PULL] - sectors[s, _STIFFNESS] * fitted)
            total += sectors[s, _STIFFNESS]
        disc[MISFIT] = misfit / max(total, 1e-9)
        scale = 0.15 + 3 * disc[MISFIT]
    move = abs(dx) + abs(dy) + abs(dr)
    share = min(1.0, 2 * band / max(move, 1e-9))
    disc[X], disc[Y], disc[RADIUS] = disc[X] + share * dx, disc[Y] + share * dy, max(disc[RADIUS] + share * dr, 0.5)
    return move
