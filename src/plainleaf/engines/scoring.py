"""`score`, `actual_vs_expected` and `augment`, for data that stays in its engine.

The engine adds up every row. What needs the rows in order, or one by one, is taken from a sample.
"""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from plainleaf.checks.drift.leaf_tests import LeafTotals
from plainleaf.checks.score.rivals import CONSTANT, LINE, TREE, named_rivals
from plainleaf.checks.score.score_record import Scorecard
from plainleaf.checks.score.scorecard import scorecard, with_blocks
from plainleaf.checks.support.audit import augmented
from plainleaf.data.dataset import Dataset
from plainleaf.engines.batches import LazyEngine
from plainleaf.engines.databases import DatabaseEngine
from plainleaf.engines.engine import Draw, Engine, Query, Routing, double
from plainleaf.engines.row_terms import IS_USABLE, RowTerms, product, unit_deviance
from plainleaf.engines.sampling import Sample
from plainleaf.errors import PlainleafError
from plainleaf.prediction import labelled_rows
from plainleaf.pricing.overall import overall_value
from plainleaf.sql import to_sql
from plainleaf.tree.tree import Tree
from plainleaf.wording.result_tables import Frame


def use_columns_of(tree: Tree, engine: Engine, target: Any, *others: Any) -> None:
    """Those that are absent are left for the usual checks to name."""
    roles = [target if isinstance(target, str) else tree.roles.target, *vars(tree.roles).values()]
    wanted = [*(own.name for own in tree.predictors), *roles, *others]
    found = [engine.head.find(name) for name in wanted if isinstance(name, str)]
    engine.use([*filter(None, found)] or engine.head.names[:1])
    engine.read_as(tree.predictors)


def score_in_engine(
    tree: Tree, engine: Engine, against: Any, target: Any, by: Any, bins: int
) -> Scorecard:
    rivals, by = named_rivals(against), [by] if isinstance(by, str) else list(by or ())
    use_columns_of(tree, engine, target, *rivals.values(), *by)
    if engine.fits_in_memory:
        return scorecard(tree, engine.whole(), against, target, by, bins)
    if not all(isinstance(own, str) for own in rivals.values()):
        raise engine.too_large_for("A list of values in `against`")
    columns = {model: engine.head.require(name) for model, name in rivals.items()}
    terms, sample = _sampled(tree, engine, target, tuple(columns.values()))
    card = scorecard(tree, engine.named(sample.frame, engine.columns), against, target, by, bins)

    per_exposure = " / e" if tree.roles.exposure else ""
    constant = overall_value(tree)
    if constant != constant:
        raise engine.too_large_for("Scoring a model that does not know its training mean")
    values = {TREE: "value", LINE: "line", CONSTANT: double(constant)}
    if tree.roles.offset:
        sign = "*" if tree.loss.link.is_log else "+"
        values = {model: f"(o {sign} {own}){per_exposure}" for model, own in values.items()}
    values |= {m: f"CAST({engine.alias(c)} AS DOUBLE){per_exposure}" for m, c in columns.items()}
    models = card.table["model"].to_list()
    centre = float(np.average(card.lift["actual"], weights=card.lift["weight"]))
    predicted = {
        f"p{k}": f"CASE WHEN {IS_USABLE} THEN {own} END"
        for k, own in enumerate([*map(values.get, models), double(centre)])
    }
    sums = terms.sums | {"w": "w", "wy": "w * y"}
    for p in predicted:
        deviance = unit_deviance(tree.loss, "y", p)
        if tree.loss.link.is_log:  # a prediction of zero is right, or else infinitely wrong
            deviance = f"CASE WHEN {p} > 0 THEN {deviance} ELSE 0 END"
            sums[f"ruled_out_{p}"] = f"CASE WHEN {p} <= 0 AND y <> {p} THEN one ELSE 0 END"
        sums |= {f"squared_{p}": f"w * (y - {p}) * (y - {p})", f"deviance_{p}": f"w * {deviance}"}
        sums |= {f"absolute_{p}": f"w * ABS(y - {p})", f"expected_{p}": f"w * {p}"}
    step = {"y": f"t{per_exposure}", "w": _weight(terms), **predicted}
    routing = _routing(tree, terms, with_line=True)
    totals, notices = _totals(
        terms, Query("Scoring", [*terms.steps, step], ["status"], sums, routing=routing)
    )
    total = totals.row(0, named=True)

    def mean(name: str, k: int) -> float:
        is_infinite = name == "deviance" and total.get(f"ruled_out_p{k}")
        return np.inf if is_infinite else float(total[f"{name}_p{k}"] / total["w"])

    actual, each = total["wy"] / total["w"], range(len(models))
    shift = tree.loss.deviances(np.array([actual]), np.array([centre]))[0]
    spread = mean("deviance", len(models)) - shift
    exact = {
        "rmse": [np.sqrt(mean("squared", k)) for k in each],
        "mae": [mean("absolute", k) for k in each],
        "deviance": [mean("deviance", k) for k in each],
        "explained": [1 - mean("deviance", k) / spread if spread > 0 else None for k in each],
        "actual_over_expected": [actual / e if (e := mean("expected", k)) else None for k in each],
    }
    table = card.table.with_columns(pl.Series(name, own, pl.Float64) for name, own in exact.items())
    notice = (
        f"{engine.title} measured the scores on all {int(total['n']):,} rows. Gini, the "
        f"differences and the tables of bins rest on a random sample of {card.rows:,}."
    )
    notices = [*notices, *card.notices, notice]
    card = replace(card, table=Frame(table), rows=int(total["n"]), groups=None, notices=(*notices,))
    return with_blocks(tree, card)


def drift_in_engine(tree: Tree, engine: Engine, target: Any) -> tuple[Dataset, LeafTotals | None]:
    """Rows for `measure_drift` and, if they are only a sample, the totals of all the rows."""
    use_columns_of(tree, engine, target)
    if engine.fits_in_memory:
        return labelled_rows(tree, engine.whole(), target), None
    terms, sample = _sampled(tree, engine, target)
    rows = labelled_rows(tree, engine.named(sample.frame, engine.columns), target)
    roles, loss = terms.roles, tree.loss
    u = "u" if roles.weights else None
    weight = fitted_weight = _weight(terms)
    amount = product(u, "(t - o)" if roles.offset else "t")
    if roles.offset and loss.link.is_log:  # as `as_corrections`, then `weighted_by_totals`
        fitted_weight += f" * POWER({'o / e' if roles.exposure else 'o'}, {double(2 - loss.power)})"
        u = None if roles.exposure and not loss.counts_events else u
        weight, amount = product(u, "o"), product(u, "t")
    sums = terms.sums | {"weight": weight, "fitted_weight": fitted_weight, "actual": amount}
    sums["offset_sum"] = product(u, "o") if roles.offset else "0 * one"
    query = Query("Adding up", terms.steps, ["status", "leaf"], sums, routing=_routing(tree, terms))
    totals, notices = _totals(terms, query)
    node = totals["leaf"].to_numpy()
    leaf = tree.splits.leaf_number[node] - 1
    n, by_totals, fitted, actual, offset = (
        totals[name].to_numpy() for name in ("n", "weight", "fitted_weight", "actual", "offset_sum")
    )
    expected = by_totals * tree.value[node]
    found = LeafTotals.of(
        tree, leaf, n, by_totals, fitted, actual, expected, actual - expected, offset
    )
    notice = (
        f"{engine.title} added up all {int(n.sum()):,} rows. How much they scatter, and the share "
        f"outside the training data, were measured on a random sample of {len(rows):,}."
    )
    return replace(rows, notices=(*notices, *rows.notices, notice)), found


def augment_in_engine(tree: Tree, engine: Engine, rates: bool, exposure: Any, offset: Any) -> Any:
    """A lazy frame of the same engine."""
    if exposure is not None or offset is not None:
        raise PlainleafError(
            f"For data in {engine.title}, exposure= and offset= cannot be given. Add them to the "
            "data as columns, under the names that they had in training."
        )
    if isinstance(engine, DatabaseEngine):
        name = f"plainleaf_{os.urandom(6).hex()}"
        return engine.queried(to_sql(tree, engine.dialect, name, rates=rates), name)
    if not isinstance(engine, LazyEngine):
        raise PlainleafError(
            "This file is too large for memory. Score it into a new file with "
            "`plainleaf predict MODEL DATA -o OUTPUT`, or pass polars.scan_csv(path)."
        )

    def with_audit(batch: pl.DataFrame) -> Any:
        return augmented(tree, batch, rates)

    schema = with_audit(engine.first_rows).schema
    # A filter or a choice of columns may name the added ones, so neither can go ahead of us.
    return engine.frame.map_batches(
        with_audit,
        schema=schema,
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
    )


def _sampled(
    tree: Tree, engine: Engine, target: Any, labels: tuple[str, ...] = ()
) -> tuple[RowTerms, Sample]:
    if tree.leaf_model.is_linear:
        raise engine.too_large_for("A model with linear leaves")
    if not isinstance(target, str | None):
        raise engine.too_large_for("A list of values as target")
    head, own = engine.head, tree.roles
    roles = replace(
        own,
        target=head.require(target or own.target, "target column"),
        weights=own.weights and head.find(own.weights),
        exposure=own.exposure and head.require(own.exposure, "exposure column"),
        offset=own.offset and head.require(own.offset, "offset column"),
    )
    groups = own.groups and head.find(own.groups)
    terms = RowTerms.reading(engine, roles, tree.loss, "leave_out", labels)
    return terms, Sample.of(terms, Draw(0, groups))


def _weight(terms: RowTerms) -> str:
    return product("u" if terms.roles.weights else None, "e" if terms.roles.exposure else None)


def _routing(tree: Tree, terms: RowTerms, with_line: bool = False) -> Routing:
    engine, line = terms.engine, tree.evidence.line if with_line else None
    tree.require_values(tree.splits.leaves)
    predictors = tuple(
        replace(own, name=engine.head.find(own.name) or own.name) for own in tree.predictors
    )
    routing = Routing(predictors, tree.splits, {}, tree.value, line)
    factors = [predictors[j].name for j in routing.needed if predictors[j].has_levels]
    if factors and isinstance(engine, DatabaseEngine):
        return replace(routing, spellings=engine.distinct(factors, terms.steps, IS_USABLE))
    return routing


def _totals(terms: RowTerms, query: Query) -> tuple[pl.DataFrame, list[str]]:
    totals = terms.engine.totals(query)
    assert totals is not None
    usable, _, notices = terms.usable(totals)
    return usable, notices
