"""Linear leaves: a tree with an equation in each leaf."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.growing.crossval import size_choices
from plainleaf.growing.folds import shuffled_ranks
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.grown import Grown
from plainleaf.growing.linear import sizing
from plainleaf.growing.linear.growth import MOST_LEAVES, LinearTree, grow
from plainleaf.growing.linear.leaf_design import MOST_LEVELS, LeafDesign, design_of
from plainleaf.growing.linear.readable_equations import equation_of, term_effects
from plainleaf.growing.linear.ridge import Fit
from plainleaf.growing.requirements import guard_notices, leak_notices
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import LinearLeaves
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Provenance, Pruning
from plainleaf.tree.regions import leaf_regions
from plainleaf.tree.tree import Tree


def fit_linear_leaves(
    data: Dataset, options: Options, fold_of_row: Ints | None = None, threads: int | None = None
) -> tuple[Tree, Indices, Floats | None]:
    """The tree, each row's leaf, and each row's cross-validated prediction if there is one."""
    # All the work is done in an order that depends only on what the rows hold.
    ranks = shuffled_ranks(data, options.seed)
    order = np.empty_like(ranks)
    order[ranks] = np.arange(len(data))
    design = design_of(data.take(order))

    rule = options.size_rule
    rule = "evidence" if rule == "1se" and options.prune == "auto" else rule
    folds = None
    if rule in ("evidence", "min", "1se") and len(data) > 1:
        folds = np.arange(len(data)) % options.folds if fold_of_row is None else fold_of_row[order]
    full = grow(design, np.arange(len(data)), options, cautious=folds is not None)
    pruning, splitting, held_out = _sized(design, full, options, rule, folds, threads)

    fits = [full.fits[node] for node in np.flatnonzero(full.splits.kept_by(splitting))]
    grown = Grown.routed(full.splits.pruned(splitting), Loss(), data)
    tree = Tree(
        data.predictors,
        grown.splits,
        _equations(design, grown, fits, data),
        roles=data.roles,
        evidence=Evidence(grown.stats),
        provenance=Provenance(
            pruning=pruning,
            options=options,
            rows_left_out=data.rows_left_out,
            notices=(*leak_notices(Grower(data, options, threads)), *data.notices),
            remarks=(*_remarks(data, full, pruning), *guard_notices(data, options, grown.splits)),
        ),
    )
    return tree, grown.leaf_of_row(), None if held_out is None else held_out[ranks]


def _sized(
    design: LeafDesign,
    tree: LinearTree,
    options: Options,
    rule: float | str,
    fold_of_row: Ints | None,
    threads: int | None,
) -> tuple[Pruning, Bools, Floats | None]:
    """The pruning table, the nodes that split at the chosen size, and its held-out predictions."""
    sequence, held_out = sizing.sequence_of(tree), None
    # As for any tree, errors are relative to the RSS about the mean, not about the root's equation.
    root = float(design.w @ (design.y - tree.fits[0].mean) ** 2) or 1.0
    last = len(sequence.leaves) - 1
    pruning = Pruning(
        sequence.leaves, sequence.alpha / root, sequence.deviance / root, last, "none"
    )
    if fold_of_row is not None:
        folds = sizing.grow_folds(design, options, sequence, fold_of_row, threads)
        error, standard_error = sizing.fold_errors(design, folds, last + 1)
        by_min, by_1se = size_choices(error, standard_error)
        # Each split has passed a test already, so by default it goes only if it clearly does harm.
        largest = last - size_choices(error[::-1], standard_error[::-1])[1]
        pruning = replace(
            pruning,
            chosen={"evidence": largest, "min": by_min, "1se": by_1se}[str(rule)],
            rule=str(rule),
            cv_error=error / root,
            cv_se=standard_error / root,
            folds=len(folds),
            by_min=by_min,
            by_1se=by_1se,
        )
        held_out = sizing.held_out(design, folds, pruning.chosen)
    elif not isinstance(rule, str):
        alpha = rule / design.y_scale / design.y_scale / float(design.data.weight_or_ones.max())
        pruning = replace(pruning, chosen=sequence.position_for(alpha), rule="alpha")
    return pruning, sequence.splitting(pruning.chosen), held_out


def _equations(design: LeafDesign, grown: Grown, fits: list[Fit], data: Dataset) -> LinearLeaves:
    splits, by_node, gains = grown.splits, {}, np.zeros(len(data.predictors))
    regions = leaf_regions(splits, data.predictors)
    unit = design.y_scale * design.y_scale * float(data.weight_or_ones.max())
    for node, region in zip(splits.leaves.tolist(), regions, strict=True):
        rows = grown.source[grown.first_row[node] : grown.first_row[node + 1]]
        by_node[node] = equation_of(design, fits[node], region, data.x[rows])
        if (effects := term_effects(design, fits[node])).any():
            fall = float(grown.stats.deviance[node]) - fits[node].rss * unit
            gains += max(fall, 0) * (effects / effects.sum())
    return LinearLeaves.at_leaves(grown.stats.mean, by_node, tuple(gains.tolist()))


def _remarks(data: Dataset, full: LinearTree, pruning: Pruning) -> list[str]:
    validated = pruning.cv_error is not None
    remarks = [
        f"{predictor.name!r} has {len(predictor.levels):,} levels; only its {MOST_LEVELS} commonest"
        " can have offsets of their own."
        for predictor in data.predictors
        if len(predictor.levels) > MOST_LEVELS
    ]
    if validated and len(full.splits.leaves) == MOST_LEAVES == pruning.leaves[pruning.chosen]:
        remarks.append(
            f"Growth stopped at {MOST_LEAVES} leaves. For more, give max_leaves (--max-leaves)."
        )
    if validated and len(data) * (1 - 1 / pruning.folds) > sizing.FOLD_ROWS:
        remarks.append(
            f"Each fold's tree was grown on a sample of {sizing.FOLD_ROWS:,} rows, so the"
            " cross-validated error and the size lean to the cautious side."
        )
    return remarks
