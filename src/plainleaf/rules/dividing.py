"""The places at which splits on one predictor can divide some boxes without cutting through any."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from plainleaf.arrays import Array, Ints
from plainleaf.tree.regions import Constraint, Region

MISSING = -2  # as one more level
BY_FALLBACK, STATED = 1, 2  # a box's claim on missing values; 0 is none


class BoxTable:
    """Boxes by predictor, so that a question about a group of them is a few array operations.

    A group is an array of positions in `boxes`.
    """

    def __init__(self, boxes: Sequence[Region]) -> None:
        self.boxes = boxes
        self._testing: dict[int, list[int]] = {}
        for index, sides in enumerate(boxes):
            for j in sides:
                self._testing.setdefault(j, []).append(index)
        self._table = cache(self._tabulate)

    def _tabulate(self, j: int) -> tuple[Array, Array]:
        rows = [
            (
                *((math.inf, -math.inf) if side.low >= side.high else (side.low, side.high)),
                BY_FALLBACK if side.missing_by_fallback else STATED if side.missing else 0,
            )
            for side in (self.boxes[index][j] for index in self._testing[j])
        ]
        return np.array(self._testing[j]), np.array(rows).T.copy()

    def columns(self, j: int, group: Ints) -> Array:
        """Each box's low, its high, and its claim on missing values."""
        testing, table = self._table(j)
        return table.take(testing.searchsorted(group), axis=1)

    def level_sets(self, j: int, group: Ints) -> Iterator[frozenset[int]]:
        for index in group.tolist():
            side = self.boxes[index][j]
            levels = side.levels or frozenset()
            yield levels | {MISSING} if side.missing else levels

    def _has_levels(self, j: int) -> bool:
        return self.boxes[self._testing[j][0]][j].levels is not None

    def all_test(self, j: int, group: Ints) -> bool:
        testing = self._table(j)[0]
        return bool((testing.take(testing.searchsorted(group), mode="clip") == group).all())

    def hull(self, j: int, group: Ints) -> Constraint:
        """The least that holds all of the group's values of the predictor."""
        if self._has_levels(j):
            levels = frozenset[int]().union(*self.level_sets(j, group))
            return Constraint(levels=levels - {MISSING}, missing=MISSING in levels)
        low, high, claims = self.columns(j, group)
        return Constraint(float(low.min()), float(high.max()), missing=bool(claims.any()))

    def places(self, j: int, group: Ints) -> Ints:
        """Each k such that one split sends the first k boxes left, and the others right."""
        if self._has_levels(j):
            sets = list(self.level_sets(j, group))
            last_at = {level: at for at, own in enumerate(sets) for level in own}
            last_shared = np.maximum.accumulate(
                [max(map(last_at.__getitem__, own)) for own in sets]
            )
            return np.flatnonzero(last_shared[:-1] < np.arange(1, len(group))) + 1
        low, high, missing = self.columns(j, group)
        cuts = np.maximum.accumulate(high[:-1])
        above = np.minimum.accumulate(low[:0:-1])[::-1]
        # A rule for missing values alone stays last on its side, where a split would put it.
        parts = (-np.inf < cuts) & (cuts <= above) & ((low[1:] < np.inf) | (above == np.inf))
        if len(claims := np.flatnonzero(missing)):
            parts[claims[0] : claims[-1]] = False
        return np.flatnonzero(parts) + 1

    def arranged(self, j: int, group: Ints) -> Ints:
        """The boxes in an order in which those that share a value of the predictor are together."""
        if not self._has_levels(j):
            low, _, missing = self.columns(j, group)
            place = np.where(low == np.inf, low[missing > 0].min(initial=np.inf), low)
            return group[np.lexsort((low, place))]
        leader, first_with = list(range(len(group))), dict[int, int]()

        def led_by(at: int) -> int:
            while leader[at] != at:
                leader[at] = leader[leader[at]]
                at = leader[at]
            return at

        for at, levels in enumerate(self.level_sets(j, group)):
            for level in levels:
                earlier, later = sorted((led_by(at), led_by(first_with.setdefault(level, at))))
                leader[later] = earlier
        return group[np.argsort([led_by(at) for at in range(len(group))], kind="stable")]
