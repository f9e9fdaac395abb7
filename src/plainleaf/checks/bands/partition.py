"""The best way to cut cells into each number of bands, by dynamic programming.

A banding is its list of edges, from the first to the last. Both programmes choose among `edges`,
and return the best banding of 1 band, then of 2, and so on, for as long as one is possible.
"""

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.bands.cells import Cells, Demands


def best_partitions(cells: Cells, edges: Ints, demands: Demands, most: int) -> list[Ints]:
    search = _monotone if demands.direction else _free
    return [edges[own] for own in search(cells, edges, demands, min(most, len(edges) - 1))]


def _free(cells: Cells, edges: Ints, demands: Demands, most: int) -> list[Ints]:
    """best[k, j] is the greatest gain of k bands that end at edge j."""
    best, start = np.full((most + 1, len(edges)), -np.inf), np.zeros((most + 1, len(edges)), int)
    best[0, 0] = 0
    for j in range(1, len(edges)):
        offers = best[:-1, :j] + cells.gains(edges[:j], edges[j], demands)
        start[1:, j] = offers.argmax(axis=1)
        best[1:, j] = offers[np.arange(most), start[1:, j]]

    def traced(bands: int) -> Ints:
        path = [len(edges) - 1]
        for k in range(bands, 0, -1):
            path.append(start[k, path[-1]])
        return np.array(path[::-1])

    return [traced(bands) for bands in range(1, most + 1) if best[bands, -1] > -np.inf]


def _monotone(cells: Cells, edges: Ints, demands: Demands, most: int) -> list[Ints]:
    """best[k, i, j] is the greatest gain of k + 1 bands, of which the last runs from i to j.

    The last band is part of the state because its mean limits the next one's.
    """
    last = len(edges) - 1
    best = np.full((most, last, last + 1), -np.inf)
    best[0, 0, 1:] = cells.gains(edges[0], edges[1:], demands)

    def heights(start: Ints | int, stop: Ints | int) -> Floats:
        return demands.direction * cells.means(start, stop)

    for i in range(1, last):
        arriving = heights(edges[:i], edges[i])
        order = np.argsort(arriving)
        # Column c holds the best of the c lowest bands that end here.
        best_below = np.full((most - 1, i + 1), -np.inf)
        np.maximum.accumulate(best[:-1, order, i], axis=1, out=best_below[:, 1:])
        lower = np.searchsorted(arriving[order], heights(edges[i], edges[i + 1 :]), side="right")
        best[1:, i, i + 1 :] = best_below[:, lower] + cells.gains(edges[i], edges[i + 1 :], demands)

    def traced(bands: int) -> Ints:
        path = [last, int(best[bands - 1, :, last].argmax())]
        for k in range(bands - 2, -1, -1):
            j, i = path[-2:]
            fits = heights(edges[:i], edges[i]) <= heights(edges[i], edges[j])
            path.append(int(np.where(fits, best[k, :i, i], -np.inf).argmax()))
        return np.array(path[::-1])

    return [traced(k + 1) for k in range(most) if best[k, :, last].max() > -np.inf]
