"""The split after which two equations fit a node best.

A coarse pass over a sample of the rows picks the predictor, and a fine pass over all of them
places the cut. Both score a cut by the evidence for a ridge fit to the residuals on each side.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.data.predictors import Kind
from plainleaf.growing.cuts import place_cuts
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.growing.linear.leaf_design import LeafDesign
from plainleaf.growing.linear.ridge import Fit, freedoms
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Options
from plainleaf.tree.splits import Split

_SAMPLE = 1024
_COARSE_CUTS = 8
_FINE_CUTS = 10
_COLUMNS = 10  # how many slopes may change, while searching
# Strengths of the ridge, and the evidence each must earn. Weak ones find corners in quiet data.
_RIDGES = np.array([(15, 0), (0.3, 10), (1e-4, 30)])
_OUTLYING = (
    2.5  # residuals are held to this many deviations, so that no outlier picks the predictor
)


@dataclass(frozen=True, eq=False)
class _Key:
    """A way to put a node's rows in order, and so to cut them in two."""

    predictor: int
    missing_at: float = math.inf  # missing values come last, or first
    level_ranks: Floats | None = None  # by level, then for missing; NaN if the node has none
    chance: float = 0.0  # the evidence that having ranked the levels would give to noise

    def of(self, values: Floats) -> Floats:
        if self.level_ranks is None:
            return np.where(values == values, values, self.missing_at)
        return self.level_ranks[np.where(values == values, values, -1).astype(np.intp)]


def best_split(
    design: LeafDesign, rows: Ints, fit: Fit, options: Options, min_leaf: int
) -> tuple[Split, float] | None:
    """The split, and how much of the evidence for it must be put down to chance."""
    x = design.data.x.take(rows, axis=0)
    table = _table(design, rows, fit)
    keys = _keys(design, rows, x, options)
    # The rows are in a shuffled order, so the first are a fair sample.
    sample = min(len(rows), _SAMPLE)
    least = max(min_leaf * sample // len(rows), 1)
    values = np.array([key.of(x[:sample, key.predictor]) for key in keys]).reshape(-1, sample)
    tamed = np.column_stack([table[:sample, :-1], table[:sample, -1].clip(-_OUTLYING, _OUTLYING)])
    scores = _coarse_scores(values, tamed, least)
    scores -= [key.chance * sample / len(rows) for key in keys]
    while len(keys) and (sample < len(rows) or scores.max() > -math.inf):
        position = _first_best(scores)
        key, scores = keys.pop(position), np.delete(scores, position)
        values = x[:, key.predictor]
        if gap := _best_gap(key.of(values), table, min_leaf):
            return _split_at(design, key, *gap, bool(np.isnan(values).any())), key.chance
    return None


def _table(design: LeafDesign, rows: Ints, fit: Fit) -> Floats:
    """A 1, the columns that matter most, and the residual: scaled to share one ridge."""
    z, w = design.z.take(rows, axis=0), design.w[rows]
    residuals = fit.residuals(z, design.y[rows]) / fit.noise
    z -= fit.centre
    freedom = freedoms(design, fit)
    if z.shape[1] > _COLUMNS:
        squares = np.square(z[:_SAMPLE])
        squares -= squares.mean(axis=0)
        spread = np.einsum("ij,ij->j", squares, squares) * len(squares)
        bends = (residuals[:_SAMPLE] @ squares) ** 2 / (spread + 1e-9) * design.graded
        matter = (fit.slopes / fit.noise) ** 2 * fit.variance + bends
        chosen = np.argsort(-matter.astype(np.float32), kind="stable")[:_COLUMNS]
        z, freedom = z[:, chosen], freedom[chosen]
    table = np.column_stack([np.ones(len(rows)), z * freedom, residuals])
    return table * np.sqrt(w / w.mean())[:, None] if design.is_weighted else table


def _keys(design: LeafDesign, rows: Ints, x: Floats, options: Options) -> list[_Key]:
    keys, has_missing = [], np.isnan(np.ones(len(x)) @ x)
    guarded = guarded_columns(design.data, options)
    for j in design.by_name:
        predictor = design.data.predictors[j]
        if predictor.kind is not Kind.CATEGORICAL:
            keys += [_Key(j), _Key(j, -math.inf)] if has_missing[j] else [_Key(j)]
            continue
        slots = len(predictor.levels) + 1
        codes = np.where(np.isnan(x[:, j]), slots - 1, x[:, j]).astype(np.intp)
        w = design.w[rows]
        weight, total = np.bincount(codes, w, slots), np.bincount(codes, w * design.y[rows], slots)
        present, ranks = np.flatnonzero(weight), np.full(slots, np.nan)
        means = np.round(total[present] / weight[present], 9)
        ranks[present[np.argsort(means, kind="stable")]] = np.arange(len(present))
        chance = len(present) - 1.0 if j in guarded else 0.0
        keys.append(_Key(j, level_ranks=ranks, chance=chance))
    return keys


def _coarse_scores(values: Floats, table: Floats, least: int) -> Floats:
    """For each row of `values`, the best score among cuts at a few of its quantiles."""
    size, width = table.shape
    ordered = np.sort(values, axis=1)
    cuts = ordered[:, _spread_over(least - 1, size - least - 1, _COARSE_CUTS)]
    usable = cuts < ordered[:, [size - least]]
    usable[:, 1:] &= cuts[:, 1:] > cuts[:, :-1]
    key = np.nonzero(usable)[0]
    goes_left = (values[key] <= cuts[usable][:, None]).astype(float)
    # One matrix product gives every cut's sums of products, of which a triangle is enough.
    i, j = np.nonzero(np.tri(width, dtype=bool))
    columns = np.ascontiguousarray(table.T)
    left = np.zeros((len(key), width, width))
    left[:, i, j] = goes_left @ (columns[i] * columns[j]).T
    scores = np.full(cuts.shape, -math.inf)
    scores[usable] = _scores(left, columns @ table, _RIDGES[:1])
    return np.asarray(scores.max(axis=1, initial=-math.inf))


def _best_gap(values: Floats, table: Floats, min_leaf: int) -> tuple[float, float] | None:
    """The values on either side of the best cut, found by closing in on it."""
    order = np.argsort(values)
    values = values[order]
    sizes = np.flatnonzero(values[1:] > values[:-1]) + 1  # the rows that each cut sends left
    sizes = sizes[(min_leaf <= sizes) & (sizes <= len(values) - min_leaf)]
    if not len(sizes):
        return None
    table = table.take(order, axis=0)
    whole = table.T @ table
    done, before = 0, np.zeros_like(whole)
    while True:
        tried = _spread_over(0, len(sizes) - 1, _FINE_CUTS)
        ends = [done, *sizes[tried].tolist()]
        blocks = map(table.__getitem__, map(slice, ends, ends[1:]))
        left = before + np.cumsum([block.T @ block for block in blocks], axis=0)
        best = _first_best(_scores(left, whole, _RIDGES))
        if len(tried) == len(sizes):
            return float(values[sizes[best] - 1]), float(values[sizes[best]])
        first, last = max(best - 1, 0), min(best + 1, len(tried) - 1)
        done, before = ends[first + 1], left[first]
        sizes = sizes[tried[first] : tried[last] + 1]


def _scores(left: Floats, whole: Floats, ridges: Floats) -> Floats:
    """Each cut's evidence but for a constant, from the lower triangles of its sums of products.

    `ridges` lists strengths, each with the evidence that it must earn. A cut gets its best.
    """
    strength, doubt = ridges.T[:, :, None]
    sides = np.tile(np.concatenate([left, whole - left]), (len(ridges), 1, 1, 1))
    diagonal = np.einsum("skii->ski", sides)
    diagonal[:, :, 1:-1] += strength[:, :, None]
    diagonal += 1e-10 * (1 + whole.diagonal())  # more than rounding can take away
    # The squared pivots hold both the determinant and, last, the penalised RSS.
    pivots = np.square(np.linalg.cholesky(sides).diagonal(axis1=2, axis2=3))
    pivots = pivots.reshape(len(ridges), 2, len(left), len(whole))
    cost = np.log(pivots[..., :-1]).sum(axis=(1, 3)) - 2 * (len(whole) - 2) * np.log(strength)
    evidence = -whole[0, 0] * np.log(pivots[..., -1].sum(axis=1)) - cost - doubt
    return np.asarray(evidence.max(axis=0))


def _spread_over(first: int, last: int, most: int) -> Ints:
    count = min(last - first + 1, most)
    return first + np.arange(count) * (last - first) // max(count - 1, 1)


def _first_best(scores: Floats) -> int:
    return int(np.argmax(scores >= scores.max() - TIE_TOLERANCE * abs(scores.max())))


def _split_at(
    design: LeafDesign, key: _Key, below: float, above: float, has_missing: bool
) -> Split:
    predictors, j = design.data.predictors, key.predictor
    if key.level_ranks is not None:
        *ranks, missing_rank = key.level_ranks.tolist()
        sides = {code: rank <= below for code, rank in enumerate(ranks) if rank == rank}
        return Split(j, levels=sides, missing_left=missing_rank <= below if has_missing else None)
    missing_left = key.missing_at < 0 if has_missing else None
    if math.isinf(above - below):  # the cut parts the missing values from all others
        below, above, missing_left = math.inf, math.inf, False
    cut = place_cuts(np.array([below]), np.array([above]), np.zeros(1, np.int32), [predictors[j]])
    if predictors[j].has_levels:
        sides = {code: bool(code <= cut[0]) for code in range(len(predictors[j].levels))}
        return Split(j, levels=sides, missing_left=missing_left)
    return Split(j, float(cut[0]), missing_left=missing_left)
