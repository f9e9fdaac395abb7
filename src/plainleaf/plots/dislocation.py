"""How many rows' predictions changed by how much, from one model to another."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from plainleaf.numbers import percent
from plainleaf.plots.canvas import Chart, Frame
from plainleaf.plots.palette import BLUE, INK, MUTED, RULE, VERMILION


def dislocation_figure(frame: Frame, sizes: pl.DataFrame) -> Figure:
    """`sizes` is the table of that name in a comparison of two models."""
    note = f"Each bar is a share of the {sizes['rows'].sum():,} rows."
    has_exposure = "share_of_exposure" in sizes.columns
    if has_exposure:
        note += " The share of the exposure is in brackets."
    chart = Chart(
        frame, "Change from the old model's prediction to the new", note, 10 + 21 * len(sizes)
    )
    axes, shares = chart.axes, sizes["share_of_rows"].to_numpy()
    lower, upper = sizes["lower"].to_numpy(), sizes["upper"].to_numpy()
    colours = np.select([lower > 0, upper < 0], [VERMILION, BLUE], RULE)
    bars = axes.barh(range(len(sizes)), shares, 0.7, color=colours)
    texts = [percent(share) if share else "none" for share in shares]
    if has_exposure:
        pairs = zip(texts, sizes["share_of_exposure"], strict=True)
        texts = [f"{text} ({percent(share)})" if share else text for text, share in pairs]
    axes.bar_label(bars, texts, padding=4, size=8.5, color=MUTED)
    axes.set_yticks(range(len(sizes)), sizes["size"].to_list())
    axes.set(xticks=[], xlim=(0, 1.45 * (shares.max() or 1)), ylim=(-0.6, len(sizes) - 0.4))
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0, labelcolor=INK, labelsize=9, pad=6)
    return chart.finished()
