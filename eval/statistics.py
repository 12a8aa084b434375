"""Means and paired differences with seeded 95% bootstrap intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000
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
    """The mean of independent values (n,), with its percentile bootstrap interval.

    That alone is too narrow for the 5 to 20 cases that people run, so each end reaches at least as far as Student's.
    """
    from scipy.special import stdtrit

    values = np.asarray(a, float)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise ValueError("an interval needs a flat, non-empty list of finite values")
    n, mean = len(values), float(values.mean())
    if n == 1:
        return MeanInterval(mean, -np.inf, np.inf, 1)
    low, high = np.quantile(_resampled_means(values), [0.025, 0.975])
    reach = stdtrit(n - 1, 0.975) * values.std(ddof=1) / np.sqrt(n)
    return MeanInterval(mean, float(min(low, mean - reach)), float(max(high, mean + reach)), n)


def paired_difference(a: ArrayLike, b: ArrayLike) -> PairedDifference:
    """Compare two errors (n,) measured on the same n cases."""
    if np.shape(a) != np.shape(b):
        raise ValueError(f"pairs need equal lengths, not {np.shape(a)} and {np.shape(b)}")
    differences = np.asarray(a, float) - np.asarray(b, float)
    interval = mean_interval(differences)
    wins, losses = int((differences < 0).sum()), int((differences > 0).sum())
    return PairedDifference(interval.mean, interval.low, interval.high, wins, losses, interval.n)


def _resampled_means(values: np.ndarray) -> np.ndarray:
    n, rng = len(values), np.random.default_rng(0)
    rows = min(max(_BLOCK // n, 1), _RESAMPLES)
    return np.concatenate([values[rng.integers(n, size=(rows, n))].mean(axis=1) for _ in range(_RESAMPLES // rows)])
