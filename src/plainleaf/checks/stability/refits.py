"""The tree, grown again on random halves of its rows.

A mean of half the rows strays from the mean of all by as much as that strays from the truth, so
halves show what another sample would do. Unlike the bootstrap they hold no copies, which a search
would mistake for a pattern.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from plainleaf.arrays import Bools, Ints
from plainleaf.checks.stability.sample import Sample
from plainleaf.errors import PlainleafError
from plainleaf.growing.constant_leaves import ConstantSearch
from plainleaf.growing.fitted import Progress
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.pruning import weakest_link_sequence
from plainleaf.growing.requirements import check_fit
from plainleaf.threads import run_all, thread_count
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree

FEWEST_UNITS = 4
_SPARE_DEPTH = 2  # a refit that is to be pruned may grow this much deeper than the tree


def refit_halves(
    sample: Sample, resamples: int, seed: int, threads: int | None, progress: Progress | None
) -> list[Tree]:
    """Trees that can predict, and carry nothing else. Each pair of them divides the rows."""
    unit_of_row, options = _units(sample), _for_half(sample)
    units = int(unit_of_row.max()) + 1
    if units < FEWEST_UNITS:
        kind = "rows" if sample.groups is None else "groups"
        raise PlainleafError(
            f"Stability needs at least {FEWEST_UNITS} {kind} to resample, and the data has {units}."
        )
    check_fit(sample.data, options)
    is_plain = options.leaves == "constant" and options.search in ("greedy", "optimal")
    grow = (_from_shared_codes if is_plain else _from_scratch)(sample, options, resamples)
    done = count(1)

    def refit(number: int) -> Tree:
        draws = np.random.default_rng([seed, number // 2]).random(units)
        is_first = draws < np.partition(draws, units // 2)[units // 2]
        tree = grow((is_first ^ bool(number % 2))[unit_of_row])
        if progress:
            progress(next(done), resamples)
        return tree

    return run_all(refit, range(resamples), thread_count(30 * sample.data.x.size, threads))


def _units(sample: Sample) -> Ints:
    """Each row's group, or the row itself, numbered in a way that ignores the order of the rows."""
    ranks = sample.ranks
    if sample.groups is None:
        return ranks
    first = np.full(sample.groups.max() + 1, len(ranks))
    np.minimum.at(first, sample.groups, ranks)
    return np.unique(first[sample.groups], return_inverse=True)[1]


def _for_half(sample: Sample) -> Options:
    own = sample.options
    keeps_auto = own.leaves == "linear" and own.min_leaf == "auto"
    return replace(
        own,
        min_leaf="auto" if keeps_auto else max(own.smallest_leaf(len(sample.data)) // 2, 1),
        min_exposure=own.min_exposure and own.min_exposure / 2,
        cp=None,
        cap=None,  # the rows are capped already
    )


def _from_shared_codes(sample: Sample, options: Options, trees: int) -> Callable[[Bools], Tree]:
    """The quick way, which codes the columns once, as cross-validation does."""
    tree, data = sample.tree, sample.data
    is_pruned = sample.options.size_rule != "none" or tree.provenance.pruning is not None
    if is_pruned and options.search == "greedy":
        depth = tree.splits.height + _SPARE_DEPTH
        options = replace(options, max_depth=min(depth, options.max_depth or depth))
    unit = 1.0  # a power of two, so that scaling is exact and no square overflows or vanishes
    if tree.loss.is_squared:
        unit = math.ldexp(1, math.frexp(np.abs(data.y).max())[1] - 1)
    # Under this rule a stated minimum holds unchanged in each fold.
    grower = Grower(replace(data, y=data.y / unit), replace(options, prune="1se"), 1, trees)
    search = ConstantSearch(grower, is_validated=True)
    factor = unit * tree.provenance.balance * tree.provenance.cap_load

    def grow(among: Bools) -> Tree:
        grown = search.grow_fold(among)
        splits, value = grown.splits, grown.value
        if is_pruned:
            sequence = weakest_link_sequence(splits, grown.stats)
            splitting = sequence.splitting(int(np.abs(sequence.leaves - tree.n_leaves).argmin()))
            splits, value = splits.pruned(splitting), value[splits.kept_by(splitting)]
        return Tree(tree.predictors, splits, ConstantLeaves(value * factor))

    return grow


def _from_scratch(sample: Sample, options: Options, trees: int) -> Callable[[Bools], Tree]:
    sized = replace(options, max_leaves=sample.tree.n_leaves, prune="none")

    def grow(among: Bools) -> Tree:
        tree = fit_tree(sample.data.take(among), sized, threads=1, compares=False).tree
        tree = tree.with_values(tree.value * sample.tree.provenance.cap_load)
        return Tree(tree.predictors, tree.splits, tree.leaf_model)

    return grow
