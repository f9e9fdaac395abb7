"""Ticks and names for axes: plain numbers, dates, and what a tree predicts."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.plots.lettering import shortened, width_of, wrapped
from plainleaf.plots.palette import INK, MUTED, RULE
from plainleaf.plots.reductions import Span
from plainleaf.tree.tree import Tree
from plainleaf.wording.model_kinds import words_for

TICK_SIZE = 8.5


def restyle(axes: Axes) -> None:
    axes.set_facecolor("none")
    axes.grid(False)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
    axes.tick_params(color=RULE, labelcolor=MUTED, labelsize=TICK_SIZE, length=3)


def label_axis(axis: Axis, name: str) -> None:
    axis.set_label_text(shortened(name, 64), size=9.5, color=INK)


def number_axis(
    axis: Axis, name: str, most_ticks: int = 6, wording: Callable[[str], str] = str
) -> None:
    """Plain numbers in full, with no offset or power in the corner. Set the limits first."""
    low, high = sorted(axis.get_view_interval())
    _number_ticks(axis, (low, high), most_ticks, wording)
    label_axis(axis, name)


def value_axis(axis: Axis, tree: Tree, most_ticks: int = 6) -> None:
    """An axis of what the tree's leaves predict."""
    words = words_for(tree)
    number_axis(axis, words.response, most_ticks, words.written)


def predictor_axis(axis: Axis, predictor: Predictor, span: Span, most_ticks: int = 7) -> None:
    """Ticks within `span`, which is in the predictor's encoded units."""
    if predictor.kind is Kind.NUMERIC:
        _number_ticks(axis, span, most_ticks, str)
    else:
        _date_ticks(axis, predictor, span, most_ticks)
    label_axis(axis, predictor.name)


def name_ticks(axis: Axis, places: Sequence[float], names: Sequence[str], room: float) -> None:
    """Names as ticks. Along the bottom they wrap, or else stand upright, to fit `room` points."""
    texts, each = [shortened(name, 22) for name in names], room / len(names) - 5
    if axis is axis.axes.xaxis:
        lines = [wrapped(text, TICK_SIZE, each) for text in texts]
        if all(width_of(line, TICK_SIZE) <= each for own in lines for line in own):
            texts = list(map("\n".join, lines))
        else:
            axis.set_tick_params(labelrotation=90)
    axis.set_ticks(places, texts)


def _number_ticks(axis: Axis, span: Span, most: int, wording: Callable[[str], str]) -> None:
    low, high = span
    digits, is_year = digits_to_tell_apart(low, high), low > 1800 and high < 2200

    def text(value: float, _position: object = None) -> str:
        written = rounded(0.0 if abs(value) < 1e-9 * (high - low) else value, digits)
        return wording(written.replace(",", "") if is_year else written)

    def ticks(count: int) -> list[float]:
        marks = ticker.MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [mark for mark in marks if low <= mark <= high]

    marks = ticks(most)
    if axis is axis.axes.xaxis and any(len(text(mark)) > 6 for mark in marks):
        marks = ticks(max(most - 2, 2))
    axis.set_ticks(marks)
    axis.set_major_formatter(ticker.FuncFormatter(text))


def _date_ticks(axis: Axis, predictor: Predictor, span: Span, most: int) -> None:
    from matplotlib import dates

    per_day = 1.0 if predictor.kind is Kind.DATE else 86_400e6
    epoch = dates.date2num(np.datetime64("1970-01-01"))  # type: ignore[no-untyped-call]
    days = np.clip(np.array(span) / per_day, -700_000, 2_900_000) + epoch
    locator = dates.AutoDateLocator("UTC", minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    marks = np.asarray(locator.tick_values(*dates.num2date(days, "UTC")))  # type: ignore[no-untyped-call]
    marks = np.round((marks[(days[0] <= marks) & (marks <= days[1])] - epoch) * per_day)
    marks = marks[:: 1 + len(marks) // most]
    texts = [predictor.text(mark)[:19].removesuffix("T00:00:00") for mark in marks]
    axis.set_ticks(marks, [text.replace("T", "\n") for text in texts])
