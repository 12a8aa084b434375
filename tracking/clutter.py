"""Discs that are no ball of their own."""

import numpy as np

from ..runs.compiled import inner
from .colors import Color, dot, plus, same_paint, squared_distance
from .discs import ARC, CONTRAST, MISFIT, RADIUS, STEP, SUPPORT, X, Y, disc_color

_FAINT_SHARE, _PLAIN_CONTRAST = 0.4, 60.0  # of a ball's contrast; an RGB distance that is enough beside any ball
_SHAPELY = 0.45  # the support that a disc unlike any ball needs to count as one


@inner
def is_faint(disc: np.ndarray, ball_contrast: float) -> bool:
    boldness = min(disc[CONTRAST], 2 * disc[STEP] - 0.5 * disc[CONTRAST])
    return boldness < min(_FAINT_SHARE * ball_contrast, _PLAIN_CONTRAST)


@inner
def is_part(discs: np.ndarray, index: int, owners: np.ndarray, ground: Color) -> bool:
    """Whether a disc is the marking, shadow, bulge or smear of another that has an owner."""
    disc, color = discs[index], disc_color(discs[index])
    shade = dot(color, ground) / (dot(ground, ground) + 1)
    shadow = 0.3 < shade < 1 and squared_distance(color, plus(ground, ground, shade - 1)) < 20.0**2
    for n in range(len(discs)):
        if n != index and owners[n] >= 0:
            ball = discs[n]
            apart = np.sqrt((disc[X] - ball[X]) ** 2 + (disc[Y] - ball[Y]) ** 2) / ball[RADIUS]
            size = disc[RADIUS] / ball[RADIUS]
            minor = size < 0.7 or disc[CONTRAST] < 0.5 * ball[CONTRAST] or disc[SUPPORT] < 0.55
            minor |= apart < 0.5 and disc[ARC] < 0.35
            if same_paint(color, disc_color(ball)):
                if apart < 1 + 0.8 * size * minor:
                    return True
            elif apart < (1.8 if shadow else 1.0) and (minor or shadow):
                return True
    return False


@inner
def is_clutter(discs: np.ndarray, index: int, owners: np.ndarray) -> bool:
    """Whether a disc is too faint, small or shapeless to be a ball, beside those that have an owner."""
    disc, like_a_ball, faintest, smallest = discs[index], False, np.inf, np.inf
    for n in range(len(discs)):
        if owners[n] >= 0:
            ball = discs[n]
            faintest, smallest = min(faintest, ball[CONTRAST]), min(smallest, ball[RADIUS])
            sized = 0.6 < disc[RADIUS] / ball[RADIUS] < 1.4 and disc[CONTRAST] > 0.5 * ball[CONTRAST]
            like_a_ball |= sized and same_paint(disc_color(disc), disc_color(ball))
    if is_faint(disc, faintest):
        return True
    if like_a_ball:
        return disc[ARC] < 0.08 or (disc[ARC] < 0.5 and disc[SUPPORT] < _SHAPELY)
    if disc[RADIUS] < 0.6 * smallest and (disc[SUPPORT] < 0.8 or disc[ARC] < 0.5):
        return True
    return disc[SUPPORT] < _SHAPELY or disc[MISFIT] > 0.3 + 0.05 * disc[RADIUS] or disc[ARC] < 0.15
