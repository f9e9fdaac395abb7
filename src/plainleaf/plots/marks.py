"""Rows on a plane: as points while they are few, and otherwise as counts on a grid."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from plainleaf.arrays import Floats
from plainleaf.plots.reductions import grid_counts
from plainleaf.plots.subject import Subject

_MOST_POINTS = 1500
_FINE, _COARSE = (72, 44), (36, 24)


def is_large(subject: Subject) -> bool:
    return subject.data is not None and len(subject.data) > _MOST_POINTS


def dots(axes: Axes, subject: Subject, x: Floats, y: Floats, colour: str, alpha: float) -> None:
    """Set the limits first. Where a dot may not be a row, it counts those in a cell of a grid."""
    is_tiny = subject.data is not None and len(subject.data) < 50
    size, alpha = (5.5, min(2 * alpha, 1)) if is_tiny else (3.4, alpha)
    style: dict[str, Any] = {"ls": "none", "marker": "o", "color": colour, "alpha": alpha, "mew": 0}
    if not is_large(subject) and not subject.always_binned:
        axes.plot(x, y, ms=size, **style)
        return
    spans, grid = (axes.get_xlim(), axes.get_ylim()), _COARSE if is_large(subject) else _FINE
    counts = grid_counts(x, y, *spans, grid)
    across, up = (np.linspace(*s, 2 * n + 1)[1::2] for s, n in zip(spans, grid, strict=True))
    least, sizes = np.array([1, 2, 4]), (size, 1.35 * size, 1.8 * size)
    if is_large(subject):
        least, sizes = np.ceil(counts.max() * np.array([0, 0.1, 0.4])).clip(1), (1.2, 2.1, 3.0)
    band = np.searchsorted(least, counts, "right") - 1
    for position, own in enumerate(sizes):
        column, row = np.nonzero(band == position)
        axes.plot(across[column], up[row], ms=own, **style)


def cloud(axes: Axes, x: Floats, y: Floats, colour: str) -> None:
    """Counts on a grid, as darker and lighter cells. Set the limits first."""
    across, up = axes.get_xlim(), axes.get_ylim()
    counts = grid_counts(x, y, across, up, _FINE).T
    image = np.empty((*counts.shape, 4))
    image[..., :3], image[..., 3] = to_rgb(colour), 0.55 * np.sqrt(counts / max(counts.max(), 1))
    axes.imshow(image, interpolation="none", extent=(*across, *up), origin="lower", aspect="auto")


def dots_note(subject: Subject) -> str:
    if subject.data is None:
        return ""
    is_binned = subject.always_binned or is_large(subject)
    return "Dots count the rows on a grid." if is_binned else "Dots are rows."
