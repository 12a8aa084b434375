"""Uneven time: a file's own timestamps, and clips whose frame rate was converted, which repeat or skip frames."""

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


def durations_of(times: np.ndarray | None, fps: float, frames: int) -> np.ndarray:
    """(frames,) seconds since the frame before."""
    return np.full(frames, 1 / fps) if times is None else np.diff(times, prepend=times[0] - 1 / fps)


def centers_at(wanted: np.ndarray, centers: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Centres (T, N, 2), measured at `times`, at the `wanted` ones; NaN beyond the clip, and where a ball is unseen.

    Each comes from a parabola through the nearest frame and its two neighbours on the side that bends least, which
    keeps a bounce sharp (essentially non-oscillatory interpolation).
    """
    place = np.interp(wanted, times, np.arange(len(times)))
    nearest = place.round().astype(int)
    result, least = centers[nearest], np.full((len(wanted), centers.shape[1], 1), np.inf)
    least[np.isclose(place, nearest)] = 0
    for shift in range(3 if len(times) > 2 else 0):
        rows = (nearest - shift).clip(0, len(times) - 3) + np.arange(3)[:, None]
        (t0, t1, t2), (x0, x1, x2), t = times[rows, None, None], centers[rows], wanted[:, None, None]
        slope = (x1 - x0) / (t1 - t0)
        bend = ((x2 - x1) / (t2 - t1) - slope) / (t2 - t0)
        size = np.linalg.norm(bend, axis=2, keepdims=True)
        result = np.where(size < least, x0 + (t - t0) * (slope + (t - t1) * bend), result)
        least = np.fmin(least, size)
    result[~np.isclose(np.interp(place, np.arange(len(times)), times), wanted)] = np.nan
    return result
