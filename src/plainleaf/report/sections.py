"""What each section of the report holds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from plainleaf.checks.compare.backtest_text import comparison
from plainleaf.checks.drift.drift_text import drift_report
from plainleaf.checks.interactions.pairs_text import findings_blocks
from plainleaf.data.dataset import Dataset
from plainleaf.data.description import column_types
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.numbers import rounded
from plainleaf.phrases import counted
from plainleaf.plots import draw, reductions
from plainleaf.plots.canvas import Picture
from plainleaf.plots.extrapolation import has_scale
from plainleaf.plots.subject import Subject
from plainleaf.report import case, range_section
from plainleaf.report.opening import findings, is_measured
from plainleaf.report.outline import Outline, outline_of
from plainleaf.report.pattern_section import pattern_blocks
from plainleaf.report.reproduce import reproduction_blocks
from plainleaf.summary import measures, printed, size_text
from plainleaf.summary.line_summary import line_printout
from plainleaf.summary.node_labels import node_labels, typeset
from plainleaf.summary.node_table import node_figures
from plainleaf.tree.options import Options
from plainleaf.tree.regions import leaf_regions
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.equation_text import equation_blocks, equation_text

MOST_ROWS = 300  # in any table
_DRAWN_LEAVES = 24
_EXTRAPOLATED = 3
_TESTED_VALUES = 500_000  # past this, the test for interactions takes longer than the fit
_BACK_TEST_ROWS, _BACK_TEST_COLUMNS = range(100, 2001), 20

Part = Block | Picture | Outline | case.Case


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    parts: list[Part]


@dataclass(frozen=True)
class ReportData:
    """A table that was given, with its labelled rows if it has the target."""

    table: Table
    labelled: Dataset | None


def sections(tree: Tree, training: ReportData | None, new: ReportData | None) -> list[Section]:
    subject = Subject(tree, training.labelled if training else None, always_binned=True)
    cautions = [Paragraph(text, alert=True) for text in _cautions(subject, training)]
    opening, later = [*findings(subject), *cautions], []
    remarks = map(Paragraph, tree.provenance.remarks)
    if new:
        audit = range_section.new_data_blocks(tree, new.table)
        assert isinstance(audit[0], Paragraph)
        opening.append(replace(audit[0], text=f"New data. {audit[0].text}"))
        later = [Section("new-data", "New data", [*audit, *_drift(tree, new.labelled)])]
    return [
        Section("findings", "Findings", [*opening]),
        Section("data", "The data used and left out", [*_data(tree, training)]),
        Section("tree", "The tree", [_figure(subject, "tree", max_leaves=_DRAWN_LEAVES), *remarks]),
        Section("case", "Try a case", [*_case(subject)]),
        Section("leaves", "Branches and leaves", [*_branches(tree), *_leaves(tree)]),
        Section("size", "Why this size", [*_size(subject)]),
        Section("interactions", "Importance and interactions", [*_interactions(subject, training)]),
        Section("line", "Tree against line", [*_until_refused(_line(subject))]),
        Section("support", "Where predictions stop being supported", [*_support(subject)]),
        *later,
        Section("reproduce", "How to reproduce it", [*reproduction_blocks(tree)]),
    ]


def _figure(subject: Subject, kind: str, **options: Any) -> Part:
    """The figure, or what the tree lacks for it."""
    try:
        return draw(subject, kind, **options)
    except PlainleafError as error:
        return Paragraph(str(error))


def _until_refused(parts: Iterator[Part]) -> Iterator[Part]:
    """The parts, and if one cannot be made, the reason in its place."""
    try:
        yield from parts
    except PlainleafError as error:
        yield Paragraph(str(error))


def _cautions(subject: Subject, training: ReportData | None) -> Iterator[str]:
    tree, leaf_of_row = subject.tree, subject.leaf_of_row
    yield from tree.provenance.notices
    if training and leaf_of_row is None:
        yield "The data given lacks the target or the exposure, so the figures show no rows."
    if leaf_of_row is not None and tree.evidence.stats:
        leaves = tree.splits.leaves
        counts = np.bincount(leaf_of_row, minlength=len(tree.splits))[leaves]
        if (np.abs(counts - tree.evidence.stats.n[leaves]) > 0).any():
            yield (
                f"The {counted(len(leaf_of_row), 'row')} given as training data do not match the"
                " model's counts by leaf. The figures show them beside the model's own statistics."
            )


def _data(tree: Tree, training: ReportData | None) -> Iterator[Part]:
    n, roles = tree.evidence.stats.n[0] if tree.evidence.stats else math.nan, tree.roles
    words = "The model does not say how many rows lay behind it."
    if n > 0:
        left_out = f"{tree.provenance.rows_left_out:,}" if tree.provenance.rows_left_out else "none"
        words = f"Rows used: {n:,.0f}. Rows left out: {left_out}."
    named = {"Target": roles.target, "Weights": roles.weights, "Exposure": roles.exposure}
    yield Paragraph(" ".join([words, *(f"{role}: {x}." for role, x in named.items() if x)]))
    yield Paragraph("\n".join(column_types(tree.predictors)) or "There are no predictors.")
    notices = [*tree.provenance.notices, *(training.table.notices if training else ())]
    yield from map(Paragraph, dict.fromkeys(notices))
    source = "Its figures show rows only in bins." if training else "It is from the model alone."
    yield Paragraph(f"This page lists no training rows. {source}")


def _branches(tree: Tree) -> Iterator[Part]:
    if tree.n_leaves > 1:
        outline, folded = outline_of(tree)
        yield outline
        if folded:
            yield Paragraph(f"{folded:,} leaves lie in folded branches. plainleaf show lists all.")
        yield Paragraph(
            "A missing value or level that a split never saw falls back to its heavier side, or to"
            " its first where the weights are equal or unknown."
        )
    yield from map(Paragraph, printed.tie_sentences(tree))


def _case(subject: Subject) -> Iterator[Part]:
    tree = subject.tree
    form = case.case_of(tree, subject.typical_row)
    if form is None:
        yield Paragraph("The model is too large to hold in this page. Use plainleaf explain.")
        return
    words = "Change a value, and its path lights up in the tree above. An empty box is missing."
    if form.leaves < tree.n_leaves:
        words += f" This page holds {form.leaves:,} of the {tree.n_leaves:,} leaves, and says so"
        words += " when a case needs another."
    yield Paragraph(words)
    yield form


def _leaves(tree: Tree) -> Iterator[Part]:
    nodes = tree.splits.leaves[:MOST_ROWS].tolist()
    regions = islice(leaf_regions(tree.splits, tree.predictors), MOST_ROWS)
    columns = {
        "leaf": [str(number + 1) for number in range(len(nodes))],
        "rule": [typeset(rule_text(region, tree.predictors)) for region in regions],
    }
    figures = node_figures(tree)
    columns |= {name: [column[node] for node in nodes] for name, column in figures.items()}
    if tree.leaf_model.used and "RSS" in columns:
        columns["RSS"] = [rounded(rss) for rss in measures.leaf_deviances(tree)[:MOST_ROWS]]
    yield Grid(list(columns), list(zip(*columns.values(), strict=True)), "rl" + "r" * len(figures))
    if tree.n_leaves > MOST_ROWS:
        yield Paragraph(
            f"These are the first {MOST_ROWS} of {tree.n_leaves:,} leaves. model.leaves() and"
            " plainleaf export give them all."
        )
    held = [str(k + 1) for k in np.flatnonzero(measures.is_held(tree)[nodes])]
    if held:
        yield Paragraph(f"Moved to keep the monotone rule: the value of leaf {', '.join(held)}.")
    if tree.leaf_model.is_linear and tree.n_leaves <= _DRAWN_LEAVES:
        yield from equation_blocks(tree)
    elif tree.leaf_model.is_linear:
        labels = node_labels(tree, nodes)
        rows = [[labels[node].leaves, equation_text(tree, node)] for node in nodes]
        yield Grid(["", "equation, which predicts in place of the mean"], rows, "ll")


def _size(subject: Subject) -> Iterator[Part]:
    tree = subject.tree
    if tree.provenance.origin != "fitted":
        yield Paragraph(f"The tree was {tree.provenance.origin}, so its size was not chosen here.")
    yield from size_text.size_blocks(tree)
    if larger := tree.min_rule_tree:
        yield _figure(Subject(larger), "tree", max_leaves=_DRAWN_LEAVES)
    if is_measured(tree) and len(measures.pruning_of(tree).leaves) > 1:
        yield _figure(subject, "cv")
        yield size_text.pruning_grid(tree)


def _interactions(subject: Subject, training: ReportData | None) -> Iterator[Part]:
    tree = subject.tree
    if tree.n_leaves == 1:
        yield Paragraph("A single leaf has no splits to rank, and shows no interaction.")
        return
    yield _figure(subject, "importance")
    yield Heading("What the tree says about interactions")
    yield from pattern_blocks(tree, training.table if training else None, subject.data)
    if len(tree.splits.used) > 1:
        yield _figure(subject, "partition")
    yield Heading("What the data says")
    if subject.data is None or subject.data.x.size > _TESTED_VALUES:
        yield Paragraph("To test the training rows for interactions, run plainleaf interactions.")
    else:
        yield from findings_blocks(subject.data, Options(tree.loss.name, tree.loss.stated_power))


def _line(subject: Subject) -> Iterator[Part]:
    tree = subject.tree
    blocks = line_printout(tree).blocks
    own, line = reductions.training_errors(tree, subject.data)
    if tree.evidence.line and not math.isnan(own + line):
        rows = [
            ["tree", counted(tree.n_leaves, "leaf", "leaves"), rounded(own)],
            ["line", counted(tree.evidence.line.rank, "coefficient"), rounded(line)],
        ]
        yield Grid(["", "size", f"training {tree.loss.total_name}, over one leaf's"], rows, "lrr")
        yield Paragraph("Training error flatters the more flexible model.")
    yield from blocks
    yield Heading("A back-test")
    # It fits dozens of models, so the report runs it only on small data.
    data = subject.data
    if data is None or len(data) not in _BACK_TEST_ROWS or data.x.shape[1] > _BACK_TEST_COLUMNS:
        yield Paragraph(
            "To score tree and line on held-out rows, inside the data and at its edges, run"
            " plainleaf compare on the training rows."
        )
        return
    yield from comparison(data, Options(tree.loss.name, tree.loss.stated_power)).blocks


def _support(subject: Subject) -> Iterator[Part]:
    tree, ranked = subject.tree, reductions.ranked_predictors(subject.tree)
    flat = " Past the outermost cut, the tree is flat in that predictor."
    if tree.leaf_model.used:
        flat = ""
    yield Paragraph(
        "A cut is where the tree steps; the edge of the data is where the evidence ends."
        f"{flat} Past the edge, any prediction is an assumption. A case inside every range may"
        " still be an unusual combination: model.audit and plainleaf predict judge each row."
    )
    if ranked:
        yield range_section.range_grid(tree, ranked)
    scaled = [j for j in ranked if has_scale(tree.predictors[j])]
    if not np.isnan(tree.value).all() or tree.leaf_model.is_linear:
        for j in [j for j in scaled if j in tree.used][:_EXTRAPOLATED] or scaled[:1]:
            yield _figure(subject, "extrapolation", x=tree.predictors[j].name)


def _drift(tree: Tree, rows: Dataset | None) -> Iterator[Part]:
    if not rows:
        return
    yield Heading("Actual against expected")
    yield _figure(Subject(tree, rows), "actual")
    if tree.n_leaves < MOST_ROWS:
        yield from drift_report(tree, rows).blocks
    else:
        yield Paragraph("plainleaf drift gives the figures for every leaf.")
