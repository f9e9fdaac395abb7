"""Rows on a plane: as points while they are few, and otherwise as counts on a grid."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from plainleaf.arrays import Floats, Ints
from plainleaf.plots.palette import INK, SHADES, VERMILION, Shading
from plainleaf.plots.reductions import grid_counts
from plainleaf.plots.subject import Subject

MOST_POINTS = 1500
_FINE, _COARSE = (72, 44), (36, 24)


def dots(axes: Axes, subject: Subject, x: Floats, y: Floats, colour: str, alpha: float) -> None:
    """Set the limits first. Where a dot may not be a row, it counts those in a cell of a grid."""
    is_tiny = subject.data is not None and len(subject.data) < 50
    size, alpha = (5.5, min(2 * alpha, 1)) if is_tiny else (3.4, alpha)
    style: dict[str, Any] = {"ls": "none", "marker": "o", "color": colour, "alpha": alpha, "mew": 0}
    if not subject.always_binned:
        axes.plot(x, y, ms=size, **style)
        return
    counts, centres = _on_grid(axes, x, y, _FINE)
    band = np.searchsorted([1, 2, 4], counts, "right")
    for position, growth in enumerate((1, 1.35, 1.8), 1):
        axes.plot(*centres[band == position].T, ms=size * growth, **style)


def shaded_dots(
    axes: Axes, subject: Subject, x: Floats, y: Floats, rows: Ints, shading: Shading
) -> None:
    """The `rows` of the data, filled by their response; or a grid of their weighted means."""
    assert subject.data is not None
    response, weight, size = subject.data.y[rows], subject.data.weight_or_ones[rows], 17.0
    if len(x) > MOST_POINTS:
        weights = _on_grid(axes, x, y, _COARSE, weight)[0]
        filled = weights > 0
        x, y, response = (
            _on_grid(axes, x, y, _COARSE, weight * own)[0][filled] / weights[filled]
            for own in (x, y, response)
        )
        size = 5 + 45 * np.sqrt(weights[filled] / weights.max())
    axes.scatter(x, y, size, response, cmap=SHADES, norm=shading.scale, ec=INK, lw=0.35, zorder=2)


def cloud(axes: Axes, x: Floats, y: Floats, colour: str) -> None:
    """Counts on a grid, as darker and lighter cells. Set the limits first."""
    counts = _on_grid(axes, x, y, _FINE)[0].reshape(_FINE).T
    image = np.empty((*counts.shape, 4))
    darkness = np.where(counts > 0, 0.1 + 0.5 * np.sqrt(counts / max(counts.max(), 1)), 0)
    image[..., :3], image[..., 3] = to_rgb(colour), darkness
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    style: dict[str, Any] = {"interpolation": "none", "origin": "lower", "aspect": "auto"}
    axes.imshow(image, extent=(0, 1, 0, 1), transform=axes.transAxes, **style)
    axes.set(**limits)


def star(axes: Axes, x: float, y: float) -> Line2D:
    """The row that the user asked about."""
    (mark,) = axes.plot(x, y, "*", ms=15, color=VERMILION, mec="white", mew=0.8, zorder=7)
    return mark


def _on_grid(
    axes: Axes, x: Floats, y: Floats, shape: tuple[int, int], amounts: Floats | None = None
) -> tuple[Floats, Floats]:
    """The count or total in each cell of an even grid over the axes, and each cell's centre."""
    to_shares = axes.transScale + axes.transLimits
    across, up = to_shares.transform(np.column_stack([x, y])).T
    totals = grid_counts(across, up, (0, 1), (0, 1), shape, amounts).ravel()
    centres = (np.indices(shape).reshape(2, -1).T + 0.5) / shape
    return totals, to_shares.inverted().transform(centres)
