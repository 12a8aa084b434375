"""Means and paired differences with seeded 95% bootstrap intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_STUDENT = {2: 12.706, 3: 4.303, 4: 3.182, 5: 2.776}  # by the number of values
_RESAMPLES = 4096
_BLOCK = 1 << 21  # resampled values held at once


@dataclass(frozen=True)
class MeanInterval:
    """A mean and its 95% interval. One value has no interval: it runs from -inf to inf."""

    mean: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class PairedDifference:
    """The mean of a - b and its 95% interval. Lower is better, so `wins` counts the pairs with a < b."""

    mean: float
    low: float
    high: float
    wins: int
    losses: int
    n: int

    @property
    def detectable(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


def mean_interval(a: ArrayLike) -> MeanInterval:
    """The mean of independent values (n,), with an interval from the double-or-nothing bootstrap.

    Each resample keeps each value with chance one half (Hartigan, 1969). For values symmetric about their mean, as
    the differences between two equal settings are, the coverage is exact; the usual bootstrap is too narrow for the
    6 to 20 cases that people run. Under 6 values have too few resamples to reach 95%, and get Student's interval.
    """
    values = np.asarray(a, float)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise ValueError("an interval needs a flat, non-empty list of finite values")
    n, mean = len(values), float(values.mean())
    if n == 1:
        return MeanInterval(mean, -np.inf, np.inf, 1)
    if n in _STUDENT:
        reach = _STUDENT[n] * float(values.std(ddof=1)) / n**0.5
        return MeanInterval(mean, mean - reach, mean + reach, n)
    means = np.sort(np.concatenate([kept @ values / kept.sum(axis=1) for kept in _resamples(n)]))
    rank = int(0.025 * (len(means) + 1))
    return MeanInterval(mean, float(means[rank - 1]), float(means[-rank]), n)


def paired_difference(a: ArrayLike, b: ArrayLike) -> PairedDifference:
    """Compare two errors (n,) measured on the same n cases."""
    if np.shape(a) != np.shape(b):
        raise ValueError(f"pairs need equal lengths, not {np.shape(a)} and {np.shape(b)}")
    differences = np.asarray(a, float) - np.asarray(b, float)
    interval = mean_interval(differences)
    wins, losses = int((differences < 0).sum()), int((differences > 0).sum())
    return PairedDifference(interval.mean, interval.low, interval.high, wins, losses, interval.n)


def _resamples(n: int) -> Iterator[np.ndarray]:
    """Blocks (k, n) of which values to keep: every non-empty choice if they are few, or else a seeded sample."""
    if 2**n <= _RESAMPLES:
        yield np.arange(1, 2**n)[:, None] >> np.arange(n) & 1
        return
    rng, rows = np.random.default_rng(0), min(max(_BLOCK // n, 1), _RESAMPLES)
    for _ in range(_RESAMPLES // rows):
        kept = rng.integers(2, size=(rows, n), dtype=bool)
        yield kept[kept.any(axis=1)]
