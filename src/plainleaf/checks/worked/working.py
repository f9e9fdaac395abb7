"""The arithmetic behind a tree, as records. A figure that is not known is NaN."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.checks.worked.exact_sums import Number, allows_fractions, as_written, node_sums
from plainleaf.checks.worked.records import NodeWork, RowWork
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.growing.preparation import capped
from plainleaf.summary import measures
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.statistics import NodeStats, about_values
from plainleaf.tree.tree import Tree

ROWS_LISTED = 200  # in all; with more, the working starts from each leaf's sums
_COMPARED = ("weight", "mean", "deviance")


class Working:
    """A tree with its rows: the data, the responses that its rules list, or neither."""

    def __init__(self, tree: Tree, data: Dataset | None) -> None:
        if tree.provenance.factors:
            raise PlainleafError(
                "A tariff has no worked solution of its own. Ask for that of its frequency tree,"
                " or of its severity tree."
            )
        self.options = tree.provenance.options or Options(
            tree.loss.name, tree.loss.stated_power, min_leaf=1, many_levels="exact"
        )
        data = None if data is None else capped(data, self.options.cap)
        self.tree, self.data, self.rows = tree, data, data
        self.values = tree.value / tree.provenance.cap_load  # what the capped rows are fitted by
        splits, responses = tree.splits, tree.evidence.responses
        if data is not None:
            self.leaf_of_row = find_leaves(splits, data.x)
        elif responses:
            y = np.concatenate([np.array(own, float) for own in responses])
            self.rows = Dataset((), np.empty((len(y), 0)), y)
            self.leaf_of_row = np.repeat(splits.leaves, [len(own) for own in responses])
        elif np.isnan(measures.node_stats(tree).deviance[splits.leaves]).all():
            measures.complete_stats(tree, "The worked solution")
        self.in_fractions = self.rows is not None and allows_fractions(self.rows, tree.loss)
        with np.errstate(all="ignore"):
            self.sums = self._sums()
        known = self.sums if self.rows is not None else measures.node_stats(tree)
        deviance = known.deviance[known.n > 0].astype(float)
        if np.isinf(deviance).any() or (data is not None and np.isnan(deviance).any()):
            raise PlainleafError(
                f"The {tree.loss.total_name} is too large to write out. Give the target in larger"
                " units."
            )

    def _sums(self) -> NodeStats:
        tree, kept = self.tree, self.tree.evidence.stats
        if self.rows is None:
            assert kept  # its deviances are about the values, so take off what that added
            twice = self._about_values(kept)
            deviance = np.maximum(kept.deviance - (twice.deviance - kept.deviance), 0)
            return replace(kept, deviance=deviance, gain=kept.gain - (twice.gain - kept.gain))
        sums = node_sums(tree.splits, tree.loss, self.rows, self.leaf_of_row, self.in_fractions)
        if self.data is None and kept:  # a leaf that lists no responses is unknown, not empty
            return NodeStats(*(np.where(kept.n > 0, own, np.nan) for own in vars(sums).values()))
        return sums

    def _about_values(self, stats: NodeStats) -> NodeStats:
        return about_values(stats, self.tree.splits, self.tree.loss, self.values)

    @cached_property
    def is_other_data(self) -> bool:
        """Whether the data differs from that on which the tree's statistics were measured."""
        kept = self.tree.evidence.stats
        if self.data is None or kept is None:
            return False
        known = kept.n > 0
        # Not in fractions: where 0.1 + 0.2 - 0.3 is 0, the tree's own mean is not.
        sums = node_sums(self.tree.splits, self.tree.loss, self.data, self.leaf_of_row, False)
        given = self._about_values(sums)
        pairs = [(getattr(given, name), getattr(kept, name)) for name in _COMPARED]
        return not np.array_equal(given.n[known], kept.n[known]) or any(
            np.abs(own - expected)[known].max() > 1e-6 * np.abs(expected[known]).max()
            for own, expected in pairs
        )

    def node(self, node: int) -> NodeWork:
        return NodeWork.of(self.sums, node)

    def value(self, node: int) -> Number:
        """A node's value before any cap's load: the mean itself, if only rounding differs."""
        mean, value = self.node(node).mean, float(self.values[node])
        is_mean = math.isnan(value) or math.isclose(value, mean, rel_tol=1e-13)
        if is_mean or self.tree.leaf_model.is_linear:
            return mean
        return as_written(value) if self.in_fractions else value

    def _deviance(self, y: Number, predicted: Number) -> Number:
        if self.tree.loss.is_squared:  # keeps fractions exact
            return (y - predicted) * (y - predicted)
        return float(self.tree.loss.deviances(np.array([y]), np.array([predicted]))[0])

    def rss_at(self, node: int, constant: Number) -> Number:
        own = self.node(node)
        if own.n == 0:
            return own.rss
        return own.rss + own.weight * self._deviance(own.mean, constant)

    @cached_property
    def leaf_fits(self) -> list[Number]:
        """Each leaf's RSS, or deviance, about what it predicts."""
        tree, leaves = self.tree, self.tree.splits.leaves
        fits: Any
        if tree.leaf_model.is_linear and self.data is not None:
            errors = self.data.y - tree.values_at(self.data.x, self.leaf_of_row)
            squares = self.data.weight_or_ones * np.square(errors)
            fits = np.bincount(self.leaf_of_row, squares, len(tree.splits))[leaves]
        elif tree.leaf_model.is_linear:
            fits = measures.leaf_deviances(tree)
        elif self.in_fractions:
            return [self.rss_at(node, self.value(node)) for node in leaves.tolist()]
        else:
            fits = self._about_values(self.sums).deviance[leaves]
        return list(fits.tolist())

    def row_work(self, node: int) -> Iterator[RowWork]:
        if self.rows is None or len(self.rows) > ROWS_LISTED:
            return
        mean, weights = self.node(node).mean, self.rows.weight_or_ones
        for place, row in enumerate(self.rows_at(node).tolist(), start=1):
            y: Number = float(self.rows.y[row])
            w: Number = float(weights[row])
            if self.in_fractions:
                y, w = as_written(y), as_written(w)
            number = place if self.data is None else self.data.row_number(row)
            yield RowWork(number, y, w, y - mean, w * self._deviance(y, mean))

    def rows_at(self, node: int) -> Ints:
        leaves = self.leaf_of_row
        return np.flatnonzero((node <= leaves) & (leaves < self.tree.splits.end[node]))

    def pruning_sums(self) -> NodeStats | None:
        """The sums that pruning goes by, as in `Model.prune`. None if the tree cannot be pruned."""
        tree, splits, sums = self.tree, self.tree.splits, self.sums
        if tree.leaf_model.is_linear or np.isnan(sums.deviance.astype(float)).any():
            return None
        if self.is_other_data:
            return sums
        if not self.in_fractions:
            return about_values(sums, splits, tree.loss, measures.values_before_balance(tree))
        rss = np.array([self.rss_at(node, self.value(node)) for node in range(len(splits))], object)
        gain, branches = sums.gain.copy(), splits.branches
        gain[branches] = rss[branches] - rss[branches + 1] - rss[splits.right[branches]]
        return replace(sums, deviance=rss, gain=gain)
