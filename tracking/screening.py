"""Which discs are balls, when nothing is known of the balls yet."""

from typing import NamedTuple

import numpy as np

from ..sim.look import Look
from .background import color_shares, is_tinted
from .discs import CONTRAST, MISFIT, RADIUS, SOFTNESS, STEP, SUPPORT, Detections
from .patches import examine

_WHOLE = 0.5  # the support of a disc that is plainly one
_SMALL, _FAINT = 0.6, 0.35  # of the leading balls' radius and contrast


class Screened(NamedTuple):
    found: Detections
    balls: np.ndarray  # (D,) round, distinct, and no marking, shadow or smear of another
    real: np.ndarray  # (D,) in the frame, and not the gap that a ball in the background has left


def screen(found: Detections, frames: np.ndarray, look: Look, known: np.ndarray | None = None) -> Screened:
    """Judge the discs found in `frames`. `known` are rows of discs that passed in other frames of the clip."""
    discs, radii = found.discs, found.radii
    contrasts, real = discs[:, CONTRAST], discs[:, STEP] > 0.55 * discs[:, CONTRAST]
    balls = real & (discs[:, SUPPORT] > _WHOLE) & (discs[:, MISFIT] < 0.25 + 0.06 * radii)
    balls &= contrasts > 1.3 * look.threshold
    if not balls.any() and known is None:
        return Screened(found, balls, real)
    if known is None:
        weights = (radii**2 * contrasts * discs[:, SUPPORT])[balls]
        radius, contrast = (weighted_median(values[balls], weights) for values in (radii, contrasts))
        # Letters, highlights and the spots that compression leaves are small or faint, and never quite round.
        # Nor is the outline of a heap.
        odd = (radii < max(_SMALL * radius, min(4, 0.8 * radius))) | (
            (radii > 1.5 * radius) & (discs[:, SUPPORT] < 0.8)
        )
        minor = balls & (odd | (contrasts < _FAINT * contrast))
        if minor.any():
            patches = examine(frames, found.frames[minor], discs[minor, :3])
            balls[minor] = patches.crisp & (patches.contrasts > np.maximum(0.6 * contrasts[minor], 35))
            balls &= ~minor | (resemblances(discs, discs[balls], 0.15) >= min(3, len(found)))
        known = discs[balls]
    else:
        bold = discs[:, STEP] > min(0.6 * np.median(known[:, CONTRAST]), 80)
        balls &= (radii > 0.75 * known[:, 2].min()) & (bold | (resemblances(discs, known, 0.3) > 0))
    balls |= real & (discs[:, SUPPORT] > 0.3) & (resemblances(discs, known, 0.15) > 0)
    rank = radii**2 * contrasts * discs[:, SUPPORT]
    for frame in range(len(found)):
        rows = found.rows(frame).start + np.flatnonzero(balls[found.rows(frame)])
        apart = np.linalg.norm(found.centers[rows, None] - found.centers[rows], axis=2)
        balls[rows] = ~((apart < 0.6 * (radii[rows, None] + radii[rows])) & (rank[rows, None] < rank[rows])).any(axis=1)
    return Screened(found, balls, real)


def usual_balls(screened: Screened) -> np.ndarray:
    """The rows of the balls that are cleanly seen, and more than once."""
    discs = screened.found.discs[screened.balls]
    if len(discs):
        discs = discs[(discs[:, SUPPORT] > 0.6) & (discs[:, MISFIT] < 0.1 + 1.5 * np.median(discs[:, MISFIT]))]
    return discs[resemblances(discs, discs, 0.15) > 1]


def without_scenery(screened: Screened, movers: np.ndarray, background: np.ndarray) -> Screened:
    """A picture has round things of its own. A disc unlike all `movers` must be as clean as they are, and as large."""
    discs, (misfit, softness, radius) = screened.found.discs, (0.05, 1.5, 6.0)
    if len(movers):
        misfit, softness, radius = np.median(movers[:, [MISFIT, SOFTNESS, RADIUS]], axis=0)
    clean = (discs[:, SUPPORT] > 0.75) & (discs[:, MISFIT] < 0.07 + misfit) & (discs[:, STEP] > 65)
    clean &= (discs[:, SOFTNESS] < min(1.2 + softness, 2 + 0.3 * radius)) & (discs[:, RADIUS] > 0.5 * radius)
    odd = screened.balls & ~clean
    clean[odd] = is_foreign(discs[odd], movers, background)
    models = discs[screened.balls & clean]
    models = np.vstack([movers, models[resemblances(models, models, 0.1) > 0.4 * len(screened.found)]])
    return screened._replace(balls=screened.balls & (resemblances(discs, models, 0.2) > 0))


def is_foreign(discs: np.ndarray, movers: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(D,) discs of about the movers' size, in a colour that the picture lacks. A still ball's edge may be ragged."""
    sized = (np.abs(np.log(discs[:, RADIUS, None] / movers[:, RADIUS])) < 0.45).any(axis=1)
    colors = discs[:, 3:6]
    return sized & (discs[:, STEP] > 80) & is_tinted(colors) & (color_shares(background, colors, 45) < 0.01)


def resemblances(discs: np.ndarray, models: np.ndarray, size_tolerance: float) -> np.ndarray:
    """(D,) how many of the `models` each disc is like in colour and size. Both are rows of discs."""
    alike = np.abs(discs[:, 2, None] - models[:, 2]) < size_tolerance * models[:, 2]
    tolerance = np.minimum(0.3 * models[:, CONTRAST], 40)
    for channel in range(3, 6):
        alike &= np.abs(discs[:, channel, None] - models[:, channel]) < tolerance
    return alike.sum(axis=1)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])
