"""Which edges the dynamic programme chooses among: all of them, unless there are very many."""

import heapq
import math

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.bands.cells import Cells, Demands
from plainleaf.checks.bands.partition import best_partitions
from plainleaf.tree.losses import TIE_TOLERANCE

# The programme's time grows with the square of the edges, and under a monotone rule its memory too.
_EXACT_CELLS = 10_000
_MONOTONE_STATES = 20_000_000
_SHORTLIST = 400  # edges


def is_exact(cells: Cells, demands: Demands, bands: int) -> bool:
    if demands.direction:
        return len(cells) <= math.isqrt(_MONOTONE_STATES // bands)
    return len(cells) <= _EXACT_CELLS


def best_edges(cells: Cells, demands: Demands, bands: int) -> Ints:
    """The best banding of at most so many bands. There must be room for one band."""
    if is_exact(cells, demands, bands):
        return _best_among(cells, np.arange(len(cells) + 1), demands, bands)
    shortlist = _shortlist(cells, demands)
    found = _best_among(cells, shortlist, demands, bands)
    while True:
        moves = _promising_moves(cells, found, demands)
        better = _best_among(cells, np.union1d(shortlist, moves), demands, bands)
        if _gain(cells, better, demands) <= _gain(cells, found, demands) * (1 + TIE_TOLERANCE):
            return found
        found = better


def quick_partitions(cells: Cells, demands: Demands, most: int) -> list[Ints]:
    """Good bandings of every size at once, for cross-validation."""
    return best_partitions(cells, _shortlist(cells, demands), demands, most)


def _best_among(cells: Cells, edges: Ints, demands: Demands, bands: int) -> Ints:
    """Under demands, fewer bands can fit better than more."""
    found = best_partitions(cells, edges, demands, bands)
    gains = np.array([_gain(cells, own, demands) for own in found])
    return found[int(np.flatnonzero(gains >= gains.max() * (1 - TIE_TOLERANCE))[-1])]


def _gain(cells: Cells, edges: Ints, demands: Demands) -> float:
    return float(cells.gains(edges[:-1], edges[1:], demands).sum())


def _cut_gains(cells: Cells, start: int, stop: int, demands: Demands) -> tuple[Ints, Floats]:
    """The edges within a band, and the gain of the two bands that each would make of it."""
    inner = np.arange(start + 1, stop)
    gains = cells.gains(start, inner, demands) + cells.gains(inner, stop, demands)
    if demands.direction:
        rise = demands.direction * (cells.means(inner, stop) - cells.means(start, inner))
        gains[rise < 0] = -np.inf
    return inner, gains


def _shortlist(cells: Cells, demands: Demands) -> Ints:
    """An even grid, the cuts of a large greedy tree, and the steps of the isotonic fit."""
    if len(cells) <= _SHORTLIST:
        return np.arange(len(cells) + 1)
    grid = np.searchsorted(cells.weight, np.linspace(0, cells.weight[-1], _SHORTLIST // 2))
    edges = [grid, np.array([0, len(cells), *_greedy_cuts(cells, demands, _SHORTLIST // 4)])]
    if demands.direction:
        from scipy.optimize import isotonic_regression

        each = np.arange(len(cells))
        means, weight = np.nan_to_num(cells.means(each, each + 1)), np.diff(cells.weight)
        fit = isotonic_regression(demands.direction * means, weights=np.maximum(weight, 1e-300))
        edges.append(fit.blocks[:: 1 + len(fit.blocks) // _SHORTLIST])
    return np.unique(np.concatenate(edges).astype(np.int64))


def _greedy_cuts(cells: Cells, demands: Demands, most: int) -> list[int]:
    offers: list[tuple[float, int, int, int]] = []

    def offer(start: int, stop: int) -> None:
        inner, gains = _cut_gains(cells, start, stop, demands)
        if len(inner) and gains.max() > -np.inf:
            added = gains.max() - _gain(cells, np.array([start, stop]), demands)
            heapq.heappush(offers, (-added, start, int(inner[gains.argmax()]), stop))

    cuts: list[int] = []
    offer(0, len(cells))
    while offers and len(cuts) < most:
        _, start, cut, stop = heapq.heappop(offers)
        cuts.append(cut)
        offer(start, cut)
        offer(cut, stop)
    return cuts


def _promising_moves(cells: Cells, edges: Ints, demands: Demands) -> Ints:
    """The edges in use, and for each, those beside it and the best between its two neighbours."""
    moves, each = [edges], max(_SHORTLIST // len(edges), 2)
    for start, cut, stop in zip(edges, edges[1:], edges[2:], strict=False):
        inner, gains = _cut_gains(cells, start, stop, demands)
        moves += [inner[np.argsort(-gains)[:each]], inner[np.abs(inner - cut) <= each // 2]]
    return np.concatenate(moves)
