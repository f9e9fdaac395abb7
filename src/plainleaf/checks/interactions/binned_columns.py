"""One predictor as the test sees it: the conditions it may be cut by, and its separate effect.

Bins and knots come from the predictors alone. That costs the test nothing, because it is
conditional on them. A condition is picked by the response, so the test counts the choices.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.growing.cuts import place_cuts
from plainleaf.tree.regions import Constraint

_BINS = 40
_COARSE_PIECES = 3
_TAIL_ONE_IN = 40


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    position: int
    predictor: Predictor
    values: Floats

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.values[~np.isnan(self.values)])

    @property
    def has_missing(self) -> bool:
        return len(self._sorted) < len(self.values)

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self._sorted)

    @property
    def has_order(self) -> bool:
        return self.predictor.kind is not Kind.CATEGORICAL

    @property
    def _has_round_cuts(self) -> bool:
        return self.predictor.kind is Kind.NUMERIC and len(self.distinct) > _BINS + 1

    def _quantiles(self, pieces: int, tails: int = 0) -> Floats:
        """Values that divide the rows evenly, with both extremes; or every value, if few.

        Each of `tails` divides the two outermost pieces again.
        """
        if len(self.distinct) <= pieces + 1:
            return self.distinct
        outer = 1 / pieces / 3.0 ** np.arange(1, tails + 1)
        shares = np.concatenate([np.linspace(0, 1, pieces + 1), outer, 1 - outer])
        return np.unique(self._sorted[np.rint(shares * (len(self._sorted) - 1)).astype(int)])

    @cached_property
    def tops(self) -> Floats:
        """Each bin's upper bound. One more bin follows, for missing values."""
        tops = self.distinct if self.predictor.has_levels else self._quantiles(_BINS)
        if self._has_round_cuts:
            leeway = np.minimum(np.diff(tops)[:-1], np.diff(tops)[1:]) / 2
            tops[1:-1] = list(map(_roundest, tops[1:-1].tolist(), leeway.tolist()))
        return tops

    @cached_property
    def bins(self) -> Ints:
        return np.searchsorted(self.tops, self.values).astype(np.int32)

    @cached_property
    def sides(self) -> Bools:
        """The conditions to try first, each as the bins that it admits."""
        count = len(self.tops)
        if not self.has_order:
            return np.eye(count + 1, dtype=bool)
        above = np.arange(count + 1) > np.arange(max(count, 1))[:, np.newaxis]
        present_above = above[:-1] & (np.arange(count + 1) < count)
        return np.concatenate([present_above, above[:count]]) if self.has_missing else present_above

    def choices(self, side: Bools) -> float:
        """How many times over a test is corrected for having picked this side.

        Sets of levels of each size share one allowance, so that a single level costs little.
        """
        if self.has_order:
            return len(self.sides)
        count = len(self.tops) + self.has_missing
        size = int(np.count_nonzero(side[:count]))
        return count // 2 * math.comb(count, size) / (2 if 2 * size == count else 1)

    @property
    def has_trend(self) -> bool:
        return not self.predictor.has_levels and len(self.distinct) > 2

    def trend(self, rows: slice) -> Floats:
        """The value from 0 to 1, with its tails pulled in so that a few rows cannot rule it."""
        outer = len(self._sorted) // _TAIL_ONE_IN
        ends = self._sorted[[outer, -1 - outer]]
        (ramp,) = _ramps(self.values[rows], ends if ends[0] < ends[1] else self._sorted[[0, -1]])
        return np.where(np.isnan(self.values[rows]), ramp.mean(), ramp)

    def condition(self, side: Bools) -> Constraint:
        """A side as a condition: for a number `above`, and for levels the rarer set."""
        if not self.has_order and 2 * np.count_nonzero(side[self.bins]) > len(self.values):
            side = ~side
        missing = bool(side[-1]) and self.has_missing
        if self.predictor.has_levels:
            return Constraint(levels=frozenset(map(int, self.tops[side[:-1]])), missing=missing)
        if not side[:-1].any():
            return Constraint(low=math.inf, missing=missing)
        return Constraint(low=self._cut_above(self.tops[side.argmax() - 1]), missing=missing)

    def _cut_above(self, value: float) -> float:
        if self._has_round_cuts:
            return float(value)
        below, above = self.distinct[np.searchsorted(self.distinct, value) :][:2, np.newaxis]
        return float(place_cuts(below, above, np.zeros(1, np.int32), [self.predictor])[0])

    def explained(self, rows: slice, score: Floats, weight: Floats) -> float:
        """The fall in RSS from a mean for each level, or for each of a few bands, less chance's."""
        groups = self.bins[rows] // (1 if self.predictor.has_levels else 1 + len(self.tops) // 8)
        beyond_chance = np.bincount(groups, score) ** 2 - np.bincount(groups, score * score)
        return float((beyond_chance / np.maximum(np.bincount(groups, weight), 1e-300)).sum())

    def coarse(self, rows: slice) -> list[Floats]:
        """A few terms that give the rough shape of any effect."""
        if self.has_order and len(self.distinct) > 1:
            return _ramps(self.values[rows], self._quantiles(_COARSE_PIECES))
        group = self.bins[rows] % (_COARSE_PIECES + 1)
        return [(group == own) * 1.0 for own in range(min(_COARSE_PIECES, len(self.tops)))]

    def _is_stepped(self, pieces: int) -> bool:
        return self.predictor.has_levels or len(self.distinct) <= pieces + 1

    def _knots(self, pieces: int, jumps: list[float]) -> Floats:
        # A curve strays furthest from a line in the tails, which are long for their few rows.
        return np.union1d(self._quantiles(pieces, tails=min(pieces // 5, 3)), jumps)

    def term_count(self, pieces: int, jumps: list[float]) -> int:
        if self._is_stepped(pieces):
            return self.has_missing + len(self.distinct) - 1
        return self.has_missing + len(self._knots(pieces, jumps)) - 1 + len(set(jumps))

    def effect_terms(self, rows: slice, pieces: int, jumps: list[float]) -> Iterator[Floats]:
        """A mean for each level, or a broken line that may also jump and bend at `jumps`."""
        values = self.values[rows]
        if self.has_missing:
            yield np.isnan(values).astype(float)
        if self._is_stepped(pieces):
            yield from ((values == level).astype(float) for level in self.distinct[1:])
        else:
            yield from _ramps(values, self._knots(pieces, jumps))
            yield from ((values > jump).astype(float) for jump in np.unique(jumps))

    def find_jumps(self, rows: slice, score: Floats, pieces: int, count: int) -> list[float]:
        """Where a broken line may have missed a step: its residuals' running sum peaks there."""
        if self._is_stepped(pieces):
            return []
        order = np.argsort(self.values[rows], kind="stable")
        values, running = self.values[rows][order], np.abs(np.cumsum(score[order]))
        between = np.flatnonzero(values[:-1] < values[1:])
        between = between[np.argsort(-running[between], kind="stable")]
        piece = np.searchsorted(self._quantiles(pieces), values[between], side="right")
        peaks = between[np.sort(np.unique(piece, return_index=True)[1])[:count]]
        return list((values[peaks] / 2 + values[peaks + 1] / 2).tolist())


def _roundest(value: float, leeway: float) -> float:
    """The number of fewest digits that lies within `leeway` of the value."""
    shorter = (0.0, *(float(f"{value:.{digits}e}") for digits in range(16)))
    return next((number for number in shorter if abs(number - value) < leeway), value)


def _ramps(values: Floats, knots: Floats) -> list[Floats]:
    """Each rises from 0 to 1 between two knots. A missing value counts as the lowest."""
    ends = pairwise(knots)
    return [(np.fmin(np.fmax(values, low), high) - low) / (high - low) for low, high in ends]
