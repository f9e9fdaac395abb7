"""Interactions in words: what a tree says, and apart from that, what the data says."""

import math
import warnings

from plainleaf.checks.interactions.findings import find_pairs
from plainleaf.checks.interactions.findings_text import (
    FINDING_COLUMNS,
    finding_records,
    found_blocks,
    found_notices,
)
from plainleaf.checks.interactions.patterns import Difference, Pattern
from plainleaf.checks.interactions.tree_pairs import TreePair, TreePairs, pairs_in_tree
from plainleaf.data.dataset import Dataset
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError, PlainleafWarning
from plainleaf.numbers import rounded
from plainleaf.phrases import counted
from plainleaf.tree.options import Options
from plainleaf.tree.regions import region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import level_set, rule_text, side_text
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.notation import written_name
from plainleaf.wording.result_tables import Frame

_PAIR_COLUMNS = {"a": str, "b": str, "h2": float, "size": float, "description": str, "scale": str}
_PAIRS_SHOWN = 20


def interaction_table(tree: Tree, table: Table | None) -> Frame:
    """One row for each pair that is not additive. Without data, h2 and size are null."""
    return Frame(pair_records(tree, pairs_in_tree(tree, table)), _PAIR_COLUMNS)


def findings_table(data: Dataset, options: Options) -> Frame:
    """One row for each pair that was tested, lowest p-value first."""
    loss, found = options.fitted_loss, find_pairs(data, options)
    for notice in found_notices(data, loss, found):
        warnings.warn(notice, PlainleafWarning, stacklevel=3)
    return Frame(finding_records(data, loss, found), FINDING_COLUMNS)


def findings_blocks(data: Dataset, options: Options) -> list[Block]:
    """What the data says, or why it cannot be tested. It has no heading of its own."""
    try:
        return found_blocks(data, options.fitted_loss, find_pairs(data, options))
    except PlainleafError as error:
        return [Paragraph(str(error))]


def interaction_blocks(tree: Tree, table: Table | None) -> list[Block]:
    """What the tree says, or why it cannot be read. It has no heading of its own."""
    try:
        return pair_blocks(tree, pairs_in_tree(tree, table))
    except PlainleafError as error:
        return [Paragraph(str(error))]


def pair_records(tree: Tree, in_tree: TreePairs) -> list[dict[str, object]]:
    return [
        {
            "a": tree.predictors[pair.a].name,
            "b": tree.predictors[pair.b].name,
            "h2": pair.strength and pair.strength.h2,
            "size": pair.strength and pair.strength.size,
            "description": "; ".join(_sentences(tree, pair)),
            "scale": tree.loss.link.scale_name,
        }
        for pair in in_tree.pairs
    ]


def pair_blocks(tree: Tree, in_tree: TreePairs) -> list[Block]:
    scale = tree.loss.link.on_scale
    if not in_tree.pairs:
        what = "as far as its values are known" if in_tree.blank_leaf else "H2 is 0 for every pair"
        return [Paragraph(f"The tree shows no interaction{scale}: {what}.")]
    shown = in_tree.pairs[:_PAIRS_SHOWN]
    names = [[tree.predictors[j].name for j in (pair.a, pair.b)] for pair in shown]
    blocks: list[Block] = []
    if in_tree.rows:
        figures = [(pair.strength.h2, pair.strength.size) for pair in shown if pair.strength]
        rows = [[*both, *map(rounded, own)] for both, own in zip(names, figures, strict=True)]
        blocks.append(Grid(["a", "b", "H2", "size"], rows, "llrr"))
    blocks.append(Paragraph(_measure_note(tree, in_tree)))
    for both, pair in zip(names, shown, strict=True):
        blocks.append(
            Grid([" and ".join(both)], [[f"  {s}."] for s in _sentences(tree, pair)], "l")
        )
    if left_off := len(in_tree.pairs) - len(shown):
        more = counted(left_off, "more pair")
        blocks.append(Paragraph(f"{more} in model.interactions(data), or with --json."))
    caution = (
        "A tree's shape is not evidence: pruning alone makes additive data look interactive."
        " For evidence, test on the data (find_interactions)."
    )
    return [*blocks, Paragraph(caution)]


def _measure_note(tree: Tree, in_tree: TreePairs) -> str:
    if in_tree.blank_leaf:
        lacks = "a value of 0, which has no logarithm" if tree.loss.link.is_log else "no value"
        return f"H2 is not measured, because leaf {in_tree.blank_leaf} has {lacks}."
    if not in_tree.rows:
        return "H2 and sizes are measured on data, and none was given."
    target = written_name(tree.roles.target)
    units = f"in the units of {target}"
    if tree.loss.link.is_log:
        units = "on the log scale (0.1 is about 10%), where effects that multiply do not interact"
    weights = " x ".join(map(written_name, in_tree.weighted_by))
    weighted = f", weighted by {weights}" if weights else ", equally weighted"
    return (
        "H2 is the share of a pair's joint effect that is not the sum of two separate effects, over"
        f" {counted(in_tree.rows, 'row')}{weighted}. Size is the root mean square of that part,"
        f" {units}."
    )


def _sentences(tree: Tree, pair: TreePair) -> list[str]:
    a, b = (written_name(tree.predictors[j].name) for j in (pair.a, pair.b))
    sentences = [_sentence(tree, pattern) for pattern in pair.patterns]
    if pair.has_more:
        sentences.append("lower branches differ too")
    return sentences or [
        f"{a} and {b} have the same cuts throughout, but their leaves' steps differ"
    ]


def _sentence(tree: Tree, pattern: Pattern) -> str:
    split = tree.splits.at(pattern.node)
    name = written_name(tree.predictors[split.predictor].name)
    regions = [region_of(tree.splits, tree.predictors, n) for n in (pattern.node, pattern.other)]
    here, there = (rule_text(region, tree.predictors, brief=True) for region in regions)
    first, second = f"{name} is {_cut_text(tree, pattern.node)}", "not"
    if pattern.difference is Difference.USE:
        first = f"{name} is used again" if split.predictor in regions[1] else f"{name} is used"
    elif pattern.difference is Difference.CUT:
        second = _cut_text(tree, pattern.other)
        second = second.removeprefix("cut " if math.isfinite(split.cut) else "split ")
    elif pattern.steps:
        left, right = (side_text(split, side, tree.predictors) for side in (True, False))
        ends = [tree.splits.end[node] - node == 3 for node in (pattern.node, pattern.other)]
        what = "the prediction" if all(ends) else "the mean prediction"
        one, other = (_step_text(step, tree.loss.link.is_log) for step in pattern.steps)
        first = f"{name} has the same cut and a different step: from {left} to {right}, {what}"
        first, second = f"{first} changes by {one}", f"by {other}"
    comma = "," if " and " in here else ""
    return f"{first} where {here}{comma} and {second} where {there}"


def _step_text(step: float, is_log: bool) -> str:
    """A difference with its sign; on the log scale, the factor that it stands for."""
    if is_log:
        return f"a factor of {rounded(math.exp(step))}"
    return f"+{rounded(step)}" if step > 0 else rounded(step)


def _cut_text(tree: Tree, node: int) -> str:
    split = tree.splits.at(node)
    predictor = tree.predictors[split.predictor]
    if math.isfinite(split.cut):
        return f"cut at {predictor.text(split.cut)}"
    sides = [
        [code for code in split.levels if split.levels[code] == left] for left in (True, False)
    ]
    if not all(sides):
        return "split by whether it is missing"
    return "split into " + " | ".join(level_set(predictor, side, brief=True) for side in sides)
