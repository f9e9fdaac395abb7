"""The strip beside a tree's leaves: their values, and the spread of the response, on one scale."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from plainleaf.arrays import Floats
from plainleaf.phrases import counted
from plainleaf.plots import canvas, reductions
from plainleaf.plots.lettering import shortened
from plainleaf.plots.subject import Subject

_FEWEST_ROWS = 30  # with fewer, a histogram is a list of the rows


@dataclass(frozen=True, eq=False)
class LeafStrip:
    name: str
    value: Floats
    overall: float
    deviation: Floats
    histograms: reductions.ResponseHistograms | None

    @property
    def note(self) -> str:
        if self.histograms:
            rows = self.histograms.rows_beyond
            beyond = f" ({counted(rows, 'row')} off the scale)" if rows else ""
            return f"Shapes show each leaf's rows{beyond}, dots its value, and dashes the root's."
        if np.isfinite(self.deviation).any():
            return "Bars reach one standard deviation either side of each leaf's value."
        return "Dots are the leaves' values, and dashes the root's."

    def draw(
        self, axes: Axes, places: list[float], width: float, shading: canvas.Shading, upright: bool
    ) -> None:
        def plot(across: list[float], along: list[float], **style: object) -> None:
            axes.plot(*((across, along) if upright else (along, across)), **style)  # type: ignore[arg-type]

        canvas.restyle(axes)
        axes.spines[:].set_visible(False)
        for end, place in enumerate(places):
            value, deviation = self.value[end], self.deviation[end]
            if self.histograms and (weight := self.histograms.weight[end]).any():
                filled = np.flatnonzero(weight)
                own = slice(filled[0], filled[-1] + 1)
                half = np.repeat(width / 2 * weight[own] / weight.max(), 2)
                steps = np.repeat(self.histograms.edges[own.start : own.stop + 1], 2)[1:-1]
                fill = axes.fill_betweenx if upright else axes.fill_between
                fill(steps, place - half, place + half, fc="#a9cfe7", ec="#a9cfe7", lw=0.3)
            elif not self.histograms:
                stem = [value - deviation, value + deviation]
                stem = stem if np.isfinite(deviation) else [self.overall, value]
                plot([place] * 2, stem, color="#a9cfe7", lw=4, solid_capstyle="butt")
            plot([place], [value], marker="o", ms=5, mfc=shading(value), mec=canvas.INK, mew=0.9)
        if np.isfinite(self.overall):
            rule = axes.axhline if upright else axes.axvline
            rule(self.overall, color=canvas.MUTED, lw=0.6, ls=(0, (4, 3)), zorder=0.9)
        axes.margins(0.08)
        scale, unused = (axes.yaxis, axes.xaxis) if upright else (axes.xaxis, axes.yaxis)
        axes.autoscale_view()
        unused.set_ticks([])
        scale.grid(True, color=canvas.FAINT, lw=0.7)
        axes.tick_params(length=0, labelsize=7.5)
        canvas.number_axis(scale, "", 5 if upright else 4)
        scale.set_label_text(shortened(self.name, 22), size=8.5, color=canvas.MUTED)


def strip_of(subject: Subject, ends: list[int]) -> LeafStrip | None:
    """None where there is nothing to add to the leaves' own figures."""
    tree, data, leaf_of_row = subject.tree, subject.data, subject.leaf_of_row
    stats = tree.evidence.stats
    if stats is None or np.isnan(tree.value[ends] + stats.n[ends]).any():
        return None
    histograms = None
    mostly_zeros = tree.has_rates or (tree.loss.link.is_log and tree.loss.family.allows_zero)
    if data and leaf_of_row is not None and len(data) >= _FEWEST_ROWS and not mostly_zeros:
        histograms = reductions.node_histograms(tree, data, leaf_of_row, ends)
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = stats.deviance[ends] / stats.weight[ends]
    deviation = np.sqrt(variance) if tree.loss.is_squared else np.full(len(ends), np.nan)
    if len(ends) == 1 and histograms is None and np.isnan(deviation[0]):
        return None
    name = "rate" if tree.roles.exposure else tree.roles.target
    return LeafStrip(name, tree.value[ends], float(tree.value[0]), deviation, histograms)
