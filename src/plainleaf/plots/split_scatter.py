"""A small scatter inside a node's box: its rows' responses against the predictor that it splits."""

import math

import numpy as np
from matplotlib.axes import Axes

from plainleaf.arrays import Floats
from plainleaf.plots import axis_labels, reductions
from plainleaf.plots.lettering import shortened
from plainleaf.plots.marked_row import MarkedRow
from plainleaf.plots.palette import BLUE, DASHED, INK, VERMILION
from plainleaf.plots.predictor_scale import LevelScale, NumberScale, Scale, has_scale, scattered
from plainleaf.plots.reductions import Span
from plainleaf.plots.subject import Subject
from plainleaf.tree.regions import Constraint
from plainleaf.tree.splits import Split

SIZE = (156.0, 104.0)  # the room that one needs, in points
PLOT = (40.0, 3.0, 108.0, 70.0)  # the left, top, width and height of its axes within that room
_MOST_NAMED = 4  # levels
_MOST_DOTS = 2000


def note(subject: Subject) -> str:
    assert subject.data is not None
    dots = ""
    if subject.has_noisy_rows:
        dots = "Each dot is the average of a group of similar rows."
    elif len(subject.data) > _MOST_DOTS:
        dots = f"A chart shows a sample of {_MOST_DOTS:,} rows at most."
    return (
        "Each small chart shows the rows that reach a split. Its dashed line is the cut, and its"
        f" black bars are the values on its two sides. {dots}"
    ).strip()


def draw(axes: Axes, subject: Subject, node: int, marked: MarkedRow | None) -> None:
    tree, data, leaf_of_row = subject.tree, subject.data, subject.leaf_of_row
    assert data is not None and leaf_of_row is not None
    split, children = tree.splits.at(node), [node + 1, int(tree.splits.right[node])]
    j, predictor = split.predictor, tree.predictors[split.predictor]
    rows = np.flatnonzero((node <= leaf_of_row) & (leaf_of_row < tree.splits.end[node]))
    sides = [Constraint().narrowed(split, left, predictor) for left in (True, False)]
    x, y = data.x[rows, j], data.y[rows]
    scale = _scale(subject, split, np.append(x, marked.x[j] if marked else math.nan), sides[0])
    axis_labels.restyle(axes)
    axes.set_facecolor("white")
    scale.lay_out(axes, "x", PLOT[2])
    if subject.has_noisy_rows:
        bins = reductions.binned_means(scale.places(x), y, data.weight_or_ones[rows], 10)
        places, y, size, alpha = bins.x, bins.mean, 4.0, 0.8
    else:
        step = 1 + len(rows) // (_MOST_DOTS + 1)
        places, y = scattered(scale, x[::step]), y[::step]
        size, alpha = (3.5, 0.6) if len(y) < 60 else (2.4, max(0.15, 0.5 - len(y) / 2500))
    axes.set_ylim(_vertical_span(subject, y, tree.value[children]))
    axes.plot(places, y, "o", ms=size, alpha=alpha, color=BLUE, mew=0)
    for child, side in zip(children, sides, strict=True):
        for stretch in scale.stretches(side):
            axes.plot(stretch, [tree.value[child]] * 2, color=INK, lw=1.5, solid_capstyle="butt")
    for _, end in scale.stretches(sides[0]):
        if end < scale.span[1]:
            axes.axvline(end, color=INK, lw=0.8, ls=DASHED)
    if marked:
        axes.axvline(scale.places(marked.x[[j]])[0], color=VERMILION, lw=1.4)
    axis_labels.value_axis(axes.yaxis, tree, 3)
    if isinstance(scale, LevelScale):
        names = [
            shortened(predictor.text(code), 12)[: 22 // len(scale.order)] for code in scale.order
        ]
        is_named = len(names) <= _MOST_NAMED
        axes.set_xticks(range(len(names)) if is_named else [], names if is_named else [])
    axes.tick_params(labelsize=8, length=2, pad=1.5, labelrotation=0)
    axes.set_ylabel("")
    axes.set_xlabel(shortened(predictor.name, 24), size=8, labelpad=1.5)


def _scale(subject: Subject, split: Split, x: Floats, left: Constraint) -> Scale:
    predictor, x = subject.tree.predictors[split.predictor], x[~np.isnan(x)]
    if not has_scale(predictor):
        return LevelScale.of(predictor, np.unique(x) if len(x) else np.zeros(1), [left])
    cuts = np.array([split.cut] if math.isfinite(split.cut) else [])
    ends = np.append(x, cuts) if len(x) + len(cuts) else np.zeros(1)
    whole = float(ends.min()), float(ends.max())
    return NumberScale.of(predictor, whole, reductions.crowded_span(x) or whole, cuts)


def _vertical_span(subject: Subject, shown: Floats, values: Floats) -> Span:
    """The same for every split where rows are drawn, so that the charts can be compared."""
    assert subject.data is not None
    heights = np.append(
        shown if subject.has_noisy_rows else reductions.bulk_span(subject.data.y), values
    )
    heights = heights[np.isfinite(heights)] if np.isfinite(heights).any() else np.zeros(1)
    return reductions.widened(heights.min(), heights.max(), 0.06)
