"""The cross-validation curve, importance, and actual against predicted."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from plainleaf.errors import PlainleafError
from plainleaf.numbers import percent
from plainleaf.phrases import counted
from plainleaf.plots import canvas, reductions
from plainleaf.plots.canvas import BLUE, DASHED, INK, MUTED, VERMILION, Entry, Picture
from plainleaf.plots.lettering import shortened
from plainleaf.plots.subject import Subject
from plainleaf.summary import measures
from plainleaf.summary.node_labels import response_name
from plainleaf.tree.provenance import Pruning

_MOST_SIZES = 250
_MOST_BARS = 25
_MOST_DOTS, _MOST_NUMBERED = 500, 40


def cv_figure(subject: Subject) -> Picture:
    tree = subject.tree
    pruning = measures.pruning_of(tree)
    picks = [pruning.chosen, pruning.by_min or 0]
    largest = max(8 * pruning.leaves[picks].max(), 24)
    stop = int(np.searchsorted(pruning.leaves, largest, "right"))
    shown = np.unique([*np.geomspace(1, stop, _MOST_SIZES).round().astype(int) - 1, *picks])
    note = f"Errors are relative to the {tree.loss.total_name} about the overall mean."
    if pruning.cv_error is None:
        title = "Training error by size of tree"
        note += " This tree was not cross-validated, so the curve says nothing about new data."
    else:
        title = f"Why this size: {pruning.folds}-fold cross-validation"
    if stop < len(pruning.leaves):
        note += f" Larger trees, of up to {pruning.leaves[-1]:,} leaves, are not shown."
    figure, axes = canvas.chart(title, note, 3.6)
    sizes, dot = pruning.leaves[shown], "o" if len(shown) <= 40 else ""
    style: dict[str, Any] = {"color": MUTED, "lw": 1.1, "ls": DASHED, "ms": 2.5}
    (training,) = axes.plot(sizes, pruning.rel_error[shown], marker=dot, **style)
    entries = _draw_held_out(axes, pruning, shown, dot)
    entries.insert(1, (training, "training error"))
    if len(entries) == 1:
        size = pruning.leaves[pruning.chosen]
        (own,) = axes.plot(size, pruning.rel_error[pruning.chosen], "o", color=VERMILION, ms=8)
        entries.append((own, f"this tree: {counted(int(size), 'leaf', 'leaves')}"))
    _size_axis(axes, int(sizes[-1]))
    axes.yaxis.grid(True, color=canvas.FAINT)
    canvas.number_axis(axes.yaxis, "relative error")
    canvas.legend(figure, entries)
    return figure


def _draw_held_out(axes: Axes, pruning: Pruning, shown: np.ndarray, dot: str) -> list[Entry]:
    errors, se, by_min, by_1se = pruning.cv_error, pruning.cv_se, pruning.by_min, pruning.by_1se
    if errors is None or se is None or by_min is None or by_1se is None:
        return []
    sizes, error = pruning.leaves[shown], np.where(np.isfinite(errors), errors, np.nan)[shown]
    axes.fill_between(sizes, error - se[shown], error + se[shown], fc=BLUE, alpha=0.14)
    (curve,) = axes.plot(sizes, error, color=BLUE, lw=2, marker=dot, ms=3.5)
    limit = axes.axhline(errors[by_min] + se[by_min], color=VERMILION, lw=1, ls=(0, (1, 2)))
    entries: list[Entry] = [
        (curve, "held-out error, ± one standard error"),
        (limit, "lowest error plus one standard error"),
    ]
    rules = [("1se", by_1se, "o", 10, VERMILION), ("min", by_min, "D", 5.5, INK)]
    if pruning.rule == "evidence":
        rules.insert(0, ("evidence", pruning.chosen, "s", 11, BLUE))
    for rule, position, marker, size, colour in rules:
        leaves = int(pruning.leaves[position])
        (mark,) = axes.plot(leaves, errors[position], marker, ms=size, color=colour, mec="white")
        name = {"1se": "one-standard-error", "min": "minimum"}.get(rule, rule) + " rule"
        used = " (used)" if rule == pruning.rule else ""
        entries.append((mark, f"{name}: {counted(leaves, 'leaf', 'leaves')}{used}"))
    return entries


def _size_axis(axes: Axes, largest: int) -> None:
    if largest > 30:
        axes.set_xscale("log")
        steps = (1, 2, 5) if largest < 3000 else (1,)
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.set_xticks(range(1, largest + 1, 1 + largest // 16))
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(lambda size, _: f"{size:,.0f}"))
    canvas.label_axis(axes.xaxis, "leaves (log scale)" if largest > 30 else "leaves")


def importance_figure(subject: Subject) -> Picture:
    tree = subject.tree
    gain = measures.gains_by_predictor(tree)
    shown = reductions.ranked_predictors(tree)[:_MOST_BARS]
    shares = gain[shown] / (gain.sum() or 1)
    note = f"Each predictor's share of the fall in training {tree.loss.total_name} from splits."
    note += " One that is unused may still matter, if another stood in for it."
    if rest := len(gain) - len(shown):
        share = np.delete(gain, shown).sum() / (gain.sum() or 1)
        note += f" The other {rest:,} have {percent(share)} in all."
    figure, axes = canvas.chart("Importance", note, 0.35 + 0.27 * max(len(shown), 1))
    bars = axes.barh(range(len(shown)), shares, 0.66, color=BLUE)
    texts = [
        percent(share) if j in tree.splits.used else "no split"
        for j, share in zip(shown, shares, strict=True)
    ]
    axes.bar_label(bars, texts, padding=4, size=8.5, color=MUTED)
    axes.set_yticks(range(len(shown)), [shortened(tree.predictors[j].name, 44) for j in shown])
    axes.set(
        xticks=[], xlim=(0, 1.12 * (shares.max(initial=0) or 1)), ylim=(len(shown) - 0.4, -0.6)
    )
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0, labelcolor=INK, labelsize=9, pad=6)
    return figure


def actual_figure(subject: Subject) -> Picture:
    means, name = reductions.leaf_means(subject.tree, subject.data), response_name(subject.tree)
    reached = np.flatnonzero(np.isfinite(means.actual + means.predicted))
    if not len(reached):
        raise PlainleafError("No leaf has both rows and a value. Give data: data= (--data).")
    shown = reached[np.argsort(-means.weight[reached], kind="stable")[:_MOST_DOTS]]
    note = "A dot is a leaf, sized by weight. " + (
        "Bars are 95% intervals for noise in these rows and in the training rows."
        if subject.data
        else "These are the training rows, which a tree fits by design. New data is the real test."
    )
    if len(shown) < len(reached):
        note += f" Only the {len(shown)} heaviest of {len(reached):,} leaves are shown."
    figure, axes = canvas.chart("Actual against predicted, by leaf", note)
    x, y, drifted = means.predicted[shown], means.actual[shown], means.drifted[shown]
    is_few, colours = len(shown) <= _MOST_NUMBERED, np.where(drifted, VERMILION, BLUE)
    ends = np.concatenate([x, y, *([means.lower[shown], means.upper[shown]] if is_few else [])])
    near = reductions.widened(min(x.min(), y.min()), max(x.max(), y.max()), 0.5)
    ends = np.clip(ends[np.isfinite(ends)], *near)
    axes.set_xlim(reductions.widened(x.min(), x.max(), 0.08))
    axes.set_ylim(reductions.widened(ends.min(), ends.max(), 0.08))
    (diagonal,) = axes.plot(axes.get_xlim(), axes.get_xlim(), color=MUTED, lw=1, ls=DASHED)
    low, high = (np.clip(bound[shown], *axes.get_ylim()) for bound in (means.lower, means.upper))
    axes.vlines(x, low, high, colors=colours.tolist(), lw=1.2, alpha=0.55 if is_few else 0.12)
    sizes = (1 if is_few else 0.25) * (20 + 110 * means.weight[shown] / means.weight[shown[0]])
    entries: list[Entry] = [(diagonal, "actual equals predicted")]
    for marked, marker in ((False, "o"), (True, "D")):
        own = drifted == marked
        style: dict[str, Any] = {"marker": marker, "ec": "white", "lw": 0.6, "zorder": 3}
        dots = axes.scatter(x[own], y[own], sizes[own], c=colours[own], **style)
        if marked and own.any():
            entries.append((dots, "further off than noise explains"))
    if is_few:
        _number_dots(axes, shown + 1, x, y)
    canvas.number_axis(axes.xaxis, f"predicted {name}")
    canvas.number_axis(axes.yaxis, f"actual {name}")
    canvas.legend(figure, entries)
    return figure


def _number_dots(axes: Axes, numbers: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    """Below a dot on the right or, if that is taken, above it on the left."""
    places = axes.transLimits.transform(np.column_stack([x, y])) * (480, 260)
    taken: list[canvas.Label] = []
    for number, dot, place in zip(numbers, zip(x, y, strict=True), places, strict=True):
        for shift in ((11, -8), (-11, 8)):
            if canvas.fits((place[0] + shift[0], place[1] + shift[1], 6, 4.5), taken):
                style: dict[str, Any] = {"size": 8, "color": INK, "ha": "center", "va": "center"}
                axes.annotate(str(number), dot, shift, textcoords="offset points", **style)
                break
