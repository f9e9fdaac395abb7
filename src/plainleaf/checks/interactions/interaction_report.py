"""What a tree says about interactions and what the data says, as one answer in two parts."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

from plainleaf.checks.interactions.findings import find_pairs
from plainleaf.checks.interactions.findings_text import finding_records, found_blocks, found_notices
from plainleaf.checks.interactions.pairs_text import interaction_blocks, pair_blocks, pair_records
from plainleaf.checks.interactions.tree_pairs import pairs_in_tree
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafWarning
from plainleaf.prediction import labelled_rows, table_for
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Heading, Paragraph
from plainleaf.wording.results import Result

_TREE_HEADING, _DATA_HEADING = Heading("What the tree says"), Heading("What the data says")


@dataclass(frozen=True)
class InteractionReport(Result):
    """`tree` has the rows of `model.interactions`, and `data` those of `find_interactions`."""

    tree: list[dict[str, Any]] | None
    data: list[dict[str, Any]] | None
    notices: list[str]


def report_on_data(rows: Dataset, options: Options) -> InteractionReport:
    """The test alone. With an offset, `rows` are restated as corrections."""
    for notice in rows.notices:
        warnings.warn(notice, PlainleafWarning, stacklevel=3)
    loss, found = options.fitted_loss, find_pairs(rows, options)
    notices = [*rows.notices, *found_notices(rows, loss, found)]
    blocks = [_DATA_HEADING, *found_blocks(rows, loss, found)]
    return InteractionReport(None, finding_records(rows, loss, found), notices, blocks=blocks)


def report_on_tree(tree: Tree, data: Any, target: Any, seed: int) -> InteractionReport:
    """The tree's patterns; with data, their strength; and if that has the target, the test."""
    table = None if data is None else table_for(tree, data)
    if table is not None and (target is not None or table.find(tree.roles.target)):
        finds_groups = (tree.provenance.options or Options()).find_groups
        options = Options(
            tree.loss.name, tree.loss.stated_power, find_groups=finds_groups, seed=seed
        ).checked()
        report = report_on_data(labelled_rows(tree, table, target), options)
    else:
        note = f"Nothing was tested. The test needs data with the column {tree.roles.target!r}."
        report = InteractionReport(None, None, [note], blocks=[_DATA_HEADING, Paragraph(note)])
    if tree.leaf_model.is_linear and report.data is not None:  # the test is still worth having
        records, blocks = None, interaction_blocks(tree, table)
    else:
        in_tree = pairs_in_tree(tree, table)
        records, blocks = pair_records(tree, in_tree), pair_blocks(tree, in_tree)
    return replace(report, tree=records, blocks=[_TREE_HEADING, *blocks, *report.blocks])
