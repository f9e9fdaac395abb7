"""From a tree and held-out rows to the scorecard."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from plainleaf.checks.score import score_tables
from plainleaf.checks.score.rivals import CONSTANT, LINE, TREE, Contest, contest_on
from plainleaf.checks.score.score_record import Scorecard
from plainleaf.checks.score.scorecard_text import bin_blocks, score_blocks
from plainleaf.data.tables import Table
from plainleaf.data.training import training_set
from plainleaf.numbers import rounded
from plainleaf.prediction import table_for
from plainleaf.tree.options import whole_number
from plainleaf.tree.ranges import column_extremes
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

_FAR_OFF = 1.5  # a rival whose total is out by more than this factor may be in other units


def scorecard(
    tree: Tree,
    data: Any,
    against: Any = (),
    target: Any = None,
    by: str | Iterable[str] | None = (),
    bins: int = 10,
) -> Scorecard:
    """The scorecard, as `Model.score` describes it."""
    bins, table = whole_number("bins", bins, 1), table_for(tree, data)
    columns = [by] if isinstance(by, str) else list(by or ())
    contest = contest_on(tree, table, against, target)
    scores, differences = score_tables.score_and_difference_tables(contest)
    rivals = [model for model in contest.predictions if model not in (TREE, CONSTANT)]
    card = Scorecard(
        table=scores,
        differences=differences,
        lift=score_tables.lift_table(contest, bins),
        double_lift={name: score_tables.double_lift_table(contest, name, bins) for name in rivals},
        by={name: _by_column(contest, table, str(name), bins) for name in columns},
        rows=len(contest.rows),
        groups=None if contest.actuals.groups is None else contest.actuals.independent_units,
        notices=(*contest.notices, *_doubts(tree, contest, scores)),
    )
    return with_blocks(tree, card)


def with_blocks(tree: Tree, card: Scorecard) -> Scorecard:
    return replace(card, blocks=[*score_blocks(tree, card), *bin_blocks(tree, card)])


def _by_column(contest: Contest, table: Table, name: str, bins: int) -> pl.DataFrame:
    """A predictor is read as the model reads it, but keeps the names of its new levels."""
    rows, name = contest.rows, table.require(name)
    known = {predictor.name: j for j, predictor in enumerate(rows.predictors)}
    j = known.get(name)
    if j is not None and not (rows.predictors[j].has_levels and (rows.x[:, j] < 0).any()):
        return score_tables.column_table(contest, rows.predictors[j], rows.x[:, j], bins)
    categorical = None if j is None else name
    own = training_set(table, np.zeros(len(table)), predictors=name, categorical=categorical)
    values = own.x[:, 0] if rows.source_rows is None else own.x[rows.source_rows, 0]
    return score_tables.column_table(contest, own.predictors[0], values, bins)


def _doubts(tree: Tree, contest: Contest, scores: pl.DataFrame) -> Iterator[str]:
    """Signs that the scorecard does not measure what the user takes it to."""
    if _are_training_rows(tree, contest):
        yield (
            "These look like the rows that the tree was fitted on, which flatter it. For a fair"
            " score, use rows that it has not seen."
        )
    ratios = dict(scores.select("model", "actual_over_expected").iter_rows())
    for model, ratio in ratios.items():
        is_theirs = model not in (TREE, LINE, CONSTANT)
        is_far_off = ratio is not None and not 1 / _FAR_OFF < ratio < _FAR_OFF
        if is_theirs and is_far_off and tree.roles.exposure:
            yield (
                f"The actual total is {rounded(ratio, 3)} times what {model!r} predicts. That"
                f" column must predict {tree.roles.target!r} itself: if it holds rates, multiply it"
                f" by {tree.roles.exposure!r}."
            )


def _are_training_rows(tree: Tree, contest: Contest) -> bool:
    """Whether every leaf gets as many rows as in training, and they span the same ranges."""
    stats, ranges, leaves = tree.evidence.stats, tree.evidence.ranges, tree.splits.leaves
    if stats is None or ranges is None or stats.n[0] != len(contest.rows):
        return False
    counts = np.bincount(find_leaves(tree.splits, contest.rows.x), minlength=len(tree.splits))
    low, high, _ = column_extremes(contest.rows.x)
    same_ranges = np.array_equal([low, high], [ranges.low, ranges.high])
    return same_ranges and np.array_equal(counts[leaves], stats.n[leaves])
