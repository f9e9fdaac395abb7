"""Two predictors: the cells into which the tree cuts their plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection

from plainleaf.arrays import Floats
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.plots import canvas, marks, reductions, slices
from plainleaf.plots.canvas import INK, Label, Picture
from plainleaf.plots.extrapolation import has_scale
from plainleaf.plots.lettering import shortened, width_of
from plainleaf.plots.reductions import Span
from plainleaf.plots.slices import Slice
from plainleaf.plots.subject import Subject
from plainleaf.summary.node_labels import node_labels, response_name, typeset
from plainleaf.tree.regions import Constraint, Region
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text

_MOST_LEVELS_NAMED, _MOST_CUTS_NAMED = 24, 60
_FRAME = (400.0, 290.0)  # about the plot's size in points, to judge where a label fits


@dataclass(frozen=True, eq=False)
class _Side:
    """One axis. Levels and booleans are bands of width 1, in `order`."""

    j: int
    predictor: Predictor
    span: Span
    order: Floats | None

    def stretches(self, region: Region) -> list[Span]:
        own = region.get(self.j, Constraint())
        if self.order is None:
            low, high = max(own.low, self.span[0]), min(own.high, self.span[1])
            return [(low, high)] if low < high else []
        changes = np.flatnonzero(np.diff([False, *own.admits(self.order), False])) - 0.5
        return list(zip(changes[::2], changes[1::2], strict=True))

    def share(self, position: float) -> float:
        return (position - self.span[0]) / (self.span[1] - self.span[0])

    def mark(self, axis: Axis) -> None:
        if self.order is None:
            return canvas.predictor_axis(axis, self.predictor)
        named = range(0, len(self.order), -(-len(self.order) // _MOST_LEVELS_NAMED))
        texts = [shortened(self.predictor.text(self.order[band]), 22) for band in named]
        axis.set_ticks(list(named), texts)
        widest = max(width_of(text, 8.5) for text in texts)
        if axis.axis_name == "x" and (widest + 6) * len(texts) > _FRAME[0]:  # type: ignore[attr-defined]
            axis.set_tick_params(labelrotation=90)
        canvas.label_axis(axis, self.predictor.name)


def partition_figure(
    subject: Subject, x: str | None = None, y: str | None = None, at: Any = None
) -> Picture:
    tree, free = subject.tree, _pair(subject, x, y)
    through = slices.slice_through(tree, subject.row_at({} if at is None else at), free)
    across, up = sides = [_side(tree, j, through) for j in free]
    shows_rows = subject.data is not None and across.order is None and up.order is None
    title = f"{response_name(tree)} by {across.predictor.name} and {up.predictor.name}"
    dots_note = marks.dots_note(subject) if shows_rows else ""
    figure, axes = canvas.chart(title, f"{_note(tree, through, sides)} {dots_note}", 4.8)
    axes.set(xlim=across.span, ylim=up.span)
    shading = canvas.Shading(tree.value[list(through.cells)])
    taken: list[Label] = []
    _draw_cells(axes, tree, through, sides, shading, taken)
    _draw_cuts(axes, tree, through, sides, taken)
    if subject.data and shows_rows:
        held = subject.data.x[:, free][through.holds(subject.data.x)]
        marks.dots(axes, subject, held[:, 0], held[:, 1], INK, 0.3)
    across.mark(axes.xaxis)
    up.mark(axes.yaxis)
    if len(np.unique(tree.value[list(through.cells)], equal_nan=True)) > 1:
        key = ScalarMappable(shading.scale, canvas.SHADES)
        bar = figure.colorbar(key, ax=axes, aspect=28, pad=0.025)
        bar.outline.set_visible(False)
        bar.ax.tick_params(labelsize=8.5, labelcolor=canvas.MUTED, length=0)
        canvas.number_axis(bar.ax.yaxis, response_name(tree))
    return figure


def _pair(subject: Subject, x: str | None, y: str | None) -> list[int]:
    given = [None if name is None else subject.position(name) for name in (x, y)]
    spare = [j for j in reductions.ranked_predictors(subject.tree) if j not in given]
    if len(spare) < given.count(None) or (x is not None and given[0] == given[1]):
        raise PlainleafError("The partition needs two different predictors.")
    return [spare.pop(0) if j is None else j for j in given]


def _side(tree: Tree, j: int, through: Slice) -> _Side:
    predictor = tree.predictors[j]
    if has_scale(predictor):
        span = reductions.widened(*slices.span_around_cuts(tree, j), 0.04)
        return _Side(j, predictor, span, None)
    codes = np.arange(len(predictor.levels) if predictor.has_levels else 2, dtype=float)
    if not len(codes):
        raise PlainleafError(f"{predictor.name!r} has no levels to draw.")
    if predictor.kind is Kind.CATEGORICAL:  # levels that share their cells go side by side
        regions = [through.cells[node] for node in sorted(through.cells)[:64]]
        outside = [~region.get(j, Constraint()).admits(codes) for region in reversed(regions)]
        codes = codes[np.lexsort(outside)]
    return _Side(j, predictor, (-0.5, len(codes) - 0.5), codes)


def _note(tree: Tree, through: Slice, sides: list[_Side]) -> str:
    notes = ["A cut that stops at another applies to one branch only."]
    if through.where:
        where = typeset(rule_text(through.where, tree.predictors, brief=True))
        notes.append(f"Other predictors matter too: this is the slice where {where}.")
    if not tree.splits.is_leaf[list(through.cells)].all():
        notes.append(f"Only the first {len(through.cells):,} cells are drawn; finer cuts are not.")
    for side in sides:
        low, high = slices.data_edges(tree, side.j)
        if side.order is None and (low < side.span[0] or high > side.span[1]):
            notes.append(f"A long tail of {side.predictor.name}, without cuts, is not shown.")
    if tree.leaf_model.is_linear:
        notes.append("Each leaf predicts by an equation; the figure in it is its mean.")
    if any(len(s.predictor.levels) > _MOST_LEVELS_NAMED for s in sides):
        notes.append("Not every level is named.")
    return " ".join(notes)


def _draw_cuts(
    axes: Axes, tree: Tree, through: Slice, sides: list[_Side], taken: list[Label]
) -> None:
    for rank, (node, region) in enumerate(list(through.forks.items())[:_MOST_CUTS_NAMED]):
        upright = bool(tree.splits.predictor[node] == sides[0].j)
        turn = 1 if upright else -1  # (own, other)[::turn] is (x, y)
        (own, other), cut = sides[::turn], float(tree.splits.cut[node])
        if own.order is not None or not own.span[0] < cut < own.span[1]:
            continue
        text = own.predictor.text(cut)
        half = width_of(text, 7.5) / 2 + 3
        for low, high in other.stretches(region):
            line = ([cut, cut], [low, high])[::turn]
            axes.plot(*line, color=INK, lw=1.0 if rank else 1.8, solid_capstyle="butt")
            length = (other.share(high) - other.share(low)) * _FRAME[upright]
            for share in (0.5, 0.8, 0.2):
                x, y = (cut, low + (high - low) * share)[::turn]
                place = (sides[0].share(x) * _FRAME[0], sides[1].share(y) * _FRAME[1])
                wide, tall = (7, half)[::turn]
                if min(share, 1 - share) * length > half and canvas.fits(
                    (*place, wide, tall), taken
                ):
                    tag = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": INK, "lw": 0.5}
                    style: dict[str, Any] = {"ha": "center", "va": "center", "bbox": tag}
                    axes.text(x, y, text, size=7.5, color=INK, rotation=90 * upright, **style)
                    break


def _draw_cells(
    axes: Axes,
    tree: Tree,
    through: Slice,
    sides: list[_Side],
    shading: canvas.Shading,
    taken: list[Label],
) -> None:
    (across, up), shapes, fills = sides, [], []
    for node, label in node_labels(tree, list(through.cells)).items():
        fill = shading(tree.value[node])
        for left, right in across.stretches(through.cells[node]):
            for bottom, top in up.stretches(through.cells[node]):
                shapes.append([(left, bottom), (right, bottom), (right, top), (left, top)])
                fills.append(fill)
                x, y = (left + right) / 2, (bottom + top) / 2
                half = max(width_of(label.value, 11), width_of(label.leaves, 7.5)) / 2 + 1
                wide = (across.share(right) - across.share(left)) * _FRAME[0] > 2 * half
                tall = (up.share(top) - up.share(bottom)) * _FRAME[1] > 25
                place = (across.share(x) * _FRAME[0], up.share(y) * _FRAME[1])
                if wide and tall and canvas.fits((*place, half, 11), taken):
                    style: dict[str, Any] = {"textcoords": "offset points", "ha": "center"}
                    style |= {"color": INK, "zorder": 4, "bbox": {"fc": fill, "lw": 0, "pad": 0.6}}
                    axes.annotate(label.value, (x, y), (0, 0), size=9.5, weight="bold", **style)
                    axes.annotate(label.leaves, (x, y), (0, -10.5), size=7.5, **style)
    edge = 0.7 if len(shapes) < 200 else 0.15
    axes.add_collection(PolyCollection(shapes, fc=fills, ec=INK, lw=edge, zorder=1), autolim=False)
