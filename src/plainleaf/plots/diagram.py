"""The figures of the tree itself: which branches to show, which way to run, and the caption."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted
from plainleaf.plots import reductions, split_scatter
from plainleaf.plots.marked_row import MarkedRow, marked_row
from plainleaf.plots.subject import Subject
from plainleaf.plots.tree_drawing import Across, Down, Drawing, Outline
from plainleaf.summary.node_labels import response_name
from plainleaf.tree.options import whole_number

MOST_LEAVES = 500
_DEEPEST = 60
_USUAL_LEAVES, _USUAL_SCATTERED_LEAVES = 32, 8
# Widths and heights in points. A drawing is folded until it fits; its text is never shrunk far.
_OWN_FIGURE, _ON_PAGE = (900.0, 720.0), (545.0, 680.0)
_LEAST_SCALE_IN_AX = 0.7
_LAYOUTS: dict[str, tuple[type[Drawing], ...]] = {
    "auto": (Down, Across, Outline),
    "down": (Down,),
    "across": (Across, Outline),
}


def tree_figure(
    subject: Subject,
    row: Any = None,
    node: int = 1,
    max_leaves: int | None = None,
    direction: str = "auto",
) -> Figure:
    if not isinstance(direction, str) or direction not in _LAYOUTS:
        raise PlainleafError(f'direction must be "auto", "down" or "across", not {direction!r}.')
    may_fold = max_leaves is None and direction == "auto"
    most = _USUAL_LEAVES if max_leaves is None else max_leaves
    request = _request(subject, row, node, most, may_fold)
    return _finished(_largest_that_fits(request, _LAYOUTS[direction]), "Tree")


def stability_figure(
    subject: Subject, node: int = 1, max_leaves: int | None = None, direction: str = "auto"
) -> Figure:
    from plainleaf.checks.stability.results import stability_of

    if not subject.data:
        raise PlainleafError("The stability figure needs the training rows: data= (--data).")
    found = subject.stability or stability_of(subject.tree, subject.data)
    notes = {own.node: f"{own.verdict} ({own.share:.0%})" for own in found.splits}
    return tree_figure(replace(subject, split_notes=notes), None, node, max_leaves, direction)


def splits_figure(
    subject: Subject, row: Any = None, node: int = 1, max_leaves: int | None = None
) -> Figure:
    if not subject.data:
        raise PlainleafError("The splits figure draws the rows, so it needs data: data= (--data).")
    if subject.always_binned:
        raise PlainleafError("The splits figure draws single rows, so it cannot go in a report.")
    most = _USUAL_SCATTERED_LEAVES if max_leaves is None else max_leaves
    request = _request(subject, row, node, most, may_fold=max_leaves is None)
    return _finished(_largest_that_fits(request, [Down], scatters=True), "Splits")


@dataclass(frozen=True, eq=False)
class _Request:
    subject: Subject
    marked: MarkedRow | None
    top: int
    most: int  # ends
    may_fold: bool  # further than `most`, to fit the room


def _request(subject: Subject, row: Any, node: int, max_leaves: int, may_fold: bool) -> _Request:
    tree, frame = subject.tree, subject.frame
    top, most = whole_number("node", node, 1) - 1, whole_number("max_leaves", max_leaves, 1)
    if top >= len(tree.splits):
        raise PlainleafError(f"There is no node {node}: the last is {len(tree.splits):,}.")
    if most > MOST_LEAVES:
        raise PlainleafError(f"A figure holds {MOST_LEAVES} leaves at most. Pick a branch: node=.")
    marked = None if row is None else marked_row(tree, subject.one_row(row))
    has_fixed_room = frame.on_page or frame.ax is not None
    return _Request(subject, marked, top, min(most, tree.n_leaves), may_fold or has_fixed_room)


def _largest_that_fits(
    request: _Request, layouts: Sequence[type[Drawing]], scatters: bool = False
) -> Drawing:
    """The drawing with the most leaves, in the first layout that suits it."""
    subject, marked, ends = request.subject, request.marked, request.most
    width, height = _ON_PAGE if subject.frame.on_page else _OWN_FIGURE
    path = set(subject.tree.splits.path_to(marked.leaf)) if marked else set()
    fewest = 2
    if size_of_ax := subject.frame.size_of_ax:
        width, height = (side / _LEAST_SCALE_IN_AX for side in size_of_ax)
    elif request.may_fold:  # the figure grows rather than hide part of a row's path
        fewest = max(sum(node >= request.top for node in path), 2)
        ends = max(ends, fewest)
    while True:
        nodes = reductions.unfolded(subject.tree, ends, request.top, _DEEPEST, path)
        is_last_try = not request.may_fold or ends <= fewest
        for layout in layouts:
            drawing = layout(subject, nodes, marked, scatters)
            if drawing.width <= width and (is_last_try or drawing.height <= height):
                return drawing
        if is_last_try:
            return drawing
        ends = max(math.floor(0.87 * ends), fewest)


def _finished(drawing: Drawing, name: str) -> Figure:
    tree, top = drawing.tree, drawing.boxes[0].node
    size = f"from node {top + 1}" if top else counted(tree.n_leaves, "leaf", "leaves")
    title = f"{name} for {response_name(tree)}, {size}"
    notes = [*_shape_notes(drawing), *_row_notes(drawing.marked)]
    return drawing.figure(title, " ".join(filter(None, notes)))


def _shape_notes(drawing: Drawing) -> Iterator[str]:
    tree, ends = drawing.tree, [box.node for box in drawing.ends]
    if len(ends) > 1:
        yield f"Start at node {drawing.boxes[0].node + 1}, and follow the conditions that are true."
        yield "The small numbers are node numbers."
    if len(ends) > 1 and tree.evidence.stats and np.isfinite(tree.evidence.stats.n[0]):
        yield "n is the number of training rows."
    if folded := [node for node in ends if not tree.splits.is_leaf[node]]:
        yield "A dashed box is several leaves, folded to save room."
        if not drawing.subject.frame.on_page:
            yield f"To open one, give its node number: node={folded[0] + 1} (--node)."
    if tree.leaf_model.is_linear:
        yield "Each leaf predicts with its own equation."
        if np.isfinite(tree.value[ends]).any():
            yield "The number shown is the mean of its training rows."
    if drawing.subject.split_notes:
        yield "Blue words judge the split below, with the share of refits that chose its predictor."
    if drawing.scatters:
        yield split_scatter.note(drawing.subject)
    if drawing.strip:
        yield drawing.strip.note


def _row_notes(marked: MarkedRow | None) -> list[str]:
    if marked is None:
        return []
    return [f"Your row follows the orange path to {marked.outcome}.", marked.warning]
