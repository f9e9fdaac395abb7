"""Where rules meet data: whose columns are which, and where the rules' silences send a row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.columns import Origin, from_strings
from plainleaf.data.containers import ArrayTable, Table
from plainleaf.data.dataset import Dataset, Roles
from plainleaf.data.encoding import encode
from plainleaf.data.levels import level_codes
from plainleaf.data.messages import fit_option
from plainleaf.data.outcomes import read_outcomes
from plainleaf.data.predictors import AS_USUAL, Kind, Predictor
from plainleaf.data.tables import as_table
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError
from plainleaf.growing.requirements import check_target
from plainleaf.phrases import listed
from plainleaf.rules.builder import Built, with_fallbacks
from plainleaf.rules.rule_columns import NEW, RuleColumn, RuleColumns, Usage, usages
from plainleaf.rules.statements import RuleSet
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.regions import Constraint
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Splits


def columns_and_rows(
    rule_set: RuleSet, data: Any, target: Any, weights: Any
) -> tuple[RuleColumns, Dataset | None]:
    used, declared = usages(rule_set), rule_set.declared
    if data is None:
        if weights is not None or not isinstance(target, str | None):
            raise PlainleafError("You gave responses or weights, but no data. Give the data too.")
        columns = {n: RuleColumn(j, n, used[n], declared.get(n), {}) for j, n in enumerate(used)}
        return columns, None

    table = _table_of(data, list(used))
    if isinstance(table, ArrayTable):  # later arrays are matched by position, so all columns count
        spare = (name for name in table.names if not (isinstance(target, str) and name == target))
        used = {name: Usage() for name in spare} | used
    heading = {name: table.require(name) for name in used}
    if len(set(heading.values())) < len(heading):
        raise PlainleafError(
            f"The rules spell one column in two ways. Check these names: {listed([*used])}."
        )
    roles, notices = _roles(rule_set, table, set(heading.values()), target, weights)
    outcomes = read_outcomes(table, **roles)

    kinds = {n: declared.get(n, used[n]).kind for n in used}
    with_levels = [heading[n] for n in used if kinds[n] in (Kind.ORDERED, Kind.CATEGORICAL)]
    found: dict[str, Predictor] = {}
    if used:
        given = training_set(table, predictors=heading.values(), categorical=with_levels, **roles)
        found = {predictor.name: predictor for predictor in given.predictors}
    columns = {
        name: _column(table, j, name, used[name], declared.get(name), found[heading[name]])
        for j, name in enumerate(sorted(used, key=table.position))
    }
    predictors = tuple(column.predictor for column in columns.values())
    x = encode(table, predictors) if predictors else np.empty((len(table), 0))
    rows = outcomes.dataset(predictors, outcomes.usable(x), notices)
    check_target(rows, rule_set.loss)
    return columns, as_corrections(rows, rule_set.loss)


def _table_of(data: Any, names: list[str]) -> Table:
    """A bare array's columns are x0, x1, ..., unless the rules name as many others."""
    table = as_table(data)
    if isinstance(table, ArrayTable):
        as_in_sklearn = [f"feature_{position}" for position in range(len(table.names))]
        if names and set(names) <= set(as_in_sklearn):
            return as_table(table, as_in_sklearn)
    if isinstance(table, ArrayTable) and not set(names) <= set(table.names):
        return as_table(table, names)
    return table


def _roles(
    rule_set: RuleSet, table: Table, taken: set[str], target: Any, weights: Any
) -> tuple[dict[str, Any], tuple[str, ...]]:
    roles, notices = {"weights": None, "exposure": None, **rule_set.roles}, list[str]()
    if weights is not None:
        roles["weights"] = weights
    elif roles["weights"] and not table.find(roles["weights"]):
        notices.append(
            f"The data has no weights column {roles['weights']!r}, so all rows count equally."
        )
        roles["weights"] = None
    if target is not None:
        roles["target"] = target
    elif "target" not in roles:
        taken = taken | {table.find(name) or "" for name in roles.values() if isinstance(name, str)}
        spare = [name for name in table.names if name not in taken]
        spare = [Roles.target] if Roles.target in spare else spare
        if len(spare) != 1:
            choices = f" It may be any of {listed(spare)}." if spare else ""
            raise PlainleafError(
                f"Name the target with {fit_option('target')}, or in a line such as"
                f" `target: price`.{choices}"
            )
        roles["target"] = spare[0]
        notices.append(f"No target was named, so the column {spare[0]!r} is taken to be it.")
    return roles, tuple(notices)


def _column(
    table: Table, index: int, name: str, usage: Usage, declared: Predictor | None, found: Predictor
) -> RuleColumn:
    """The kind is the rules' where they show one. The data adds levels, order and spelling."""
    kind = declared.kind if declared else usage.kind or found.kind
    if found.has_levels and not declared and kind in (Kind.BOOLEAN, Kind.CATEGORICAL):
        kind = found.kind
    if declared and declared.spelling != AS_USUAL:
        found = replace(found, spelling=declared.spelling)
    levels = declared.levels if declared else ()
    if kind is Kind.ORDERED and not declared and found.kind is Kind.ORDERED:
        levels = found.levels
    spelled = {}
    if kind is Kind.CATEGORICAL:
        typed = [*levels, *usage.levels]
        codes = level_codes(table, name, from_strings(typed, Origin.TEXT), found.levels)
        spelled = {own: found.levels[int(c)] for own, c in zip(typed, codes, strict=True) if c >= 0}
        levels = (*found.levels, *(spelled.get(level, level) for level in levels))
    return RuleColumn(index, name, usage, replace(found, kind=kind, levels=levels), spelled)


def to_heavier(built: Built, evidence: Dataset | Floats) -> Splits:
    """Send fallbacks that the rules leave open to the heavier child, by rows or node weights."""
    splits = built.splits
    if isinstance(evidence, Dataset):
        evidence = _weights_before_fallback(built, evidence)
    heavier = splits.falling_back_to_heavier(evidence).fallback_left
    return with_fallbacks(splits, np.where(built.is_open, heavier, splits.fallback_left))


def _weights_before_fallback(built: Built, rows: Dataset) -> Floats:
    """Each node's weight, less the rows that come to it by its parent's open fallback."""
    splits, w = built.splits, rows.weight_or_ones
    leaf_of_row = find_leaves(splits, rows.x)
    flipped = with_fallbacks(splits, splits.fallback_left ^ built.is_open)
    settled = leaf_of_row == find_leaves(flipped, rows.x)
    weight = np.bincount(leaf_of_row[settled], w[settled], len(splits)).astype(float)
    for node in splits.branches[::-1].tolist():
        weight[node] = weight[node + 1] + weight[splits.right[node]]

    # The other rows go down a node at a time, as their way depends on the choices above them.
    waiting = [(0, np.flatnonzero(~settled))]
    while waiting:
        node, own = waiting.pop()
        if splits.is_leaf[node] or not len(own):
            continue
        split, right = splits.at(node), int(splits.right[node])
        predictor, values = rows.predictors[split.predictor], rows.x[own, split.predictor]
        choices = (True, False) if built.is_open[node] else (split.fallback_left,) * 2
        if_left, if_right = (
            Constraint()
            .narrowed(replace(split, fallback_left=side), True, predictor)
            .admits(values)
            for side in choices
        )
        weight[node + 1] += w[own[if_right]].sum()
        weight[right] += w[own[~if_left]].sum()
        left = if_right if weight[node + 1] < weight[right] * (1 - TIE_TOLERANCE) else if_left
        waiting += [(node + 1, own[left]), (right, own[~left])]
    return weight


def uncovered_notices(
    splits: Splits, named: Sequence[frozenset[int]], rows: Dataset
) -> Iterator[str]:
    """Levels in the data that no rule names may be slips of the pen."""
    tests = (splits.at(node) for node in splits.branches.tolist())
    for j in sorted({own.predictor for own in tests if own.levels and NEW not in own.levels}):
        predictor, values = rows.predictors[j], rows.x[:, j]
        if codes := set(np.unique(values[values >= 0]).astype(int).tolist()) - named[j]:
            levels = listed([predictor.levels[code] for code in sorted(codes)])
            yield (
                f"No rule names these levels of {predictor.name!r}: {levels}. Their rows go to the"
                " side with more rows (or weight), unless a rule says otherwise."
            )
