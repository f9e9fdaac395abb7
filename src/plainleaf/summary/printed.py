"""A model in words: what it is, how well it fits, its tree, why it has this size, and its ties."""

import math

import numpy as np

from plainleaf.errors import PlainleafError
from plainleaf.numbers import rounded
from plainleaf.phrases import counted, in_words
from plainleaf.prediction import Doubt, Predictions
from plainleaf.summary import measures
from plainleaf.summary.accuracy import accuracy_of
from plainleaf.summary.node_table import shown_nodes, tree_blocks
from plainleaf.summary.size_text import size_blocks
from plainleaf.summary.value_steps import adjustment_sentences
from plainleaf.tree.splits import Split
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text
from plainleaf.wording.document import Block, Paragraph
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name
from plainleaf.wording.wrapping import fitted_to_terminal

_TIES_SHOWN = 10
_DOUBTS = {
    Doubt.BEYOND_RANGE: "is beyond the training range",
    Doubt.IN_GAP: "lies in a large gap in the training data",
    Doubt.NEW_LEVEL: "has a new level",
    Doubt.NEW_MISSING: "is missing, unlike in any training row,",
    Doubt.NO_RULE: "has a level or a missing value that no rule covers",
    Doubt.FAR_EXPOSURE: "is far above any exposure in training",
}


def model_blocks(tree: Tree, full: bool = False, node: int | None = None) -> list[Block]:
    """The printout, or only the branch at `node`, numbered as printed."""
    if node is not None and (
        not isinstance(node, int | np.integer) or not 0 < node <= len(tree.splits)
    ):
        raise PlainleafError(
            f"There is no node {node!r}. This tree's nodes are numbered 1 to {len(tree.splits):,}."
        )
    top = 0 if node is None else int(node) - 1
    blocks: list[Block] = [Paragraph("\n".join(_opening_lines(tree)))]
    blocks += [Paragraph(notice, alert=True) for notice in tree.provenance.notices]
    blocks += tree_blocks(tree, top, full)
    blocks += _way_to_the_rest(tree, top, full)
    blocks += map(Paragraph, adjustment_sentences(tree))
    if top == 0:
        blocks += size_blocks(tree)
        blocks += map(Paragraph, [*tie_sentences(tree), *tree.provenance.remarks])
    return fitted_to_terminal(blocks)


def _way_to_the_rest(tree: Tree, top: int, full: bool) -> list[Block]:
    nodes = shown_nodes(tree, top, full)
    folded = set(nodes) - {node - 1 for node in nodes} - set(tree.splits.leaves.tolist())
    if not folded:
        return []
    number = min(folded) + 1
    ways = (
        f"To see one branch: model.summary(node={number}), or plainleaf show MODEL --node {number}"
        "\nTo see them all: model.summary(full=True), or plainleaf show MODEL --full"
    )
    return [Paragraph(ways)]


def headline(tree: Tree) -> str:
    """What the model is, how well it fits, and what its values mean."""
    return " ".join(_opening_lines(tree))


def _opening_lines(tree: Tree) -> list[str]:
    origin, target = tree.provenance.origin, written_name(tree.roles.target)
    title = f"{tree.loss.title} tree for {target}"
    if origin == "tariff":
        title = f"Tariff for {target}"
    elif origin != "fitted":
        title += f" ({origin})"
    title += f": {counted(tree.n_leaves, 'leaf', 'leaves')}"
    if (rows := measures.node_stats(tree).n[0]) > 0:
        title += f" from {counted(int(rows), 'row')}"
    if tree.roles.weights:
        title += f", weighted by {written_name(tree.roles.weights)}"
    return list(filter(None, [title + ".", accuracy_sentence(tree), words_for(tree).meaning]))


def accuracy_sentence(tree: Tree) -> str:
    """RMSE and R squared, or else the deviance explained. Empty if they are not known."""
    accuracy, total = accuracy_of(tree), measures.leaf_deviances(tree).sum()
    if math.isnan(total):
        return ""

    def figures(rmse: float, explained: float) -> list[str]:
        known = [] if math.isnan(rmse) else [f"RMSE {rounded(rmse)}"]
        if math.isnan(explained):
            return known
        share = round(explained, 4)
        if tree.loss.is_squared:
            return [*known, f"R² {rounded(share)}"]
        return [f"deviance explained {rounded(100 * share)}%"]

    training = figures(accuracy.rmse, accuracy.explained)
    training.append(f"{tree.loss.total_name} {rounded(total, 6)}")
    words = f"Training {', '.join(training)}."
    if held_out := figures(accuracy.cv_rmse, accuracy.cv_explained):
        words += f" Cross-validated {', '.join(held_out)}."
    if tree.roles.offset is not None:
        share = "R²" if tree.loss.is_squared else "The share explained"
        words += f" {share} compares the tree with one correction for all rows."
    return words


def tie_sentences(tree: Tree) -> list[str]:
    ties = tree.provenance.ties
    if ties is None or not len(ties.node):
        return []
    lines = [
        f"Ties: at {counted(len(ties.node), 'node')}, another split was just as good. A tie goes to"
        " the predictor whose name sorts first, and then to the lower cut."
    ]
    for index in np.argsort(tree.splits.depth[ties.node], kind="stable")[:_TIES_SHOWN]:
        node, rival = int(ties.node[index]), tree.predictors[ties.predictor[index]]
        chosen = side_text(tree.splits.at(node), True, tree.predictors)
        other = f"another split on {written_name(rival.name)}"
        if not rival.has_levels:
            split = Split(int(ties.predictor[index]), float(ties.cut[index]))
            other = side_text(split, True, tree.predictors)
        if ties.others[index] > 1:
            other += f" and {counted(int(ties.others[index]) - 1, 'other')}"
        lines.append(f"  node {node + 1}: {chosen} ties with {other}")
    if len(ties.node) > _TIES_SHOWN:
        lines.append(f"  and {len(ties.node) - _TIES_SHOWN:,} more, deeper in the tree")
    return ["\n".join(lines)]


def extrapolation_message(result: Predictions) -> str:
    causes = [
        f"{written_name(name)} {_DOUBTS[doubt]} in {counted(rows, 'row')}"
        for (name, doubt), rows in result.doubts.items()
    ]
    return (
        f"For {result.rows_outside:,} of {counted(len(result.values), 'row')} the prediction is an"
        f" assumption: {in_words(causes, most=10)}. model.audit(data) says which rows, and why."
    )
