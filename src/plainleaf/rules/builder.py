"""From boxes to a tree: find a split that cuts through no box, then do the same on each side.

If boxes form a tree, so do those on either side of any such split, so no choice is undone. Where
there is a choice, the lines' own order and wording decide, which keeps printed leaf numbers.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from plainleaf.arrays import Array, Bools, Ints
from plainleaf.data.predictors import Predictor
from plainleaf.rules.boxes import Box
from plainleaf.rules.faults import Faults
from plainleaf.rules.rule_columns import NEW
from plainleaf.tree.regions import Constraint, Region
from plainleaf.tree.splits import Split, Splits

_MISSING = -2  # as one more level
_BY_FALLBACK, _STATED = 1, 2  # a box's claim on missing values; 0 is none

Parting = tuple[int, Ints, Ints]  # a predictor, and the boxes to its left and right


@dataclass(frozen=True, eq=False)
class Built:
    splits: Splits
    boxes: list[Box]  # one a leaf, left to right
    is_open: Bools  # by node: the rules do not say where its fallback goes, so for now it is left


def build(
    boxes: Sequence[Box], predictors: Sequence[Predictor], named: Sequence[frozenset[int]]
) -> Built:
    whole = [
        Constraint(levels=codes | {NEW} if predictor.has_levels else None)
        for predictor, codes in zip(predictors, named, strict=True)
    ]
    finder, faults = _Finder(boxes, whole), Faults(predictors, whole)
    nodes: list[Split | None] = []
    leaves, is_open = [], []
    waiting: list[tuple[Ints, Region]] = [(np.arange(len(boxes)), {})]
    while waiting:
        group, region = waiting.pop()
        if len(group) == 1:
            leaves.append(faults.filling(boxes[group[0]], region))
            nodes.append(None)
            is_open.append(False)
            continue
        parting = finder.parting(group, region)
        if parting is None:
            raise faults.among([boxes[index] for index in group], region)
        j, left, right = parting
        split, sides, undecided = finder.split(parting, region.get(j, whole[j]))
        nodes.append(split)
        is_open.append(undecided)
        waiting += [(right, {**region, j: sides[1]}), (left, {**region, j: sides[0]})]
    return Built(Splits.from_preorder(nodes), leaves, np.array(is_open))


class _Finder:
    def __init__(self, boxes: Sequence[Box], whole: Sequence[Constraint]) -> None:
        self.boxes, self.whole = boxes, whole
        self.testing: list[list[int]] = [[] for _ in whole]
        for index, box in enumerate(boxes):
            for j in box.sides:
                self.testing[j].append(index)
        self._table = cache(self._tabulate)

    def _tabulate(self, j: int) -> tuple[Array, Array]:
        """The boxes that test a predictor, and each one's low, high and claim on missing values."""
        rows = [
            (
                *((math.inf, -math.inf) if side.low >= side.high else (side.low, side.high)),
                _BY_FALLBACK if side.missing_by_fallback else _STATED if side.missing else 0,
            )
            for side in (self.boxes[index].sides[j] for index in self.testing[j])
        ]
        return np.array(self.testing[j]), np.array(rows).T.copy()

    def _columns(self, j: int, group: Ints) -> Array:
        testing, table = self._table(j)
        return table.take(testing.searchsorted(group), axis=1)

    def _all_test(self, j: int, group: Ints) -> bool:
        testing = self._table(j)[0]
        return bool((testing.take(testing.searchsorted(group), mode="clip") == group).all())

    def parting(self, group: Ints, region: Region) -> Parting | None:
        first, last = self.boxes[group[0]].sides, self.boxes[group[-1]].sides
        shared = [j for j in first if j in last and first[j] != last[j]]
        # A printed rule names its predictors in the order in which its path first tests them.
        next_new = next((j for j in first if j not in region), None)
        for j in shared:
            may_be_next = j in region or j == next_new
            if may_be_next and self._all_test(j, group) and (found := self._part(j, group)):
                return found
        for j in first:
            if self._all_test(j, group) and (found := self._part(j, self._arranged(j, group))):
                return j, np.sort(found[1]), np.sort(found[2])
        return None

    def _part(self, j: int, order: Ints) -> Parting | None:
        """Part the boxes at some place in this order, if a split on the predictor does that."""
        if self.whole[j].levels is not None:
            last_at = {level: at for at, own in enumerate(self._sets(j, order)) for level in own}
            last_shared = [max(map(last_at.__getitem__, own)) for own in self._sets(j, order)]
            places = np.flatnonzero(
                np.maximum.accumulate(last_shared)[:-1] < np.arange(1, len(order))
            )
        else:
            low, high, missing = self._columns(j, order)
            cuts = np.maximum.accumulate(high[:-1])
            above = np.minimum.accumulate(low[:0:-1])[::-1]
            # A rule for missing values alone stays last on its side, where a split would put it.
            parts = (-np.inf < cuts) & (cuts <= above) & ((low[1:] < np.inf) | (above == np.inf))
            if len(claims := np.flatnonzero(missing)):
                parts[claims[0] : claims[-1]] = False
            places = np.flatnonzero(parts)
            if len(places) > 1:  # a cut that the rules at both ends write is the one above the rest
                written = self.boxes[order[0]].cuts & self.boxes[order[-1]].cuts
                preferred = np.isin(cuts[places], [cut for k, cut in written if k == j])
                places = places[preferred] if preferred.any() else places
        if not len(places):
            return None
        place = places[len(places) // 2] + 1
        return j, order[:place], order[place:]

    def _sets(self, j: int, group: Ints) -> Iterator[frozenset[int]]:
        for index in group.tolist():
            side = self.boxes[index].sides[j]
            levels = side.levels or frozenset()
            yield levels | {_MISSING} if side.missing else levels

    def _arranged(self, j: int, group: Ints) -> Ints:
        """The boxes in an order in which those that share a value of the predictor are together."""
        if self.whole[j].levels is None:
            low, _, missing = self._columns(j, group)
            place = np.where(low == np.inf, low[missing > 0].min(initial=np.inf), low)
            return group[np.lexsort((low, place))]
        leader, first_with = list(range(len(group))), dict[int, int]()

        def led_by(at: int) -> int:
            while leader[at] != at:
                leader[at] = leader[leader[at]]
                at = leader[at]
            return at

        for at, levels in enumerate(self._sets(j, group)):
            for level in levels:
                earlier, later = sorted((led_by(at), led_by(first_with.setdefault(level, at))))
                leader[later] = earlier
        return group[np.argsort([led_by(at) for at in range(len(group))], kind="stable")]

    def split(self, parting: Parting, span: Constraint) -> tuple[Split, list[Constraint], bool]:
        """The split, what each side must cover of `span`, and whether its fallback is open."""
        j, *groups = parting
        (_, high, left_claims), (low, _, right_claims) = (self._columns(j, own) for own in groups)
        claims = (left_claims.max(), right_claims.max())
        missing_left = bool(claims[0]) if any(claims) else None
        missing = [span.missing and missing_left in (None, left) for left in (True, False)]
        fallback = missing_left if max(claims) == _BY_FALLBACK else None
        cut, levels = math.nan, {}
        if span.levels is None:
            cut = math.inf if low.min() == math.inf else float(high.max())
            sides = [
                Constraint(span.low, min(cut, span.high), missing=missing[0]),
                Constraint(max(cut, span.low), span.high, missing=missing[1]),
            ]
        else:
            taken, others = (frozenset().union(*self._sets(j, own)) for own in groups)
            new_left = NEW in taken if NEW in taken | others else fallback
            fallback = new_left
            levels = {code: code in taken for code in span.levels - {NEW}}
            sides = [
                Constraint(
                    levels=frozenset(c for c in span.levels if levels.get(c, new_left) != side),
                    missing=admitted,
                )
                for side, admitted in zip((False, True), missing, strict=True)
            ]
        seen = None if max(claims) == _BY_FALLBACK and missing_left == fallback else missing_left
        return Split(j, cut, levels, seen, fallback is not False), sides, fallback is None
