"""Figures, drawn with matplotlib alone."""

import inspect
from collections.abc import Callable
from typing import Any

from plainleaf.atomic import PathLike
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed
from plainleaf.plots import canvas
from plainleaf.plots.charts import actual_figure, cv_figure, importance_figure
from plainleaf.plots.diagram import tree_figure
from plainleaf.plots.extrapolation import extrapolation_figure
from plainleaf.plots.partition import partition_figure
from plainleaf.plots.subject import Subject
from plainleaf.prediction import labelled_rows
from plainleaf.summary import printed
from plainleaf.summary.size_text import size_blocks
from plainleaf.tree.tree import Tree
from plainleaf.wording import document
from plainleaf.wording.equation_text import equation_blocks

KINDS: dict[str, Callable[..., canvas.Picture]] = {
    "tree": tree_figure,
    "extrapolation": extrapolation_figure,
    "partition": partition_figure,
    "cv": cv_figure,
    "importance": importance_figure,
    "actual": actual_figure,
}


def plot(
    tree: Tree,
    kind: str = "tree",
    *,
    data: Any = None,
    target: Any = None,
    path: PathLike | None = None,
    **options: Any,
) -> canvas.Picture:
    """The work of `Model.plot`. `options` go to the kind's own function; None is "not given"."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise PlainleafError(f"There is no figure {kind!r}. The kinds are {listed(list(KINDS))}.")
    options = {name: value for name, value in options.items() if value is not None}
    known = [*list(inspect.signature(KINDS[kind]).parameters)[1:], "data", "target", "path"]
    if unknown := sorted(options.keys() - set(known)):
        raise PlainleafError(
            f"The {kind} figure has no option {listed(unknown)}. It has {listed(known)}."
        )
    if path is not None:
        canvas.format_of(path)
    rows = None if data is None else labelled_rows(tree, data, target)
    figure = draw(Subject(tree, rows), kind, **options)
    if path is not None:
        canvas.save(figure, path)
    return figure


def draw(subject: Subject, kind: str, **options: Any) -> canvas.Picture:
    return canvas.finished(KINDS[kind](subject, **options))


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
    drawing = draw(Subject(tree), "tree")._repr_html_()
    return f"<div>{document.as_html(above)}{drawing}{document.as_html(below)}</div>"
