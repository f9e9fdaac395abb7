"""The tree of least RSS at a small depth, by branch and bound over every split."""

import math
from dataclasses import replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, in_name_order
from plainleaf.errors import PlainleafError
from plainleaf.growing.cuts import place_cuts
from plainleaf.growing.greedy.grower import Grower, cut_orders_as_levels
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.growing.grown import Grown
from plainleaf.growing.optimal.problem import LEAF_COST, MANY_LEVELS, Ranked, rank_columns
from plainleaf.growing.optimal.search import Answer, Division, Search
from plainleaf.numbers import exact, percent
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Options
from plainleaf.tree.provenance import Ties
from plainleaf.tree.splits import Split, Splits

DEFAULT_SECONDS = 60.0
MAX_VALUES = 30_000_000
FEW_LEVELS_AT_DEPTH = {1: 12, 2: 12, 3: 8}  # every set of this many levels is tried
_NEARLY_EXACT = 1e-5  # of the root's RSS: below this, the search's tolerance could show


def grow_optimal(grower: Grower, among: Bools | None, threads: int | None) -> Grown:
    """The best tree on the rows marked, or on all. It is never worse than the greedy one."""
    options, depth = grower.options, grower.options.max_depth
    assert depth is not None
    if grower.data.x.size > MAX_VALUES:
        raise PlainleafError(
            f'search="optimal" takes at most {MAX_VALUES:,} values (rows x predictors), and the'
            f" data has {grower.data.x.size:,}. Use fewer predictors, or the greedy search."
        )
    data = grower.data if among is None else grower.data.take(among)
    greedy = grower.grow(among, threads)
    # A factor with very many levels can fit any noise, so it must first have beaten chance.
    left_out = set(guarded_columns(grower.data, options)) - greedy.splits.used
    position = in_name_order(data.predictors, set(range(data.x.shape[1])) - left_out)
    ranked = rank_columns(data, position, grower.limits.min_leaf, FEW_LEVELS_AT_DEPTH[depth])
    search = Search(ranked, depth, _seconds(options, is_fold=among is not None), threads)
    splits, ties = _best_splits(search, data, depth)
    found = Grown.routed(cut_orders_as_levels(splits, data.predictors), greedy.loss, data, ties)
    saving = 1 - _rss(found) / _rss(greedy) if _rss(greedy) else -float(_rss(found) > 0)
    best = greedy if saving < -TIE_TOLERANCE else found
    sentences = [_verdict(options, search.finished, saving), *_scope(data, ranked, depth, left_out)]
    if 0 < _rss(best) < _NEARLY_EXACT * best.stats.deviance[0]:
        sentences.append(f"It cannot see differences below {LEAF_COST:g} of the root's RSS.")
    return replace(best, remarks=(" ".join(sentences),))


def _rss(grown: Grown) -> float:
    return math.fsum(grown.stats.deviance[grown.splits.leaves])


def _time_limit(options: Options) -> float:
    return DEFAULT_SECONDS if options.time_limit is None else options.time_limit


def _seconds(options: Options, is_fold: bool) -> float:
    """Under cross-validation, half of the time goes to the tree and half to the folds."""
    if not options.is_cross_validated:
        return _time_limit(options)
    return _time_limit(options) / 2 / (options.folds if is_fold else 1)


def _best_splits(search: Search, data: Dataset, depth: int) -> tuple[Splits, Ties]:
    nodes: list[Split | None] = []
    tied: list[tuple[int, int, int, float]] = []
    waiting: list[tuple[Ints, int, Answer | None]] = [(np.arange(len(data)), depth, None)]
    while waiting:
        rows, levels, answer = waiting.pop()
        if levels and answer is None:
            answer = search.solve(rows, levels, search.solve(rows, 1) if levels == 2 else None)
        if answer is None or answer.winner is None:
            nodes.append(None)
            continue
        if answer.rival:
            rival, _ = _split_of(data, search.ranked, rows, answer.rival)
            tied.append((len(nodes), answer.ties, rival.predictor, rival.cut))
        split, flipped = _split_of(data, search.ranked, rows, answer.winner)
        nodes.append(split)
        left, (first, second) = answer.winner.left, answer.below or (None, None)
        sides = [(rows[~left], levels - 1, second), (rows[left], levels - 1, first)]
        waiting += sides[::-1] if flipped else sides
    node, others, predictor, cut = np.array(tied, float).reshape(-1, 4).T.copy()
    ties = Ties(node.astype(np.int32), others.astype(np.int32), predictor.astype(np.int32), cut)
    return Splits.from_preorder(nodes), ties


def _split_of(data: Dataset, ranked: Ranked, rows: Ints, division: Division) -> tuple[Split, bool]:
    """The split, and whether its sides were exchanged to put the lower mean of levels left."""
    j, left = ranked.position[division.column], division.left
    values = data.x[rows, j]
    present, is_categorical = ~np.isnan(values), data.predictors[j].kind is Kind.CATEGORICAL
    flipped = False
    if is_categorical:
        means = [np.average(ranked.y[own], weights=ranked.w[own]) for own in (rows[left], rows)]
        flipped = bool(means[0] > means[1] + TIE_TOLERANCE)
        left = left != flipped
    missing_left = None if present.all() else bool(left[present.argmin()])
    low, high = values[left & present], values[~left & present]
    if is_categorical:
        levels = {int(code): side is low for side in (low, high) for code in np.unique(side)}
        return Split(j, levels=levels, missing_left=missing_left), flipped
    return Split(j, _cut_between(data, j, low, high), missing_left=missing_left), flipped


def _cut_between(data: Dataset, j: int, low: Floats, high: Floats) -> float:
    if not len(high):
        return math.inf
    below, above = low.max(keepdims=True), high.min(keepdims=True)
    return float(place_cuts(below, above, np.array([j], np.int32), data.predictors)[0])


def _verdict(options: Options, finished: bool, saving: float) -> str:
    tree = "The tree" if options.size_rule == "none" else "Before pruning, the tree"
    against = f"its RSS is {percent(saving)} below the greedy tree's"
    if saving <= TIE_TOLERANCE:
        against = "the search found no lower RSS than the greedy tree's"
    if finished:
        proven = f"proven optimal at depth {options.max_depth} over the splits searched"
        return f"{tree} is {proven}; {against}."
    return (
        f"Optimality was not proven within the time limit of {exact(_time_limit(options))} s"
        f" (time_limit, --time-limit). {tree} is the best found at depth {options.max_depth}, and"
        f" another run may stop elsewhere; {against}."
    )


def _scope(data: Dataset, ranked: Ranked, depth: int, left_out: set[int]) -> list[str]:
    def names(positions: list[int]) -> str:
        return ", ".join(sorted(repr(data.predictors[j].name) for j in positions))

    many = [ranked.position[column] for column in np.flatnonzero(ranked.kind == MANY_LEVELS)]
    splits = ["every cut of the raw values"]
    if any(data.predictors[j].kind is Kind.CATEGORICAL for j in set(ranked.position) - set(many)):
        which = " of the smaller categories" if many or left_out else ""
        splits.append(f"every set of levels{which}")
    if np.isnan(data.x).any():
        splits.append("either side for missing values")
    scope = [f"The search covers {' and '.join(splits)}, with min_leaf {ranked.min_leaf}."]
    if many:
        scope.append(
            f"With over {FEW_LEVELS_AT_DEPTH[depth]} levels, {names(many)} is cut only along its"
            " levels' order by mean (the node's own order at the last level, the root's above it),"
            " so another set of levels could do better."
        )
    if left_out:
        scope.append(f"Not searched, as its many levels did not beat chance: {names([*left_out])}.")
    return scope
