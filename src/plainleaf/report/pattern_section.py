"""The report's section on importance and interactions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from plainleaf.checks.interactions.pairs_text import findings_blocks, interaction_blocks
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, in_name_order
from plainleaf.data.tables import Table, as_table
from plainleaf.evidence.sampling import sample_of
from plainleaf.plots.importance_chart import importance_figure
from plainleaf.plots.partition import partition_figure
from plainleaf.report.parts import Part, figure
from plainleaf.report.sources import Sources
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Heading, Paragraph

_MOST_LEAVES = 30_000
_MOST_WORK = 5_000_000  # pairs of predictors times rows
_TESTED_VALUES = 500_000  # past this, the test for interactions takes longer than the fit


def pattern_parts(sources: Sources) -> Iterator[Part]:
    subject, tree, data = sources.subject, sources.tree, sources.subject.data
    if tree.n_leaves == 1:
        yield Paragraph("A single leaf has no splits to rank, and shows no interaction.")
        return
    yield figure(importance_figure, subject)
    yield Heading("What the tree says about interactions")
    yield Paragraph("Two predictors interact if the effect of one depends on the other's value.")
    yield from _in_the_tree(tree, sources.training.table if sources.training else None, data)
    if len(tree.splits.used) > 1:
        yield figure(partition_figure, subject)
    yield Heading("What the data says")
    if data is None or data.x.size > _TESTED_VALUES:
        yield Paragraph("To test the training rows for interactions, run plainleaf interactions.")
    else:
        yield from findings_blocks(data, Options(tree.loss.name, tree.loss.stated_power))


def _in_the_tree(tree: Tree, table: Table | None, data: Dataset | None) -> Iterator[Block]:
    """H2 costs more than the fit on large data, so there it is measured on a sample."""
    if tree.n_leaves > _MOST_LEAVES:
        yield Paragraph("This tree is too large to search here. Use plainleaf interactions.")
        return
    if data and len(data) * len(tree.used) * (len(tree.used) - 1) / 2 > _MOST_WORK:
        table = _sample(tree, data)
        if len(table) < len(data):
            yield Paragraph(f"Measured on a sample of {len(table):,} of the {len(data):,} rows.")
    yield from interaction_blocks(tree, table)


def _sample(tree: Tree, data: Dataset) -> Table:
    used = in_name_order(tree.predictors, tree.used)
    exposure = np.ones(len(data)) if data.exposure is None else data.exposure
    whole = np.column_stack([data.x[:, used], data.weight_or_ones / exposure, exposure])
    *x, weights, exposure = sample_of(whole, list(range(len(used)))).T
    roles = ((tree.roles.weights, weights), (tree.roles.exposure, exposure))
    columns: dict[str, Any] = {name: values for name, values in roles if name}
    for j, values in zip(used, x, strict=True):
        predictor = tree.predictors[j]
        if predictor.kind not in (Kind.NUMERIC, Kind.BOOLEAN):
            values = [None if np.isnan(value) else predictor.text(value) for value in values]
        columns[predictor.name] = values
    return as_table(columns)
