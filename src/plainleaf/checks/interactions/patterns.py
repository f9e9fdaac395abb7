"""The ways in which two sibling branches can treat one predictor differently."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.splits import Splits


class Difference(StrEnum):
    USE = "use"  # one branch uses the predictor, and its sibling does not
    EXTRA_CUT = "extra cut"  # one branch has every cut of its sibling's, and another
    CUT = "cut"  # each has a cut that the other lacks
    STEP = "step"  # the same cut, with a different step


@dataclass(frozen=True)
class Pattern:
    """`node` splits on the predictor. `other` does too, or else is the branch that does not."""

    difference: Difference
    fork: int  # the split on the pair's other predictor, whose two sides differ
    node: int
    other: int
    steps: tuple[float, float] | None = None  # from the left side of `node` to its right


def patterns_of(splits: Splits, value: Floats, a: int, b: int) -> Iterator[Pattern]:
    """One pattern for each split on a or b whose sides treat the other differently, top down."""
    nodes = {j: np.flatnonzero(splits.predictor == j) for j in (a, b)}
    outer = np.concatenate([_above(splits, nodes[a], nodes[b]), _above(splits, nodes[b], nodes[a])])
    for node in outer[np.lexsort((outer, splits.depth[outer]))].tolist():
        inner = nodes[a + b - splits.predictor[node]]
        sides = node + 1, int(splits.right[node])
        left, right = (_cuts_within(splits, inner, side) for side in sides)
        only_left = [found for cut, found in left.items() if cut not in right]
        only_right = [found for cut, found in right.items() if cut not in left]
        if only_left and only_right:
            yield Pattern(Difference.CUT, node, only_left[0], only_right[0])
        elif only_left or only_right:
            difference = Difference.EXTRA_CUT if left and right else Difference.USE
            yield Pattern(difference, node, (only_left or only_right)[0], sides[bool(only_left)])
        else:
            for cut in left:
                if steps := _unequal_steps(splits, value, left[cut], right[cut]):
                    yield Pattern(Difference.STEP, node, left[cut], right[cut], steps)
                    break


def _above(splits: Splits, nodes: Ints, others: Ints) -> Ints:
    """Those of `nodes` that have one of `others` below them."""
    return nodes[np.searchsorted(others, nodes) < np.searchsorted(others, splits.end[nodes])]


def _cuts_within(splits: Splits, nodes: Ints, branch: int) -> dict[Hashable, int]:
    """Each distinct cut that `nodes` make in a branch, with the highest node that makes it."""
    own = nodes[slice(*np.searchsorted(nodes, [branch, splits.end[branch]]))]
    cuts: dict[Hashable, int] = {}
    for node in own[np.argsort(splits.depth[own], kind="stable")].tolist():
        cut = float(splits.cut[node])
        cuts.setdefault(frozenset(_level_sides(splits, node)) if math.isnan(cut) else cut, node)
    return cuts


def _level_sides(splits: Splits, node: int) -> list[frozenset[int]]:
    levels = splits.at(node).levels
    return [frozenset(code for code in levels if levels[code] == left) for left in (True, False)]


def _unequal_steps(
    splits: Splits, value: Floats, node: int, other: int
) -> tuple[float, float] | None:
    sides = value[[[n + 1, splits.right[n]] for n in (node, other)]]
    first, second = (sides[:, 1] - sides[:, 0]).tolist()
    if _level_sides(splits, node) != _level_sides(splits, other):
        second = -second  # the same two sets, the other way round
    if abs(first - second) > TIE_TOLERANCE * np.ptp(sides):
        return first, second
    return None
