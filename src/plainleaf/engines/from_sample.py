"""The other way: grow on a sample, and have the engine measure that tree on every row."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.engines.batches import SampleEngine
from plainleaf.engines.engine import Query, Routing
from plainleaf.engines.held_out import HeldOutSums, Tested
from plainleaf.engines.measured import Job, Measured, Portfolio, sized
from plainleaf.engines.row_terms import IS_USABLE
from plainleaf.engines.sampling import refuse_infinite, with_every_level
from plainleaf.engines.sums import Sums
from plainleaf.growing.crossval import Lifetimes
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.minimums import LeafMinimum
from plainleaf.growing.preparation import capped
from plainleaf.growing.pruning import PruningSequence, weakest_link_sequence
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.ranges import Ranges, column_extremes
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import NodeStats
from plainleaf.tree.tree import Tree

MOST_LEAVES = 4096  # engines slow down on a larger tree
_PARTS = 10  # of the groups left out, whose scatter gives a standard error


def fit_sample(job: Job) -> Measured:
    engine, options, terms = job.engine, job.options, job.summing.terms
    factors = [predictor.name for predictor in job.rows.predictors if predictor.has_levels]
    spellings = engine.distinct(factors, terms.steps, IS_USABLE) if factors else {}
    sample = with_every_level(engine, job.rows, job.sample.frame, spellings)
    # The rows from which intervals are measured must not have been grown on.
    grown_on = len(sample) - job.sample.spare if options.is_cross_validated else len(sample)
    rows = sample.take(np.arange(grown_on))
    rows = capped(as_corrections(rows, options.fitted_loss), options.cap)
    # If the other rows share the sample's groups, they would approve of any size.
    is_sized_in_sample = options.is_cross_validated and job.sample.parts_groups
    sample_pruning = None
    if is_sized_in_sample:
        own_tree = fit_tree(rows, replace(options, cap=None), threads=job.threads).tree
        splits, was_cut = _few_enough(own_tree.splits, own_tree.evidence.stats)
        sample_pruning = None if was_cut else own_tree.provenance.pruning
        options = replace(options, prune="none")
    else:
        splits, was_cut = _grown(job, rows)

    query = _measuring(job, Routing(sample.predictors, splits, spellings))
    everything = engine.totals(query)
    assert everything is not None
    totals, left_out, notices = terms.usable(everything)
    sums, leaf = job.summing.read(totals), _leaves(totals)
    portfolio = Portfolio.of(sums, totals, rows, options, left_out, notices)
    cells = sums.as_cells(np.empty((len(leaf), 0)), sample)
    whole = portfolio.valued(splits, cells, leaf)
    allowed = _allowed(whole, portfolio.least)
    sequence, validation = _sequence(whole, allowed), None
    if options.is_cross_validated:
        own = SampleEngine(engine, job.sample.frame.head(grown_on)).totals(query)
        assert own is not None
        sequence, validation = _validated(job, whole, allowed, portfolio, totals, own)

    def leaves_after(splitting: Bools) -> Indices:
        return (np.cumsum(splits.kept_by(splitting)) - 1).astype(np.int32)[leaf]

    def finished(splitting: Bools | None) -> Tree:
        splitting = allowed if splitting is None else splitting & allowed
        smaller = portfolio.valued(splits.pruned(splitting), cells, leaves_after(splitting))
        return portfolio.loaded(smaller)

    tree = sized(finished, sequence, validation, options)
    pruning = tree.provenance.pruning
    splitting = allowed & sequence.splitting(pruning.chosen) if pruning else allowed
    remark = (
        f"The data has too many different rows for memory, so the splits were found on a random "
        f"sample of {grown_on:,}. {engine.title} then measured the tree on all {portfolio.rows:,} "
        "rows: its counts, values, errors, ranges and levels are exact."
    )
    if is_sized_in_sample:
        tree = tree.with_provenance(pruning=sample_pruning)
        remark += " Cross-validation on the sample, with each group kept whole, chose its size."
    elif validation:
        remark += " The rows outside the sample chose its size."
    if was_cut and tree.n_leaves > MOST_LEAVES / 2:
        remark += f" No tree of more than {MOST_LEAVES:,} leaves was tried."
    corners = tuple(_corner(job, totals, sample, side) for side in ("low", "high"))
    ranges = _ranges(job, totals, sample, corners, spellings)
    return Measured(tree, remark, portfolio, sums, leaves_after(splitting), corners, ranges, sample)


def _grown(job: Job, rows: Dataset) -> tuple[Splits, bool]:
    """The splits, and whether there were too many to keep."""
    options, share = job.options, len(rows) / job.engine.rows
    least = LeafMinimum.of(rows, options)
    fewest = max(math.ceil(least.rows * share), min(least.rows, 5))
    grower = Grower(rows, options, job.threads)
    grown = grower.grow(last_use=True, min_leaf=fewest, min_exposure=least.exposure * share)
    return _few_enough(grown.splits, grown.stats)


def _few_enough(splits: Splits, stats: NodeStats | None) -> tuple[Splits, bool]:
    if len(splits.leaves) <= MOST_LEAVES:
        return splits, False
    assert stats
    sequence = weakest_link_sequence(splits, stats)
    largest = int(np.searchsorted(sequence.leaves, MOST_LEAVES, side="right")) - 1
    return splits.pruned(sequence.splitting(largest)), True


def _measuring(job: Job, routing: Routing) -> Query:
    query = job.summing.query("Measuring", ["leaf", "part"])
    sums, minima, maxima = dict(query.sums), dict(query.minima), dict(query.maxima)
    for predictor in routing.predictors:
        column = job.engine.alias(predictor.name)
        sums[f"missing_{column}"] = f"CASE WHEN {column} IS NULL THEN one ELSE 0 END"
        if not predictor.has_levels:
            minima[f"low_{column}"] = maxima[f"high_{column}"] = column
    has_parts = job.draw.by and job.options.is_cross_validated and not job.sample.parts_groups
    draw = job.draw if has_parts else None
    steps = [*query.steps, {"part": f"draw % {_PARTS}" if draw else "CAST(0 AS INT)"}]
    return Query(query.purpose, steps, query.keys, sums, minima, maxima, draw, routing)


def _leaves(totals: pl.DataFrame) -> Indices:
    return totals["leaf"].to_numpy().astype(np.int32)


def _allowed(tree: Tree, least: LeafMinimum) -> Bools:
    """The splits whose two sides, and those of all above them, are large enough in all the rows."""
    splits, stats = tree.splits, tree.evidence.stats
    assert stats
    allowed = ~splits.is_leaf
    for node in np.flatnonzero((stats.n < least.rows) | (stats.weight < least.exposure)).tolist():
        parent = max(splits.parent[node], 0)
        allowed[parent : splits.end[parent]] = False
    return allowed


def _sequence(tree: Tree, allowed: Bools) -> PruningSequence:
    """Of the subtree that is allowed, but by node of the whole tree."""
    stats, kept = tree.evidence.stats, tree.splits.kept_by(allowed)
    assert stats
    own = replace(stats, deviance=stats.deviance[kept], gain=(stats.gain * allowed)[kept])
    sequence = weakest_link_sequence(tree.splits.pruned(allowed), own)
    joins_at = np.full(len(kept), len(sequence.leaves))
    joins_at[kept] = sequence.joins_at
    return replace(sequence, joins_at=joins_at)


def _validated(
    job: Job,
    whole: Tree,
    allowed: Bools,
    portfolio: Portfolio,
    totals: pl.DataFrame,
    of_sample: pl.DataFrame,
) -> tuple[PruningSequence, HeldOutSums]:
    """The sample's own sequence and values, tested on the other rows.

    Their sums are the whole less the sample's. An engine may give its rows in a new order each
    time, so it could not be asked to skip the sample.
    """
    splits, stats, sums = whole.splits, whole.evidence.stats, job.summing.read(of_sample)
    assert stats
    cells = sums.as_cells(np.empty((len(of_sample), 0)), job.rows)
    tree = portfolio.valued(splits, cells, _leaves(of_sample))
    sequence = _sequence(tree, allowed)
    splits_at = sequence.joins_at.astype(np.int32)
    lifetimes = Lifetimes(np.append(np.int32(0), splits_at[splits.parent[1:]]), splits_at)

    def by_node(frame: pl.DataFrame, part: int) -> Sums:
        own = frame.filter(part=part)
        return job.summing.read(own).by_node(splits, _leaves(own))

    outside = [by_node(totals, k).without(by_node(of_sample, k)) for k in totals["part"].unique()]
    parts = [Tested(splits.leaves, tree.value, lifetimes, own) for own in outside]
    sizes = len(sequence.leaves)
    validation = HeldOutSums(parts, sizes, stats.weight[0], 1, job.groups)
    deviance = lifetimes.by_size(stats.deviance, sizes)  # of all the rows, like the tree's own
    alpha = sequence.alpha * (deviance[0] / sequence.baseline if sequence.baseline else 1)
    return replace(sequence, alpha=alpha, deviance=deviance, baseline=deviance[0]), validation


def _corner(job: Job, totals: pl.DataFrame, sample: Dataset, side: str) -> Floats:
    """Each group's least, or greatest, value of each predictor that has no levels."""
    x = np.full((len(totals), len(sample.predictors)), np.nan)
    for j, predictor in enumerate(sample.predictors):
        if not predictor.has_levels:
            column = job.engine.alias(predictor.name)
            values = totals[f"{side}_{column}"]
            refuse_infinite(job.engine, pl.DataFrame({column: values}), [predictor.name])
            x[:, j] = encode({predictor.name: values}, [predictor])[:, 0]
    return x


def _ranges(
    job: Job,
    totals: pl.DataFrame,
    sample: Dataset,
    corners: tuple[Floats, ...],
    spellings: dict[str, pl.Series],
) -> Ranges:
    low, high, missing = column_extremes(np.vstack(corners))
    unseen: list[tuple[int, ...]] = [()] * len(low)
    for j, predictor in enumerate(sample.predictors):
        missing[j] = totals[f"missing_{job.engine.alias(predictor.name)}"].sum()
        if predictor.has_levels:
            codes = encode({predictor.name: spellings[predictor.name].drop_nulls()}, [predictor])
            seen = codes[codes >= 0]
            low[j], high[j] = seen.min(initial=np.inf), seen.max(initial=-np.inf)
            unseen[j] = tuple(np.setdiff1d(np.arange(len(predictor.levels)), seen).tolist())
            if np.isnan(codes).any():  # blank text is missing too, but was not counted
                missing[j] = np.nan
    return Ranges(low, high, missing, tuple(unseen))
