"""The tree as nested items that a reader can fold and unfold."""

from dataclasses import dataclass, field

from plainleaf.plots.canvas import Shading
from plainleaf.plots.reductions import unfolded
from plainleaf.summary.node_labels import NodeLabel, node_labels
from plainleaf.tree.tree import Tree

MOST_ENDS = 300
_DEEPEST = 40
_OPEN_ENDS = 12


@dataclass(frozen=True)
class Outline:
    label: NodeLabel
    fill: str
    is_leaf: bool
    is_open: bool
    children: list["Outline"] = field(default_factory=list)


def outline_of(tree: Tree) -> tuple[Outline, int]:
    """The root item, and how many leaves are folded away for good."""
    splits, nodes = tree.splits, unfolded(tree, MOST_ENDS, deepest=_DEEPEST)
    at_first = set(unfolded(tree, _OPEN_ENDS if tree.n_leaves > 2 * _OPEN_ENDS else MOST_ENDS))
    shading = Shading(tree.value[nodes])
    items: dict[int, Outline] = {}
    for node, label in node_labels(tree, nodes).items():
        fill, is_leaf = shading(tree.value[node]), bool(splits.is_leaf[node])
        items[node] = Outline(label, fill, is_leaf, is_open=node + 1 in at_first)
        if node:
            items[int(splits.parent[node])].children.append(items[node])
    return items[0], tree.n_leaves - int(splits.is_leaf[nodes].sum())
