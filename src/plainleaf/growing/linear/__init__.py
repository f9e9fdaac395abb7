"""Linear leaves: a tree with an equation in each leaf."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.grown import Grown
from plainleaf.growing.linear.growth import (
    MOST_LEAVES,
    LinearTree,
    grow,
    smallest_leaf,
    with_equations,
)
from plainleaf.growing.linear.leaf_design import MOST_LEVELS, design_of
from plainleaf.growing.linear.readable_equations import equation_of, term_effects
from plainleaf.growing.linear.ridge import Fit
from plainleaf.growing.minimums import LeafMinimum
from plainleaf.growing.pruning import PruningSequence, weakest_link_sequence
from plainleaf.phrases import counted
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import LinearLeaves
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.regions import leaf_regions
from plainleaf.tree.tree import Tree

FOLD_ROWS = 20_000  # a fold's tree is grown on no more rows than this


class LinearSearch:
    """See `fitting.Search`. It works in standard units, on rows that are already shuffled."""

    def __init__(
        self, data: Dataset, options: Options, is_validated: bool, report: Callable[[float], None]
    ) -> None:
        self._given, self._options, self._is_validated = data, options, is_validated
        self._design = design = design_of(data, smallest_leaf(options, len(data)))
        self._largest_weight = float(data.weight_or_ones.max())
        self.data = replace(data, y=design.y, weight=design.w)
        self._whole, self._search_remarks = self._grown(np.arange(len(data)), report)

    def sequence(self) -> PruningSequence:
        design, whole = self._design, self._whole
        about_mean = float(design.w @ (design.y - whole.fits[0].mean) ** 2)
        return replace(weakest_link_sequence(whole.splits, whole.stats), baseline=about_mean or 1.0)

    def grow_fold(self, among: Bools) -> LinearTree:
        return self._grown(np.flatnonzero(among)[:FOLD_ROWS], lambda share: None)[0]

    def own_alpha(self, alpha: float) -> float:
        return alpha / self._design.y_scale / self._design.y_scale / self._largest_weight

    def in_users_units(self, predictions: Floats) -> Floats:
        return self._design.y_origin + self._design.y_scale * predictions

    def finished(self, splitting: Bools | None) -> tuple[Tree, Indices]:
        splits = self._whole.splits
        splitting = ~splits.is_leaf if splitting is None else splitting
        fits = [self._whole.fits[node] for node in np.flatnonzero(splits.kept_by(splitting))]
        grown = Grown.routed(splits.pruned(splitting), Loss(), self._given)
        tree = Tree(
            self.data.predictors,
            grown.splits,
            self._equations(grown, fits),
            evidence=Evidence(grown.stats),
            provenance=Provenance(
                remarks=(*self._search_remarks, *self._remarks(len(grown.splits.leaves)))
            ),
        )
        return tree, grown.leaf_of_row()

    def _grown(
        self, rows: Ints, report: Callable[[float], None]
    ) -> tuple[LinearTree, tuple[str, ...]]:
        options = self._options
        if options.search != "thorough":
            return grow(self._design, rows, options, self._is_validated, report), ()
        from plainleaf.growing.thorough import grow_thorough

        least = LeafMinimum(smallest_leaf(options, len(rows)), 0.0)
        found = grow_thorough(self.data, rows, options, least, report=report)
        return with_equations(self._design, rows, found.splits), found.remarks

    def _equations(self, grown: Grown, fits: list[Fit]) -> LinearLeaves:
        design, splits, predictors = self._design, grown.splits, self.data.predictors
        by_node, gains = {}, np.zeros(len(predictors))
        unit = design.y_scale * design.y_scale * self._largest_weight
        regions = leaf_regions(splits, predictors)
        for node, region in zip(splits.leaves.tolist(), regions, strict=True):
            rows = grown.source[grown.first_row[node] : grown.first_row[node + 1]]
            by_node[node] = equation_of(design, fits[node], region, self.data.x[rows])
            if (effects := term_effects(design, fits[node])).any():
                fall = float(grown.stats.deviance[node]) - fits[node].rss * unit
                gains += max(fall, 0) * (effects / effects.sum())
        return LinearLeaves.at_leaves(grown.stats.mean, by_node, tuple(gains.tolist()))

    def _remarks(self, leaves: int) -> list[str]:
        remarks = [
            f"{predictor.name!r} has {len(predictor.levels):,} levels; only its {MOST_LEVELS}"
            " commonest can have offsets of their own."
            for predictor in self.data.predictors
            if len(predictor.levels) > MOST_LEVELS
        ]
        for j, rows in sorted(self._design.wild.set_aside.items()):
            predictor, values = self.data.predictors[j], self.data.x[rows, j]
            remarks.append(
                f"The equations were fitted without {counted(len(values), 'row')} in which"
                f" {predictor.name!r} is far from all its other values, such as"
                f" {predictor.text(values.max())}. Such a value would flatten the slope."
            )
        if self._is_validated and leaves == MOST_LEAVES == len(self._whole.splits.leaves):
            remarks.append(
                f"Growth stopped at {MOST_LEAVES} leaves. For more, give max_leaves (--max-leaves)."
            )
        if self._is_validated and len(self.data) * (1 - 1 / self._options.folds) > FOLD_ROWS:
            remarks.append(
                f"Each fold's tree was grown on a sample of {FOLD_ROWS:,} rows, so the"
                " cross-validated error and the size lean to the cautious side."
            )
        return remarks
