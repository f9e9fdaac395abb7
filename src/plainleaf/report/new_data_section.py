"""The report's section on new data: whether the model held, how it scored, and its alarms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from plainleaf.checks.support.verdicts import Support
from plainleaf.numbers import percent
from plainleaf.phrases import counted
from plainleaf.report.alarm_counts import AlarmCounts, Cause
from plainleaf.report.checklist import alarm_sentence
from plainleaf.report.parts import Part, figure
from plainleaf.report.range_section import range_text
from plainleaf.report.sources import Lacking, Sources
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph

if TYPE_CHECKING:
    from plainleaf.checks.score.score_record import Scorecard

_MOST_LEAVES = 100  # in the table of actual against expected
_WORST_LEAVES = 5
_SIDES = {-1: "below the range", 0: "in a gap in the range", 1: "above the range"}
_ALARMS = {
    Support.NEW_CATEGORY: "a new level",
    Support.NEW_MISSING: "missing for the first time",
    Support.UNUSUAL_COMBINATION: "an unusual combination",
}


def new_data_parts(sources: Sources) -> Iterator[Part]:
    new = sources.new
    if new is None or sources.alarms is None:
        yield Paragraph(
            "No new data was given, so this page cannot show whether the model holds on other rows."
            " To find out, write the report again with new_data= or --new-data."
        )
        return
    yield from (Paragraph(notice, alert=True) for notice in new.table.notices)
    yield Heading("Actual against expected, by leaf")
    yield from _drift(sources)
    if not isinstance(sources.scorecard, Lacking):
        yield Heading("Scorecard")
        yield from _scores(sources, sources.scorecard)
    yield Heading("Rows that the training data does not cover")
    yield from _alarms(sources.subject.tree, sources.alarms)


def _drift(sources: Sources) -> Iterator[Part]:
    from plainleaf.plots.accuracy_charts import actual_figure

    drift, leaves = sources.drift, sources.tree.n_leaves
    if isinstance(drift, Lacking):
        yield Paragraph(f"The predictions could not be checked. {drift.reason}", alert=True)
        return
    yield Paragraph(drift.verdict, alert=drift.held is False)
    yield figure(actual_figure, sources.new_subject)
    for block in drift.blocks:
        if isinstance(block, Grid) and leaves > _MOST_LEAVES:
            p_values = np.array([leaf["p_value"] for leaf in drift.leaves], float)
            clearest = np.argsort(p_values, kind="stable")[:_MOST_LEAVES]
            yield Paragraph(
                f"After the line for all rows come the {_MOST_LEAVES} leaves with the clearest"
                f" gaps, clearest first. plainleaf drift lists all {leaves:,}."
            )
            yield replace(block, rows=[block.rows[-1], *(block.rows[k] for k in clearest)])
        elif not (isinstance(block, Paragraph) and block.text == drift.verdict):
            yield block


def _scores(sources: Sources, card: "Scorecard") -> Iterator[Part]:
    from plainleaf.checks.score.scorecard_text import bin_blocks, score_blocks
    from plainleaf.plots import score_charts

    yield from score_blocks(sources.tree, card)
    subject = replace(sources.new_subject, scorecard=card)
    figures = iter(
        [
            figure(score_charts.lift_figure, subject),
            *(
                figure(score_charts.double_lift_chart, subject, card=card, rival=rival)
                for rival in card.double_lift
            ),
            *(figure(score_charts.by_column_figure, subject, by=name) for name in card.by),
        ]
    )
    # Each table's figure takes the place of its heading and explanation, which the caption repeats.
    blocks = bin_blocks(sources.tree, card)
    for before, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Heading):
            yield next(figures)
        elif not (isinstance(before, Heading) and isinstance(block, Paragraph)):
            yield block


def _alarms(tree: Tree, counts: AlarmCounts) -> Iterator[Block]:
    def share(rows: int) -> list[str]:
        return [f"{rows:,}", percent(rows / counts.rows)]

    if not counts.rows:
        yield Paragraph("The new data has no rows.")
        return
    if counts.by_support[Support.UNKNOWN] < counts.rows:
        yield Paragraph(alarm_sentence(counts), alert=counts.are_too_many)
    rows = [[own.value, own.meaning, *share(count)] for own, count in counts.by_support.items()]
    yield Grid(["verdict", "meaning", "rows", "share"], rows, "llrr")
    if not counts.alarms:
        return
    yield Paragraph("A row with several alarms is counted once, under the first.")
    rows = [
        [*_cause_cells(tree, cause), *share(count), *_predictor_cells(tree, cause.predictor)]
        for cause, count in counts.by_cause.most_common()
    ]
    yield Grid(["column", "alarm", "rows", "share", "training data", ""], rows, "llrrrl")
    alarms = counts.alarms_by_leaf
    worst = [leaf for leaf in np.argsort(-alarms, kind="stable")[:_WORST_LEAVES] if alarms[leaf]]
    yield Paragraph(f"The most alarms are in {counted(len(worst), 'leaf', 'leaves')}:")
    rows = [[str(leaf), f"{counts.rows_by_leaf[leaf]:,}", f"{alarms[leaf]:,}"] for leaf in worst]
    yield Grid(["leaf", "new rows", "with an alarm"], rows, "rrr")


def _cause_cells(tree: Tree, cause: Cause) -> list[str]:
    if cause.predictor < 0:
        return [str(tree.roles.exposure), "far above any exposure in training"]
    return [tree.predictors[cause.predictor].name, _ALARMS.get(cause.support, _SIDES[cause.side])]


def _predictor_cells(tree: Tree, j: int) -> list[str]:
    if j < 0:
        return ["", ""]
    return [range_text(tree, j), "" if j in tree.used else "not used by the tree"]
