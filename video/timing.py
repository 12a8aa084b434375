"""A file's timestamps to an even grid, where they fit one."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError

_JITTER = 0.1  # of a frame: cameras and screen recorders stamp frames a little early or late


class Timing(NamedTuple):
    fps: float | None
    repeats: np.ndarray  # how many steps of that rate each stored frame lasts
    times: np.ndarray | None = None  # seconds, for frames that fit no grid; `fps` is then their mean rate


def timing_of(starts: np.ndarray, last_duration: int, tick: float) -> Timing:
    """From sorted timestamps, in ticks of `tick` seconds."""
    gaps = np.diff(starts)
    if len(gaps) == 0:
        return Timing(None, np.ones(len(starts), int))
    if gaps.min() <= 0:
        raise InputError(
            "two frames have one timestamp; if they are equal steps of the motion, give their rate with --fps"
        )
    rounding = 1 if gaps.min() > 1 else 0  # where a tick is a whole frame, nothing was rounded
    shortest = gaps[gaps <= 1.5 * gaps.min()].mean()
    repeats = np.rint(np.append(gaps, max(last_duration, shortest)) / shortest).astype(int)
    steps = np.append(0, np.cumsum(repeats[:-1]))
    period = (starts[-1] - starts[0]) / steps[-1]
    slack = np.maximum(rounding * repeats[:-1], _JITTER * period)
    if (np.abs(gaps - period * repeats[:-1]) > slack).any():
        return Timing(float(1 / (gaps.mean() * tick)), np.ones(len(starts), int), (starts - starts[0]) * tick)
    doubt = rounding if np.ptp(gaps) or tick <= 0.001 else 0
    return Timing(_round_rate(1 / (period * tick), doubt / (starts[-1] - starts[0])), repeats)


def _round_rate(fps: float, relative_doubt: float) -> float:
    """A whole or an NTSC rate, if the timestamps cannot tell it from the measured one."""
    for rate in (round(fps), round(fps * 1.001) / 1.001):
        if abs(rate - fps) <= fps * (relative_doubt + 1e-9):
            return float(rate)
    return float(fps)
