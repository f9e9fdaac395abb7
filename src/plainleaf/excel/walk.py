"""Formulas that walk a row down the tree, one level at a time.

Numbers are compared with GESTEP, since the signs < and > take as equal any two numbers that agree
to 15 digits.
"""

import math

import numpy as np

from plainleaf.data.predictors import NEW_LEVEL
from plainleaf.excel.cells import Lookup
from plainleaf.excel.readings import comparable
from plainleaf.tree.splits import Split
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text

# A turn is one letter: the first of a pair for left, and the second for right.
SEEN = "LR"
FALLBACK = "lr"  # the node never saw this level, or a missing value
UNKNOWN = "<>"  # likewise, but nothing tells what training held
_LEFT = SEEN[0] + FALLBACK[0] + UNKNOWN[0]
_SHORT_DIGITS = 15  # what a spreadsheet shows, and keeps when a cell is edited


class Walk:
    """Writes the formulas, and keeps the table of nodes that they look up."""

    def __init__(self, tree: Tree) -> None:
        splits, self.nodes = tree.splits, Lookup("Splits")
        tests = {node: splits.at(node) for node in splits.branches.tolist()}
        cuts = {node: _cut(tree, split) for node, split in tests.items()}
        leaves = {node: k for k, node in enumerate(splits.leaves.tolist(), start=1)}

        def add(title: str, by_node: dict[int, object]) -> str:
            return self.nodes.add(title, list(map(by_node.get, range(len(splits)))))

        self.nodes.add("node", range(1, len(splits) + 1))
        self._leaf = add("leaf", {**leaves})
        add("go left if", {n: side_text(own, True, tree.predictors) for n, own in tests.items()})
        add("left node", {node: node + 2 for node in tests})
        self._right = add("right node", {node: int(splits.right[node]) + 1 for node in tests})
        self._column = add("input column", {n: own.predictor + 1 for n, own in tests.items()})
        self._sign = add("sign", {node: own[0] for node, own in cuts.items() if own})
        self._cut = add("cut", {node: own[1] for node, own in cuts.items() if own})
        self._turns = add(
            "turns: missing, new level, each level",
            {node: _turns(tree, split) for node, split in tests.items()},
        )
        self._has_strict_cuts = any(own and own[0] == "<" for own in cuts.values())

    def turn(self, node: str, readings: str) -> str:
        """Which way the row goes from this node; "" at a leaf."""
        column, sign, cut, turns = (
            f"INDEX({own},{node})" for own in (self._column, self._sign, self._cut, self._turns)
        )
        value = f"INDEX({readings},1,{column})"
        is_left = f"GESTEP({cut},{value})"
        if self._has_strict_cuts:
            is_left = f'IF({sign}="<",1-GESTEP({value},{cut}),{is_left})'
        by_cut = f'IF({value}="",{turns},IF({is_left},"{SEEN[0]}","{SEEN[1]}"))'
        return f'IF({column}="","",IF({sign}="",MID({turns},{value}+2,1),{by_cut}))'

    def next_node(self, node: str, turn: str) -> str:
        is_left = f'ISNUMBER(FIND({turn},"{_LEFT}"))'
        return f'IF({turn}="",{node},IF({is_left},{node}+1,INDEX({self._right},{node})))'

    def leaf(self, node: str) -> str:
        return f"INDEX({self._leaf},{node})"


def _cut(tree: Tree, split: Split) -> tuple[str, float] | None:
    """A typed `x < 3` is kept as such, and not as the last number below 3."""
    if math.isnan(split.cut):
        return None
    cut = comparable(tree.predictors[split.predictor], split.cut)
    above = math.nextafter(cut, math.inf)
    return ("<", above) if _is_plain(above) and not _is_plain(cut) else ("<=", cut)


def _is_plain(number: float) -> bool:
    """Whether it survives in a spreadsheet, which has no numbers between 0 and about 1e-308."""
    is_tiny = 0 < abs(number) < np.finfo(float).tiny
    return not is_tiny and float(f"{number:.{_SHORT_DIGITS}g}") == number


def _turns(tree: Tree, split: Split) -> str:
    ranges, predictor = tree.evidence.ranges, tree.predictors[split.predictor]
    is_measured = ranges is not None and not math.isnan(ranges.missing[split.predictor])
    fallback = (FALLBACK if is_measured else UNKNOWN)[not split.fallback_left]
    codes = range(int(NEW_LEVEL), len(predictor.levels)) if math.isnan(split.cut) else ()
    sides = [split.missing_left, *map(split.levels.get, codes)]
    return "".join(fallback if left is None else SEEN[not left] for left in sides)
