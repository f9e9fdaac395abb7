"""The report's sections on how far the tree would move with other rows, and how far it has."""

from collections.abc import Iterator
from dataclasses import replace

from plainleaf.checks.diff.diff_record import measure_changes
from plainleaf.checks.diff.diff_text import change_blocks
from plainleaf.plots.diagram import stability_figure
from plainleaf.plots.dislocation import dislocation_figure
from plainleaf.report.parts import Part, figure
from plainleaf.report.sources import Lacking, Sources
from plainleaf.wording.document import Heading, Paragraph


def stability_parts(sources: Sources) -> Iterator[Part]:
    if isinstance(found := sources.stability, Lacking):
        yield Paragraph(found.reason)
        return
    yield from found.blocks
    if found.splits:
        yield figure(stability_figure, replace(sources.subject, stability=found), max_leaves=8)
    if not isinstance(intervals := sources.leaf_intervals, Lacking):
        yield Heading("How far each leaf's value can be trusted")
        yield from intervals.blocks


def change_parts(sources: Sources) -> Iterator[Part]:
    assert sources.previous
    given = sources.new or sources.training
    changes = measure_changes(sources.previous, sources.tree, given.table if given else None, False)
    rows = f", on the {'new' if sources.new else 'training'} rows" if given else ""
    yield Paragraph(f"This compares the model with the one that it replaces{rows}.")
    if changes.sizes is not None:
        sizes = changes.sizes
        yield figure(lambda subject: dislocation_figure(subject.frame, sizes), sources.subject)
    yield from change_blocks(sources.previous, sources.tree, changes, False)
