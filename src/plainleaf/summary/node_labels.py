"""The few words and figures that stand for a node, in a figure or in the report's outline."""

import math
import re
from dataclasses import dataclass

from plainleaf.numbers import exact, rounded
from plainleaf.summary.printed import value_digits
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text

_QUOTED_OR_SIGN = re.compile(r'"(?:\\.|[^"\\])*"|<=')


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
    splits, digits = tree.splits, value_digits(tree)

    def label(node: int) -> NodeLabel:
        first, last = splits.leaf_number[node], splits.leaf_number[splits.end[node] - 1]
        leaves = f"leaf {first}" if first == last else f"leaves {first}–{last}"
        value, n = (
            float(tree.value[node]),
            tree.evidence.stats.n[node] if tree.evidence.stats else math.nan,
        )
        if math.isnan(value):
            text = (
                ("equation" if tree.leaf_model.is_linear else "no value") if first == last else ""
            )
        else:
            is_stated = (
                tree.provenance.origin == "typed" and first == last and len(exact(value)) < 10
            )
            text = exact(value) if is_stated else rounded(value, digits)
        rows = "" if math.isnan(n) else f"n = {n:,.0f}"
        return NodeLabel(node, branch_text(tree, node), leaves, text, rows)

    return {node: label(node) for node in nodes}


def branch_text(tree: Tree, node: int) -> str:
    if node == 0:
        return "all rows"
    parent = int(tree.splits.parent[node])
    return typeset(side_text(tree.splits.at(parent), node == parent + 1, tree.predictors))


def typeset(condition: str) -> str:
    """`<=` as `≤`, except inside a quoted name or level."""
    return _QUOTED_OR_SIGN.sub(lambda found: "≤" if found[0] == "<=" else found[0], condition)


def response_name(tree: Tree) -> str:
    target, exposure = tree.roles.target, tree.roles.exposure
    return f"{target} per unit of {exposure}" if exposure else target
