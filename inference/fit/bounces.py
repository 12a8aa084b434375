"""Sudden changes of velocity, each placed between its two frames.

An impulse d at a share s of the way from frame t to t + 1 adds (1 - s) d to the second difference at t, and s d to the
one at t + 1. Their sum is the impulse, and their ratio its time.
"""

from typing import NamedTuple

import numpy as np

from .forces import Forces


class Bounces(NamedTuple):
    frames: np.ndarray  # (n,) the frame before
    balls: np.ndarray  # (n,)
    times: np.ndarray  # (n,) s
    places: np.ndarray  # (n, 2) the centre at that moment
    arrivals: np.ndarray  # (n, 2) the velocity just before
    impulses: np.ndarray  # (n, 2)
    alone: np.ndarray  # (n,) free flight lies on both sides, so all of these are exact


def find_bounces(centers: np.ndarray, forces: Forces) -> Bounces:
    steps = np.diff(centers, axis=0)
    speeds = (steps[1:] + steps[:-1]) / 2
    kicks = np.pad(np.diff(steps, axis=0) - forces.gravity + forces.drag * speeds, ((1, 1), (0, 0), (0, 0)))
    sizes = np.hypot(kicks[..., 0], kicks[..., 1])  # row t is frame t
    first, second = kicks[1:-2], kicks[2:-1]
    impulses = first + second
    size = np.hypot(impulses[..., 0], impulses[..., 1])
    slack = forces.tolerance + 0.03 * size
    # Of the two windows that hold a large second difference, the right one holds more.
    rivals = np.fmax(sizes[:-3] - sizes[2:-1], sizes[3:] - sizes[1:-2] + 1e-9)
    single = (size > 2 * forces.tolerance) & (sizes[1:-2] + sizes[2:-1] < size + slack)
    alone = ~(np.fmax(sizes[:-3], sizes[3:]) > slack)
    # Where a track starts or ends, a lone second difference may be only a part of its bounce.
    unknown = np.isnan(sizes)
    unknown[[0, -1]] = True
    cut = (unknown[:-3] & (sizes[2:-1] < slack)) | (unknown[3:] & (sizes[1:-2] < slack))
    row, ball = np.nonzero(single & (rivals <= 0) & ~cut)
    impulse, frame = impulses[row, ball], row + 1
    time = np.clip((second[row, ball] * impulse).sum(axis=1) / size[row, ball] ** 2, 0, 1)[:, None]
    pull = forces.gravity - forces.drag * steps[row, ball]
    start = steps[row, ball] + pull / 2
    place = centers[frame, ball] + start * time + pull * time**2 / 2
    return Bounces(frame, ball, time[:, 0], place, start + pull * time, impulse, alone[row, ball])


def fit_restitution(arrivals: np.ndarray, departures: np.ndarray, alone: np.ndarray, tolerance: float) -> float | None:
    """From speeds along the contact's normal. Never above 1, and 1 unless the loss is beyond the noise."""
    if alone.any():
        arrivals, departures = arrivals[alone], departures[alone]
    if not len(arrivals):
        return None
    # Speed counts only until the noise is small beside it: the fastest bounces most often hide a second contact.
    ratio = weighted_median(departures / arrivals, np.minimum(arrivals, 5 * tolerance) ** 2)
    doubt = 0.01 + 0.4 * tolerance / np.sqrt((arrivals**2).sum())
    return 1.0 if ratio > 1 - doubt else max(ratio, 0.0)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])
