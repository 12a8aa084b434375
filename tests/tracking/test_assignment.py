import numpy as np
from scipy.optimize import linear_sum_assignment

from physcorr.tracking.assignment import assign


def test_the_assignment_costs_what_scipys_does():
    rng = np.random.default_rng(0)
    for _ in range(200):
        rows = rng.integers(1, 12)
        costs = rng.uniform(0, 5, (rows, rows + rng.integers(0, 6))).round(rng.integers(0, 3))
        chosen = assign(costs)
        assert len(set(chosen)) == rows
        assert np.isclose(costs[range(rows), chosen].sum(), costs[linear_sum_assignment(costs)].sum())
