"""A file's timestamps to an even grid."""

import numpy as np

from ..errors import InputError

_JITTER = 0.1  # of a frame: cameras and screen recorders stamp frames a little early or late


def even_grid(starts: np.ndarray, last_duration: int, tick: float) -> tuple[float | None, np.ndarray]:
    """The frame rate, and how many steps of it each stored frame lasts. Times are in ticks of `tick` seconds."""
    gaps = np.diff(starts)
    if len(gaps) == 0:
        return None, np.ones(len(starts), int)
    if gaps.min() <= 0:
        raise _uneven(gaps, tick)
    rounding = 1 if gaps.min() > 1 else 0  # where a tick is a whole frame, nothing was rounded
    shortest = gaps[gaps <= 1.5 * gaps.min()].mean()
    repeats = np.rint(np.append(gaps, max(last_duration, shortest)) / shortest).astype(int)
    steps = np.append(0, np.cumsum(repeats[:-1]))
    period = (starts[-1] - starts[0]) / steps[-1]
    slack = np.maximum(rounding * repeats[:-1], _JITTER * period)
    if (np.abs(gaps - period * repeats[:-1]) > slack).any():
        raise _uneven(gaps, tick)
    doubt = rounding if np.ptp(gaps) or tick <= 0.001 else 0
    return _round_rate(1 / (period * tick), doubt / (starts[-1] - starts[0])), repeats


def _round_rate(fps: float, relative_doubt: float) -> float:
    """A whole or an NTSC rate, if the timestamps cannot tell it from the measured one."""
    for rate in (round(fps), round(fps * 1.001) / 1.001):
        if abs(rate - fps) <= fps * (relative_doubt + 1e-9):
            return float(rate)
    return float(fps)


def _uneven(gaps: np.ndarray, tick: float) -> InputError:
    return InputError(
        f"the frames are unevenly timed ({1000 * tick * gaps.min():.0f} to {1000 * tick * gaps.max():.0f} ms apart); "
        "if they are equal steps of the motion, give their rate with --fps"
    )
