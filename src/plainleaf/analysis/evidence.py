"""What a tree keeps about its training rows, so that later checks need only the saved file."""

from dataclasses import replace

import numpy as np

from plainleaf.analysis.design import measure_moments
from plainleaf.analysis.intervals import measure_intervals
from plainleaf.analysis.joint import joint_columns, measure_joint
from plainleaf.analysis.line import NoLine, line_columns, line_from
from plainleaf.analysis.sampling import in_own_order, sample_of
from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.tree.line import Line
from plainleaf.tree.ranges import Ranges, measure_leaf_ranges, measure_ranges
from plainleaf.tree.spread import Joint
from plainleaf.tree.tree import Tree


def with_evidence(
    tree: Tree,
    data: Dataset,
    leaf_of_row: Indices,
    held_out: Floats | None = None,
    threads: int | None = None,
) -> Tree:
    """`held_out` is each row's cross-validated prediction, if there is one."""
    ranges, intervals = measure_ranges(data, threads), None
    with np.errstate(all="ignore"):  # whatever overflows is found not to be finite, and left out
        line, joint = line_and_joint(tree, data, ranges, threads)
        if held_out is not None:
            intervals = measure_intervals(tree, data, leaf_of_row, held_out)
    return replace(
        tree,
        ranges=ranges,
        leaf_ranges=measure_leaf_ranges(tree.splits, data, leaf_of_row, threads),
        leaf_rss=_leaf_rss(tree, data, leaf_of_row),
        line=line if isinstance(line, Line) else None,
        joint=joint,
        intervals=intervals,
        remarks=tree.remarks if isinstance(line, Line) else (*tree.remarks, line.value),
    )


def line_and_joint(
    tree: Tree, data: Dataset, ranges: Ranges, threads: int | None = None
) -> tuple[Line | NoLine, Joint | None]:
    """Both come from one Gram matrix."""
    data = in_own_order(data)
    in_line, in_joint = line_columns(data, ranges), joint_columns(tree, data, ranges)
    moments = measure_moments(data, ranges, in_joint if in_line is None else in_line, threads)
    line = NoLine.TOO_WIDE if in_line is None else line_from(moments, tree.loss)
    if len(in_joint) < 2:  # one number has no combinations
        return line, None
    return line, measure_joint(moments, in_joint, sample_of(data.x, in_joint, threads))


def _leaf_rss(tree: Tree, data: Dataset, leaf_of_row: Indices) -> Floats | None:
    if tree.loss.is_squared and not tree.equations:
        return None
    squares = np.square(data.y - tree.values_at(data.x, leaf_of_row)) * data.weight_or_ones
    if data.exposure is not None:
        squares *= data.exposure  # in the target's units, not the rate's
    return np.bincount(leaf_of_row, squares, len(tree.splits))[tree.splits.leaves].astype(float)
