"""Where the training data lay."""

import math
from collections.abc import Iterator

import numpy as np

from plainleaf.data.predictors import Kind
from plainleaf.numbers import digits_to_tell_apart, rounded
from plainleaf.phrases import counted
from plainleaf.plots import slices
from plainleaf.prediction import exposure_limit
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import bound_text, cut_text
from plainleaf.wording.document import Grid


def range_text(tree: Tree, j: int, brief: bool = False) -> str:
    """`1613 to 5140`, `3 levels`, or nothing if that is not known."""
    predictor, ranges = tree.predictors[j], tree.evidence.ranges
    if ranges is None:
        return ""
    if ranges.low[j] > ranges.high[j]:
        return "always missing"
    if predictor.has_levels:
        seen = len(predictor.levels) - len(ranges.unseen_levels[j])
        return "" if np.isnan(ranges.low[j]) else counted(seen, "level")
    edges = slices.data_edges(tree, j)
    low, high = ("" if math.isnan(edge) else bound_text(predictor, edge) for edge in edges)
    if brief and low and high and predictor.kind is Kind.NUMERIC and len(low + high) > 20:
        return "about " + " to ".join(rounded(e, digits_to_tell_apart(*edges)) for e in edges)
    if low and high:
        return f"{low} to {high}"
    return (low and f"from {low}") or (high and f"up to {high}")


def range_grid(tree: Tree, order: list[int]) -> Grid:
    """The edges of the data beside the outermost cuts, which are not the same thing."""
    rows = []
    for j in order:
        cuts = tree.splits.cut[tree.splits.predictor == j]
        cuts, predictor = cuts[np.isfinite(cuts)], tree.predictors[j]
        ends = [cut_text(predictor, end(cuts)).text if len(cuts) else "" for end in (min, max)]
        missing = tree.evidence.ranges.missing[j] if tree.evidence.ranges else math.nan
        absent = "" if math.isnan(missing) else f"{missing:,.0f}"
        use = "" if j in tree.used else "not used by the tree"
        rows.append([predictor.name, range_text(tree, j) or "not known", absent, *ends, use])
    header = ["predictor", "training data", "missing", "lowest cut", "highest cut", ""]
    return Grid(header, rows, "lrrrrl")


def gap_sentences(tree: Tree) -> Iterator[str]:
    if gaps := tree.evidence.gaps:
        for j, low, high in zip(gaps.predictor, gaps.low, gaps.high, strict=True):
            own = tree.predictors[j]
            yield (
                f"The training data has a large gap: no value of {own.name} lies between"
                f" {own.text(low)} and {own.text(high)}. A case in that gap raises an alarm."
            )
    if span := tree.roles.offset is None and tree.evidence.exposure_range:
        least, most, limit = (rounded(own) for own in (*span, exposure_limit(tree)))
        yield (
            f"In training, {tree.roles.exposure} ran from {least} to {most}. An exposure above"
            f" {limit} raises an alarm, since it is probably in another unit."
        )
