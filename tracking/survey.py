"""A clip's look, from a few of its frames."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from .background import disc_mask, fill, find_overlay, lingering_balls, median_frame, noise_threshold, uncovered_median
from .detect import LARGEST, SMALLEST, detect
from .discs import ARC, MISFIT, SOFTNESS, SUPPORT, Detections
from .look import Look
from .patches import examine

_WHOLE = 0.55  # the support of a disc that is plainly one
_CONTRAST_SHARE = 0.25  # of the faintest ball's contrast: the threshold, if the noise allows


def survey(samples: np.ndarray, context: np.ndarray) -> tuple[Look, tuple[float, float]]:
    """The look, and the range of radii to search, from frames spread over a clip and its leading `context` frames.

    The balls are those of the context, or else of the first sample that has any: what turns up later is an extra.
    """
    samples = samples[: len(samples) - 1 + len(samples) % 2] if len(samples) != 2 else samples[[0, 1, 1]]
    side = min(samples.shape[1:3])
    median = median_frame(samples)
    holes = disc_mask(median.shape, lingering_balls(samples, median), 1.5)
    look = Look(fill(median, holes), np.empty((0, 3), np.uint8), np.empty(0), 1.5)
    floor = noise_threshold(samples, median)
    look, sizes = replace(look, threshold=floor), (max(min(side / 50, 2.3), side / 200), 0.45 * side)
    found = detect([samples], look, sizes)
    real = _really_there(found, samples, holes)
    balls = _plain_balls(found, look, None) & real
    if not balls.any():
        raise InputError("no ball in sight: found no disc on a still background; check the clip and its crop")
    radii, contrasts = found.radii[balls], _contrasts(found, look)
    sizes = max(SMALLEST * radii.min(), 0.7 * sizes[0]), LARGEST * radii.max()
    softness = float(np.clip(np.median(found.discs[balls, SOFTNESS]), 1, 0.5 * np.median(radii)))
    threshold = max(floor, min(_CONTRAST_SHARE * np.quantile(contrasts[balls], 0.1), Look.threshold))
    bold = float(np.quantile(radii * contrasts[balls], 0.9))
    covering = real & (found.radii > sizes[0]) & (contrasts > threshold) & (balls | _resembles(found, balls))
    circles = found.discs[:, :3]
    masks = np.array(
        [disc_mask(median.shape, circles[covering & (found.frames == t)], 1 + softness) for t in range(len(samples))]
    )
    background = uncovered_median(samples, masks)
    overlay = find_overlay(samples, masks, background, threshold)
    look = Look(background, look.colors, look.radii, max(softness, 1.0), float(threshold), overlay)
    for frames in (context, samples):
        found = detect([frames], look, sizes)
        balls = _plain_balls(found, look, bold)
        counts = np.bincount(found.frames[balls], minlength=len(frames))
        if counts.any():
            usual = np.sort(counts[counts > 0])[np.count_nonzero(counts) // 2]
            frame = np.flatnonzero(counts == usual)[-1] if frames is context else np.flatnonzero(counts)[0]
            roster = np.flatnonzero(balls & (found.frames == frame))
            roster = roster[np.lexsort(found.centers[roster].T[::-1])]
            return replace(look, colors=found.colors[roster].round().astype(np.uint8), radii=found.radii[roster]), sizes
    raise InputError("no ball in sight: nothing round stands out from the background; check the clip and its crop")


def _contrasts(found: Detections, look: Look) -> np.ndarray:
    """(D,) the RMS distance of each disc's colour from the background at a few points under it."""
    offsets = 0.6 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    points = (found.centers[:, None] + found.radii[:, None, None] * offsets).astype(int)
    ground = look.background[points[..., 1].clip(0, look.size[1] - 1), points[..., 0].clip(0, look.size[0] - 1)]
    return np.sqrt(((found.colors[:, None] - ground) ** 2).sum(axis=2).mean(axis=1))


def _really_there(found: Detections, frames: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """(D,) False for the discs that are only the difference between an inpainted hole and what it hid."""
    x, y = found.centers.astype(int).T
    doubtful = holes[y.clip(0, holes.shape[0] - 1), x.clip(0, holes.shape[1] - 1)] > 0
    real = ~doubtful
    if doubtful.any():
        real[doubtful] = examine(frames, found.frames[doubtful], found.discs[doubtful, :3]).visible > 0.4
    return real


def _plain_balls(found: Detections, look: Look, bold: float | None) -> np.ndarray:
    """(D,) the discs that are round, distinct, and no marking, shadow or smear of a larger or bolder one.

    `bold` is the radius times the contrast of the clip's boldest balls, if known.
    """
    discs, radii, contrasts = found.discs, found.radii, _contrasts(found, look)
    plain = (discs[:, SUPPORT] > _WHOLE) & (discs[:, MISFIT] < 0.25 + 0.04 * radii) & (contrasts > 1.3 * look.threshold)
    if not plain.any():
        return plain
    weight = radii * contrasts
    # Compression leaves small, faint spots beside bold balls.
    plain &= (weight > 0.15 * (bold or np.quantile(weight[plain], 0.9))) | (
        (contrasts > 5 * look.threshold) & (discs[:, ARC] > 0.8)
    )
    plain |= (discs[:, SUPPORT] > 0.3) & _resembles(found, plain, 0.15)
    for frame in range(len(found)):
        rows = found.rows(frame).start + np.flatnonzero(plain[found.rows(frame)])
        apart = np.linalg.norm(found.centers[rows, None] - found.centers[rows], axis=2)
        rank = (radii * contrasts * discs[:, SUPPORT])[rows]
        plain[rows] = ~((apart < radii[rows]) & (rank[:, None] < 0.6 * rank)).any(axis=1)
    return plain


def _resembles(found: Detections, balls: np.ndarray, size_tolerance: float = 0.7) -> np.ndarray:
    """(D,) whether each disc has about the colour and size of one of those marked in `balls`."""
    models = found.discs[balls][:: 1 + np.count_nonzero(balls) // 200]
    sized = np.abs(found.radii[:, None] / models[:, 2] - 1) < size_tolerance
    return (sized & (np.abs(found.colors[:, None] - models[:, 3:6]).max(axis=2) < 40)).any(axis=1)
