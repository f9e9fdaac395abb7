"""The figures of a comparison between two models."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from plainleaf.arrays import Floats
from plainleaf.checks.diff.moves import Dislocation, Move, largest_by_region
from plainleaf.checks.diff.pair import Pair
from plainleaf.checks.diff.split_changes import SplitChange, split_changes
from plainleaf.data.tables import Table
from plainleaf.numbers import exact
from plainleaf.pricing.shared_predictors import Factor
from plainleaf.tree.regions import region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text, side_text
from plainleaf.wording.result_tables import Frame
from plainleaf.wording.results import TableResult

_SPLIT_COLUMNS = {
    **dict.fromkeys(["change", "old", "new", "where"], pl.String()),
    **dict.fromkeys(["old_node", "new_node"], pl.Int64()),
    "same_place": pl.Boolean(),
}
_MOVE_COLUMNS = {
    **dict.fromkeys(["old", "new"], pl.Float64()),
    **dict.fromkeys(["rows", "old_leaf", "new_leaf"], pl.Int64()),
    **dict.fromkeys(["old_rule", "new_rule", "region"], pl.String()),
}


@dataclass(frozen=True, eq=False)
class Changes(TableResult):
    """`table` has a row for each split of either tree. Without data, `rows` is None."""

    moves: pl.DataFrame  # the largest: by region, or with data by pair of leaves
    by_ratio: bool  # sizes of change are percentages, not differences
    old_total: float | None = None
    new_total: float | None = None
    sizes: pl.DataFrame | None = None  # the share of rows and exposure by size of change
    rows: pl.DataFrame | None = field(default=None, repr=False)


def measure_changes(old: Tree, new: Tree, table: Table | None, rates: bool) -> Changes:
    pair = Pair.of(old, new)
    splits = _split_table(pair, split_changes(pair))
    if table is None:
        moves, by_ratio = largest_by_region(pair)
        return Changes(splits, _move_table(old, new, pair, moves), by_ratio)
    found = Dislocation.of(old, new, table, rates)
    return Changes(
        splits,
        _move_table(old, new, pair, found.largest_moves()),
        found.by_ratio,
        float(found.old[found.is_priced].sum()),
        float(found.new[found.is_priced].sum()),
        _size_table(found),
        _row_table(old, new, found),
    )


def _split_table(pair: Pair, changes: list[SplitChange]) -> Frame:
    def text(side: Factor, node: int | None) -> str | None:
        return None if node is None else side_text(side.split(node), True, pair.predictors)

    records = [
        (
            own.change.value,
            text(pair.old, own.old_node),
            text(pair.new, own.new_node),
            rule_text(own.region, pair.predictors, brief=True),
            *(None if node is None else node + 1 for node in (own.old_node, own.new_node)),
            own.is_same_place,
        )
        for own in changes
    ]
    return Frame(records, _SPLIT_COLUMNS, orient="row")


def _move_table(old: Tree, new: Tree, pair: Pair, moves: list[Move]) -> Frame:
    def rule(tree: Tree, node: int) -> str:
        return rule_text(region_of(tree.splits, tree.predictors, node), tree.predictors, brief=True)

    records = [
        (
            float(own.old),
            float(own.new),
            own.rows or None,
            int(old.splits.leaf_number[own.old_node]),
            int(new.splits.leaf_number[own.new_node]),
            rule(old, own.old_node),
            rule(new, own.new_node),
            None if own.region is None else rule_text(own.region, pair.predictors, brief=True),
        )
        for own in moves
    ]
    return Frame(records, _MOVE_COLUMNS, orient="row")


def _size_table(found: Dislocation) -> Frame:
    edges, rows, exposure = found.shares_by_size()
    columns = {
        "size": _size_names(edges, found.by_ratio),
        "lower": np.append(np.nan, edges),
        "upper": np.append(edges, np.nan),
        "rows": rows.astype(np.int64),
        "share_of_rows": rows / (rows.sum() or 1),
    }
    if exposure is not None:
        columns["share_of_exposure"] = exposure / (exposure.sum() or 1)
    return Frame(columns, nan_to_null=True)


def _size_names(edges: Floats, by_ratio: bool) -> list[str]:
    texts = [f"{abs(own):.0%}" if by_ratio else exact(abs(own)) for own in edges]
    names = [f"down over {texts[0]}"]
    for low, high, below, above in zip(edges, edges[1:], texts, texts[1:], strict=False):
        if low < 0 < high:
            names.append(f"within {above}")
        else:
            names.append(f"up {below} to {above}" if low > 0 else f"down {above} to {below}")
    return [*names, f"up over {texts[-1]}"]


def _row_table(old: Tree, new: Tree, found: Dislocation) -> Frame:
    change = found.new - found.old
    with np.errstate(all="ignore"):
        relative = np.where(found.old > 0, change / found.old, np.nan)
    columns = {
        "old": found.old,
        "new": found.new,
        "change": change,
        "relative_change": relative,
        "old_leaf": old.splits.leaf_number[found.old_node].astype(np.int64),
        "new_leaf": new.splits.leaf_number[found.new_node].astype(np.int64),
    }
    return Frame(columns, nan_to_null=True)
