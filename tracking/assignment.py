"""The least-cost assignment of rows to columns. scipy's solver cannot be called from compiled code."""

import numpy as np

from ..runs.compiled import compiled


@compiled
def assign(costs: np.ndarray) -> np.ndarray:
    """The column of each row, by shortest augmenting paths. `costs` is finite, with no more rows than columns."""
    rows, columns = costs.shape
    row_price, price, distance = np.zeros(rows), np.zeros(columns), np.empty(columns)
    column_of, row_of = np.zeros(rows, np.int64), np.zeros(columns, np.int64)
    came_from, settled = np.zeros(columns, np.int64), np.zeros(columns, np.int64)
    for column in range(columns):
        row_of[column] = -1
    for start in range(rows):
        for column in range(columns):
            distance[column], settled[column] = np.inf, 0
        row, reached, nearest = start, 0.0, 0
        while row >= 0:
            least = np.inf
            for column in range(columns):
                if not settled[column]:
                    through = reached + costs[row, column] - row_price[row] - price[column]
                    if through < distance[column]:
                        distance[column], came_from[column] = through, row
                    if distance[column] < least:
                        least, nearest = distance[column], column
            reached, settled[nearest], row = least, 1, row_of[nearest]
        row_price[start] += reached
        for column in range(columns):
            if settled[column] and column != nearest:
                row_price[row_of[column]] += reached - distance[column]
                price[column] -= reached - distance[column]
        while row != start:
            row = came_from[nearest]
            row_of[nearest] = row
            column_of[row], nearest = nearest, column_of[row]
    return column_of
