"""A bar for how much each predictor improves the fit."""

import numpy as np
from matplotlib.figure import Figure

from plainleaf.numbers import percent
from plainleaf.plots import reductions
from plainleaf.plots.canvas import Chart
from plainleaf.plots.lettering import shortened
from plainleaf.plots.palette import BLUE, INK, MUTED
from plainleaf.plots.subject import Subject
from plainleaf.summary import measures

_MOST_BARS, _MOST_BARS_ON_PAGE = 25, 13


def importance_figure(subject: Subject) -> Figure:
    tree, on_page = subject.tree, subject.frame.on_page
    gain = measures.gains_by_predictor(tree)
    ranked = sorted(reductions.ranked_predictors(tree), key=lambda j: -gain[j])
    shown, share = ranked[: _MOST_BARS_ON_PAGE if on_page else _MOST_BARS], gain / (gain.sum() or 1)
    note = (
        f"Each split lowers the training error (the {tree.loss.total_name}). A bar is one"
        " predictor's share of the whole fall. A predictor that is not used may still matter:"
        " the tree may have used a similar one in its place."
    )
    if rest := len(gain) - len(shown):
        note += f" The {rest:,} not shown have {percent(np.delete(share, shown).sum())} in all."
    chart = Chart(subject.frame, "Importance", note, 10 + 19 * max(len(shown), 1))
    axes = chart.axes
    bars = axes.barh(range(len(shown)), share[shown], 0.66, color=BLUE)
    texts = [percent(share[j]) if j in tree.used else "not used" for j in shown]
    axes.bar_label(bars, texts, padding=4, size=8.5, color=MUTED)
    names = [shortened(tree.predictors[j].name, 24 if on_page else 44) for j in shown]
    axes.set_yticks(range(len(shown)), names)
    axes.set(xticks=[], xlim=(0, 1.2 * (share.max(initial=0) or 1)), ylim=(len(shown) - 0.4, -0.6))
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(length=0, labelcolor=INK, labelsize=9, pad=6)
    return chart.finished()
