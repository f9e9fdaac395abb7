"""The report's sections, in order. The longer ones have files of their own."""

import math
from collections.abc import Iterator

from plainleaf.checks.compare.backtest_text import comparison
from plainleaf.data.description import column_types
from plainleaf.phrases import listed
from plainleaf.plots import reductions
from plainleaf.plots.diagram import tree_figure
from plainleaf.plots.extrapolation import extrapolation_figure
from plainleaf.plots.predictor_scale import has_scale
from plainleaf.plots.size_chart import cv_figure
from plainleaf.plots.subject import Subject
from plainleaf.report.checklist import Checklist, cross_validated_accuracy
from plainleaf.report.findings import finding_parts
from plainleaf.report.leaf_section import extreme_leaves, leaf_blocks
from plainleaf.report.new_data_section import new_data_parts
from plainleaf.report.parts import Part, Section, figure, until_refused
from plainleaf.report.pattern_section import pattern_parts
from plainleaf.report.privacy import hidden_predictors
from plainleaf.report.range_section import gap_sentences, range_grid
from plainleaf.report.reproduce import reproduction_blocks
from plainleaf.report.script_model import script_model
from plainleaf.report.sources import Sources
from plainleaf.report.trust_sections import change_parts, stability_parts
from plainleaf.summary import measures, size_text
from plainleaf.summary.line_summary import line_printout
from plainleaf.tree.options import Options
from plainleaf.wording.document import Heading, Paragraph

_EXTRAPOLATED = 2
_COLUMNS_NAMED = 100
_UNSIZED = {
    "typed": "This tree was typed in, so no fit chose its size.",
    "imported": "This tree was imported, so its size was chosen elsewhere.",
    "tariff": "A tariff's leaves follow from those of its frequency and severity trees.",
}
_BACK_TEST_ROWS, _BACK_TEST_COLUMNS = range(100, 2001), 20  # it fits dozens of models


def sections_of(sources: Sources, checklist: Checklist) -> list[Section]:
    subject = sources.subject
    remarks = map(Paragraph, subject.tree.provenance.remarks)
    contents = [
        ("findings", "Findings", [checklist, *finding_parts(sources)]),
        ("data", "The data used and left out", _data(sources)),
        ("tree", "The tree", [figure(tree_figure, subject), *remarks]),
        ("case", "Explore the tree", _explorer(subject)),
        ("leaves", "The leaves and their rules", leaf_blocks(subject.tree)),
        ("size", "Why this size", _size(subject)),
        ("stability", "Would other rows give the same tree?", stability_parts(sources)),
        ("interactions", "Importance and interactions", pattern_parts(sources)),
        ("line", "The tree against a line", _line(sources)),
        ("support", "Where the training data ends", _support(subject)),
        ("new-data", "New data", new_data_parts(sources)),
        *([("changes", "What changed", change_parts(sources))] if sources.previous else []),
        ("reproduce", "How to reproduce it", reproduction_blocks(sources.tree)),
    ]
    return [Section(name, title, list(until_refused(parts))) for name, title, parts in contents]


def _data(sources: Sources) -> Iterator[Part]:
    tree, training = sources.tree, sources.training
    n, roles = measures.node_stats(tree).n[0], tree.roles
    words = "The model does not say how many rows it was made from."
    if n > 0:
        left_out = f"{tree.provenance.rows_left_out:,}" if tree.provenance.rows_left_out else "none"
        words = f"Rows used: {n:,.0f}. Rows left out: {left_out}."
    named = {
        "Target": roles.target,
        "Weights": roles.weights,
        "Exposure": roles.exposure,
        "Offset (the prediction that the tree corrects)": roles.offset,
        "Groups of related rows": roles.groups,
        "Order in time": roles.forward_by,
    }
    yield Paragraph(" ".join([words, *(f"{role}: {own}." for role, own in named.items() if own)]))
    yield Paragraph("\n".join(column_types(tree.predictors)) or "There are no predictors.")
    taken = {*named.values(), *(predictor.name for predictor in tree.predictors)}
    offered = [*tree.provenance.left_out_columns, *(training.table.names if training else ())]
    if excluded := [name for name in dict.fromkeys(offered) if name not in taken]:
        yield Paragraph(f"Columns left out of the model: {listed(excluded, _COLUMNS_NAMED)}.")
    notices = [*tree.provenance.notices, *(training.table.notices if training else ())]
    yield from map(Paragraph, dict.fromkeys(notices))
    words = "This page was written from the model alone, without its training rows."
    if training:
        words = "This page lists no training rows. Its figures show them only in groups."
    if hidden := [tree.predictors[j].name for j in hidden_predictors(tree)]:
        words += f" The tree does not use {listed(hidden)}, so the page keeps those levels private"
        words += " and calls them level_1, level_2 and so on."
    yield Paragraph(words)


def _explorer(subject: Subject) -> Iterator[Part]:
    tree = subject.tree
    model = script_model(tree, subject.typical_row, extreme_leaves(tree).values())
    if model is None:
        yield Paragraph("The model is too large to hold in this page. Use plainleaf explain.")
        return
    words = "Change a value to see the prediction and its path. An empty box means a missing value."
    if model.leaves < tree.n_leaves:
        words += f" This page has room for {model.leaves:,} of the {tree.n_leaves:,} leaves, and"
        words += " tells you when you need another."
    yield Paragraph(words)
    yield model


def _size(subject: Subject) -> Iterator[Part]:
    tree = subject.tree
    if tree.provenance.origin != "fitted":
        yield Paragraph(_UNSIZED[tree.provenance.origin])
    yield from size_text.size_blocks(tree)
    if larger := tree.min_rule_tree:
        yield figure(tree_figure, Subject(larger, frame=subject.frame))
    is_measured = not math.isnan(measures.leaf_deviances(tree).sum())
    if is_measured and len(measures.pruning_of(tree).leaves) > 1:
        yield figure(cv_figure, subject)
        yield size_text.pruning_grid(tree)


def _line(sources: Sources) -> Iterator[Part]:
    tree, data = sources.subject.tree, sources.subject.data
    blocks = line_printout(tree).blocks
    yield Paragraph(
        f"The line is the simple alternative to the tree: {tree.loss.line_name} on the same"
        " predictors. Only rows held out from fitting can show which predicts better, because"
        " training rows flatter the more flexible model."
    )
    yield Paragraph(cross_validated_accuracy(sources)[1])
    yield Heading("The line's coefficients")
    yield from blocks
    yield Heading("A back-test")
    if data and len(data) in _BACK_TEST_ROWS and len(tree.predictors) <= _BACK_TEST_COLUMNS:
        finds_groups = (tree.provenance.options or Options()).find_groups
        options = Options(tree.loss.name, tree.loss.stated_power, find_groups=finds_groups)
        yield from comparison(data, options, linear_leaves=False).blocks
    else:
        yield Paragraph(
            "To see how the tree and the line do at the edges of the data, run plainleaf compare on"
            " the training rows."
        )


def _support(subject: Subject) -> Iterator[Part]:
    tree, ranked = subject.tree, reductions.ranked_predictors(subject.tree)
    words = "The tree gives an answer for any case, but only the training data can back it up."
    if not tree.leaf_model.used:
        words += " Past a predictor's last cut, the prediction stops changing with that predictor."
    yield Paragraph(
        f"{words} Past the end of the data, any prediction is an assumption. A case can also be"
        " inside every range and still be an unusual combination. model.audit and plainleaf"
        " predict check each row for both."
    )
    if ranked:
        yield range_grid(tree, ranked)
    yield from map(Paragraph, gap_sentences(tree))
    scaled = [j for j in ranked if has_scale(tree.predictors[j])]
    if not all(map(math.isnan, tree.value)) or tree.leaf_model.used:
        for j in [j for j in scaled if j in tree.used][:_EXTRAPOLATED] or scaled[:1]:
            yield figure(extrapolation_figure, subject, x=tree.predictors[j].name)
