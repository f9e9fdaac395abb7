"""A fit in an engine: sample, try cells, fall back on the sample, and add the evidence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.containers import is_sequence
from plainleaf.data.dataset import Dataset, Roles
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.training import declared_categories, resolved_names, training_set
from plainleaf.engines.engine import Draw, Engine
from plainleaf.engines.from_cells import fit_cells
from plainleaf.engines.from_sample import fit_sample
from plainleaf.engines.measured import Job, Measured
from plainleaf.engines.row_terms import RowTerms
from plainleaf.engines.sampling import Sample
from plainleaf.engines.sums import Summing
from plainleaf.evidence.gathering import survey, with_evidence
from plainleaf.growing import cautions
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.own_folds import are_own_folds
from plainleaf.growing.preparation import capped
from plainleaf.growing.requirements import check_fit, leak_notices, refuse_unused_exposure
from plainleaf.tree.corrections import as_corrections
from plainleaf.tree.gaps import measure_gaps
from plainleaf.tree.options import Options
from plainleaf.tree.ranges import measure_leaf_ranges
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree

_ROLES = ("target", "weights", "exposure", "offset", "groups", "forward_by")


def use_columns(engine: Engine, columns: Mapping[str, Any], folds: Any) -> dict[str, Any]:
    """Read only what a fit needs. Returns `columns`, the arguments of `training_set`, to suit."""
    head, predictors, exclude = engine.head, columns["predictors"], columns["exclude"]
    unwanted = [] if exclude is None else resolved_names(head, exclude)
    chosen = head.names if predictors is None else resolved_names(head, predictors)
    roles = {role: columns[role] for role in _ROLES} | {"folds": folds}
    named = [head.require(own, f"{k} column") for k, own in roles.items() if isinstance(own, str)]
    named += declared_categories(head, columns["categorical"])
    wanted = [name for name in chosen if predictors is not None or name not in unwanted]
    engine.use([*wanted, *named])
    return {**columns, "exclude": [name for name in unwanted if name in engine.columns]}


def fit_in_engine(
    engine: Engine, columns: Mapping[str, Any], given: Mapping[str, Any], threads: int | None
) -> Tree:
    """`given` holds the options, not yet checked."""
    folds = given["folds"]
    own_folds = {"folds": Options.folds, "own_folds": True} if are_own_folds(folds) else {}
    options = Options(**{**given, **own_folds}).checked()
    _refuse_what_needs_memory(engine, columns, folds, options)
    head, loss = engine.head, options.fitted_loss
    roles = Roles(**{role: head.require(own) for role in _ROLES if (own := columns[role])})
    fold_column = head.require(folds) if isinstance(folds, str) else None
    labels = tuple(filter(None, (roles.groups, fold_column)))
    declared = declared_categories(head, columns["categorical"])
    engine.read_as(Predictor(name, Kind.CATEGORICAL) for name in (*declared, *labels))
    terms = RowTerms.reading(engine, roles, loss, columns["no_exposure"], labels)
    draw = Draw(options.seed, roles.groups)
    sample = Sample.of(terms, draw)

    rows = training_set(engine.named(sample.frame, engine.columns), **columns)
    if columns["predictors"] is None:
        refuse_unused_exposure(rows, options)
    check_fit(rows, replace(options, min_leaf=1))  # `Portfolio` checks that on all the rows
    restated = capped(as_corrections(rows, loss), options.cap)
    centre = float(np.float32(np.average(restated.y, weights=restated.weight)))
    summing = Summing(terms, centre, options.cap, options.is_cross_validated)
    job = Job(engine, options, summing, sample, rows, draw, fold_column, threads)
    measured = fit_cells(job) or fit_sample(job)
    return _with_evidence(job, measured)


def _refuse_what_needs_memory(
    engine: Engine, columns: Mapping[str, Any], folds: Any, options: Options
) -> None:
    refused = {
        'leaves="linear"': options.leaves != "constant",
        f'search="{options.search}"': options.search != "greedy",
        "forward_by": columns["forward_by"] is not None,
        "A splitter or a list as folds": are_own_folds(folds) and not isinstance(folds, str),
        **{f"A list of values as {role}": is_sequence(columns[role]) for role in _ROLES},
    }
    for what, is_given in refused.items():
        if is_given:
            raise engine.too_large_for(what)


def _with_evidence(job: Job, measured: Measured) -> Tree:
    """The in-memory evidence from the spare rows of the sample, then whatever is known exactly."""
    engine, tree, portfolio = job.engine, measured.tree, measured.portfolio
    rows = measured.sample.take(np.arange(len(measured.sample))[-job.sample.spare :])
    restated, leaf = as_corrections(rows, tree.loss), find_leaves(tree.splits, rows.x)
    remark = (
        f"{measured.remark} The comparison line, the intervals and the check for unusual "
        f"combinations rest on a random sample of {len(rows):,} rows."
    )
    corners = np.vstack(measured.corners)
    spanned = Dataset(tree.predictors, corners, np.zeros(len(corners)))
    leaf_of_corner = np.tile(measured.leaf, len(measured.corners))
    leaks = leak_notices(Grower(capped(restated, job.options.cap), job.options, job.threads))
    tree = tree.with_provenance(
        rows_left_out=portfolio.rows_left_out,
        notices=(
            *leaks,
            *portfolio.notices,
            *job.rows.notices,
            *cautions.column_notices(tree, rows),
            *cautions.alpha_notices(job.options, portfolio.total("wa")),
        ),
        remarks=(remark, *cautions.guard_remarks(tree, measured.sample, job.options)),
    )
    held_out = tree.value[leaf] if job.options.is_cross_validated else None
    found = replace(survey(restated, tree.loss, tree.splits, job.threads), gaps=None)
    tree = with_evidence(tree, rows, leaf, held_out, job.threads, found, rows.groups)
    tree = tree.with_evidence(
        ranges=measured.ranges,
        leaf_ranges=measure_leaf_ranges(tree.splits, spanned, leaf_of_corner),
        gaps=measure_gaps(spanned, measured.ranges) if measured.is_exact else None,
        exposure_range=portfolio.exposure_range,
        leaf_rss=_leaf_rss(measured),
    )
    predictors = tuple(
        replace(engine.spelled(own), was_empty=own.was_empty and bool(low == np.inf))
        for own, low in zip(tree.predictors, measured.ranges.low, strict=True)
    )
    return replace(tree, predictors=predictors)


def _leaf_rss(measured: Measured) -> Floats | None:
    tree = measured.tree
    if tree.loss.is_squared:
        return None
    sums, value = measured.sums.by_node(tree.splits, measured.leaf), tree.value
    squares = sums["utt"] - 2 * value * sums["utb"] + value * value * sums["ubb"]
    return np.maximum(squares, 0)[tree.splits.leaves]
