"""The strip beside a tree's leaves: their values, and their rows' responses, on one scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from plainleaf.arrays import Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.phrases import counted
from plainleaf.plots import axis_labels, reductions
from plainleaf.plots.lettering import shortened
from plainleaf.plots.palette import BLUE, FAINT, INK, MUTED, Shading
from plainleaf.plots.reductions import Span
from plainleaf.plots.subject import Subject

_FEW_ROWS = 30  # with fewer, a histogram's shape is mostly chance
_PALE_BLUE = "#a9cfe7"


@dataclass(frozen=True, eq=False)
class LeafStrip:
    subject: Subject
    ends: list[int]  # in preorder; they share out one subtree
    deviation: Floats  # of each end's training responses; NaN if not known
    data: Dataset | None  # None if its rows are not to be drawn

    @cached_property
    def _rows_by_end(self) -> list[Ints]:
        leaf_of_row, end = self.subject.leaf_of_row, self.subject.tree.splits.end
        if self.data is None or leaf_of_row is None:
            return []
        order = np.argsort(leaf_of_row, kind="stable")
        bounds = np.searchsorted(leaf_of_row[order], [*self.ends, end[self.ends[-1]]])
        return np.split(order, bounds)[1:-1]

    @cached_property
    def _responses(self) -> Floats:
        assert self.data is not None
        return self.data.y[np.concatenate(self._rows_by_end)]

    @cached_property
    def _span(self) -> Span:
        """Without any far tail of rows, which would flatten the rest; but with every value."""
        low, high = reductions.bulk_span(self._responses)
        values = self.subject.tree.value[self.ends]
        return min(low, values.min()), max(high, values.max())

    def _is_dotted(self, rows: Ints) -> bool:
        return len(rows) < _FEW_ROWS and not self.subject.always_binned

    @property
    def note(self) -> str:
        name = self.subject.tree.leaf_model.value_name
        notes = [f"Rings mark each leaf's {name}. The dashed line by them is the overall {name}."]
        dotted = [self._is_dotted(rows) for rows in self._rows_by_end if len(rows)]
        if not all(dotted):
            notes.append("A blue shape shows the actual values, and is wider where more rows lie.")
        if any(dotted):
            notes.append("In a small leaf, each dot is one row.")
        if self.data is None and np.isfinite(self.deviation).any():
            notes.append("Bars go one standard deviation either side.")
        if self.data is not None:
            off = int(((self._responses < self._span[0]) | (self._responses > self._span[1])).sum())
            if off:
                notes.append(f"{counted(off, 'extreme row is', 'extreme rows are')} off the scale.")
        return " ".join(notes)

    def draw(
        self, axes: Axes, places: list[float], width: float, shading: Shading, upright: bool
    ) -> None:
        """`places` are the leaves' positions across the strip, and `width` is the room for each."""
        tree, turn = self.subject.tree, [0, 1] if upright else [1, 0]  # (place, value) into (x, y)
        values, overall = tree.value[self.ends], float(tree.value[0])
        axis_labels.restyle(axes)
        axes.spines[:].set_visible(False)
        if self.data is None:
            known = np.isfinite(self.deviation)
            stems = np.where(
                known, values + np.outer([-1, 1], self.deviation), [values * 0 + overall, values]
            )
            bars = np.stack([np.tile(places, (2, 1)), stems], axis=-1).swapaxes(0, 1)[..., turn]
            axes.add_collection(
                LineCollection(list(bars), color=_PALE_BLUE, lw=4, zorder=1), autolim=False
            )
            span = np.nanmin([*stems, values]), np.nanmax([*stems, values])
        else:
            self._draw_rows(axes, places, width, turn)
            span = self._span
        x, y = np.column_stack([places, values])[:, turn].T
        axes.scatter(x, y, s=28, c=[shading(value) for value in values], ec=INK, lw=0.9, zorder=3)
        rule, set_limits = (
            (axes.axhline, axes.set_ylim) if upright else (axes.axvline, axes.set_xlim)
        )
        rule(overall, color=MUTED, lw=0.6, ls=(0, (4, 3)), zorder=0.9)
        set_limits(reductions.widened(np.fmin(span[0], overall), np.fmax(span[1], overall), 0.08))
        scale, unused = (axes.yaxis, axes.xaxis) if upright else (axes.xaxis, axes.yaxis)
        unused.set_ticks([])
        scale.grid(True, color=FAINT, lw=0.7)
        axes.tick_params(length=0, labelsize=8)
        axis_labels.value_axis(scale, tree, 5 if upright else 3 if max(map(abs, span)) < 1e4 else 2)
        scale.set_label_text(shortened(scale.get_label_text(), 24), size=8.5, color=MUTED)

    def _draw_rows(self, axes: Axes, places: list[float], width: float, turn: list[int]) -> None:
        assert self.data is not None
        y, weight = self.data.y, self.data.weight_or_ones
        bins = min(max(round(2.5 * len(self._responses) ** (1 / 3)), 8), 40)
        shapes, dots = [], [np.empty((0, 2))]
        for place, rows in zip(places, self._rows_by_end, strict=True):
            if self._is_dotted(rows):
                # Neighbours in value go to opposite sides, so that no dot hides another.
                sideways = (np.arange(len(rows)) * 0.618 + 0.25) % 1 - 0.5
                dots.append(np.column_stack([place + 0.7 * width * sideways, np.sort(y[rows])]))
                continue
            height, edges = np.histogram(y[rows], bins, self._span, weights=weight[rows])
            if len(filled := np.flatnonzero(height)):
                half = np.repeat(height[filled[0] : filled[-1] + 1] / height.max() * width / 2, 2)
                steps = np.repeat(edges[filled[0] : filled[-1] + 2], 2)[1:-1]
                outline = [
                    np.append(place - half, place + half[::-1]),
                    np.append(steps, steps[::-1]),
                ]
                shapes.append(np.column_stack(outline)[:, turn])
        axes.add_collection(PolyCollection(shapes, color=_PALE_BLUE, lw=0.3), autolim=False)
        axes.plot(*np.concatenate(dots)[:, turn].T, "o", ms=3, color=BLUE, alpha=0.6, mew=0)


def strip_of(subject: Subject, ends: list[int]) -> LeafStrip | None:
    """None where there is nothing to add to the leaves' own figures."""
    tree, data, stats = subject.tree, subject.data or None, subject.tree.evidence.stats
    if stats is None or np.isnan(tree.value[ends] + stats.n[ends]).any():
        return None
    if subject.has_noisy_rows or (data and subject.always_binned and len(data) < _FEW_ROWS):
        data = None
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = stats.deviance[ends] / stats.weight[ends]
    deviation = np.sqrt(variance) if tree.loss.is_squared else np.full(len(ends), np.nan)
    if len(ends) == 1 and data is None and np.isnan(deviation[0]):
        return None
    return LeafStrip(subject, ends, deviation, data)
