"""The row that a user asks a figure to mark, and whether the training data supports it."""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.checks.support import verdicts
from plainleaf.numbers import rounded
from plainleaf.summary.node_table import value_digits
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.equation_text import value_text
from plainleaf.wording.model_kinds import words_for


@dataclass(frozen=True, eq=False)
class MarkedRow:
    x: Floats
    leaf: int  # a node
    value: float
    outcome: str  # "leaf 5, where the tree gives it 31.74"
    warning: str  # a sentence, or nothing


def marked_row(tree: Tree, row: Floats) -> MarkedRow:
    x = row[np.newaxis]
    leaf = find_leaves(tree.splits, x)
    value, outcome = float(tree.values_at(x, leaf)[0]), f"leaf {tree.splits.leaf_number[leaf[0]]}"
    if not math.isnan(value):
        digits = value_digits(tree)
        is_the_leafs = value == tree.value[leaf[0]]
        text = value_text(tree, leaf[0], digits) if is_the_leafs else rounded(value, digits)
        outcome += f", where the tree gives it {words_for(tree).written(text)}"
    support = verdicts.TIERS[_tiers(tree, verdicts.judge(tree, x, leaf))[0]]
    warning = f"The row raises an alarm ({support}): {support.meaning}." if support.is_alarm else ""
    return MarkedRow(row, int(leaf[0]), value, outcome, warning)


def is_supported(tree: Tree, x: Floats) -> Bools:
    """By row, whether `audit` would raise no alarm."""
    return _tiers(tree, verdicts.judge(tree, x, find_leaves(tree.splits, x))) > verdicts.UNUSUAL


def _tiers(tree: Tree, found: verdicts.Verdicts) -> Ints:
    """A row may leave out the predictors that the tree does not use, so those raise no alarm."""
    tier = np.where(
        (found.tier == verdicts.NEW_MISSING) & ~found.on_used, verdicts.INSIDE, found.tier
    )
    if tree.evidence.joint and found.leverage is not None:
        is_far = found.leverage > tree.evidence.joint.limit
        tier = np.where(is_far, np.minimum(tier, verdicts.UNUSUAL), tier)
    return tier
