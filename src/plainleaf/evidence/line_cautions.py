"""What a reader should know before trusting the comparison line's figures."""

from collections.abc import Iterator

import numpy as np

from plainleaf.phrases import in_words
from plainleaf.tree.line import VALUE, Line
from plainleaf.tree.tree import Tree
from plainleaf.wording.notation import written_name

_RULING_SHARE = 0.8  # of a predictor's sum of squares
_FAR_DEVIATIONS = 1.5  # a cluster of over 30% of the rows lies nearer to the mean than this
_LEAST_ROWS = 20  # with fewer, any extreme row holds a large share


def line_cautions(tree: Tree) -> Iterator[str]:
    line = tree.evidence.line
    if line is None:
        return
    names = [written_name(predictor.name) for predictor in tree.predictors]
    for j, value in _ruling_values(tree, line):
        yield (
            f"One far-off value of {names[j]}, {tree.predictors[j].text(value)}, decides the line's"
            f" slope for {names[j]}. That slope says almost nothing about the other rows."
        )
    if needed := [names[j] for j, *partners in line.needs if partners]:
        yield (
            f"The line gives no figure for a row that lacks any of these: {in_words(needed)}. They"
            " move so closely with other predictors that an average cannot stand in for them."
        )
    if line.floor:
        yield (
            "The line gives no figure for a kind of row whose target was always 0 in training,"
            " because its answer there would be 0 however few such rows it had seen."
        )


def _ruling_values(tree: Tree, line: Line) -> Iterator[tuple[int, float]]:
    """Each extreme value that makes up most of its predictor's variance, in one row or several."""
    ranges, stats, gaps = tree.evidence.ranges, tree.evidence.stats, tree.evidence.gaps
    if ranges is None or stats is None or line.rows < _LEAST_ROWS:
        return
    for k in np.flatnonzero((line.level == VALUE) & (line.effect != 0)).tolist():
        j, centre = int(line.predictor[k]), line.centre[k]
        extreme = max(ranges.low[j], ranges.high[j], key=lambda end: abs(end - centre))
        deviation = np.sqrt(line.sum_of_squares[k] / stats.weight[0])
        rules_alone = abs(extreme - centre) > deviation * np.sqrt(_RULING_SHARE * line.rows)
        if gaps is not None and j in gaps.predictor:
            empty = (gaps.high - gaps.low)[gaps.predictor == j].sum()
            covered = ranges.high[j] - ranges.low[j] - empty
            rules_alone |= covered < deviation < abs(extreme - centre) / _FAR_DEVIATIONS
        if rules_alone:
            yield j, float(extreme)
