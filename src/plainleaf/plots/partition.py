"""Two predictors: the cells into which the tree cuts their plane."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from plainleaf.arrays import Floats, Ints
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, in_words
from plainleaf.plots import axis_labels, marks, reductions, slices
from plainleaf.plots.canvas import Chart, Label, fits, room_for
from plainleaf.plots.lettering import width_of, wrapped
from plainleaf.plots.marked_row import marked_row
from plainleaf.plots.palette import INK, MUTED, SHADES, Shading
from plainleaf.plots.predictor_scale import LevelScale, NumberScale, Scale, has_scale, scattered
from plainleaf.plots.reductions import Span
from plainleaf.plots.slices import Slice
from plainleaf.plots.subject import Subject
from plainleaf.summary.node_labels import NodeLabel, node_labels, response_name, typeset
from plainleaf.tree.regions import Constraint
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import cut_text, rule_text

_MOST_CUTS_NAMED = 60
_LONGEST_RULE = 100  # characters
_CROWDED = 0.15  # of an axis
_KEY_ROOM, _SMALL = 62.0, 8.5  # points


def partition_figure(
    subject: Subject, x: str | None = None, y: str | None = None, at: Any = None, row: Any = None
) -> Figure:
    tree, data, free = subject.tree, subject.data, _pair(subject, x, y)
    held = subject.held_at(at, row, free)
    through = slices.slice_through(tree, held, free)
    marked = None if row is None else marked_row(tree, held)
    across, up = (_scale(subject, j, through, held[j] if marked else np.nan) for j in free)
    title = f"{response_name(tree)} by {across.predictor.name} and {up.predictor.name}"
    chart = Chart(subject.frame, title, "", 300)
    if subject.frame.ax and through.where:  # the user's own axes get no note
        lines = wrapped(
            f"Only the slice where {_slice_text(tree, through)}", _SMALL, chart.width - 80
        )
        box = {"fc": "white", "ec": "none", "alpha": 0.85, "pad": 2}
        chart.axes.text(
            0.02,
            0.02,
            "\n".join(lines),
            size=_SMALL,
            bbox=box,
            zorder=9,
            transform=chart.axes.transAxes,
        )
    chart.width -= _KEY_ROOM
    across.lay_out(chart.axes, "x", chart.width)
    up.lay_out(chart.axes, "y", chart.height)
    rows = np.flatnonzero(through.holds(data.x)) if data else np.zeros(0, np.int64)
    shading = _shading(subject, through, rows)
    plane = _Plane(chart, tree, through, dict(zip(free, (across, up), strict=True)), shading)
    notes = [*plane.draw(), _axis_note(across, up)]
    if data:
        places = scattered(across, data.x[rows, free[0]]), scattered(up, data.x[rows, free[1]], 1)
        if subject.always_binned:
            marks.dots(chart.axes, subject, *places, INK, 0.3)
        else:
            marks.shaded_dots(chart.axes, subject, *places, rows, shading)
        notes.append(_dots_note(subject, len(rows)))
    if marked:
        marks.star(chart.axes, across.places(held[free[:1]])[0], up.places(held[free[1:]])[0])
        notes += [f"The star is your row. It is in {marked.outcome}.", marked.warning]
    chart.note = " ".join(filter(None, notes))
    return chart.finished()


def _slice_text(tree: Tree, through: slices.Slice) -> str:
    where = typeset(rule_text(through.where, tree.predictors, brief=True))
    if len(where) <= _LONGEST_RULE:
        return where
    names = in_words([tree.predictors[j].name for j in through.where])
    return f"{names} {'are' if len(through.where) > 1 else 'is'} held fixed"


def _pair(subject: Subject, x: str | None, y: str | None) -> list[int]:
    given = [None if name is None else subject.position(name) for name in (x, y)]
    spare = [j for j in reductions.ranked_predictors(subject.tree) if j not in given]
    if len(spare) < given.count(None) or (x is not None and given[0] == given[1]):
        raise PlainleafError("The partition needs two different predictors.")
    return [spare.pop(0) if j is None else j for j in given]


def _scale(subject: Subject, j: int, through: Slice, marked: float) -> Scale:
    tree, predictor = subject.tree, subject.tree.predictors[j]
    if has_scale(predictor):
        cuts = tree.splits.cut[[node for node in through.forks if tree.splits.predictor[node] == j]]
        cuts = cuts[np.isfinite(cuts)]
        values = np.empty(0) if subject.data is None else subject.data.x[:, j]
        ends = np.concatenate([slices.drawable_span(tree, j), cuts, values, [marked]])
        whole = float(np.nanmin(ends)), float(np.nanmax(ends))
        bulk = reductions.crowded_span(values) or _around(cuts, whole)
        return NumberScale.of(predictor, whole, bulk, cuts)
    subject.require_showable(predictor.name)
    codes = np.arange(len(predictor.levels) if predictor.has_levels else 2, dtype=float)
    if not len(codes):
        raise PlainleafError(f"{predictor.name!r} has no levels to draw.")
    regions = [through.cells[node] for node in sorted(through.cells)[:64]]
    return LevelScale.of(predictor, codes, [region.get(j, Constraint()) for region in regions])


def _around(cuts: Floats, whole: Span) -> Span:
    """Without rows to go by: the stretch around the cuts, if they crowd at one end."""
    if not len(cuts):
        return whole
    margin = min(cuts.max() - whole[0], whole[1] - cuts.min())
    if len(cuts) == 1 and margin < 0.01 * (whole[1] - whole[0]):
        return whole  # a lone cut at the very edge says nothing of where the rows lie
    low, high = cuts.min() - margin, cuts.max() + margin
    return (low, high) if high - low < _CROWDED * (whole[1] - whole[0]) else whole


def _shading(subject: Subject, through: Slice, rows: Ints) -> Shading:
    """The colours cover the leaves' values, and most rows' where those are drawn."""
    values = subject.tree.value[list(through.cells)]
    if subject.data and len(rows) and not (subject.always_binned or subject.has_noisy_rows):
        values = np.append(values, np.quantile(subject.data.y[rows], [0.02, 0.98]))
    return Shading(values)


def _axis_note(*scales: Scale) -> str:
    tails = [own.tails for own in scales if isinstance(own, NumberScale) and own.is_squeezed]
    notes = [own.note for own in scales if isinstance(own, LevelScale) and own.note]
    if tails:
        notes.append(f"Hatching marks where an axis is squeezed to fit: {'; '.join(tails)}.")
    return " ".join(notes)


def _dots_note(subject: Subject, rows: int) -> str:
    assert subject.data is not None
    if subject.always_binned:
        note = "Dots show where the training rows lie, on a grid."
    elif rows > marks.MOST_POINTS:
        note = "Each dot stands for the rows near it, and its colour is their actual average."
    else:
        note = "Each dot is a row, and its colour is that row's actual value."
    if rows < len(subject.data):
        note += f" {rows:,} of the {len(subject.data):,} rows are in this slice."
    return note


class _Plane:
    """The cells and the cuts between them, each labelled where there is room."""

    def __init__(
        self, chart: Chart, tree: Tree, through: Slice, scales: dict[int, Scale], shading: Shading
    ) -> None:
        self.chart, self.tree, self.through, self.scales = chart, tree, through, scales
        self.across, self.up = scales.values()
        self.shading = shading
        self.taken: list[Label] = []

    def draw(self) -> list[str]:
        """Returns the sentences that explain it."""
        tree, through = self.tree, self.through
        unlabelled = self._draw_cells()
        self._draw_cuts()
        if np.isfinite(tree.value[list(through.cells)]).any():
            self._draw_key()
        notes = [f"Each box is a leaf, coloured by its {tree.leaf_model.value_name}."]
        if through.where:
            where = _slice_text(tree, through)
            notes.append(
                f"The tree uses other predictors too, so this is only the slice where {where}."
            )
        if not tree.splits.is_leaf[list(through.cells)].all():
            notes.append(f"Only the first {len(through.cells):,} boxes are drawn.")
        if unlabelled:
            notes.append(f"{counted(unlabelled, 'box is', 'boxes are')} too small to label.")
        if tree.leaf_model.is_linear:
            notes.append("A leaf predicts with its own equation, not with this mean.")
        return notes

    def _in_points(self, x: float, y: float) -> tuple[float, float]:
        return self.across.share(x) * self.chart.width, self.up.share(y) * self.chart.height

    def _draw_cells(self) -> int:
        shapes, fills, unlabelled = [], [], 0
        for node, label in node_labels(self.tree, list(self.through.cells)).items():
            fill, region = self.shading(self.tree.value[node]), self.through.cells[node]
            widths, heights = (
                scale.stretches(region.get(j, Constraint())) for j, scale in self.scales.items()
            )
            for left, right in widths:
                for bottom, top in heights:
                    shapes.append([(left, bottom), (right, bottom), (right, top), (left, top)])
                    fills.append(fill)
                    unlabelled += not self._label_cell(label, (left, right), (bottom, top), fill)
        edge = 0.7 if len(shapes) < 200 else 0.15
        cells = PolyCollection(shapes, fc=fills, ec=INK, lw=edge, zorder=1)
        self.chart.axes.add_collection(cells, autolim=False)
        return unlabelled

    def _label_cell(self, label: NodeLabel, across: Span, up: Span, fill: str) -> bool:
        """On two lines, or else on one line along the cell. False if neither fits."""
        middle = self.across.middle(*across), self.up.middle(*up)
        corners = [self._in_points(x, y) for x, y in zip(across, up, strict=True)]
        (width, height), place = np.subtract(corners[1], corners[0]), self._in_points(*middle)
        style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "color": INK}
        style |= {"zorder": 4, "bbox": {"fc": fill, "lw": 0, "pad": 0.6, "alpha": 0.85}}
        write = self.chart.axes.annotate
        half = max(width_of(label.value, 11), width_of(label.leaves, _SMALL)) / 2 + 1
        if width > 2 * half and height > 25 and fits((*place, half, 11), self.taken):
            write(label.value, middle, (0, 0), size=9.5, weight="bold", **style)
            write(label.leaves, middle, (0, -10.5), size=_SMALL, **style)
            return True
        text, is_upright = f"{label.leaves}: {label.value}", height > width
        half = width_of(text, _SMALL) / 2 + 1
        wide, tall = (5, half) if is_upright else (half, 5)
        if (
            min(width, height) > 9
            and max(width, height) > 2 * half
            and fits((*place, wide, tall), self.taken)
        ):
            write(
                text,
                middle,
                (0, 0),
                size=_SMALL,
                va="center",
                rotation=90 * is_upright,
                **style,
            )
            return True
        return False

    def _draw_cuts(self) -> None:
        splits, axes = self.tree.splits, self.chart.axes
        for rank, (node, region) in enumerate(list(self.through.forks.items())[:_MOST_CUTS_NAMED]):
            own, cut = self.scales[splits.predictor[node]], float(splits.cut[node])
            if isinstance(own, LevelScale) or not own.span[0] < cut < own.span[1]:
                continue
            ((j, other),) = [pair for pair in self.scales.items() if pair[1] is not own]
            for stretch in other.stretches(region.get(j, Constraint())):
                line = ([cut, cut], stretch) if own is self.across else (stretch, [cut, cut])
                axes.plot(*line, color=INK, lw=1.0 if rank else 1.8, solid_capstyle="butt")
                self._label_cut(own, cut, other, stretch)

    def _label_cut(self, own: Scale, cut: float, other: Scale, stretch: Span) -> None:
        text, is_upright = cut_text(own.predictor, cut)[0], own is self.across
        half = width_of(text, _SMALL) / 2 + 3
        length = other.share(stretch[1]) - other.share(stretch[0])
        length *= self.chart.height if is_upright else self.chart.width
        for share in (0.5, 0.8, 0.2):
            along = other.middle(*stretch, share)
            x, y, wide, tall = (cut, along, 7, half) if is_upright else (along, cut, half, 7)
            has_room = min(share, 1 - share) * length > half
            if has_room and fits((*self._in_points(x, y), wide, tall), self.taken):
                tag = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": INK, "lw": 0.5}
                style: dict[str, Any] = {"ha": "center", "va": "center", "bbox": tag, "color": INK}
                self.chart.axes.text(x, y, text, size=_SMALL, rotation=90 * is_upright, **style)
                return

    def _draw_key(self) -> None:
        axes, key = self.chart.axes, ScalarMappable(self.shading.scale, SHADES)
        if self.chart.frame.ax:
            bar = axes.figure.colorbar(key, ax=axes)
        else:
            bar = axes.figure.colorbar(key, axes.inset_axes((1.025, 0, 0.025, 1)))
        bar.outline.set_visible(False)
        bar.ax.tick_params(labelsize=8.5, labelcolor=MUTED, length=0)
        axis_labels.value_axis(bar.ax.yaxis, self.tree)
        bar.ax.yaxis.label.set_parse_math(False)
        self.chart.room_at_right = 20 + room_for(bar.ax.yaxis)
