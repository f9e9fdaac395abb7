"""Actual against expected by leaf, as a table and in words."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from plainleaf.checks.drift.leaf_tests import CONFIDENCE, Drift, LeafTotals, measure_drift
from plainleaf.checks.support.verdicts import chance_of_alarm
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafWarning
from plainleaf.numbers import percent, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.regions import leaf_regions
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.notation import written_name
from plainleaf.wording.result_tables import Frame
from plainleaf.wording.results import Result


@dataclass(frozen=True)
class DriftReport(Result):
    """Actual against expected: a record for each leaf, and one for all rows."""

    leaves: list[dict[str, Any]]
    total: dict[str, Any]
    notices: tuple[str, ...]
    held: bool | None  # whether nothing drifted; None if there are too few rows to tell
    verdict: str


def drift_table(tree: Tree, rows: Dataset, whole: LeafTotals | None = None) -> Frame:
    """One row a leaf. `actual` and `expected` are totals."""
    for notice in rows.notices:
        warnings.warn(notice, PlainleafWarning, stacklevel=3)
    return Frame(_table(tree, measure_drift(tree, rows, whole))[:-1])


def drift_report(tree: Tree, rows: Dataset, whole: LeafTotals | None = None) -> DriftReport:
    drift = measure_drift(tree, rows, whole)
    *leaves, total = _table(tree, drift).to_dicts()
    del total["leaf"], total["rule"]
    held = None if np.isnan(drift.p_value).all() else not drift.drifted.any()
    verdict = _verdict(tree, drift, held)
    blocks: list[Block] = [
        Paragraph(
            f"Actual against expected {written_name(tree.roles.target)},"
            f" on {counted(int(drift.n[-1]), 'row')}."
        ),
        *(Paragraph(notice, alert=True) for notice in rows.notices),
        _grid(tree, drift),
        Paragraph(verdict, alert=held is False),
        Paragraph(_outside(tree, drift)),
        Paragraph(_method(tree, drift)),
    ]
    return DriftReport(leaves, total, rows.notices, held, verdict, blocks=blocks)


def _weight_name(tree: Tree) -> str | None:
    if tree.roles.offset and tree.loss.link.is_log:
        return "offset"
    if tree.roles.exposure:
        return "exposure"
    return "weight" if tree.roles.weights else None


def _rules(tree: Tree, brief: bool) -> list[str]:
    regions = leaf_regions(tree.splits, tree.predictors)
    return [rule_text(region, tree.predictors, brief) for region in regions]


def _table(tree: Tree, drift: Drift) -> pl.DataFrame:
    columns = {
        "leaf": np.arange(1, tree.n_leaves + 2),
        "rule": [*_rules(tree, brief=False), "all"],
        "n": drift.n,
        _weight_name(tree) or "weight": drift.weight,
        "actual": drift.actual,
        "expected": drift.expected,
        tree.loss.link.gap_name: drift.gap,
        "lower": drift.lower,
        "upper": drift.upper,
        "p_value": drift.p_value,
        "drifted": drift.drifted,
        "outside": drift.outside,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _grid(tree: Tree, drift: Drift) -> Grid:
    def column(numbers: np.ndarray, digits: int = 4) -> list[str]:
        return ["" if math.isnan(n) else rounded(n, digits) for n in numbers.tolist()]

    columns = {"leaf": [*map(str, range(1, tree.n_leaves + 1)), "all"], "n": column(drift.n)}
    if weight := _weight_name(tree):
        columns[weight] = column(drift.weight)
    ends = zip(column(drift.lower, 3), column(drift.upper, 3), strict=True)
    columns |= {
        "actual": column(drift.actual),
        "expected": column(drift.expected),
        tree.loss.link.gap_name: column(drift.gap, 3),
        f"{percent(CONFIDENCE)} interval": [low and f"{low} to {high}" for low, high in ends],
        "outside": ["" if math.isnan(share) else percent(share) for share in drift.outside],
        "": ["drifted" if marked else "" for marked in drift.drifted.tolist()],
        "rule": [*_rules(tree, brief=True), ""],
    }
    rows = list(zip(*columns.values(), strict=True))
    return Grid(list(columns), rows, "r" * (len(columns) - 2) + "ll")


def _verdict(tree: Tree, drift: Drift, held: bool | None) -> str:
    if held is None:
        return "There are too few rows to tell a real change from chance."
    totals = (
        f"Over all rows, the actual total is {rounded(drift.actual[-1])} and the expected total is"
        f" {rounded(drift.expected[-1])}"
    )
    if held:
        return f"No drift was found: no leaf is further off than chance explains. {totals}."
    marked = [str(leaf) for leaf in np.flatnonzero(drift.drifted[:-1]) + 1]
    which = "no one leaf stands out, but together they are"
    if marked:
        which = ("leaf {} is" if len(marked) == 1 else "leaves {} are").format(in_words(marked, 12))
    overall = "more than chance explains" if drift.drifted[-1] else "one that could be chance"
    return (
        f"The model did not hold: {which} further off than chance explains. {totals}."
        f" That difference is {overall}."
    )


def _outside(tree: Tree, drift: Drift) -> str:
    if math.isnan(drift.outside[-1]):
        return "The model has no record of its training data, so the column `outside` is empty."
    share, what = percent(drift.outside[-1]), _weight_name(tree) or "rows"
    if not drift.outside[-1]:
        return "None of the new rows lies outside the training data."
    words = f"Outside the training data: {share} of the new {what}. To see which rows, use audit."
    chance = chance_of_alarm(tree)
    if not chance:
        return words
    return f"{words} Even if nothing has changed, up to about {percent(chance)} can be outside."


def _method(tree: Tree, drift: Drift) -> str:
    per = f"unit of {_weight_name(tree)}" if _weight_name(tree) else "row"
    gap = f"The difference is actual minus expected, per {per}, so 0 is a perfect match."
    if tree.loss.link.is_log:
        gap = "The ratio is actual divided by expected, so 1 is a perfect match."
    luck = "in the new rows, and takes the tree's values to be exact"
    if drift.counts_training_error:
        luck = "in both the new rows and the training rows"
    return (
        f"Actual and expected are totals. {gap} Its interval allows for chance {luck}. Among many"
        " leaves, some intervals miss by chance, so it takes more than that to be marked drifted."
    )
