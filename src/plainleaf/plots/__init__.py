"""Figures, drawn with matplotlib alone."""

import inspect
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plainleaf.atomic import PathLike
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed
from plainleaf.plots import picture
from plainleaf.plots.accuracy_charts import actual_figure
from plainleaf.plots.canvas import Frame
from plainleaf.plots.diagram import splits_figure, stability_figure, tree_figure
from plainleaf.plots.extrapolation import extrapolation_figure
from plainleaf.plots.importance_chart import importance_figure
from plainleaf.plots.partition import partition_figure
from plainleaf.plots.score_charts import double_lift_figure, lift_figure
from plainleaf.plots.size_chart import cv_figure
from plainleaf.plots.subject import Subject
from plainleaf.prediction import labelled_rows, table_for
from plainleaf.summary import printed
from plainleaf.summary.size_text import size_blocks
from plainleaf.tree.tree import Tree
from plainleaf.wording import document
from plainleaf.wording.equation_text import equation_blocks

KINDS: dict[str, Callable[..., Figure]] = {
    "tree": tree_figure,
    "splits": splits_figure,
    "stability": stability_figure,
    "extrapolation": extrapolation_figure,
    "partition": partition_figure,
    "cv": cv_figure,
    "importance": importance_figure,
    "actual": actual_figure,
    "lift": lift_figure,
    "double_lift": double_lift_figure,
}


def plot(
    tree: Tree,
    kind: str = "tree",
    *,
    data: Any = None,
    target: Any = None,
    path: PathLike | None = None,
    ax: Axes | None = None,
    title: str | None = None,
    **options: Any,
) -> Figure:
    """The work of `Model.plot`. `options` go to the kind's own function; None is "not given"."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise PlainleafError(f"There is no figure {kind!r}. The kinds are {listed(list(KINDS))}.")
    options = {name: value for name, value in options.items() if value is not None}
    own_options = list(inspect.signature(KINDS[kind]).parameters)[1:]
    known = [*own_options, "data", "target", "path", "ax", "title"]
    if unknown := sorted(options.keys() - set(known)):
        raise PlainleafError(
            f"The {kind} figure has no option {listed(unknown)}. It has {listed(known)}."
        )
    if path is not None:
        picture.format_of(path)
    frame, table = Frame(ax, title), None if data is None else table_for(tree, data)
    rows = None if table is None else labelled_rows(tree, table, target)
    figure = KINDS[kind](Subject(tree, rows, table, target, frame), **options)
    if path is not None:
        picture.save(figure, path)
    return figure


def notebook_html(tree: Tree) -> str:
    """The model as it prints, with the drawn tree in place of the table of nodes."""
    above = [document.Paragraph(printed.headline(tree))]
    above += [document.Paragraph(notice, alert=True) for notice in tree.provenance.notices]
    below = size_blocks(tree)
    if tree.leaf_model.is_linear and tree.n_leaves <= 64:
        below = equation_blocks(tree) + below
    below += [
        document.Paragraph(text)
        for text in (*printed.tie_sentences(tree), *tree.provenance.remarks)
    ]
    drawing = picture.scrolling_svg(tree_figure(Subject(tree)))
    return f"<div>{document.as_html(above)}{drawing}{document.as_html(below)}</div>"
