"""Which split comes above which: as the text shows it, and else as shallow as can be.

If boxes form a tree, so do those on either side of any split that cuts through none. So a choice
never has to be undone, and it changes no prediction; but node numbers and pruning depend on it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.rules.boxes import Box
from plainleaf.rules.dividing import BoxTable
from plainleaf.tree.regions import Region

_SEVERAL_TREES = (
    "More than one tree fits these rules, so the shallowest was taken. All of them predict alike,"
    " but they are pruned differently. To choose another, write each leaf's whole path from the"
    " root, as in `x > 1 and x > 2`."
)
_SEVERAL_ORDERS = (
    "More than one tree fits these rules: they do not show which of two columns is tested first."
    " To choose, write each leaf's conditions in order, from the root down."
)
_DEPTHS_UNUSED = (
    "The `depths:` line does not fit the rules in their present order, and was ignored."
)


@dataclass(frozen=True, eq=False)
class Nest:
    """A subtree. Without children it is a leaf, or several boxes that no split can divide."""

    size: int  # in boxes
    height: int = 0
    predictor: int = -1
    children: tuple["Nest", ...] = ()


class Nesting(NamedTuple):
    root: Nest
    order: list[int]  # the boxes, from left to right
    remarks: tuple[str, ...]


class _Division(NamedTuple):
    predictor: int
    groups: list[Ints]  # from left to right; with more than two, any nesting of them is a tree
    has_rival: bool = False  # another predictor would do as well


# From a group, and its hull on each predictor that has been split on above it.
_Divide = Callable[[Ints, Region], _Division | None]


def nesting_of(boxes: Sequence[Box], table: BoxTable, depths: Sequence[float]) -> Nesting:
    """`depths` are those that the text states for its leaves, if it does."""
    reader = _NestingReader(boxes, table, depths)
    if depths and _is_tree(stated := _nested(table, reader.by_depths)):
        return stated
    found = _nested(table, reader.by_line_order)
    if not _is_tree(found):
        found = _nested(table, reader.in_any_order)
    return found._replace(remarks=(_DEPTHS_UNUSED, *found.remarks)) if depths else found


def _is_tree(nesting: Nesting) -> bool:
    waiting = [nesting.root]
    while waiting and (waiting[-1].children or waiting[-1].size == 1):
        waiting += waiting.pop().children
    return not waiting


def _nested(table: BoxTable, divide: _Divide) -> Nesting:
    order, remarks = list[int](), set[str]()
    preorder: list[Nest | tuple[int, int]] = []  # for a division: its predictor and its count
    waiting: list[tuple[Ints, Region]] = [(np.arange(len(table.boxes)), {})]
    while waiting:
        group, above = waiting.pop()
        division = divide(group, above) if len(group) > 1 else None
        if division is None:
            order += group.tolist()
            preorder.append(Nest(len(group)))
            continue
        j, groups, has_rival = division
        preorder.append((j, len(groups)))
        if len(groups) > 2:
            remarks.add(_SEVERAL_TREES)
        if has_rival:
            remarks.add(_SEVERAL_ORDERS)
        for own in groups[::-1]:
            waiting.append((own, {**above, j: table.hull(j, own)} if len(own) > 1 else {}))
    done: list[Nest] = []
    for step in preorder[::-1]:
        if isinstance(step, Nest):
            done.append(step)
        else:
            j, count = step
            done.append(_shallowest(j, [done.pop() for _ in range(count)]))
    return Nesting(done[0], order, tuple(sorted(remarks)))


def _shallowest(predictor: int, nests: list[Nest]) -> Nest:
    """Join neighbours, the lowest pairs first. From the right, so that lower cuts come higher."""
    while len(nests) > 1:
        lowest = min(max(left.height, right.height) for left, right in pairwise(nests))
        joined = []
        while nests:
            nest = nests.pop()
            if nests and max(nests[-1].height, nest.height) == lowest:
                left = nests.pop()
                nest = Nest(left.size + nest.size, lowest + 1, predictor, (left, nest))
            joined.append(nest)
        nests = joined[::-1]
    return nests[0]


class _NestingReader:
    """Three ways to divide a group, from the text that shows the most to that which shows least."""

    def __init__(self, boxes: Sequence[Box], table: BoxTable, depths: Sequence[float]) -> None:
        self.boxes, self.table = boxes, table
        self.left_sizes = _left_sizes(depths) if len(depths) == len(boxes) else {}

    def by_depths(self, group: Ints, _above: Region) -> _Division | None:
        place = self.left_sizes.get((int(group[0]), len(group)))
        for j in self._tested_by_all(group) if place else ():
            if place in self.table.places(j, group):
                return _Division(j, [group[:place], group[place:]])
        return None

    def by_line_order(self, group: Ints, above: Region) -> _Division | None:
        """For lines that list the leaves from left to right."""
        for j in self._written_next(group, above):
            if self.table.all_test(j, group) and (found := self._divided(j, group, above, False)):
                return _Division(j, found)
        return None

    def in_any_order(self, group: Ints, above: Region) -> _Division | None:
        found = {j: self._divided(j, group, above, True) for j in self._tested_by_all(group)}
        possible = [j for j in found if found[j]]
        possible = [j for j in self._written_next(group, above) if j in possible] or possible
        if len(possible) > 1:  # so far, only the first and the last line have been asked
            written = [self.boxes[index].may_come_next(above) for index in group.tolist()]
            possible = [j for j in possible if all(j in own for own in written)] or possible
        return _Division(possible[0], found[possible[0]], len(possible) > 1) if possible else None

    def _tested_by_all(self, group: Ints) -> list[int]:
        first, last = (self.boxes[index].sides for index in (group[0], group[-1]))
        return [j for j in first if j in last and self.table.all_test(j, group)]

    def _written_next(self, group: Ints, above: Region) -> list[int]:
        first, last = (self.boxes[index].may_come_next(above) for index in (group[0], group[-1]))
        return [j for j in dict.fromkeys(first) if j in last]

    def _divided(self, j: int, group: Ints, above: Region, rearrange: bool) -> list[Ints]:
        """The groups that splits on this predictor make; none if it cannot divide the boxes."""
        groups = _groups(self.table, j, group, rearrange)
        if len(groups) <= 2:
            return groups
        # `x > 1 and x > 2` shows that the cut at 1 is the higher, so try each next condition alone.
        loosened = [
            {j: replace(box.next_condition(j, above), missing=box.sides[j].missing)}
            for box in (self.boxes[index] for index in group.tolist())
        ]
        shown = _groups(BoxTable(loosened), j, np.arange(len(group)), rearrange)
        if not shown and not rearrange:  # the lines are not in order after all
            return []
        return [group[own] for own in shown] or groups


def _groups(table: BoxTable, j: int, group: Ints, rearrange: bool) -> list[Ints]:
    order = table.arranged(j, group) if rearrange else group
    places = table.places(j, order)
    return [np.sort(own) for own in np.split(order, places)] if len(places) else []


def _left_sizes(depths: Sequence[float]) -> dict[tuple[int, int], int]:
    """By a subtree's first leaf and its number of leaves, how many of them are on its left."""
    sizes: dict[tuple[int, int], int] = {}
    unpaired: list[tuple[float, int]] = []  # each subtree's depth and first leaf
    for leaf, depth in enumerate(depths):
        first = leaf
        while unpaired and unpaired[-1][0] == depth:
            first_on_right, first = first, unpaired.pop()[1]
            sizes[first, leaf + 1 - first] = first_on_right - first
            depth -= 1
        unpaired.append((depth, first))
    return sizes
