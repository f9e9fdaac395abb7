"""What a tree keeps about its training rows, so that later checks need only the saved file."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.tree.ranges import measure_leaf_ranges, measure_ranges
from plainleaf.tree.tree import Tree


def with_evidence(
    tree: Tree,
    data: Dataset,
    leaf_of_row: Indices,
    held_out: Floats | None = None,
    threads: int | None = None,
) -> Tree:
    """`held_out` is each row's cross-validated prediction, if there is one."""
    return replace(
        tree,
        ranges=measure_ranges(data, threads),
        leaf_ranges=measure_leaf_ranges(tree.splits, data, leaf_of_row, threads),
        leaf_rss=_leaf_rss(tree, data, leaf_of_row),
    )


def _leaf_rss(tree: Tree, data: Dataset, leaf_of_row: Indices) -> Floats | None:
    if tree.loss.is_squared and not tree.equations:
        return None
    squares = np.square(data.y - tree.values_at(data.x, leaf_of_row)) * data.weight_or_ones
    if data.exposure is not None:
        squares *= data.exposure  # in the target's units, not the rate's
    return np.bincount(leaf_of_row, squares, len(tree.splits))[tree.splits.leaves]
