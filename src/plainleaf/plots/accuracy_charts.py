"""Actual against predicted: by leaf."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.checks.drift.leaf_tests import measure_drift
from plainleaf.errors import PlainleafError
from plainleaf.plots import axis_labels, reductions
from plainleaf.plots.canvas import Chart, Entry, Label, fits
from plainleaf.plots.palette import BLUE, DASHED, INK, MUTED, VERMILION
from plainleaf.plots.score_charts import by_column_figure
from plainleaf.plots.subject import Subject
from plainleaf.summary.measures import complete_stats

_MOST_DOTS, _MOST_NUMBERED = 500, 40


@dataclass(frozen=True, eq=False)
class _LeafMeans:
    """One entry a leaf, per unit of weight. NaN where it has no rows, or there is no bar."""

    predicted: Floats
    actual: Floats
    lower: Floats
    upper: Floats
    weight: Floats
    drifted: Bools


def actual_figure(
    subject: Subject, by: str | None = None, against: Any = None, bins: int | None = None
) -> Figure:
    if by is None:
        if against is not None or bins is not None:
            raise PlainleafError("against and bins need a column to go by: by= (--by).")
        return _by_leaf_figure(subject)
    if not isinstance(by, str):
        raise PlainleafError(f"by takes the name of one column, not {by!r}.")
    return by_column_figure(subject, by, against, 10 if bins is None else bins)


def _by_leaf_figure(subject: Subject) -> Figure:
    tree, is_training = subject.tree, subject.data is None or subject.has_training_rows
    means = _training_means(subject) if is_training else _new_means(subject)
    reached = np.flatnonzero(np.isfinite(means.actual + means.predicted))
    if not len(reached):
        raise PlainleafError("No leaf has both rows and a value. Give data: data= (--data).")
    shown = reached[np.argsort(-means.weight[reached], kind="stable")[:_MOST_DOTS]]
    note = "Each dot is a leaf, and larger dots have more data behind them. "
    if is_training:
        title = "Actual against predicted, on the training rows only"
        note += "Each leaf's value was worked out from these same rows, so even a useless"
        note += " tree would look right here. To test the tree, give new data."
        if np.isfinite(means.lower).any():
            note += " Bars show how far single rows differ: one standard deviation either side."
    else:
        title = "Actual against predicted, by leaf"
        note += "Each bar is a 95% interval. If it crosses the dashed line, chance alone could"
        note += " explain the gap."
    if len(shown) < len(reached):
        note += f" Only the {len(shown)} largest of {len(reached):,} leaves are shown."
    chart = Chart(subject.frame, title, note)
    entries = _draw_leaves(chart, means, shown, MUTED if is_training else BLUE)
    if is_training:
        chart.warn_of_training_rows()
    for axis, word in ((chart.axes.xaxis, "predicted"), (chart.axes.yaxis, "actual")):
        axis_labels.value_axis(axis, tree)
        axis_labels.label_axis(axis, f"{word} {axis.get_label_text()}")
    return chart.finished(entries)


def _training_means(subject: Subject) -> _LeafMeans:
    """From the tree's own record of its training rows."""
    tree, leaves = subject.tree, subject.tree.splits.leaves
    stats = complete_stats(tree, "Actual against predicted")
    mean, weight = stats.mean[leaves], stats.weight[leaves]
    with np.errstate(invalid="ignore", divide="ignore"):
        deviation = np.sqrt(stats.deviance[leaves] / weight) if tree.loss.is_squared else np.nan
    no = np.zeros(len(leaves), bool)
    return _LeafMeans(tree.value[leaves], mean, mean - deviation, mean + deviation, weight, no)


def _new_means(subject: Subject) -> _LeafMeans:
    assert subject.data is not None
    drift, own = measure_drift(subject.tree, subject.data), slice(-1)  # the last is for all rows
    weight, gaps = drift.weight[own], np.array([drift.lower[own], drift.upper[own]])
    with np.errstate(invalid="ignore"):
        due, actual = drift.expected[own] / weight, drift.actual[own] / weight
        lower, upper = due * gaps if subject.tree.loss.link.is_log else due + gaps
    return _LeafMeans(due, actual, lower, upper, weight, drift.drifted[own])


def _draw_leaves(chart: Chart, means: _LeafMeans, shown: Ints, colour: str) -> list[Entry]:
    axes, is_few = chart.axes, len(shown) <= _MOST_NUMBERED
    x, y, drifted = means.predicted[shown], means.actual[shown], means.drifted[shown]
    colours = np.where(drifted, VERMILION, colour)
    ends = np.concatenate([x, y, *([means.lower[shown], means.upper[shown]] if is_few else [])])
    near = reductions.widened(min(x.min(), y.min()), max(x.max(), y.max()), 0.5)
    ends = np.clip(ends[np.isfinite(ends)], *near)
    axes.set_xlim(reductions.widened(x.min(), x.max(), 0.08))
    axes.set_ylim(reductions.widened(ends.min(), ends.max(), 0.08))
    (diagonal,) = axes.plot(axes.get_xlim(), axes.get_xlim(), color=MUTED, lw=1, ls=DASHED)
    low, high = (np.clip(bound[shown], *axes.get_ylim()) for bound in (means.lower, means.upper))
    axes.vlines(x, low, high, colors=colours.tolist(), lw=1.2, alpha=0.55 if is_few else 0.12)
    sizes = (1 if is_few else 0.25) * (20 + 110 * means.weight[shown] / means.weight[shown[0]])
    style: dict[str, Any] = {"ec": "white", "lw": 0.6, "zorder": 3}
    axes.scatter(x[~drifted], y[~drifted], sizes[~drifted], colour, **style)
    entries: list[Entry] = [(diagonal, "actual equals predicted")]
    if drifted.any():
        dots = axes.scatter(x[drifted], y[drifted], sizes[drifted], VERMILION, marker="D", **style)
        entries.append((dots, "too far off to be chance"))
    if is_few:
        _number_dots(chart, shown + 1, x, y)
    return entries


def _number_dots(chart: Chart, numbers: Ints, x: Floats, y: Floats) -> None:
    """Below a dot on the right or, if that is taken, above it on the left."""
    axes = chart.axes
    places = axes.transLimits.transform(np.column_stack([x, y])) * (chart.width, chart.height)
    taken: list[Label] = []
    for number, dot, place in zip(numbers, zip(x, y, strict=True), places, strict=True):
        for shift in ((11, -8), (-11, 8)):
            if fits((place[0] + shift[0], place[1] + shift[1], 6, 4.5), taken):
                style: dict[str, Any] = {"size": 8.5, "color": INK, "ha": "center", "va": "center"}
                axes.annotate(str(number), dot, shift, textcoords="offset points", **style)
                break
