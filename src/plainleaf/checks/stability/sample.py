"""A tree with the rows that it was fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plainleaf.arrays import Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.growing.folds import related_rows
from plainleaf.growing.preparation import capped
from plainleaf.growing.shuffling import shuffled_ranks
from plainleaf.phrases import counted
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.statistics import grouped_by_leaf
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Sample:
    tree: Tree
    data: Dataset  # with an offset, restated as corrections; with a cap, capped
    leaf_of_row: Indices
    groups: Ints | None  # by row, if some rows are not independent of others

    @staticmethod
    def of(tree: Tree, data: Dataset) -> "Sample":
        if tree.provenance.factors:
            raise PlainleafError(
                "A tariff is the product of two trees, and was not fitted to rows of its own. Check"
                " its frequency tree and its severity tree, each on its own training rows."
            )
        if not len(data):
            raise PlainleafError("The data has no rows with a target.")
        options = tree.provenance.options
        groups, data = related_rows(data, options), capped(data, options.cap if options else None)
        return Sample(tree, data, find_leaves(tree.splits, data.x), groups)

    @property
    def options(self) -> Options:
        """Those of the fit. A typed or imported tree is taken to come from a plain search."""
        loss, leaves = self.tree.loss, "linear" if self.tree.leaf_model.is_linear else "constant"
        stand_in = Options(loss.name, loss.stated_power, leaves=leaves)
        return self.tree.provenance.options or stand_in

    @cached_property
    def _in_leaf_order(self) -> tuple[Indices, Indices]:
        return grouped_by_leaf(self.tree.splits, self.leaf_of_row)

    def rows_at(self, node: int) -> Indices:
        """The rows that reach a node; those of its left side come first."""
        order, first = self._in_leaf_order
        return order[first[node] : first[self.tree.splits.end[node]]]

    @cached_property
    def ranks(self) -> Ints:
        """A shuffle of the rows that depends on what they hold, and not on their order."""
        return shuffled_ranks(self.data, 0)

    def thinned(self, rows: Indices, most: int) -> Indices:
        """These rows, or a random `most` of them."""
        return rows if len(rows) <= most else rows[np.argpartition(self.ranks[rows], most)[:most]]

    def notices(self) -> Iterator[str]:
        """What a reader must know about these rows."""
        yield from self.data.notices
        tree, stats = self.tree, self.tree.evidence.stats
        if tree.roles.groups and not self.data.roles.groups:
            yield (
                f"The data lacks the groups column {tree.roles.groups!r}, so related rows may be"
                " taken as independent. The result may then look surer than it is."
            )
        if stats and not self.may_be_training_rows:
            yield (
                f"These {counted(len(self.data), 'row')} are not the {stats.n[0]:,.0f} that the"
                " tree was fitted to, so the result describes these rows. To check the tree's"
                " predictions on new rows, use drift or score."
            )

    @cached_property
    def may_be_training_rows(self) -> bool:
        tree, stats, leaves = self.tree, self.tree.evidence.stats, self.tree.splits.leaves
        if stats is None or not np.isfinite(stats.n).all():
            return True
        if (np.diff(self._in_leaf_order[1])[leaves] != stats.n[leaves]).any():
            return False
        if tree.provenance.origin != "fitted":
            return True
        mean = np.average(self.data.y, weights=self.data.weight)
        return bool(abs(mean - stats.mean[0]) <= 1e-9 * np.abs(self.data.y).max())
