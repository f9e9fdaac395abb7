"""A tree whose rows an engine has added up, and its values at any size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.engines.engine import Draw, Engine
from plainleaf.engines.sampling import Sample
from plainleaf.engines.sums import Summing, Sums, stats_of_cells
from plainleaf.errors import PlainleafError
from plainleaf.growing.credibility import Credibility
from plainleaf.growing.leaf_values import balanced, node_values
from plainleaf.growing.minimums import LeafMinimum
from plainleaf.growing.pruning import PruningSequence
from plainleaf.growing.sizing import Validation, choose_size
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.ranges import Ranges
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import about_values
from plainleaf.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Job:
    """What either way of fitting starts from."""

    engine: Engine
    options: Options
    summing: Summing
    sample: Sample
    rows: Dataset  # the sample, encoded
    draw: Draw
    fold_column: str | None
    threads: int | None

    @property
    def groups(self) -> int:
        """How many the sample has; 0 if the rows are independent."""
        return 0 if self.rows.groups is None else int(self.rows.groups.max()) + 1


@dataclass(frozen=True, eq=False)
class Portfolio:
    """What is known of all the rows together, which settles credibility and the smallest leaf."""

    options: Options
    sums: Sums  # one entry
    weight_unit: float
    credibility: Credibility
    exposure_range: tuple[float, float] | None
    rows_left_out: int
    notices: list[str]

    @staticmethod
    def of(
        sums: Sums,
        totals: pl.DataFrame,
        rows: Dataset,
        options: Options,
        left_out: int,
        notices: list[str],
    ) -> "Portfolio":
        """`rows` are the cells or a sample, restated for the offset and the cap."""
        whole, unit, exposures = sums.merged(np.zeros(len(totals), int), 1), 1.0, None
        if not all(np.isfinite(own).all() for own in whole.arrays.values()):
            raise PlainleafError(
                "The target or the weights are too large to add up. Divide them by a constant."
            )
        if "low_u" in totals:
            unit = max(totals["low_u"].to_numpy().min(), whole["u"][0] / whole["n"][0] / 4)
        if "low_e" in totals:
            exposures = (
                float(totals["low_e"].to_numpy().min()),
                float(totals["high_e"].to_numpy().max()),
            )
        if (least := options.smallest_leaf(count := int(whole["n"][0]))) > count:
            raise PlainleafError(f"min_leaf is {least:,}, but there are only {count:,} rows.")
        credibility = Credibility(0.0, 0.0)
        if not options.fitted_loss.is_squared:
            credibility = Credibility.given(rows, options, whole["w"][0], whole["nonzero"][0], unit)
        return Portfolio(options, whole, float(unit), credibility, exposures, left_out, notices)

    def total(self, name: str) -> float:
        return float(self.sums[name][0])

    @property
    def rows(self) -> int:
        return int(self.total("n"))

    @property
    def least(self) -> LeafMinimum:
        exposure = (self.options.min_exposure or 0.0) * self.weight_unit
        return LeafMinimum(self.options.smallest_leaf(self.rows), exposure)

    def valued(self, splits: Splits, cells: Dataset, leaf: Indices) -> Tree:
        """With statistics and values from these cells, before balance and the cap's load."""
        options, loss = self.options, self.options.fitted_loss
        stats = stats_of_cells(splits, loss, cells, leaf)
        prior = self.credibility.prior_weight(stats)
        value = node_values(splits, stats, prior, cells.predictors, options)
        evidence = Evidence(about_values(stats, splits, loss, value))
        provenance = Provenance(options=options, prior_weight=prior)
        return Tree(
            cells.predictors, splits, ConstantLeaves(value), cells.roles, loss, evidence, provenance
        )

    def loaded(self, tree: Tree) -> Tree:
        """Balanced, and with what the cap cut off spread back."""
        tree = balanced(tree)
        if self.options.cap is None or not self.total("capped"):
            return tree
        if self.total("kept_sum") <= 0:
            raise PlainleafError("cap needs a target whose capped values add up to more than 0.")
        load = 1 + self.total("excess") / self.total("kept_sum")
        return tree.with_values(tree.value * load).with_provenance(
            cap_load=load, cap_excess=self.total("excess"), rows_capped=int(self.total("capped"))
        )


@dataclass(frozen=True, eq=False)
class Measured:
    """A tree of the chosen size, with the sums and extremes of some groups of its rows."""

    tree: Tree
    remark: str  # how it was found
    portfolio: Portfolio
    sums: Sums  # by group
    leaf: Indices  # by group
    corners: tuple[Floats, ...]  # groups by predictors; between them they span each group's rows
    ranges: Ranges
    sample: Dataset  # with every level
    is_exact: bool = False  # the groups are cells


def sized(
    finished: Callable[[Bools | None], Tree],
    sequence: PruningSequence,
    validation: Validation | None,
    options: Options,
) -> Tree:
    """`finished` gives the tree in which only the marked nodes split, or all do."""
    rule = options.size_rule if options.cp is None else options.cp * sequence.baseline
    if rule == "none" and not options.monotone:
        return finished(None)
    pruning = choose_size(sequence, rule, validation)
    tree = finished(sequence.splitting(pruning.chosen)).with_provenance(pruning=pruning)
    if pruning.chosen == 0 and pruning.by_min:
        return replace(tree, min_rule_tree=finished(sequence.splitting(pruning.by_min)))
    return tree
