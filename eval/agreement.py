"""How well two scorers agree on the same clips."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .statistics import paired_difference


@dataclass(frozen=True)
class Agreement:
    """`bias` is the mean of ours less theirs, with its 95% interval; `rank` is Spearman's correlation."""

    clips: int
    bias: float
    low: float
    high: float
    rank: float | None  # None with under three clips, or when either side gives them all one score


def agreement(ours: ArrayLike, theirs: ArrayLike) -> Agreement | None:
    """Compare two scores (n,) over the clips where neither is NaN; None if there is no such clip."""
    from scipy.stats import spearmanr

    pairs = np.array([ours, theirs], float)
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if not pairs.size:
        return None
    bias = paired_difference(*pairs)
    rank = float(spearmanr(*pairs).statistic) if bias.n > 2 and np.ptp(pairs, axis=1).all() else None
    return Agreement(bias.n, bias.mean, bias.low, bias.high, rank)
