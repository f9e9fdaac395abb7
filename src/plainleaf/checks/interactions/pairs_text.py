"""Interactions in words: what a tree says, and apart from that, what the data says."""

import warnings

from plainleaf.checks.interactions.findings import find_pairs
from plainleaf.checks.interactions.findings_text import (
    FINDING_COLUMNS,
    finding_records,
    found_blocks,
    found_notices,
)
from plainleaf.checks.interactions.pattern_sentences import pair_sentences
from plainleaf.checks.interactions.tree_pairs import TreePairs, pairs_in_tree
from plainleaf.data.dataset import Dataset
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError, PlainleafWarning
from plainleaf.numbers import rounded
from plainleaf.phrases import counted
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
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
            "description": ". ".join(pair_sentences(tree, pair)),
            "scale": tree.loss.link.scale_name,
        }
        for pair in in_tree.pairs
    ]


def pair_blocks(tree: Tree, in_tree: TreePairs) -> list[Block]:
    scale = tree.loss.link.on_scale
    if not in_tree.pairs:
        if in_tree.blank_leaf:
            return [
                Paragraph(f"As far as its values are known, the tree has no interaction{scale}.")
            ]
        return [Paragraph(f"The tree has no interaction{scale}: its effects simply add up.")]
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
            Grid([" and ".join(both)], [[f"  {s}."] for s in pair_sentences(tree, pair)], "l")
        )
    if left_off := len(in_tree.pairs) - len(shown):
        more = counted(left_off, "more pair")
        blocks.append(Paragraph(f"To see {more}, use model.interactions(data) or --json."))
    caution = (
        "These patterns describe the tree. They do not prove an interaction, because a tree can"
        " show them by chance. To find out, test the data (find_interactions)."
    )
    return [*blocks, Paragraph(caution)]


def _measure_note(tree: Tree, in_tree: TreePairs) -> str:
    if in_tree.blank_leaf:
        lacks = "a value of 0, which has no logarithm" if tree.loss.link.is_log else "no value"
        return (
            f"Their strength (H2) is not measured, because leaf {in_tree.blank_leaf} has {lacks}."
        )
    if not in_tree.rows:
        return "To measure how strong these interactions are (H2), give some data."
    target = written_name(tree.roles.target)
    units = f"in the units of {target}"
    if tree.loss.link.is_log:
        units = "as a proportion (0.1 is about 10%). Effects that simply multiply do not interact"
    weights = " x ".join(map(written_name, in_tree.weighted_by))
    weighted = f", weighted by {weights}" if weights else ""
    return (
        "H2 is the share of two predictors' combined effect that their separate effects do not"
        " explain, so 0 means no interaction. Size is how large that part typically is (its root"
        f" mean square), {units}. Both are measured on {counted(in_tree.rows, 'row')}{weighted}."
    )
