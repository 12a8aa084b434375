"""Clips whose frame rate was converted: the whole picture now and then repeats a frame, or skips one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_LEAST_STEP = 0.7  # pixels a frame: slower balls do not show the clock
_FEWEST_SLIPS = 3  # fewer are faults of the motion
_WITNESSES = 3  # balls that must skip together, in a clip that never repeats a frame


def frame_ticks(centers: np.ndarray) -> np.ndarray:
    """(T,) the source frames that have passed since the last frame, usually 1, from centres (T, N, 2) in pixels."""
    ticks = np.ones(len(centers), int)
    if len(centers) < 12:
        return ticks
    steps = np.diff(centers, axis=0)
    lengths = np.hypot(steps[..., 0], steps[..., 1])
    # A slip is a sudden change of the total travel, which few honest frames have.
    total = np.nansum(lengths, axis=1)
    if np.count_nonzero(total[1:] > 1.5 * total[:-1] + _LEAST_STEP / 2) < _FEWEST_SLIPS:
        return ticks
    usual = np.sort(sliding_window_view(np.pad(lengths, ((3, 3), (0, 0)), "reflect"), 7, axis=0), axis=-1)[..., 3]
    clear = (usual > _LEAST_STEP) & np.isfinite(lengths)
    counts, ratios = clear.sum(axis=1), np.where(clear, lengths / np.maximum(usual, _LEAST_STEP), np.nan)
    repeated = (counts > 0) & ((ratios < 0.2).sum(axis=1) == counts) & ~(lengths > _LEAST_STEP).any(axis=1)
    pace = np.where(clear, lengths, 0).sum(axis=1) / np.maximum(np.where(clear, usual, 0).sum(axis=1), _LEAST_STEP)
    skipped = (counts > 0) & (np.abs(pace - 2) < 0.4) & ((ratios > 1.4).sum(axis=1) >= 0.7 * counts)
    if repeated.sum() < _FEWEST_SLIPS:
        repeated, skipped = repeated & (counts >= _WITNESSES), skipped & (counts >= _WITNESSES)
    if repeated.sum() + skipped.sum() >= _FEWEST_SLIPS:
        ticks[1:] += skipped.astype(int) - repeated
    return ticks


def on_source_clock(values: np.ndarray, ticks: np.ndarray, gap: float) -> np.ndarray:
    """Per-frame `values` without the repeated frames, and with `gap` for each skipped one."""
    times = np.cumsum(ticks) - 1
    retimed = np.full((times[-1] + 1, *values.shape[1:]), gap, values.dtype)
    retimed[times[ticks > 0]] = values[ticks > 0]
    return retimed
