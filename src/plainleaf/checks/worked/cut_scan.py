"""Every candidate cut at one node, by a plain scan that shares no search code with the grower."""

from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, Ints
from plainleaf.compiled import kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, in_name_order
from plainleaf.growing.cuts import place_cuts
from plainleaf.tree.losses import TIE_TOLERANCE, split_gain
from plainleaf.tree.options import Options
from plainleaf.tree.splits import Split

_LEAST_GAIN = 1e-14  # of the node's deviance; less is rounding error
_ALL_LISTED = 100
_BEST_LISTED = 10


@dataclass(frozen=True)
class Cut:
    split: Split
    is_handicapped: bool  # its factor has many levels, so its gain had to beat chance
    verdict: str  # "winner", "tie", "not allowed" or nothing


@dataclass(frozen=True)
class Scan:
    cuts: tuple[Cut, ...]  # in the order that settles ties; of many, only the best
    count: int
    ties: int  # the cuts that are as good as the winner, not counting it


def scan(rows: Dataset, options: Options, min_leaf: int, guarded: frozenset[int]) -> Scan:
    """`rows` are those that reach the node."""
    if len(rows) < 2:
        return Scan((), 0, 0)
    node = _NodeScan(rows, options, min_leaf, guarded)
    columns = [node.candidates(j) for j in in_name_order(rows.predictors)]
    scores = np.concatenate([np.zeros(0), *(column.score for column in columns)])
    best = scores.max(initial=0)
    is_best = (scores >= best * (1 - TIE_TOLERANCE)) & (best > _LEAST_GAIN * node.pearson)
    first = np.cumsum([0, *(len(column.score) for column in columns)])
    listed = np.arange(len(scores))
    if len(scores) > _ALL_LISTED:
        leaders = [first[k] + own.score.argmax() for k, own in enumerate(columns) if len(own.score)]
        leaders.sort(key=lambda at: -scores[at])
        top = np.argpartition(-scores, _BEST_LISTED)[:_BEST_LISTED]
        tied = np.flatnonzero(is_best)[:_BEST_LISTED]
        listed = np.unique(np.concatenate([leaders[:_BEST_LISTED], top, tied]))

    def cut(at: int) -> Cut:
        position = int(np.searchsorted(first, at, side="right")) - 1
        column = columns[position]
        split = column.split(rows, at - int(first[position]))
        verdict = "" if scores[at] > -np.inf else "not allowed"
        if is_best[at]:
            verdict = "winner" if at == is_best.argmax() else "tie"
        return Cut(split, column.is_handicapped, verdict)

    return Scan(tuple(map(cut, listed.tolist())), len(scores), max(int(is_best.sum()) - 1, 0))


@dataclass(frozen=True, eq=False)
class _Candidates:
    """The cuts on one predictor."""

    predictor: int
    values: Floats  # distinct, in the order in which they move left
    taken: Ints  # by cut: how many of them go left
    missing_left: Bools | None  # None: no number is missing; for levels, missing is a value
    score: Floats  # the gain less the handicap; -inf if the cut is not allowed
    is_handicapped: bool = False

    def split(self, rows: Dataset, at: int) -> Split:
        predictor, taken = rows.predictors[self.predictor], int(self.taken[at])
        if predictor.kind is Kind.CATEGORICAL:
            sides = [(code, rank < taken) for rank, code in enumerate(self.values.tolist())]
            levels = {int(code): left for code, left in sides if code == code}
            missing = next((left for code, left in sides if code != code), None)
            return Split(self.predictor, np.nan, levels, missing)
        missing = None if self.missing_left is None else bool(self.missing_left[at])
        cut, tested = np.inf, np.array([self.predictor], np.int32)
        if taken < len(self.values):
            below, above = self.values[taken - 1 : taken + 1, np.newaxis]
            cut = float(place_cuts(below, above, tested, rows.predictors)[0])
        if predictor.kind is Kind.ORDERED:
            levels = {code: code <= cut for code in range(len(predictor.levels))}
            return Split(self.predictor, np.nan, levels, missing)
        return Split(self.predictor, cut, {}, missing)


class _NodeScan:
    def __init__(
        self, rows: Dataset, options: Options, min_leaf: int, guarded: frozenset[int]
    ) -> None:
        self.rows, self.options, self.min_leaf, self.guarded = rows, options, min_leaf, guarded
        self.power, w = options.fitted_loss.power, rows.weight_or_ones
        # Gains are only compared here, so any scale will do; this one cannot overflow.
        y = np.ldexp(rows.y, -np.frexp(np.abs(rows.y).max())[1])
        self.min_weight = (options.min_exposure or 0) * (1 - TIE_TOLERANCE) / w.max()
        w = w / w.max()
        self.weight, self.mean = float(w.sum()), float(np.average(y, weights=w))
        residual = y - self.mean
        residual -= np.average(residual, weights=w)
        self.squares = float(w @ np.square(residual)) if y.min() < y.max() else 0.0
        self.pearson = self.squares / self.mean**self.power if self.squares else np.inf
        self.columns = np.ones(len(w)), w, w * residual

    def candidates(self, j: int) -> _Candidates:
        predictor = self.rows.predictors[j]
        values, group = np.unique(self.rows.x[:, j], return_inverse=True)  # a missing value is last
        sums = np.array([np.bincount(group, column) for column in self.columns])
        if predictor.kind is Kind.CATEGORICAL:
            # Means are rounded far below their spread, so that equal ones stay equal.
            grain = 2.0**30 / np.sqrt(self.squares / self.weight) if self.squares else 0.0
            order = np.argsort(np.rint(sums[2] / sums[1] * grain), kind="stable")
            chance = 0.0
            if j in self.guarded and self.squares:
                chance = (len(values) - 1) * self.pearson / (len(self.rows) - 1)
            score = self._scores(sums[:, order].cumsum(axis=1)[:, :-1], 0) - chance
            return _Candidates(j, values[order], np.arange(1, len(values)), None, score, chance > 0)

        direction = (self.options.monotone or {}).get(predictor.name, 0)
        left, taken = sums.cumsum(axis=1)[:, :-1], np.arange(1, len(values))
        if not np.isnan(values[-1]):
            return _Candidates(j, values, taken, None, self._scores(left, direction))
        # Each cut is tried with missing values on the left, then on the right. Last: those alone.
        score = np.empty(2 * len(taken))
        score[0::2] = self._scores(left + sums[:, -1:], direction)
        score[1::2] = self._scores(left, direction)
        score[-1:] = self._scores(left[:, -1:], 0)
        index = np.delete(np.arange(len(score)), [-2] if len(score) else [])
        return _Candidates(j, values[:-1], taken[index // 2], index % 2 == 0, score[index])

    def _scores(self, left: Array, direction: int) -> Floats:
        n, weight, excess = (np.ascontiguousarray(own) for own in left)
        gains = np.empty(len(n))
        fill = runnable(_fill_gains, 3 * len(n) * len(self.rows.predictors))
        fill(self.power, self.mean, self.weight, weight, excess, gains)
        allowed = np.minimum(n, len(self.rows) - n) >= self.min_leaf
        allowed &= np.minimum(weight, self.weight - weight) >= self.min_weight
        return np.where(allowed & (direction * excess <= 0), gains, -np.inf)


@kernel
def _fill_gains(
    power: float, mean: float, weight: float, left: Floats, excess: Floats, gains: Floats
) -> None:
    for cut in range(len(gains)):
        gains[cut] = split_gain(power, mean, weight, left[cut], excess[cut])
