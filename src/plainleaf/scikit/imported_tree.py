"""A scikit-learn tree as an ordinary one, with what its training data adds."""

from dataclasses import replace
from typing import Any

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.data.containers import Table
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.data.outcomes import read_outcomes
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.tables import as_table
from plainleaf.data.text.cells import column_like
from plainleaf.errors import PlainleafError
from plainleaf.evidence.gathering import with_evidence
from plainleaf.growing.requirements import check_target
from plainleaf.phrases import counted, listed
from plainleaf.scikit.categories import categories_by_column
from plainleaf.scikit.conversion import converted_tree, require_fitted_tree
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.statistics import NodeStats, about_values, measure
from plainleaf.tree.tree import Tree

_SAME = 1e-6  # relative; scikit-learn's sums are not centred, so they are not exact


def imported_tree(estimator: Any, data: Any, target: Any, weights: Any) -> Tree:
    require_fitted_tree(estimator)
    names = [str(name) for name in getattr(estimator, "feature_names_in_", ())] or None
    if data is None:
        if target is not None or weights is not None:
            raise PlainleafError("A target or weights need the data that they belong to.")
        names = names or [f"x{position}" for position in range(estimator.n_features_in_)]
        return _converted(estimator, names, None)

    table = as_table(data, names)
    stand_in = np.ones(len(table))  # ranges need no response
    outcomes = read_outcomes(table, stand_in if target is None else target, weights, None)
    names = names or _by_position(table, outcomes.columns, estimator.n_features_in_)
    tree = _converted(estimator, names, table)
    rows = outcomes.dataset(tree.predictors, outcomes.usable(encode(table, tree.predictors)))
    return _measured(tree, rows, has_target=target is not None)


def _converted(estimator: Any, names: list[str], table: Table | None) -> Tree:
    categories = categories_by_column(estimator, names)
    predictors = [
        Predictor(name, Kind.CATEGORICAL, categories[position].levels)
        if position in categories
        else _numeric_predictor(table, name)
        for position, name in enumerate(names)
    ]
    return converted_tree(estimator, predictors, categories)


def _by_position(table: Table, roles: dict[str, str], width: int) -> list[str]:
    """A tree fitted on an array takes the names of the data's columns, in order."""
    names = [name for name in table.names if name not in roles]
    if len(names) != width:
        raise PlainleafError(
            f"The tree was fitted on {counted(width, 'column')} without names, but the data has"
            f" {len(names):,}: {listed(names)}. Give just those columns, in the same order."
        )
    return names


def _numeric_predictor(table: Table | None, name: str) -> Predictor:
    if table is None or table.find(name) is None:
        return Predictor(name, is_float32=True)  # `encode` names all absent columns at once
    column = column_like(table, name, None, "as scikit-learn's inputs are")
    kind = Kind.BOOLEAN if column.kind is Kind.BOOLEAN else Kind.NUMERIC
    return Predictor(name, kind, spelling=column.spelling, is_float32=kind is Kind.NUMERIC)


def _measured(tree: Tree, rows: Dataset, has_target: bool) -> Tree:
    assert tree.evidence.stats is not None
    check_target(rows, tree.loss)
    leaf_of_row = find_leaves(tree.splits, rows.x)
    found = measure(tree.splits, tree.loss, rows, leaf_of_row)
    notices = (*rows.notices, *_differences(tree.evidence.stats, found, has_target))
    tree = replace(tree, roles=rows.roles)
    tree = tree.with_provenance(rows_left_out=rows.rows_left_out, notices=notices)
    tree = _with_missing_seen(tree, rows, leaf_of_row)
    if not has_target:
        known = with_evidence(tree, rows, leaf_of_row).evidence
        return tree.with_evidence(
            ranges=known.ranges, leaf_ranges=known.leaf_ranges, joint=known.joint
        )
    # Means that differ from the values only by rounding would print as a second, equal column.
    found = replace(found, mean=np.where(_close(found.mean, tree.value), tree.value, found.mean))
    tree = tree.with_evidence(stats=about_values(found, tree.splits, tree.loss, tree.value))
    return with_evidence(tree, rows, leaf_of_row)


def _with_missing_seen(tree: Tree, rows: Dataset, leaf_of_row: Indices) -> Tree:
    splits = tree.splits
    seen = splits.missing_seen.copy()
    for position in splits.used:
        reached = np.bincount(leaf_of_row[np.isnan(rows.x[:, position])], minlength=len(splits))
        before = np.concatenate(([0], np.cumsum(reached)))
        seen |= (splits.predictor == position) & (before[splits.end] > before[:-1])
    return replace(tree, splits=replace(splits, missing_seen=seen))


def _close(a: Floats, b: Floats, tolerance: float = 1e-12) -> Bools:
    """Relative to the largest, since a mean near zero keeps the rounding of its terms."""
    return np.isclose(a, b, rtol=0, atol=tolerance * np.fmax.reduce(np.abs(b), initial=0))


def _differences(kept: NodeStats, found: NodeStats, has_target: bool) -> list[str]:
    """Whether this is the data that the tree was fitted on."""
    if not np.array_equal(kept.n, found.n):
        what = (
            f"These are not the rows that the tree was fitted on ({found.n[0]:,.0f} here,"
            f" {kept.n[0]:,.0f} in training, and the leaves' counts differ)."
        )
    elif not has_target:
        return []
    elif not _close(found.weight / found.weight[0], kept.weight / kept.weight[0], _SAME).all():
        what = "The tree was fitted with other weights: give its sample_weight as weights."
    elif not (_close(found.mean, kept.mean, _SAME) | np.isnan(kept.mean)).all():
        what = "This is not the target that the tree was fitted to: the leaves' means differ."
    else:
        return []
    return [f"{what} It still predicts as scikit-learn does, but is judged by the data given."]
