"""The error of each size of tree, and the size that each rule picks."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plainleaf.phrases import counted
from plainleaf.plots import axis_labels
from plainleaf.plots.canvas import Chart, Entry
from plainleaf.plots.palette import BLUE, DASHED, DOTTED, FAINT, INK, MUTED, SERIES, VERMILION
from plainleaf.plots.subject import Subject
from plainleaf.summary import measures
from plainleaf.tree.provenance import Pruning

_MOST_SIZES = 250
_RULE_NAMES = {"1se": "one-standard-error", "min": "minimum"}


def cv_figure(subject: Subject) -> Figure:
    tree = subject.tree
    pruning = measures.pruning_of(tree)
    picks = [pruning.chosen, pruning.by_min or 0]
    largest = max(8 * pruning.leaves[picks].max(), 24)
    stop = int(np.searchsorted(pruning.leaves, largest, "right"))
    shown = np.unique([*np.geomspace(1, stop, _MOST_SIZES).round().astype(int) - 1, *picks])
    name = tree.loss.total_name
    note = f"The error is the {name}, divided by the training {name} of a tree with no splits."
    if pruning.cv_error is None:
        title = "Training error by size of tree"
        note += " This tree was not cross-validated, so the curve says nothing about new data."
    else:
        title = f"Error by size of tree, in {pruning.folds}-fold cross-validation"
        note += " Training error falls with every split. The error on rows held out from"
        note += " fitting shows when more leaves stop helping."
    if pruning.rule == "paired":
        note += " The paired rule compares each size with the best one on the same rows, and"
        note += " keeps the smallest that is not clearly worse."
    if stop < len(pruning.leaves):
        note += f" Larger trees, of up to {pruning.leaves[-1]:,} leaves, are not shown."
    chart = Chart(subject.frame, title, note, 225)
    axes = chart.axes
    sizes, dot = pruning.leaves[shown], "o" if len(shown) <= 40 else ""
    style: dict[str, Any] = {"color": MUTED, "lw": 1.1, "ls": DASHED, "ms": 2.5}
    (training,) = axes.plot(sizes, pruning.rel_error[shown], marker=dot, **style)
    entries = _draw_held_out(axes, pruning, shown, dot)
    entries.insert(1, (training, "training error"))
    if pruning.rule not in ("evidence", "paired", "1se", "min") or len(entries) == 1:
        size = pruning.leaves[pruning.chosen]
        (own,) = axes.plot(size, pruning.rel_error[pruning.chosen], "*", color=VERMILION, ms=12)
        entries.append((own, f"this tree: {counted(int(size), 'leaf', 'leaves')}"))
    _size_axis(axes, int(sizes[-1]), int(chart.width / 30))
    axes.yaxis.grid(True, color=FAINT)
    axis_labels.number_axis(axes.yaxis, "relative error")
    return chart.finished(entries)


def _draw_held_out(axes: Axes, pruning: Pruning, shown: np.ndarray, dot: str) -> list[Entry]:
    errors, se, by_min = pruning.cv_error, pruning.cv_se, pruning.by_min
    if errors is None or se is None or by_min is None:
        return []
    sizes, error = pruning.leaves[shown], np.where(np.isfinite(errors), errors, np.nan)[shown]
    axes.fill_between(sizes, error - se[shown], error + se[shown], fc=BLUE, alpha=0.14)
    (curve,) = axes.plot(sizes, error, color=BLUE, lw=2, marker=dot, ms=3.5)
    limit = axes.axhline(errors[by_min] + se[by_min], color=VERMILION, lw=1, ls=DOTTED)
    entries: list[Entry] = [
        (curve, "held-out error, ± one standard error"),
        (limit, "lowest error plus one standard error"),
    ]
    # The marks get smaller down the list, so that rules which agree can all be seen.
    rules = [
        ("evidence", pruning.chosen if pruning.rule == "evidence" else None, "s", 12, BLUE),
        ("paired", pruning.by_paired, "s", 12, SERIES[2]),
        ("1se", pruning.by_1se, "o", 9.5, VERMILION),
        ("min", by_min, "D", 5, INK),
    ]
    for rule, position, marker, size, colour in rules:
        if position is not None:
            leaves = int(pruning.leaves[position])
            (mark,) = axes.plot(
                leaves, errors[position], marker, ms=size, color=colour, mec="white"
            )
            text = f"{_RULE_NAMES.get(rule, rule)} rule: {counted(leaves, 'leaf', 'leaves')}"
            entries.append((mark, f"{text} (used)" if rule == pruning.rule else text))
    return entries


def _size_axis(axes: Axes, largest: int, most_ticks: int) -> None:
    if largest > 30:
        axes.set_xscale("log")
        steps = (1, 2, 5) if largest < 10 ** (most_ticks / 4) else (1,)
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.set_xticks(range(1, largest + 1, 1 + largest // most_ticks))
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda size, _: f"{size:,.0f}"))
    axis_labels.label_axis(axes.xaxis, "leaves (log scale)" if largest > 30 else "leaves")
