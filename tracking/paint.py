"""A disc's colour, and how far it stands out."""

import numpy as np

from ..runs.compiled import inner
from ..sim.look import HIDDEN
from .colors import pixel, pixel_near, plus, same_paint, squared_distance
from .discs import ARC, BLUE, CONTRAST, GREEN, RADIUS, RED, SOFTNESS, STEP, X, Y, disc_color

_AROUND = np.array([(np.cos(a), np.sin(a)) for a in (np.arange(10) + 0.3) * np.pi / 5])
_HIGHLIGHT = 15.0  # levels, in every channel


@inner
def read_inside(frame: np.ndarray, backdrop: np.ndarray, disc: np.ndarray, threshold: float) -> bool:
    """Replace the seed's colour with that paint's mean over the disc's middle. False if the disc is mostly empty."""
    seed = disc_color(disc)
    total, own, bare = plus((0.0, 0.0, 0.0), seed, 0.01), 0.01, 0
    for down in range(-2, 3):
        for across in range(-2, 3):
            x, y = disc[X] + 0.3 * across * disc[RADIUS], disc[Y] + 0.3 * down * disc[RADIUS]
            if abs(down * across) < 4 and 0 <= x < frame.shape[1] and 0 <= y < frame.shape[0]:
                here, ground = pixel(frame, int(y), int(x)), pixel(backdrop, int(y), int(x))
                if backdrop[int(y), int(x), 3] == HIDDEN:
                    continue
                if squared_distance(here, ground) < 0.5 * threshold**2:
                    bare += squared_distance(here, seed) > threshold**2
                elif same_paint(here, seed):
                    total, own = plus(total, here, 1.0), own + 1
    disc[RED], disc[GREEN], disc[BLUE] = total[0] / own, total[1] / own, total[2] / own
    return own > 1 and bare < 0.6 * own


@inner
def _skip_highlight(frame: np.ndarray, disc: np.ndarray) -> None:
    """A whole disc whose seed lay in a highlight takes the colour around that."""
    red = green = blue = 0.0
    for n in range(len(_AROUND)):
        x, y = disc[X] + 0.5 * disc[RADIUS] * _AROUND[n, 0], disc[Y] + 0.5 * disc[RADIUS] * _AROUND[n, 1]
        red, green, blue = plus((red, green, blue), pixel_near(frame, x, y), 1 / len(_AROUND))
    if min(disc[RED] - red, disc[GREEN] - green, disc[BLUE] - blue) > _HIGHLIGHT:
        disc[RED], disc[GREEN], disc[BLUE] = red, green, blue


@inner
def measure_contrast(frame: np.ndarray, backdrop: np.ndarray, disc: np.ndarray) -> None:
    """Fill CONTRAST and STEP. A flaw in the background has contrast but no step: the frame shows nothing there."""
    if disc[ARC] > 0.8:
        _skip_highlight(frame, disc)
    color, radius = disc_color(disc), disc[RADIUS]
    reach, under, around = 1.1 * radius + 1 + 0.5 * min(disc[SOFTNESS], radius), 0.0, 0.0
    for n in range(len(_AROUND)):
        dx, dy = _AROUND[n, 0], _AROUND[n, 1]
        under += squared_distance(color, pixel_near(backdrop, disc[X] + 0.6 * radius * dx, disc[Y] + 0.6 * radius * dy))
    disc[CONTRAST] = np.sqrt(under / len(_AROUND))
    for n in range(len(_AROUND)):
        beside = pixel_near(frame, disc[X] + reach * _AROUND[n, 0], disc[Y] + reach * _AROUND[n, 1])
        around += min(np.sqrt(squared_distance(color, beside)), disc[CONTRAST])
    disc[STEP] = around / len(_AROUND)
