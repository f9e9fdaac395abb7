"""One predictor: the data, the tree's steps and the line, carried past the training range."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from plainleaf.arrays import Floats
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.plots import axis_labels, marks, reductions, slices
from plainleaf.plots.canvas import Chart, Entry, Label, fits
from plainleaf.plots.curves import Curve, branch_curves, curve_of
from plainleaf.plots.lettering import width_of
from plainleaf.plots.marked_row import marked_row
from plainleaf.plots.palette import DASHED, DOTTED, INK, MUTED, SERIES, VERMILION
from plainleaf.plots.predictor_scale import has_scale
from plainleaf.plots.reductions import Span
from plainleaf.plots.subject import Subject
from plainleaf.summary.node_labels import response_name, typeset
from plainleaf.tree.options import whole_number
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import bound_text, cut_text, rule_text

_ZONE = "#f3ede2"
_PALE = 0.38  # the strength of a curve where no training rows are like it
_MOST_CUTS = 12
_LONGEST_RULE = 60  # characters


def extrapolation_figure(
    subject: Subject,
    x: str | None = None,
    at: Any = None,
    row: Any = None,
    curves: int | None = None,
    limits: Any = None,
) -> Figure:
    tree, j = subject.tree, _predictor(subject, x)
    held = subject.held_at(at, row, [j])
    marked = None if row is None else marked_row(tree, held)
    span = _span(subject, j, limits, held[j] if marked else math.nan)
    if at is None and row is None:
        most = whole_number("curves", 3 if curves is None else curves, 1)
        if most > len(SERIES):
            raise PlainleafError(f"One figure holds {len(SERIES)} curves at most.")
        drawn = branch_curves(subject, j, span, most)
    elif curves in (None, 1):
        drawn = [curve_of(subject, slices.slice_through(tree, held, [j]), j, span)]
    else:
        raise PlainleafError("at and row each draw one curve, so leave out curves.")
    if all(np.isnan(curve.tree).all() for curve in drawn):
        raise PlainleafError("These leaves have no values to draw. State them, or give data.")

    predictor = tree.predictors[j]
    title = f"{response_name(tree)} against {predictor.name}, inside the data and beyond"
    notes = _notes(tree, j, drawn)
    if marked:
        notes += [f"Your row is in {marked.outcome}.", marked.warning]
    chart = Chart(subject.frame, title, " ".join(notes))
    axes = chart.axes
    axes.set_xlim(span)
    axes.set_ylim(_vertical_span(subject, j, drawn, marked.value if marked else math.nan))
    entries = _draw_curves(axes, tree, drawn) + _draw_rows(axes, subject, j, drawn)
    if marked:
        entries.append((marks.star(axes, held[j], marked.value), "your row"))
    taken: list[Label] = []
    entries += _draw_edges(chart, predictor, slices.data_edges(tree, j), taken)
    entries += _draw_cuts(chart, predictor, drawn, taken)
    axis_labels.predictor_axis(axes.xaxis, predictor, span, min(2 + int(chart.width / 70), 8))
    axis_labels.value_axis(axes.yaxis, tree)
    return chart.finished(entries)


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


def _span(subject: Subject, j: int, limits: Any, marked: float) -> Span:
    if limits is None:
        low, high = slices.carried_past(slices.drawable_span(subject.tree, j))
        margin = 0.08 * (np.fmax(high, marked) - np.fmin(low, marked))
        return float(np.fmin(low, marked - margin)), float(np.fmax(high, marked + margin))
    name = subject.tree.predictors[j].name
    if isinstance(limits, list | tuple) and len(limits) == 2:
        low, high = (float(subject.row_at({name: limit})[j]) for limit in limits)
        if low < high:
            return low, high
    raise PlainleafError(f"limits takes a low and a higher value of {name!r}, not {limits!r}.")


def _notes(tree: Tree, j: int, drawn: list[Curve]) -> list[str]:
    notes, name = [], tree.predictors[j].name
    if len(tree.predictors) > 1:
        notes.append(
            f"Each coloured curve changes only {name}, and keeps the other predictors fixed."
        )
    if not all(curve.is_supported.all() for curve in drawn):
        notes.append(
            "A curve is bold where the training data has similar rows. Where it is pale, the"
            " prediction is an assumption."
        )
    if np.isnan(slices.data_edges(tree, j)).all():
        notes.append("The training range is not known, so the edge of the data cannot be shown.")
    cells = {node for curve in drawn for node in curve.through.cells}
    if len(cells) < tree.n_leaves and tree.splits.is_leaf[list(cells)].all():
        notes.append(f"The curves pass through {len(cells):,} of the {tree.n_leaves:,} leaves.")
    return notes


def _binned(subject: Subject, j: int, values: Floats) -> reductions.BinnedMeans:
    """Rates are noisy, so their bins hold equally many rows. Other bins also follow the tails."""
    data = subject.data
    assert data is not None
    x, is_noisy = data.x[:, j], subject.tree.loss.link.is_log
    return reductions.binned_means(x, values, data.weight_or_ones, 14, follow_tails=not is_noisy)


def _vertical_span(subject: Subject, j: int, drawn: list[Curve], marked: float) -> Span:
    heights = [*(curve.tree for curve in drawn), np.array([marked])]
    if subject.data and subject.tree.loss.link.is_log:
        bins = _binned(subject, j, subject.data.y)
        heights += [bins.mean - bins.standard_error, bins.mean + bins.standard_error]
    elif subject.data:
        heights.append(np.array(reductions.bulk_span(subject.data.y)))
    low, high = float(np.nanmin(np.concatenate(heights))), float(np.nanmax(np.concatenate(heights)))
    lines = np.concatenate([[low, high], *(c.line for c in drawn if c.line is not None)])
    # A line may leave the frame rather than flatten the tree.
    room = 0.25 * (high - low) or math.inf
    lines = lines[np.isfinite(lines)]
    return reductions.widened(max(lines.min(), low - room), min(lines.max(), high + room), 0.07)


def _draw_rows(axes: Axes, subject: Subject, j: int, drawn: list[Curve]) -> list[Entry]:
    """The rows' actual values, and what the tree predicts for those same rows."""
    tree, data = subject.tree, subject.data
    if not data or subject.leaf_of_row is None:
        return []
    x = data.x[:, j]
    if tree.loss.link.is_log:  # single rows are skewed and often zero, so they say little
        bins = _binned(subject, j, data.y)
        axes.errorbar(bins.x, bins.mean, bins.standard_error, fmt="o", color=MUTED, ms=4, lw=0.9)
        marker, name = "o", "actual average, ± one standard error"
    elif len(data) > marks.MOST_POINTS:
        marks.cloud(axes, x, data.y, MUTED)
        marker, name = "s", "actual rows (darker means more)"
    else:
        groups = [curve.through.holds(data.x) for curve in drawn]
        rest = ~np.any(groups, axis=0)
        marks.dots(axes, subject, x[rest], data.y[rest], "#8b96a1", 0.3)
        for rows, colour in zip(groups, SERIES, strict=False):
            marks.dots(axes, subject, x[rows], data.y[rows], colour, 0.42)
        marker, name = "o", "actual rows, on a grid" if subject.always_binned else "actual rows"
    key = Line2D([], [], marker=marker, ms=5, color=MUTED, alpha=0.7, ls="none", mew=0)
    entries: list[Entry] = [(key, name)]
    if tree.used - {j}:  # otherwise the curve itself is every row's prediction
        bins = _binned(subject, j, tree.values_at(data.x, subject.leaf_of_row))
        (line,) = axes.plot(bins.x, bins.mean, "D-", color=INK, lw=1.1, ms=3.2, zorder=4.5)
        entries.append((line, "tree's average prediction for the actual rows"))
    return entries


def _draw_curves(axes: Axes, tree: Tree, drawn: list[Curve]) -> list[Entry]:
    entries: list[Entry] = []
    is_alone = len(drawn) == 1
    for position, (curve, colour) in enumerate(zip(drawn, SERIES, strict=False)):
        axes.plot(curve.x, curve.tree, color=colour, lw=1.3, alpha=_PALE, zorder=4)
        line_style: dict[str, Any] = {"color": VERMILION if is_alone else colour, "ls": DASHED}
        if curve.line is not None:
            axes.plot(curve.x, curve.line, lw=1.1, alpha=_PALE, zorder=3, **line_style)
            axes.plot(curve.x, curve.supported(curve.line), lw=1.4, zorder=3, **line_style)
        # Later curves are thinner, so that a step which two branches share shows both colours.
        width = 2.8 if is_alone else 3.8 - 1.7 * position / (len(drawn) - 1)
        (steps,) = axes.plot(curve.x, curve.supported(curve.tree), color=colour, lw=width, zorder=5)
        entries.append((steps, _curve_name(tree, curve)))
    if tree.evidence.line:
        key = Line2D([], [], color=VERMILION if is_alone else INK, lw=1.3, ls=DASHED)
        entries.append((key, f"line ({tree.loss.line_name})"))
    if not all(curve.is_supported.all() for curve in drawn):
        key = Line2D([], [], color=SERIES[0], lw=1.3, alpha=_PALE)
        entries.append((key, "pale: few or no similar training rows"))
    return entries


def _curve_name(tree: Tree, curve: Curve) -> str:
    """By its conditions or, if they are long, by the leaf whose rule states them."""
    if not curve.through.where:
        return "tree"
    where = typeset(rule_text(curve.through.where, tree.predictors, brief=True))
    if len(where) <= _LONGEST_RULE:
        return f"tree, where {where}"
    leaf = find_leaves(tree.splits, curve.through.row[np.newaxis])[0]
    return f"tree, for a row in leaf {tree.splits.leaf_number[leaf]}"


def _draw_edges(chart: Chart, predictor: Predictor, edges: Span, taken: list[Label]) -> list[Entry]:
    axes, entries = chart.axes, list[Entry]()
    for verb, edge, limit in zip(("starts", "ends"), edges, axes.get_xlim(), strict=True):
        if edge > limit if verb == "starts" else edge < limit:
            axes.axvspan(edge, limit, color=_ZONE, lw=0, zorder=0)
            axes.axvline(edge, color=INK, lw=1.0, zorder=2.5)
            where = _edge_text(predictor, edge, axes.get_xlim())
            _tag(chart, f"data {verb} {where}", edge, INK, taken)
            entries = [(Patch(fc=_ZONE, ec=INK, lw=0.8), "beyond the training data")]
    return entries


def _edge_text(predictor: Predictor, edge: float, span: Span) -> str:
    text = bound_text(predictor, edge)
    if text != predictor.text(edge):  # such as "just below 3"
        return text
    if predictor.kind is Kind.NUMERIC and len(text) > 11:
        return f"near {rounded(edge, digits_to_tell_apart(*span))}"
    return f"at {text}"


def _draw_cuts(
    chart: Chart, predictor: Predictor, drawn: list[Curve], taken: list[Label]
) -> list[Entry]:
    ranked = sorted((rank, cut) for c in drawn for rank, cut in enumerate(c.cuts.tolist()))
    cuts = list(dict.fromkeys(cut for _, cut in ranked))
    for cut in cuts[:_MOST_CUTS]:
        chart.axes.axvline(cut, color=MUTED, lw=0.8, ls=DOTTED, zorder=2.5)
        _tag(chart, cut_text(predictor, cut)[0], cut, MUTED, taken)
    name = "a cut" if len(cuts) <= _MOST_CUTS else f"the first {_MOST_CUTS} cuts"
    key = Line2D([], [], color=MUTED, lw=1.1, ls=DOTTED)
    return [(key, f"{name}, where the tree steps")] if cuts else []


def _tag(chart: Chart, text: str, x: float, colour: str, taken: list[Label]) -> None:
    """Name a place above the frame, if there is room: a cut is never rounded to fit."""
    axes, half = chart.axes, width_of(text, 8.5) / 2 + 2
    low, high = axes.get_xlim()
    place = (x - low) / (high - low) * chart.width
    moved = min(max(place, half - 30), chart.width - half)
    for height in (4.0, 14.5, 25.0):
        if low <= x <= high and fits((moved, height, half, 5), taken):
            style: dict[str, Any] = {"size": 8.5, "color": colour, "ha": "center"}
            above = axes.get_xaxis_transform()
            axes.annotate(text, (x, 1), (moved - place, height), above, "offset points", **style)
            chart.room_above = max(chart.room_above, height + 6)
            return
