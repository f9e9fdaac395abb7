"""The scorecard's bins as figures: lift, double lift, and actual against expected by a column."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed
from plainleaf.plots import axis_labels, reductions
from plainleaf.plots.canvas import Chart, Entry
from plainleaf.plots.lettering import shortened
from plainleaf.plots.palette import DASHED, FAINT, INK, SERIES
from plainleaf.plots.subject import Subject
from plainleaf.wording.model_kinds import words_for

if TYPE_CHECKING:
    import polars as pl

    from plainleaf.checks.score.score_record import Scorecard

_MOST_BINS, _MOST_BINS_ON_PAGE = 40, 22
_BAR_ROOM = 0.16  # of the height
_MARKERS = "sD^vP<"
_DOTS = "Each dot is the actual average of a bin, and its whisker is a 95% interval."


def lift_figure(subject: Subject, against: Any = (), bins: int = 10) -> Figure:
    card = _scorecard(subject, against, bins)
    note = (
        f"The rows are sorted by the tree's prediction and put into bins. {_DOTS} In a good model,"
        " the dots rise from left to right and stay close to the tree's predictions."
    )
    chart = Chart(subject.frame, "Lift", note)
    return _finished(chart, subject, card.lift, "the tree's prediction", _users_rivals(card))


def double_lift_figure(subject: Subject, against: Any = (), bins: int = 10) -> Figure:
    card = _scorecard(subject, against, bins)
    rivals = _users_rivals(card) or list(card.double_lift)
    if len(rivals) > 1:
        raise PlainleafError(f"A double lift has one rival. Pick one of {listed(rivals)}.")
    if not rivals:
        raise PlainleafError(
            "A double lift needs a rival, and this model has no line. Name a column of another"
            " model's predictions: against= (--against)."
        )
    return double_lift_chart(subject, card, rivals[0])


def double_lift_chart(subject: Subject, card: Scorecard, rival: str) -> Figure:
    called = "the line" if rival == "line" else rival
    note = (
        f"The rows are sorted by how far the tree's prediction lies above that of {called}. The two"
        f" disagree most at the ends, and the better model is closer to the dots there. {_DOTS}"
    )
    chart = Chart(subject.frame, f"Double lift: the tree against {called}", note)
    across = f"tree {'divided by' if subject.tree.loss.link.is_log else 'minus'} {rival}"
    return _finished(chart, subject, card.double_lift[rival], across, [rival])


def by_column_figure(subject: Subject, by: str, against: Any = (), bins: int = 10) -> Figure:
    card = _scorecard(subject, against, bins, by)
    note = (
        f"{_DOTS} Where a model's mark lies outside the whisker, it may be missing something"
        f" about {by}."
    )
    chart = Chart(subject.frame, f"Actual against expected, by {by}", note)
    return _finished(chart, subject, card.by[by], by, list(card.double_lift), is_joined=False)


def _scorecard(subject: Subject, against: Any, bins: int, by: str | None = None) -> Scorecard:
    from plainleaf.checks.score.scorecard import scorecard

    if subject.scorecard:
        return subject.scorecard
    if subject.table is None:
        raise PlainleafError(
            "This figure tests the tree on rows that it has not seen. Give them: data= (--data)."
        )
    return scorecard(subject.tree, subject.table, against, subject.target, by, bins)


def _users_rivals(card: Scorecard) -> list[str]:
    return [name for name in card.double_lift if name != "line"]


def _finished(
    chart: Chart,
    subject: Subject,
    table: pl.DataFrame,
    across: str,
    rivals: list[str],
    is_joined: bool = True,
) -> Figure:
    tree, axes = subject.tree, chart.axes
    if len(rivals) >= len(SERIES):
        raise PlainleafError(f"One figure holds the tree and {len(SERIES) - 1} rivals at most.")
    most = _MOST_BINS_ON_PAGE if subject.frame.on_page else _MOST_BINS
    if len(table) > most:
        chart.note += f" Only the {most} largest of {len(table):,} bins are shown."
        table = table[np.sort(np.argsort(-table["weight"].to_numpy(), kind="stable")[:most])]
    places, columns = np.arange(len(table)), {"tree": "expected"}
    columns |= {name: f"expected_{name}" for name in rivals}
    axes.set_xlim(-0.6, len(table) - 0.4)
    low, high = _vertical_span(table, list(columns.values()))
    axes.set_ylim(low, high)
    # The errors are measured on the target's own scale, even if the leaves hold corrections.
    uncorrected = replace(tree, roles=replace(tree.roles, offset=None))
    axis_labels.number_axis(axes.yaxis, words_for(uncorrected).response, 5)
    axes.set_ylim(low - (high - low) * _BAR_ROOM / (1 - _BAR_ROOM), high)

    lower, upper = (table[end].to_numpy().clip(low, high) for end in ("lower", "upper"))
    axes.vlines(places, lower, upper, color=INK, lw=1, zorder=3)
    (dots,) = axes.plot(places, table["actual"].to_numpy(), "o", color=INK, ms=4.5, zorder=4)
    entries: list[Entry] = [(dots, "actual")]
    for position, (name, column) in enumerate(columns.items()):
        style: dict[str, Any] = {"color": SERIES[position], "marker": _MARKERS[position], "ms": 4}
        style["ls"] = (DASHED if position else "-") if is_joined else "none"
        beside = 0 if is_joined else 0.2 * (-1) ** (position + 1) * (1 + position // 2 * 0.5)
        (line,) = axes.plot(places + beside, table[column].to_numpy(), lw=1.6, **style)
        entries.append((line, shortened(name)))

    weight = table["weight"].to_numpy()
    heights = 0.9 * _BAR_ROOM * weight / weight.max()
    axes.bar(places, heights, 0.7, color=FAINT, transform=axes.get_xaxis_transform())
    amount = tree.roles.exposure or tree.roles.weights or "rows"
    entries.append((Patch(fc=FAINT), f"size of the bin ({shortened(amount)})"))
    axis_labels.name_ticks(axes.xaxis, places.tolist(), table["bin"].to_list(), chart.width)
    axis_labels.label_axis(axes.xaxis, across)
    if subject.has_training_rows:
        chart.warn_of_training_rows()
    return chart.finished(entries)


def _vertical_span(table: pl.DataFrame, predicted: list[str]) -> reductions.Span:
    """Every mean, and as much of the whiskers as does not flatten them."""
    means = table.select("actual", *predicted).to_numpy().ravel()
    means = means[np.isfinite(means)]
    ends = table.select("lower", "upper").to_numpy().ravel()
    ends = ends[np.isfinite(ends)].clip(*reductions.widened(means.min(), means.max(), 0.5))
    heights = np.append(means, ends)
    return reductions.widened(heights.min(), heights.max(), 0.05)
