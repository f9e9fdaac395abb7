"""Actual against expected by leaf, as a table and in words."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from plainleaf.checks.drift.leaf_tests import CONFIDENCE, Drift, measure_drift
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


def drift_table(tree: Tree, rows: Dataset) -> Frame:
    """One row a leaf. `actual` and `expected` are totals."""
    for notice in rows.notices:
        warnings.warn(notice, PlainleafWarning, stacklevel=3)
    return Frame(_table(tree, measure_drift(tree, rows))[:-1])


def drift_report(tree: Tree, rows: Dataset) -> DriftReport:
    drift = measure_drift(tree, rows)
    *leaves, total = _table(tree, drift).to_dicts()
    del total["leaf"], total["rule"]
    blocks: list[Block] = [
        Paragraph(
            f"Actual against expected {written_name(tree.roles.target)},"
            f" on {counted(len(rows), 'row')}."
        ),
        *(Paragraph(notice, alert=True) for notice in rows.notices),
        _grid(tree, drift),
        Paragraph(_verdict(tree, drift), alert=bool(drift.drifted.any())),
        Paragraph(_outside(tree, drift)),
        Paragraph(_method(tree, drift)),
    ]
    return DriftReport(leaves, total, rows.notices, blocks=blocks)


drift_printout = drift_report


def _weight_name(tree: Tree) -> str | None:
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


def _verdict(tree: Tree, drift: Drift) -> str:
    if np.isnan(drift.p_value).all():
        return "There are too few rows to tell drift from noise."
    marked = [str(leaf) for leaf in np.flatnonzero(drift.drifted[:-1]) + 1]
    words = "No leaf has drifted by more than noise explains."
    if marked:
        leaves = "Leaf {} has" if len(marked) == 1 else "Leaves {} have"
        words = f"{leaves.format(in_words(marked, 12))} drifted by more than noise explains."
    if drift.drifted[-1]:
        side = "above" if drift.actual[-1] > drift.expected[-1] else "below"
        words += f" Over all rows, the actual is clearly {side} the expected."
    return words


def _outside(tree: Tree, drift: Drift) -> str:
    if math.isnan(drift.outside[-1]):
        return "The model carries no training ranges, so the share outside them is unknown."
    share, what = percent(drift.outside[-1]), _weight_name(tree) or "rows"
    words = f"Outside the training data (any support alarm): {share} of the new {what}."
    chance = chance_of_alarm(tree)
    if chance is None:
        return words
    return f"{words} By chance alone, expect up to about {percent(chance)}."


def _method(tree: Tree, drift: Drift) -> str:
    per = f"unit of {_weight_name(tree)}" if _weight_name(tree) else "row"
    gap = f"The difference is actual less expected, per {per}."
    if tree.loss.link.is_log:
        gap = "The ratio is actual over expected."
    noise = "and the training rows" if drift.counts_training_error else "only"
    return (
        f"Actual and expected are totals. {gap} Its interval allows for noise in the new rows"
        f" {noise}. A leaf is marked only if it stands out after allowing for how many leaves were"
        " looked at."
    )
