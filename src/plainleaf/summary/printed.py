"""A model in words: its tree, why it has this size, and its ties."""

import math

import numpy as np

from plainleaf.numbers import rounded
from plainleaf.phrases import counted
from plainleaf.prediction import Predictions
from plainleaf.summary import measures
from plainleaf.summary.node_table import node_figures as node_figures
from plainleaf.summary.node_table import tree_blocks as tree_blocks
from plainleaf.summary.node_table import value_digits as value_digits
from plainleaf.summary.size_text import pruning_grid as pruning_grid
from plainleaf.summary.size_text import size_blocks as size_blocks
from plainleaf.summary.size_text import size_sentence as size_sentence
from plainleaf.tree.splits import Split
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text
from plainleaf.wording.document import Block, Paragraph
from plainleaf.wording.notation import written_name

_TIES_SHOWN = 10
_NAMES_SHOWN = 10


def model_blocks(tree: Tree) -> list[Block]:
    blocks: list[Block] = [Paragraph(headline(tree))]
    blocks += [Paragraph(notice, alert=True) for notice in tree.provenance.notices]
    blocks += tree_blocks(tree)
    blocks += size_blocks(tree)
    blocks += [Paragraph(sentence) for sentence in (*tie_sentences(tree), *tree.provenance.remarks)]
    return blocks


def headline(tree: Tree) -> str:
    words = f"{tree.loss.title} tree for {written_name(tree.roles.target)}"
    words += "" if tree.provenance.origin == "fitted" else f" ({tree.provenance.origin})"
    words += f": {counted(tree.n_leaves, 'leaf', 'leaves')}"
    if (rows := measures.node_stats(tree).n[0]) > 0:
        words += f" from {counted(int(rows), 'row')}"
    if tree.roles.weights:
        words += f", weighted by {written_name(tree.roles.weights)}"
    if not math.isnan(total := measures.leaf_deviances(tree).sum()):
        words += f". Training {tree.loss.total_name} {rounded(total, 6)}"
    if exposure := tree.roles.exposure:
        name = written_name(exposure)
        words += f". Values are rates per unit of {name}; a prediction is a total, rate x {name}"
    return words + "."


def tie_sentences(tree: Tree) -> list[str]:
    ties = tree.provenance.ties
    if ties is None or not len(ties.node):
        return []
    lines = [
        f"Ties at {counted(len(ties.node), 'node')}. A tie goes to the predictor whose name sorts"
        " first, then to the lower cut."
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
    rows, total = result.rows_outside, len(result.values)
    names = [f"{name} ({count:,})" for name, count in result.outside_by_predictor.items()]
    listed = ", ".join(names if len(names) <= _NAMES_SHOWN else [*names[:_NAMES_SHOWN], "..."])
    return (
        f"{rows:,} of {counted(total, 'row')} beyond the training range or with a new level, on"
        f" {listed}. There the prediction is an assumption; model.audit(data) gives the reasons."
    )
