"""Rows on a plane: as points while they are few, and otherwise as counts on a grid."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from plainleaf.analysis.pictures import grid_counts
from plainleaf.arrays import Floats
from plainleaf.output.plots.subject import Subject

_MOST_POINTS = 1500
_GRID = (72, 44)


def scatter(axes: Axes, subject: Subject, x: Floats, y: Floats, colour: str, alpha: float) -> None:
    """Set the limits first. The points of a figure that is passed on are moved to the grid."""
    assert subject.data
    across, up, rows = axes.get_xlim(), axes.get_ylim(), len(subject.data)
    size = 5.5 if rows < 50 else 3.4
    style = {"ls": "none", "marker": "o", "color": colour, "mew": 0, "zorder": 2.2}
    style |= {"alpha": min(alpha * (2 if rows < 50 else 1), 1)}
    if rows <= _MOST_POINTS and not subject.always_binned:
        axes.plot(x, y, ms=size, **style)  # type: ignore[arg-type]
        return
    counts = grid_counts(x, y, across, up, _GRID)
    if rows > _MOST_POINTS:
        image = np.empty((_GRID[1], _GRID[0], 4))
        image[..., :3] = to_rgb(colour)
        image[..., 3] = 1.2 * alpha * np.sqrt(counts.T / max(counts.max(), 1))
        placed = {"extent": (*across, *up), "origin": "lower", "aspect": "auto"}
        axes.imshow(image, interpolation="none", zorder=1.5, **placed)  # type: ignore[arg-type]
        return
    centres = [
        np.linspace(*span, 2 * n + 1)[1::2] for span, n in zip((across, up), _GRID, strict=True)
    ]
    for least, most, scale in ((1, 1, 1.0), (2, 3, 1.35), (4, rows, 1.8)):
        column, row = np.nonzero((least <= counts) & (counts <= most))
        axes.plot(centres[0][column], centres[1][row], ms=size * scale, **style)  # type: ignore[arg-type]


def scatter_note(subject: Subject) -> str:
    if subject.data is None:
        return ""
    if len(subject.data) > _MOST_POINTS:
        return "Rows are counted on a grid: darker cells hold more."
    return "Dots count the rows on a grid." if subject.always_binned else "Dots are rows."
