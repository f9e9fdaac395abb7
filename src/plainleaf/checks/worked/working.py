"""The arithmetic behind a tree, as records. A figure that is not known is NaN."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from plainleaf.arrays import Ints
from plainleaf.checks.worked.candidate_cuts import Cut, Scan, scan
from plainleaf.checks.worked.exact_sums import (
    Number,
    allows_fractions,
    as_written,
    node_sums,
    unit_deviance,
)
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.pruning import weakest_link_sequence
from plainleaf.summary import measures
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Split, Splits
from plainleaf.tree.statistics import NodeStats, about_values
from plainleaf.tree.tree import Tree

ROWS_LISTED = 200  # in all; with more, the working starts from each leaf's sums
_NODES_COMPARED = 30
_VALUES_COMPARED = 5_000_000
_PRUNING_STEPS = 25
_COMPARED = ("weight", "mean", "deviance")


@dataclass(frozen=True)
class RowWork:
    row: int  # in the data, from 1; of listed responses, the place in the leaf's list
    y: Number  # with exposure, the row's own rate
    weight: Number
    deviation: Number  # from the leaf's mean
    loss: Number  # the weighted squared deviation, or the row's deviance


@dataclass(frozen=True)
class NodeWork:
    node: int  # as printed
    n: float
    weight: Number
    total: Number
    mean: Number
    rss: Number  # about the mean; under the other losses, the deviance
    gain: Number


@dataclass(frozen=True)
class TriedCut:
    cut: Cut
    left: NodeWork
    right: NodeWork
    gain: Number


@dataclass(frozen=True)
class Choice:
    """A node at which the greedy search would part the rows in another way."""

    node: int
    own_rss: Number
    greedy: Split
    greedy_rss: Number
    is_tie: bool


@dataclass(frozen=True)
class PruningStep:
    nodes: tuple[int, ...]  # those that become leaves
    leaves_before: int
    leaves: int
    rss_before: Number
    rss: Number
    alpha: Number


class Working:
    """A tree with its rows: the data, the responses that its rules list, or neither."""

    def __init__(self, tree: Tree, data: Dataset | None) -> None:
        self.tree, self.data, self.rows = tree, data, data
        splits, responses = tree.splits, tree.evidence.responses
        if data is not None:
            self.leaf_of_row = find_leaves(splits, data.x)
        elif responses:
            y = np.concatenate([np.array(own, float) for own in responses])
            self.rows = Dataset((), np.empty((len(y), 0)), y)
            self.leaf_of_row = np.repeat(splits.leaves, [len(own) for own in responses])
        elif tree.evidence.stats is None or np.isnan(tree.evidence.stats.n[splits.leaves]).all():
            measures.complete_stats(tree, "The worked solution")
        self.in_fractions = self.rows is not None and allows_fractions(self.rows, tree.loss)
        with np.errstate(all="ignore"):
            self.sums = self._sums()
        if not np.isfinite(self.sums.deviance[self.sums.n > 0].astype(float)).all():
            raise PlainleafError(
                f"The {tree.loss.total_name} is too large to write out. Give the target in larger"
                " units."
            )
        self.options = tree.provenance.options or Options(
            tree.loss.name,
            tree.loss.stated_power,
            min_leaf=1,
            many_levels="exact",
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
        return about_values(stats, self.tree.splits, self.tree.loss, self.tree.value)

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
        return _node_work(self.sums, node)

    def value(self, node: int) -> Number:
        """What a leaf predicts: the mean itself, if its value is that but for rounding."""
        mean, value = self.node(node).mean, float(self.tree.value[node])
        if (
            math.isnan(value)
            or self.tree.leaf_model.is_linear
            or math.isclose(value, mean, rel_tol=1e-13)
        ):
            return mean
        return as_written(value) if self.in_fractions else value

    def rss_at(self, node: int, constant: Number) -> Number:
        own = self.node(node)
        if own.n == 0:
            return own.rss
        return own.rss + own.weight * unit_deviance(self.tree.loss, own.mean, constant)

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
        for place, row in enumerate(self._reaching(node).tolist(), start=1):
            y: Number = float(self.rows.y[row])
            w: Number = float(weights[row])
            if self.in_fractions:
                y, w = as_written(y), as_written(w)
            number = place if self.data is None else self.data.row_number(row)
            yield RowWork(number, y, w, y - mean, w * unit_deviance(self.tree.loss, y, mean))

    def _reaching(self, node: int) -> Ints:
        leaves = self.leaf_of_row
        return np.flatnonzero((node <= leaves) & (leaves < self.tree.splits.end[node]))

    def _scan(self, node: int) -> tuple[Dataset, Scan]:
        if self.data is None:
            raise PlainleafError("The candidate cuts need the training rows. Give the data.")
        rows = self.data if node == 0 else self.data.take(self._reaching(node))
        return rows, scan(rows, self.options, self.options.smallest_leaf(len(self.data)))

    def _tried(self, rows: Dataset, cut: Cut) -> TriedCut:
        stump = Splits.from_preorder([cut.split, None, None])
        sums = node_sums(stump, self.tree.loss, rows, find_leaves(stump, rows.x), self.in_fractions)
        return TriedCut(cut, _node_work(sums, 1), _node_work(sums, 2), _node_work(sums, 0).gain)

    def candidates(self, node: int) -> tuple[Scan, list[TriedCut]]:
        rows, found = self._scan(node)
        return found, [self._tried(rows, cut) for cut in found.cuts]

    def choices(self) -> tuple[int, list[Choice]]:
        """How many splits, from the top, were set against the greedy one; those that differ."""
        splits, differing = self.tree.splits, []
        nodes = splits.branches[np.argsort(splits.depth[splits.branches], kind="stable")]
        spent = np.cumsum(self.sums.n[nodes]) * len(self.tree.predictors)
        nodes = nodes[: min(_NODES_COMPARED, 1 + np.count_nonzero(spent < _VALUES_COMPARED))]
        for node in sorted(nodes.tolist()):
            rows, found = self._scan(node)
            if found.winner is None:
                continue
            greedy, own = self._tried(rows, found.winner), self.node(node)
            stump = Splits.from_preorder([greedy.cut.split, None, None])
            goes_left = self.leaf_of_row[self._reaching(node)] < splits.right[node]
            agrees = (find_leaves(stump, rows.x) == 1) == goes_left
            if agrees.any() != agrees.all():
                is_tie = math.isclose(own.gain, greedy.gain, rel_tol=TIE_TOLERANCE)
                after = (self.node(child).rss for child in (node + 1, splits.right[node]))
                best = greedy.left.rss + greedy.right.rss
                differing.append(Choice(node + 1, sum(after), greedy.cut.split, best, is_tie))
        return len(nodes), differing

    def greedy_tree(self) -> tuple[int, int, Number]:
        """The depth, leaves and RSS about the means of greedy growth to this tree's depth."""
        assert self.data is not None
        depth = int(self.tree.splits.depth.max())
        options = replace(
            self.options, max_depth=depth, prune="none", search="greedy", time_limit=None
        )
        fitted = fit_tree(self.data, options)
        splits = fitted.tree.splits
        sums = node_sums(splits, self.tree.loss, self.data, fitted.leaf_of_row, self.in_fractions)
        return depth, fitted.tree.n_leaves, sum(sums.deviance[splits.leaves].tolist())

    def pruning_steps(self) -> tuple[int, list[PruningStep]]:
        """How many steps lead from this tree to its root, and the last of them."""
        tree, splits, sums = self.tree, self.tree.splits, self.sums
        if tree.leaf_model.is_linear or not math.isfinite(sums.deviance[0]):
            return 0, []
        floats = NodeStats(*(own.astype(float) for own in vars(sums).values()))
        if (
            tree.provenance.prior_weight or self.options.monotone
        ):  # such a tree is pruned on its final values
            sums = floats = self._about_values(floats)
        sequence = weakest_link_sequence(splits, floats)
        steps, count = [], len(sequence.leaves) - 1
        for position in range(min(count, _PRUNING_STEPS), 0, -1):
            joining = sequence.joins_at == position
            tops = np.flatnonzero(joining & ~np.append(False, joining[splits.parent[1:]])) + 1
            ends = splits.kept_by(splitting := sequence.splitting(position)) & ~splitting
            before, rise = sum(sums.deviance[ends].tolist()), sum(sums.gain[joining].tolist())
            fewer, more = sequence.leaves[position - 1 : position + 1].tolist()
            alpha = rise / (more - fewer)
            steps.append(
                PruningStep(tuple(tops.tolist()), more, fewer, before, before + rise, alpha)
            )
        return count, steps


def _node_work(sums: NodeStats, node: int) -> NodeWork:
    n, weight, mean, rss, gain = (own.item(node) for own in vars(sums).values())
    total = weight * mean if n else weight
    return NodeWork(int(node) + 1, n if math.isnan(n) else int(n), weight, total, mean, rss, gain)
