"""The few words and figures that stand for a node, in a figure or in the report's outline."""

import math
import re
from dataclasses import dataclass

from plainleaf.summary.measures import node_stats
from plainleaf.summary.node_table import leaf_name, value_digits
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text
from plainleaf.wording.equation_text import value_text
from plainleaf.wording.model_kinds import words_for

_QUOTED_OR_SIGN = re.compile(r'"(?:\\.|[^"\\])*"|[<>]=')
_SIGNS = {"<=": "≤", ">=": "≥"}


@dataclass(frozen=True)
class NodeLabel:
    node: int
    condition: str  # on the branch into it
    leaves: str  # "leaf 3", or "leaves 3–9" for a branch
    value: str
    rows: str  # "n = 30", or nothing if that is not known

    @property
    def figures(self) -> str:
        return " · ".join(filter(None, (self.value, self.rows)))


def node_labels(tree: Tree, nodes: list[int]) -> dict[int, NodeLabel]:
    splits, digits, n = tree.splits, value_digits(tree), node_stats(tree).n
    words = words_for(tree)

    def label(node: int) -> NodeLabel:
        first, last = splits.leaf_number[node], splits.leaf_number[splits.end[node] - 1]
        leaves = leaf_name(tree, node) if first == last else f"leaves {first}–{last}"
        value, is_leaf = float(tree.value[node]), first == last
        if math.isnan(value) and is_leaf:
            text = "equation" if tree.leaf_model.is_linear else "no value"
        elif math.isnan(value):
            text = ""
        else:
            text = words.written(value_text(tree, node, digits))
        rows = "" if math.isnan(n[node]) else f"n = {n[node]:,.0f}"
        return NodeLabel(node, branch_text(tree, node), leaves, text, rows)

    return {node: label(node) for node in nodes}


def branch_text(tree: Tree, node: int) -> str:
    if node == 0:
        return "all rows"
    parent = int(tree.splits.parent[node])
    return typeset(side_text(tree.splits.at(parent), node == parent + 1, tree.predictors))


def typeset(condition: str) -> str:
    """`<=` as `≤` and `>=` as `≥`, except inside a quoted name or level."""
    return _QUOTED_OR_SIGN.sub(lambda found: _SIGNS.get(found[0], found[0]), condition)


def response_name(tree: Tree) -> str:
    return words_for(tree).response
