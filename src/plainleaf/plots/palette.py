"""The colours and dashes that every figure uses."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex

from plainleaf.arrays import Floats
from plainleaf.plots.reductions import widened

INK, MUTED, FAINT, RULE = "#1c2733", "#586574", "#e9edf1", "#b9c3cd"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION = "#0072b2", "#d55e00"
SERIES = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# Steadily darker, so that order survives a black-and-white printer, yet light enough to write on.
SHADES = LinearSegmentedColormap.from_list("values", ["#fffbe3", "#cdebd3", "#8ccbdb", "#5b9fdb"])
DASHED, DOTTED = (0, (5, 2.5)), (0, (1, 2.2))


class Shading:
    """A fill for each value."""

    def __init__(self, values: Floats) -> None:
        known = values[np.isfinite(values)]
        self.scale = Normalize(*widened(known.min(), known.max()) if len(known) else (0, 1))

    def __call__(self, value: float) -> str:
        return to_hex(SHADES(float(self.scale(value)))) if value == value else "#ffffff"
