"""A clip's look, from a few of its frames."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..sim.look import Look
from .background import PLAIN, cleared, disc_mask, fill, is_flat, median_frame, noise_threshold, uncovered_median
from .captions import find_overlay
from .detect import LARGEST, SMALLEST, detect
from .discs import CONTRAST, RADIUS, SOFTNESS, Detections
from .lingering import lingering_balls, unstained
from .markings import painted_over, shows_markings
from .screening import Screened, resemblances, screen, usual_balls, without_scenery
from .steadiness import background_moves

_CONTRAST_SHARE = 0.25  # of the faintest ball's contrast: the threshold, if the noise allows
_LEAST_RADIUS = 1.8
_CROWD, _LARGEST_IN_A_CROWD = 12, 1.3  # balls; a multiple of their radius
_NO_BALL = "no ball in sight: found no disc on a still background; check the clip and its crop"


def survey(samples: np.ndarray, context: np.ndarray) -> tuple[Look, tuple[float, float]]:
    """The look, and the range of radii to search, from frames spread over a clip and its leading `context` frames.

    The balls are those of the context, or else of the first sample that has any: what turns up later is an extra.
    """
    samples = samples[: len(samples) - 1 + len(samples) % 2] if len(samples) != 2 else samples[[0, 1, 1]]
    look, sizes, screened, crowded = _rough_survey(samples)
    plain = screened.found.discs[screened.balls]
    radii, contrasts = plain[:, RADIUS], plain[:, CONTRAST]
    largest = max(usual_balls(screened)[:, RADIUS].max(initial=0), np.quantile(radii, 0.9))  # never that of a heap
    # In a crowd, a wider search would take two balls of one colour for a large one.
    growth = LARGEST if len(plain) < _CROWD * len(samples) else _LARGEST_IN_A_CROWD
    sizes = max(SMALLEST * radii.min(), 0.7 * sizes[0]), growth * largest
    softness = max(min(float(np.median(plain[:, SOFTNESS])), 0.5 * float(np.median(radii))), 1.0)
    threshold = max(look.threshold, min(_CONTRAST_SHARE * float(np.quantile(contrasts, 0.1)), Look.threshold))
    look = replace(look, softness=softness, threshold=threshold)
    circles = _covering(screened, plain)
    look = replace(look, background=uncovered_median(samples, circles, softness))
    if crowded:  # a better background shows balls that were missed, and so left in it
        circles = _covering(_screened(samples, look, sizes, plain), plain)
        look = replace(look, background=unstained(uncovered_median(samples, circles, softness), plain, softness))
    look = replace(look, overlay=find_overlay(samples, circles, look.background))
    if not is_flat(look.background, PLAIN) and background_moves(samples, circles, look):
        raise InputError("the background moves; balls can be tracked only on a still one, from a fixed camera")
    if np.median(radii) < _LEAST_RADIUS:
        raise InputError(
            f"the balls are too small to track: under {_LEAST_RADIUS:g} pixels in radius; render the clip larger"
        )
    for frames in (context, samples):
        found, balls, _ = _screened(frames, look, sizes, plain)
        if balls.any():
            return _with_roster(look, found, balls, frames is context), sizes
    raise InputError(_NO_BALL)


def _screened(frames: np.ndarray, look: Look, sizes: tuple[float, float], known: np.ndarray | None = None) -> Screened:
    frames = painted_over(frames, look) if look.hollow else frames
    return screen(detect([frames], replace(look, hollow=False) if look.hollow else look, sizes), frames, look, known)


def _rough_survey(samples: np.ndarray) -> tuple[Look, tuple[float, float], Screened, bool]:
    """The discs of any size that differ from the median picture, and whether balls had to be painted out of it."""
    side, median = min(samples.shape[1:3]), cleared(median_frame(samples), samples)
    look = Look(median, np.empty((0, 3), np.uint8), np.empty(0), 1.5, noise_threshold(samples, median))
    look = replace(look, hollow=shows_markings(samples[:: max(len(samples) // 3, 1)], look))
    sizes = max(min(side / 75, 1.55), side / 300), 0.45 * side
    screened = _screened(samples, look, sizes)
    movers = usual_balls(screened)
    lingering = lingering_balls(samples, median, movers)
    if len(lingering):
        halo = max(1.5, np.median(movers[:, SOFTNESS]) if len(movers) else 0)
        holes, doubtful = (
            disc_mask(median.shape, lingering, halo, 1.05),
            disc_mask(median.shape, lingering, halo + 1, 1.1),
        )
        look = replace(look, background=fill(median, holes, doubtful))
        screened = _screened(samples, look, sizes)
        if not is_flat(median, PLAIN):
            screened = without_scenery(screened, movers, look.background)
    if not screened.balls.any():
        raise InputError(_NO_BALL)
    return look, sizes, screened, len(lingering) > 0


def _covering(screened: Screened, plain: np.ndarray) -> list[np.ndarray]:
    """For each frame, the circles (n, 3) of all that may be a ball."""
    found, balls, real = screened
    covering = balls | (real & (resemblances(found.discs, plain, 0.35) > 0))
    return [found.discs[found.rows(t), :3][covering[found.rows(t)]] for t in range(len(found))]


def _with_roster(look: Look, found: Detections, balls: np.ndarray, last: bool) -> Look:
    """The look with the balls of one frame: the `last` with the usual count, or else the first with any."""
    counts = np.bincount(found.frames[balls], minlength=len(found))
    usual = np.sort(counts[counts > 0])[np.count_nonzero(counts) // 2]
    frame = np.flatnonzero(counts == usual)[-1] if last else np.flatnonzero(counts)[0]
    roster = np.flatnonzero(balls & (found.frames == frame))
    roster = roster[np.lexsort(found.centers[roster].T)]
    return replace(look, colors=found.colors[roster].round().astype(np.uint8), radii=found.radii[roster])
