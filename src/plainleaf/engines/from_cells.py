"""The exact way: the engine groups rows that share their predictors, and trees grow on those."""

from dataclasses import replace

import numpy as np
import polars as pl

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.encoding import encode
from plainleaf.data.roles import role_column
from plainleaf.data.tables import as_table
from plainleaf.engines.held_out import HeldOutSums, Tested
from plainleaf.engines.measured import Job, Measured, Portfolio, sized
from plainleaf.engines.sampling import refuse_infinite, with_every_level
from plainleaf.errors import PlainleafError
from plainleaf.growing.crossval import Lifetimes
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.grown import Grown
from plainleaf.growing.minimums import LeafMinimum, held_back
from plainleaf.growing.own_folds import MOST_FOLD_LABELS
from plainleaf.growing.pruning import weakest_link_sequence
from plainleaf.growing.row_hash import row_hashes
from plainleaf.threads import run_all, thread_count
from plainleaf.tree.ranges import measure_ranges
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

_MOST_VALUES = 65_534  # in one column of cells, for the grower


def fit_cells(job: Job) -> Measured | None:
    """None if the cells do not fit in memory."""
    engine, options = job.engine, job.options
    names = [predictor.name for predictor in job.rows.predictors]
    if not _may_fit(job) or (totals := _cells_by_fold(job, names)) is None:
        return None
    totals, left_out, notices = job.summing.terms.usable(totals)
    refuse_infinite(engine, totals, names)
    frame = engine.named(totals, names)
    if max(column.alias("").n_unique() for column in frame) > _MOST_VALUES:
        return None
    spellings = {column.name: column for column in frame}
    sample = with_every_level(engine, job.rows, job.sample.frame, spellings)
    x, cell = _distinct_rows(encode(frame, sample.predictors))
    by_fold = job.summing.read(totals)
    sums = by_fold.merged(cell, len(x))
    cells = sums.as_cells(x, sample)
    portfolio = Portfolio.of(by_fold, totals, cells, options, left_out, notices)
    fold = _fold_numbers(job, totals) if options.is_cross_validated else np.zeros(1, int)
    folds = int(fold.max()) + 1 if fold.any() else 0

    def grow(own: Dataset, least: LeafMinimum, threads: int | None) -> Grown:
        grower = Grower(own, options, threads, 1 + folds)
        return grower.grow(last_use=True, min_leaf=least.rows, min_exposure=least.exposure)

    def valued(grown: Grown, own: Dataset) -> Tree:
        return portfolio.valued(grown.splits, own, find_leaves(grown.splits, own.x))

    whole = grow(cells, portfolio.least, job.threads)
    stats = valued(whole, cells).evidence.stats
    assert stats
    sequence = weakest_link_sequence(whole.splits, stats)
    least = portfolio.least.for_folds(whole.splits, whole.stats, replace(options, folds=folds or 2))

    def test(number: int) -> Tested:
        others = by_fold.take(fold != number).merged(cell[fold != number], len(x))
        filled = others["n"] > 0
        own = others.take(filled).as_cells(x[filled], sample)
        tree = valued(grow(own, least, 1), own)
        assert tree.evidence.stats
        share = tree.evidence.stats.weight[0] / stats.weight[0]
        lifetimes = Lifetimes.of(tree.splits, tree.evidence.stats, sequence, share)
        leaf = find_leaves(tree.splits, x[cell[fold == number]], threads=1)
        held_out = by_fold.take(fold == number).by_node(tree.splits, leaf)
        return Tested(tree.splits.leaves, tree.value, lifetimes, held_out)

    validation = None
    if folds:
        parts = run_all(test, range(folds), thread_count(30 * x.size, job.threads))
        validation = HeldOutSums(parts, len(sequence.alpha), stats.weight[0], folds, job.groups)

    def finished(splitting: Bools | None) -> Tree:
        grown = whole if splitting is None else whole.pruned(splitting)
        tree = valued(grown, cells).with_provenance(ties=grown.ties, held_back=held_back(grown))
        return portfolio.loaded(tree)

    tree = sized(finished, sequence, validation, options)
    remark = (
        f"{engine.title} grouped all {portfolio.rows:,} rows into {len(x):,} cells that share "
        "their predictors. The tree and its figures are exact, as if every row had been in memory."
    )
    ranges = replace(measure_ranges(cells), missing=sums["n"] @ np.isnan(x))
    leaf = find_leaves(tree.splits, x)
    return Measured(tree, remark, portfolio, sums, leaf, (x,), ranges, sample, is_exact=True)


def _may_fit(job: Job) -> bool:
    """Judged by the sample, which spares the engine a grouping of nearly all its rows."""
    x, limit = job.rows.x, job.engine.max_rows
    counts = np.unique(row_hashes(x, range(x.shape[1])), return_counts=True)[1]
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    unseen = once * (once - 1) / (2 * (twice + 1))  # Chao's estimate, which errs on the low side
    return bool(len(counts) + unseen <= 1.5 * limit)


def _cells_by_fold(job: Job, names: list[str]) -> pl.DataFrame | None:
    engine = job.engine
    query = job.summing.query("Grouping", [engine.alias(name) for name in names])
    if job.options.is_cross_validated:
        fold = engine.alias(job.fold_column) if job.fold_column else f"draw % {job.options.folds}"
        query = replace(
            query,
            steps=[*query.steps, {"fold": fold}],
            keys=[*query.keys, "fold"],
            draw=None if job.fold_column else job.draw,
        )
    return engine.totals(query, engine.max_rows)


def _fold_numbers(job: Job, totals: pl.DataFrame) -> Ints:
    name = job.fold_column or "fold"
    column = role_column(as_table({name: totals["fold"]}), name, "folds")
    numbers = column.group_codes(np.ones(len(totals), bool)).astype(np.int64)
    if not numbers.any():
        raise PlainleafError("Cross-validation needs at least two different folds or groups.")
    if job.fold_column and numbers.max() >= MOST_FOLD_LABELS:
        raise PlainleafError(
            f"folds has {numbers.max() + 1:,} different labels, too many to grow a tree for each. "
            "Give that column as groups= (--groups) instead."
        )
    return numbers


def _distinct_rows(x: Floats) -> tuple[Floats, Indices]:
    """In order, with each row's position among them."""
    order = np.lexsort(x.T)
    is_new = np.zeros(len(x), bool)
    is_new[0] = True
    for column in x.T:
        own = np.nan_to_num(column[order], nan=np.inf)
        is_new[1:] |= own[1:] != own[:-1]
    cell = np.empty(len(x), np.int32)
    cell[order] = np.cumsum(is_new) - 1
    return x[order[is_new]], cell
