"""Trees with a constant in each leaf, from the greedy or the optimal search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Floats2D, Indices, Ints
from plainleaf.compiled import kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.growing.credibility import Credibility
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.grown import Grown
from plainleaf.growing.leaf_values import node_values
from plainleaf.growing.minimums import LeafMinimum, held_back
from plainleaf.growing.pruning import PruningSequence, weakest_link_sequence
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.losses import Loss, unit_deviance
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats, about_values
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class ConstantTree:
    """See `crossval.Unpruned`."""

    splits: Splits
    stats: NodeStats
    loss: Loss
    value: Floats

    def predict(self, rows: Ints, nodes: Indices) -> Floats:
        return self.value.take(nodes)

    def error_sums(self, data: Dataset, rows: Ints, leaves: Indices) -> Floats:
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
        sums, parent = np.zeros((len(self.splits), 3)), self.splits.parent
        add_errors = runnable(_add_errors, 4 * len(rows) * len(self.splits).bit_length())
        add_errors(self.loss.power, parent, self.value, leaves, data.y[rows], weight, sums)
        return sums


class ConstantSearch:
    """See `fitting.Search`. It grows the tree on all rows at once."""

    def __init__(
        self,
        grower: Grower,
        is_validated: bool,
        report: Callable[[float], None] = lambda share: None,
    ) -> None:
        """`report` hears what share of that tree has been grown, if it is slow to grow."""
        self._report = report
        self.grower, self.data, self.options = grower, grower.data, grower.options
        self._credibility = Credibility.of(self.data, self.options)
        self._least = LeafMinimum.of(self.data, self.options)
        self._whole = whole = self._grown(None, grower.threads, last_use=not is_validated)
        if is_validated:
            self._least = self._least.for_folds(whole.splits, whole.stats, self.options)

    def sequence(self) -> PruningSequence:
        return weakest_link_sequence(self._whole.splits, self._valued(self._whole).stats)

    def grow_fold(self, among: Bools) -> ConstantTree:
        return self._valued(self._grown(among, threads=1))  # folds run side by side

    def own_alpha(self, alpha: float) -> float:
        return alpha

    def in_users_units(self, predictions: Floats) -> Floats:
        return predictions

    def finished(self, splitting: Bools | None) -> tuple[Tree, Indices]:
        grown = self._whole if splitting is None else self._whole.pruned(splitting)
        valued = self._valued(grown)
        tree = Tree(
            self.data.predictors,
            grown.splits,
            ConstantLeaves(valued.value),
            evidence=Evidence(valued.stats),
            provenance=Provenance(
                prior_weight=self._credibility.prior_weight(grown.stats),
                ties=grown.ties,
                held_back=held_back(grown),
                remarks=grown.remarks,
            ),
        )
        return tree, grown.leaf_of_row()

    def _grown(self, among: Bools | None, threads: int | None, last_use: bool = False) -> Grown:
        if self.options.search == "optimal":
            from plainleaf.growing.optimal import grow_optimal

            return grow_optimal(self.grower, among, threads)
        if self.options.search == "thorough":
            return self._grown_thoroughly(among)
        rows, exposure = self._least.rows, self._least.exposure
        return self.grower.grow(among, threads, last_use, min_leaf=rows, min_exposure=exposure)

    def _grown_thoroughly(self, among: Bools | None) -> Grown:
        from plainleaf.growing.thorough import grow_thorough

        def prior_weight(grown: Grown) -> float:
            return self._credibility.prior_weight(grown.stats)

        if among is not None:
            return grow_thorough(
                self.data, np.flatnonzero(among), self.options, self._least, prior_weight
            )
        rows = np.arange(len(self.data))
        return grow_thorough(self.data, rows, self.options, self._least, prior_weight, self._report)

    def _valued(self, grown: Grown) -> ConstantTree:
        prior = self._credibility.prior_weight(grown.stats)
        value = node_values(grown.splits, grown.stats, prior, self.data.predictors, self.options)
        stats = about_values(grown.stats, grown.splits, grown.loss, value)
        return ConstantTree(grown.splits, stats, grown.loss, value)


@kernel
def _add_errors(
    power: float,
    parent: Indices,
    value: Floats,
    leaf: Indices,
    y: Floats,
    w: Floats,
    sums: Floats2D,
) -> None:
    for row in range(len(y)):
        node = leaf[row]
        while node >= 0:
            error = w[row] * unit_deviance(power, y[row], value[node])
            sums[node, 0] += error
            sums[node, 1] += error * w[row]
            sums[node, 2] += error * error
            node = parent[node]
