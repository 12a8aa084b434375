"""Clips whose frame rate was converted: the whole picture now and then repeats a frame, or skips one."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_STILL, _LEAST_STEP = 0.25, 0.7  # pixels a frame: slower balls do not show the clock
_FEWEST_SLIPS = 3  # fewer are faults of the motion
_LONGEST_STALL = 4  # frames
_WITNESSES = 3  # balls that must skip together, in a clip that seldom repeats a frame


def frame_ticks(centers: np.ndarray) -> np.ndarray:
    """(T,) the source frames that have passed since the last frame, usually 1, from centres (T, N, 2) in pixels."""
    ticks = np.ones(len(centers), int)
    steps = np.diff(centers, axis=0)
    lengths = np.hypot(steps[..., 0], steps[..., 1])
    # A slip is a sudden change of the total travel, which few honest frames have.
    total = np.nansum(lengths, axis=1)
    if len(centers) < 12 or np.count_nonzero(total[1:] > 1.5 * total[:-1] + _LEAST_STEP / 2) < _FEWEST_SLIPS:
        return ticks
    repeated = _repeats(steps, lengths)
    repeated &= repeated.sum() >= _FEWEST_SLIPS or np.isfinite(lengths).sum(axis=1) >= _WITNESSES
    skipped = np.zeros_like(repeated)
    skipped[~repeated] = _skips(lengths[~repeated], 1 if repeated.sum() >= _FEWEST_SLIPS else _WITNESSES)
    if repeated.sum() + skipped.sum() >= _FEWEST_SLIPS:
        ticks[1:] += skipped.astype(int) - repeated
    return ticks


def _repeats(steps: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Short stalls of all the balls, which then go on as before: at the top of its flight a ball turns back instead."""
    moving, repeated = np.flatnonzero((lengths > _STILL).any(axis=1)), np.zeros(len(steps), bool)
    for before, after in pairwise(moving.tolist()):
        if 1 < after - before <= _LONGEST_STALL + 1:
            onward = ((steps[before] * steps[after]).sum(axis=1) > _LEAST_STEP**2).any()
            several = np.count_nonzero(lengths[after] > _LEAST_STEP) > 1
            repeated[before + 1 : after] = onward or several
    if repeated.mean() > 0.15:  # the first and the last frame are repeated like any other
        usual = 1 + repeated.sum() / len(moving)
        repeated[: moving[0]], repeated[moving[-1] + 1 :] = moving[0] <= usual, len(steps) - 1 - moving[-1] <= usual
    return repeated & np.isfinite(lengths).any(axis=1)


def _skips(lengths: np.ndarray, witnesses: int) -> np.ndarray:
    """Steps of twice the usual length, for most of the balls."""
    usual = np.sort(sliding_window_view(np.pad(lengths, ((3, 3), (0, 0)), "reflect"), 7, axis=0), axis=-1)[..., 3]
    clear = (usual > _LEAST_STEP) & np.isfinite(lengths)
    counts, long = clear.sum(axis=1), (clear & (lengths > 1.4 * usual)).sum(axis=1)
    pace = np.where(clear, lengths, 0).sum(axis=1) / np.maximum(np.where(clear, usual, 0).sum(axis=1), _LEAST_STEP)
    return (counts >= witnesses) & (np.abs(pace - 2) < 0.4) & (long >= 0.7 * counts)


def on_source_clock(values: np.ndarray, ticks: np.ndarray, gap: float) -> np.ndarray:
    """Per-frame `values` without the repeated frames, and with `gap` for each skipped one."""
    times = np.cumsum(ticks) - 1
    retimed = np.full((times[-1] + 1, *values.shape[1:]), gap, values.dtype)
    retimed[times[ticks > 0]] = values[ticks > 0]
    return retimed
