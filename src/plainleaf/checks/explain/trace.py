"""One row's way through a tree."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.columns import Column, Values
from plainleaf.data.encoding import encode
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, listed
from plainleaf.summary.measures import node_stats
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.regions import Region, region_of
from plainleaf.tree.routing import find_leaves, takes_fallback
from plainleaf.tree.tree import Tree


@dataclass(frozen=True)
class Turn:
    node: int
    child: int
    by_fallback: bool
    to_heavier: bool | None  # None: the children's weights are not known


@dataclass(frozen=True, eq=False)
class Trace:
    x: Floats  # the row, encoded
    leaf: int  # its node
    turns: tuple[Turn, ...]
    region: Region
    not_given: tuple[int, ...]  # predictors that the row lacks, and that its path does not need


def trace(tree: Tree, table: Table) -> Trace:
    if len(table) > 1 or (tree.predictors and table.names and not len(table)):
        raise PlainleafError(
            f"explain follows one row, but was given {counted(len(table), 'row')}. For many rows,"
            " use model.augment(data), or plainleaf predict."
        )
    splits, names = tree.splits, [predictor.name for predictor in tree.predictors]
    not_given = tuple(j for j, name in enumerate(names) if table.find(name) is None)
    x = encode(_padded(table, [names[j] for j in not_given]), tree.predictors)
    leaf = int(find_leaves(splits, x)[0])
    path = splits.path_to(leaf)
    needed = splits.predictor[path[:-1]].tolist()
    needed += [term.predictor for term in tree.leaf_model.equation(leaf).terms]
    if lacking := [j for j in needed if j in not_given]:
        j = lacking[0]
        used = [names[k] for k in not_given if k in tree.used and k != j]
        raise PlainleafError(
            f"The row lacks {names[j]!r}, which the tree asks about. {table.hint_for([names[j]])}"
            + (f" The tree also uses {listed(used)}." if used else "")
        )

    weight = node_stats(tree).weight

    def turn(node: int, child: int) -> Turn:
        by_fallback = takes_fallback(splits, node, x[0, splits.predictor[node]])
        if math.isnan(weight[node]):
            return Turn(node, child, by_fallback, None)
        is_heavier = 2 * weight[child] >= weight[node] * (1 - TIE_TOLERANCE)
        return Turn(node, child, by_fallback, bool(is_heavier))

    turns = tuple(turn(*pair) for pair in pairwise(path))
    return Trace(x[0], leaf, turns, region_of(splits, tree.predictors, leaf), not_given)


def for_audit(tree: Tree, table: Table, traced: Trace) -> tuple[Tree, Table]:
    """A tree and a row on which the audit judges what it can, despite what either one lacks."""
    tree = tree.with_values(np.nan_to_num(tree.value))
    absent = list(traced.not_given)
    if absent and tree.evidence.ranges:
        missing = tree.evidence.ranges.missing.copy()
        missing[absent] = 1
        tree = tree.with_evidence(
            ranges=replace(tree.evidence.ranges, missing=missing), line=None, joint=None
        )
    return tree, _padded(table, [tree.predictors[j].name for j in absent])


def _padded(table: Table, absent: list[str]) -> Table:
    return _RowWithBlanks(table, absent) if absent or not len(table) else table


class _RowWithBlanks(Table):
    def __init__(self, row: Table, blanks: list[str]) -> None:
        super().__init__([*row.names, *blanks], 1)
        self._row, self.spelling = row, row.spelling

    def _column_at(self, position: int) -> Column:
        if position < len(self._row.names):
            return self._row.column(self.names[position])
        return Values(np.array([np.nan]))
