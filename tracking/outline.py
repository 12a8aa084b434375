"""From a point on a ball to its rough circle: cast rays to the edge, and keep the circle that most of them end on.

A visible arc is enough, so balls that touch, overlap, leave the picture or lie under a caption need no special case.
"""

import numpy as np

from ..runs.compiled import inner
from ..sim.look import HIDDEN
from .colors import pixel, same_paint, squared_distance

RAYS = 20
_DIRECTIONS = np.array([(np.cos(a), np.sin(a)) for a in (np.arange(RAYS) + 0.3) * 2 * np.pi / RAYS])
# How a ray ends: nowhere useful, on the background, on a feature of it, or on something of another colour.
_LOST, _FREE, _FEATURE, _COVERED = range(4)
Circle = tuple[float, float, float]


@inner
def cast_rays(
    frame: np.ndarray,
    backdrop: np.ndarray,
    seed: tuple[int, int],
    threshold: float,
    softness: float,
    step: float,
    contrast: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Fill `ends` (RAYS, 4) with x and y relative to the seed pixel's centre, and how each ray ended.

    `contrast` is scratch space whose length bounds the number of steps.
    """
    height, width, _ = frame.shape
    color = pixel(frame, seed[0], seed[1])
    contrast[0] = squared_distance(color, pixel(backdrop, seed[0], seed[1]))
    faint = min(max(threshold**2, 0.03 * contrast[0]), 0.25 * contrast[0])
    for ray in range(RAYS):
        dx, dy = _DIRECTIONS[ray, 0] * step, _DIRECTIONS[ray, 1] * step
        kind, last_own, foreign, length = _LOST, 0, 0, 0.0
        for n in range(1, len(contrast)):
            x, y = seed[1] + 0.5 + n * dx, seed[0] + 0.5 + n * dy
            if not (0 <= x < width and 0 <= y < height):
                break
            i, j = int(y), int(x)
            here, ground = pixel(frame, i, j), pixel(backdrop, i, j)
            contrast[n] = squared_distance(here, ground)
            if backdrop[i, j, 3] == HIDDEN or (contrast[n] < faint and squared_distance(color, ground) < 2 * faint):
                contrast[n] = contrast[n - 1]  # the ball would not show here
            elif contrast[n] < faint:
                # A thin rim of another colour is a blend or a drawn outline.
                if n - last_own == foreign + 1 and foreign * step <= 1.5 + 0.5 * softness + 0.1 * n * step:
                    kind, length = _FREE, _half_level(contrast, n, int(softness / step) + 2)
                    # Where the background itself changes, it may be something that stands in front of the ball.
                    kind += squared_distance(ground, pixel(backdrop, seed[0], seed[1])) > 100.0**2
                elif foreign > 0:
                    kind, length = _COVERED, last_own + 0.5
                break
            elif same_paint(here, color):
                last_own, foreign = n, 0
            else:
                foreign += 1
                if foreign > 3 + len(contrast) // 8:
                    kind, length = _COVERED, last_own + 0.5
                    break
        ends[ray, 0], ends[ray, 1], ends[ray, 2] = length * dx, length * dy, kind


@inner
def _half_level(contrast: np.ndarray, end: int, back: int) -> float:
    """Where the squared contrast, which is faint at step `end`, falls to half the level `back` steps before."""
    half = 0.5 * np.sqrt(contrast[max(end - back, 0)])
    for n in range(end, max(end - back, 0), -1):
        level = np.sqrt(contrast[n - 1])
        if level > half:
            return n - 1 + min((level - half) / max(level - np.sqrt(contrast[n]), 1e-6), 1.5)
    return end - 0.5


@inner
def best_circle(ends: np.ndarray, slack: float, smallest: float, largest: float) -> tuple[Circle, float]:
    """The circle (x, y, radius) that the rays' ends support best, and that support as a share of the rays."""
    for ray in range(RAYS):
        ends[ray, 3] = _FREE <= ends[ray, 2] <= _FEATURE
    best = _fit_marked(ends)
    support = _support(ends, best, 1.3 * slack) if smallest <= best[2] <= largest else 0.0
    if support >= 0.8:
        return best, support
    blob, blob_support = best, _support(ends, best, 3 * slack) if smallest <= best[2] <= largest else 0.0
    support = _support(ends, best, slack) if support > 0 else 0.0
    for spread in (2, 4, 6):
        for a in range(RAYS):
            b, c = (a + spread) % RAYS, (a + 2 * spread) % RAYS
            if min(ends[a, 2], ends[b, 2], ends[c, 2]) != _LOST:
                circle = _through(ends, a, b, c)
                if smallest <= circle[2] <= largest:
                    candidate = _support(ends, circle, slack)
                    if candidate > support:
                        best, support = circle, candidate
    if support < 0.4 and blob_support > 0.5:  # no clean arc: a smeared or misshapen ball
        return blob, 0.4 * blob_support
    if support > 0:
        _support(ends, best, slack)
        refit = _fit_marked(ends)
        if smallest <= refit[2] <= largest:
            best = refit
    return best, support


@inner
def _support(ends: np.ndarray, circle: Circle, slack: float) -> float:
    """Mark the ends that lie on the circle. Background inside it counts against it."""
    x, y, radius = circle
    tolerance = slack * (1 + 0.04 * radius)
    if x * x + y * y > (radius + tolerance) ** 2:
        return 0.0
    total = 0.0
    for ray in range(RAYS):
        off = (np.sqrt((ends[ray, 0] - x) ** 2 + (ends[ray, 1] - y) ** 2) - radius) / tolerance
        ends[ray, 3] = ends[ray, 2] != _LOST and abs(off) < 1
        if ends[ray, 3]:
            total += (1 - 0.5 * off * off) * (0.6 if ends[ray, 2] == _COVERED else 1.0)
        elif off < 0 and ends[ray, 2] == _FREE:
            total -= min(-0.5 * off, 1.5)
    return total / RAYS


@inner
def _through(ends: np.ndarray, a: int, b: int, c: int) -> Circle:
    bx, by, cx, cy = ends[b, 0] - ends[a, 0], ends[b, 1] - ends[a, 1], ends[c, 0] - ends[a, 0], ends[c, 1] - ends[a, 1]
    scale = 0.5 / (bx * cy - by * cx)
    x = (cy * (bx * bx + by * by) - by * (cx * cx + cy * cy)) * scale
    y = (bx * (cx * cx + cy * cy) - cx * (bx * bx + by * by)) * scale
    return ends[a, 0] + x, ends[a, 1] + y, np.sqrt(x * x + y * y)


@inner
def _fit_marked(ends: np.ndarray) -> Circle:
    """Kasa's algebraic circle fit; NaN when too few ends are marked."""
    count = mean_x = mean_y = xx = xy = yy = xq = yq = 0.0
    for ray in range(RAYS):
        count += ends[ray, 3]
        mean_x += ends[ray, 3] * ends[ray, 0]
        mean_y += ends[ray, 3] * ends[ray, 1]
    if count < 4:
        return np.nan, np.nan, np.nan
    mean_x, mean_y = mean_x / count, mean_y / count
    for ray in range(RAYS):
        u, v = ends[ray, 3] * (ends[ray, 0] - mean_x), ends[ray, 3] * (ends[ray, 1] - mean_y)
        xx, xy, yy = xx + u * u, xy + u * v, yy + v * v
        xq, yq = xq + u * (u * u + v * v), yq + v * (u * u + v * v)
    scale = 0.5 / (xx * yy - xy * xy)
    x, y = (yy * xq - xy * yq) * scale, (xx * yq - xy * xq) * scale
    return mean_x + x, mean_y + y, np.sqrt(x * x + y * y + (xx + yy) / count)
