"""One predictor: the data, the tree's steps and the line, carried past the training range."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.phrases import counted
from plainleaf.plots import canvas, marks, reductions, slices
from plainleaf.plots.canvas import DASHED, DOTTED, INK, MUTED, SERIES, VERMILION, Entry, Picture
from plainleaf.plots.lettering import width_of
from plainleaf.plots.reductions import Span
from plainleaf.plots.slices import Curve, Slice
from plainleaf.plots.subject import Subject
from plainleaf.summary.node_labels import response_name, typeset
from plainleaf.tree.options import whole_number
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text

_ZONE = "#f3ede2"
_MOST_CUTS = 30
_FRAME = 470.0  # about the plot's width in points, to judge where a label fits

Tag = tuple[int, float, float]  # a label above the frame: its tier, centre and half-width


def has_scale(predictor: Predictor) -> bool:
    return predictor.kind in (Kind.NUMERIC, Kind.DATE, Kind.DATETIME)


def extrapolation_figure(
    subject: Subject, x: str | None = None, at: Any = None, curves: int = 3, limits: Any = None
) -> Picture:
    tree, j = subject.tree, _predictor(subject, x)
    if whole_number("curves", curves, 1) > len(SERIES):
        raise PlainleafError(f"One figure holds {len(SERIES)} curves at most.")
    span = slices.carried_past(slices.drawable_span(tree, j))
    span = span if limits is None else _limits(subject, j, limits)
    if at is None:
        through = slices.branch_slices(subject.tree, j, curves, subject.data, subject.leaf_of_row)
    else:
        through = [slices.slice_through(tree, subject.row_at(at), [j])]
    drawn = [slices.curve_of(tree, each, j, span) for each in through]
    if all(np.isnan(curve.tree).all() for curve in drawn):
        raise PlainleafError("These leaves have no values to draw. State them, or give data.")
    title = f"{response_name(tree)} against {tree.predictors[j].name}, inside the data and beyond"
    figure, axes = canvas.chart(title, _note(subject, j, through), 4.2)
    axes.set_xlim(span)
    _draw_data(axes, subject, j, through, drawn)
    entries = _draw_curves(axes, tree, through, drawn)
    taken: list[Tag] = []
    entries += _draw_edges(axes, tree.predictors[j], slices.data_edges(tree, j), taken)
    entries += _draw_cuts(axes, tree.predictors[j], drawn, taken)
    canvas.predictor_axis(axes.xaxis, tree.predictors[j])
    canvas.number_axis(axes.yaxis, response_name(tree))
    canvas.legend(figure, entries)
    return figure


def _predictor(subject: Subject, name: str | None) -> int:
    predictors = subject.tree.predictors
    choices = (
        reductions.ranked_predictors(subject.tree) if name is None else [subject.position(name)]
    )
    for j in choices:
        if has_scale(predictors[j]):
            return j
    lack = "this model has none" if name is None else f"{name!r} is neither"
    raise PlainleafError(f"The extrapolation picture needs a number or a date, and {lack}.")


def _limits(subject: Subject, j: int, limits: Any) -> Span:
    name = subject.tree.predictors[j].name
    if isinstance(limits, list | tuple) and len(limits) == 2:
        low, high = (float(subject.row_at({name: limit})[j]) for limit in limits)
        if low < high:
            return low, high
    raise PlainleafError(f"limits takes a low and a higher value of {name!r}, not {limits!r}.")


def _note(subject: Subject, j: int, through: list[Slice]) -> str:
    tree = subject.tree
    form = "a leaf's equation" if tree.leaf_model.is_linear else "the tree's flat value"
    notes = [
        f"Past the edge of the data, {form} and the line's slope are both assumptions."
        if tree.evidence.line
        else f"Past the edge of the data, {form} is an assumption."
    ]
    if np.isnan(slices.data_edges(tree, j)).all():
        notes = ["The training range is not known, so the edge of the data cannot be shown."]
    cells = {node for each in through for node in each.cells}
    if (shown := len(cells)) < tree.n_leaves and tree.splits.is_leaf[list(cells)].all():
        notes.append(f"These curves pass through {shown:,} of the {tree.n_leaves:,} leaves.")
    if len(tree.predictors) > 1 and (tree.evidence.line or tree.leaf_model.is_linear):
        notes.append("Other predictors are held fixed along each curve.")
    if subject.data and tree.loss.link.is_log:
        return " ".join([*notes, "Dots are the means of bins of rows, ± one standard error."])
    if marks.is_large(subject):
        return " ".join([*notes, "Darker cells hold more rows."])
    return " ".join([*notes, marks.dots_note(subject)])


def _draw_data(
    axes: Axes, subject: Subject, j: int, through: list[Slice], drawn: list[Curve]
) -> None:
    """Each curve's own rows in its colour, and the rest in grey. This sets the vertical limits."""
    data, heights = subject.data, np.concatenate([curve.tree for curve in drawn])
    groups = [] if data is None else [each.holds(data.x) for each in through]
    as_means = subject.tree.loss.link.is_log  # such rows are skewed, and often zero
    if data and as_means:
        for rows, colour in zip(groups, SERIES, strict=False):
            weight = data.weight_or_ones[rows]
            bins = reductions.binned_means(data.x[rows, j], data.y[rows], weight, 18 // len(groups))
            style: dict[str, Any] = {"color": colour, "ms": 4, "lw": 0.9, "alpha": 0.65}
            axes.errorbar(bins.x, bins.mean, bins.standard_error, fmt="o", **style)
            ends = [bins.mean - bins.standard_error, bins.mean + bins.standard_error]
            heights = np.concatenate([heights, *ends])
    elif data:
        heights = np.append(heights, reductions.bulk_span(data.y))
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
    lines = np.concatenate([[low], *(c.line for c in drawn if c.line is not None)])
    room = 0.6 * (high - low) or math.inf  # a line may leave the frame rather than flatten the tree
    low, high = max(np.nanmin(lines), low - room), min(max(np.nanmax(lines), high), high + room)
    axes.set_ylim(reductions.widened(low, high, 0.07))
    if data and not as_means and marks.is_large(subject):
        marks.cloud(axes, data.x[:, j], data.y, MUTED)
    elif data and not as_means:
        rest = ~np.any(groups, axis=0)
        marks.dots(axes, subject, data.x[rest, j], data.y[rest], "#8b96a1", 0.3)
        for rows, colour in zip(groups, SERIES, strict=False):
            marks.dots(axes, subject, data.x[rows, j], data.y[rows], colour, 0.42)


def _draw_curves(axes: Axes, tree: Tree, through: list[Slice], drawn: list[Curve]) -> list[Entry]:
    entries: list[Entry] = []
    for position, (each, curve) in enumerate(zip(through, drawn, strict=True)):
        colour = SERIES[position]
        # Later curves are thinner, so that a step which two branches share shows both colours.
        width = 2.4 if len(drawn) == 1 else 3.4 - 1.7 * position / (len(drawn) - 1)
        (steps,) = axes.plot(curve.x, curve.tree, color=colour, lw=width, zorder=4)
        where = typeset(rule_text(each.where, tree.predictors, brief=True))
        entries.append((steps, f"tree, where {where}" if each.where else "tree"))
        if curve.line is not None:
            colour = VERMILION if len(drawn) == 1 else colour
            axes.plot(curve.x, curve.line, color=colour, lw=1.3, ls=DASHED, zorder=3)
    if tree.evidence.line:
        key = Line2D([], [], color=VERMILION if len(drawn) == 1 else INK, lw=1.3, ls=DASHED)
        name = f"line ({tree.loss.line_name})" if tree.loss.link.is_log else "line"
        entries.append((key, f"{name}, for each colour" if len(drawn) > 1 else name))
    return entries


def _draw_edges(axes: Axes, predictor: Predictor, edges: Span, taken: list[Tag]) -> list[Entry]:
    shown = False
    for side, (edge, limit) in enumerate(zip(edges, axes.get_xlim(), strict=True)):
        if edge < limit if side else edge > limit:
            shown = True
            axes.axvspan(edge, limit, color=_ZONE, lw=0, zorder=0)
            axes.axvline(edge, color=INK, lw=1.0, zorder=2.5)
            where = f"at {predictor.text(edge)}"
            if predictor.kind is Kind.NUMERIC and len(where) > 14:
                where = f"near {rounded(edge, digits_to_tell_apart(*axes.get_xlim()))}"
            _tag(axes, f"data {'ends' if side else 'starts'} {where}", edge, INK, taken)
    key = Patch(facecolor=_ZONE, edgecolor=INK, lw=0.8)
    return [(key, "beyond the training data")] if shown else []


def _draw_cuts(
    axes: Axes, predictor: Predictor, drawn: list[Curve], taken: list[Tag]
) -> list[Entry]:
    ranked = sorted((rank, cut) for c in drawn for rank, cut in enumerate(c.cuts.tolist()))
    cuts = list(dict.fromkeys(cut for _, cut in ranked))
    for cut in cuts[:_MOST_CUTS]:
        axes.axvline(cut, color=MUTED, lw=0.9, ls=DOTTED, zorder=2.5)
        _tag(axes, predictor.text(cut), cut, MUTED, taken)
    name = "cut" if len(cuts) <= _MOST_CUTS else f"the first {counted(_MOST_CUTS, 'cut')}"
    key = Line2D([], [], color=MUTED, lw=1.1, ls=DOTTED)
    return [(key, f"{name}: where the tree steps")] if cuts else []


def _tag(axes: Axes, text: str, x: float, colour: str, taken: list[Tag]) -> None:
    """Name a place above the frame, if there is room: a cut is never rounded to fit."""
    (low, high), half = axes.get_xlim(), width_of(text, 8) / 2 + 2
    place = (x - low) / (high - low) * _FRAME
    moved = min(max(place, half - 30), _FRAME - half)
    for tier in (0, 1, 2):
        if all(t != tier or abs(moved - other) > half + own for t, other, own in taken):
            taken.append((tier, moved, half))
            shift, above = (moved - place, 4 + 10 * tier), axes.get_xaxis_transform()
            style: dict[str, Any] = {"size": 8, "color": colour, "ha": "center"}
            axes.annotate(text, (x, 1), shift, above, "offset points", **style)
            return
