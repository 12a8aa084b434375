"""PhyDPO's weights: a pair counts for more the rarer its two scores are."""

import numpy as np
from numpy.typing import ArrayLike

from .settings import Weighting

BIN_WIDTH = 0.01


def pair_weights(scores: ArrayLike, winners: ArrayLike, losers: ArrayLike, weighting: Weighting) -> np.ndarray:
    """(b / (p(winner) p(loser))) ** alpha, capped, and scaled to a mean of 1.

    p is the histogram density of `scores`, which include every winner's and loser's, and b is its peak.
    """
    bins, counts = np.unique(_bins(scores), return_counts=True)
    density = counts / (counts.sum() * BIN_WIDTH)
    of_winners, of_losers = (density[np.searchsorted(bins, _bins(side))] for side in (winners, losers))
    weights = (density.max() / (of_winners * of_losers)) ** weighting.alpha
    weights = np.minimum(weights, weighting.weight_cap * np.median(weights))
    return weights / weights.mean()


def _bins(scores: ArrayLike) -> np.ndarray:
    # Rounding first keeps a score such as 0.29, which is 28.999... widths, in the bin that it starts.
    return np.floor(np.round(np.asarray(scores, float) / BIN_WIDTH, 9))
