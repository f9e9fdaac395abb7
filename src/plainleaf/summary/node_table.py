"""The tree as a printed table, with a line for each node."""

import math

import numpy as np

from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.summary import measures
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import side_text
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.equation_text import equation_blocks

_DEEPEST_INDENT = 24


def value_digits(tree: Tree) -> int:
    """Enough significant figures to tell the tree's values apart."""
    known = tree.value[~np.isnan(tree.value)]
    return digits_to_tell_apart(float(known.min()), float(known.max())) if len(known) else 4


def tree_blocks(tree: Tree) -> list[Block]:
    splits = tree.splits
    conditions = ["all rows"] * len(splits)
    for node in splits.branches.tolist():
        split, depth = splits.at(node), int(splits.depth[node])
        indent = "  " * min(depth + 1, _DEEPEST_INDENT)
        indent += f"(depth {depth + 1}) " if depth >= _DEEPEST_INDENT else ""
        has_fallback = split.missing_left is None or math.isnan(split.cut)
        for child, left in ((node + 1, True), (int(splits.right[node]), False)):
            mark = " *" if has_fallback and split.fallback_left == left else ""
            conditions[child] = indent + side_text(split, left, tree.predictors) + mark
    figures = node_figures(tree)
    held = measures.is_held(tree)
    leaves = [""] * len(splits)
    for number, node in enumerate(splits.leaves.tolist(), start=1):
        leaves[node] = f"leaf {number}" + (" (held)" if held[node] else "")
    numbers = map(str, range(1, len(splits) + 1))
    rows = list(zip(numbers, conditions, *figures.values(), leaves, strict=True))
    blocks: list[Block] = [
        Grid(["node", "condition", *figures, ""], rows, "rl" + "r" * len(figures) + "l")
    ]
    if any(condition.endswith(" *") for condition in conditions):
        note = "* also takes missing values and levels that the split never saw in training."
        blocks.append(Paragraph(note))
    if held[splits.leaves].any():
        blocks.append(Paragraph("(held): the value was moved to keep the monotone rule."))
    if tree.leaf_model.is_linear:
        blocks += equation_blocks(tree)
    return blocks


def node_figures(tree: Tree) -> dict[str, list[str]]:
    digits, stats = value_digits(tree), tree.evidence.stats

    def column(numbers: np.ndarray, figures: int = 4) -> list[str]:
        return ["" if math.isnan(n) else rounded(n, figures) for n in numbers.tolist()]

    if stats is None:
        return {"value": column(tree.value, 17 if tree.provenance.origin == "typed" else digits)}
    columns = {"n": column(stats.n)}
    is_rate = tree.has_rates
    if is_rate:
        columns[tree.loss.sum_name] = column(np.round(stats.weight * stats.mean, 9))
        columns["exposure"] = column(stats.weight)
    elif tree.roles.weights:
        columns["weight"] = column(stats.weight)
    columns["raw rate" if is_rate else "mean"] = column(stats.mean, digits)
    if tree.provenance.prior_weight:
        columns["credibility"] = column(measures.credibilities(tree), 3)
    if is_rate or not np.array_equal(tree.value, stats.mean, equal_nan=True):
        columns["rate used" if is_rate else "value"] = column(tree.value, digits)
    columns[tree.loss.total_name] = column(stats.deviance)
    return columns
