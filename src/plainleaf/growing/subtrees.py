"""Cutting back a finished tree, from the statistics that it carries."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices
from plainleaf.errors import PlainleafError
from plainleaf.growing.cautions import is_about_leaves
from plainleaf.growing.leaf_values import balanced
from plainleaf.growing.pruning import PruningSequence, weakest_link_sequence
from plainleaf.tree.kept_evidence import Evidence
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.options import Allowed, whole_number
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.ranges import LeafRanges
from plainleaf.tree.splits import Splits, starts
from plainleaf.tree.statistics import NodeStats, about_values
from plainleaf.tree.tree import Tree


def pruned(
    tree: Tree, alpha: float | None = None, cp: float | None = None, leaves: int | None = None
) -> Tree:
    """The smallest subtree that is best at `alpha` or `cp`, or the best with that many leaves."""
    if [alpha, cp, leaves].count(None) != 2:
        raise PlainleafError("To prune, give exactly one of alpha, cp and leaves.")
    stats = _statistics_before_balance(tree)
    sequence = weakest_link_sequence(tree.splits, stats)
    if leaves is None:
        name, given = ("cp", cp) if alpha is None else ("alpha", alpha)
        number = Allowed("", number=float).checked(name, given)
        position = sequence.position_for(number * (sequence.baseline if alpha is None else 1))
        splitting = sequence.splitting(position)
    elif (count := whole_number("leaves", leaves, 1)) > tree.n_leaves:
        raise PlainleafError(
            f"leaves is {count:,}, but the tree has only {tree.n_leaves:,}. Pruning cannot add any:"
            " fit again with max_leaves."
        )
    elif count in sequence.leaves:
        splitting = sequence.splitting(int(np.searchsorted(sequence.leaves, count)))
    else:
        splitting = _best_of_size(tree.splits, stats.gain, count)
    if splitting.sum() == tree.n_leaves - 1:
        return tree
    kept, splits = tree.splits.kept_by(splitting), tree.splits.pruned(splitting)
    stats = _of_nodes(stats, kept, splits)
    smaller = replace(
        tree,
        splits=splits,
        leaf_model=ConstantLeaves(tree.value[kept]),
        evidence=_merged_evidence(tree, splitting, splits),
        provenance=_provenance(tree, splitting, weakest_link_sequence(splits, stats)),
        min_rule_tree=None,
    )
    return balanced(smaller)


def _statistics_before_balance(tree: Tree) -> NodeStats:
    """So that the sequence is the one in the tree's pruning table."""
    stats, own = tree.evidence.stats, tree.provenance
    if tree.leaf_model.is_linear:
        raise PlainleafError(
            "A tree with linear leaves cannot be pruned afterwards, because its branches have no"
            " equations. Fit it again with max_leaves or cp."
        )
    if own.factors:
        raise PlainleafError("A tariff cannot be pruned. Prune its frequency or severity tree.")
    if stats is None or np.isnan(stats.gain).any() or np.isnan(stats.deviance).any():
        raise PlainleafError(
            f"Pruning needs each leaf's count and {tree.loss.total_name}, which this tree does not"
            " carry. Give it data, or state them in its rules."
        )
    value = tree.value / own.cap_load
    return about_values(stats, tree.splits, tree.loss, value / own.balance, before=value)


def _best_of_size(splits: Splits, gain: Floats, leaves: int) -> Bools:
    """Mark the splits of the best subtree of this size, which the sequence skips."""
    best: dict[int, Floats] = {}  # by node: the most that 0, 1, 2, ... splits there can gain
    for node in np.flatnonzero(splits.depth < leaves)[::-1].tolist():
        best[node] = np.zeros(1)
        if not splits.is_leaf[node] and node + 1 in best:
            few, many = sorted((best[node + 1], best[splits.right[node]]), key=len)
            below = np.full(len(few) + len(many) - 1, -np.inf)
            for used, own in enumerate(few):
                part = below[used : used + len(many)]
                np.maximum(part, many + own, out=part)
            best[node] = np.append(0, gain[node] + below)[:leaves]
    splitting, waiting = np.zeros(len(splits), bool), [(0, leaves - 1)]
    while waiting:
        node, count = waiting.pop()
        if count:
            splitting[node] = True
            left, right = best[node + 1], best[splits.right[node]]
            shares = np.arange(min(count, len(left)) - 1, max(count - len(right), 0) - 1, -1)
            gains = left[shares] + right[count - 1 - shares]
            share = int(shares[np.argmax(gains >= gains.max() - TIE_TOLERANCE * abs(gains.max()))])
            waiting += [(node + 1, share), (int(splits.right[node]), count - 1 - share)]
    return splitting


def _of_nodes(stats: NodeStats, kept: Bools, splits: Splits) -> NodeStats:
    stats = NodeStats(**{name: values[kept] for name, values in vars(stats).items()})
    return replace(stats, gain=np.where(splits.is_leaf, 0.0, stats.gain))


def _merged_evidence(tree: Tree, splitting: Bools, splits: Splits) -> Evidence:
    """What was measured for the old leaves, and cannot be merged, is dropped."""
    own, kept = tree.evidence, tree.splits.kept_by(splitting)
    assert own.stats
    new_node = (np.cumsum(kept, dtype=np.int32) - 1).astype(np.int32)
    responses: dict[int, tuple[float, ...]] = {}
    for node, listed in zip(new_node[tree.splits.leaves].tolist(), own.responses, strict=False):
        responses[node] = (*responses.get(node, ()), *listed)
    return replace(
        own,
        stats=_of_nodes(own.stats, kept, splits),
        responses=tuple(responses.values()),
        leaf_ranges=own.leaf_ranges and _merged_ranges(own.leaf_ranges, new_node, splits),
        leaf_rss=None,
        intervals=None,
        intervals_by_weight=None,
        dispersion=None,
    )


def _merged_ranges(own: LeafRanges, new_node: Indices, splits: Splits) -> LeafRanges:
    """A new leaf's path begins the path of each old leaf in it, so all list its predictors."""
    bounds: dict[tuple[int, int], tuple[float, float]] = {}
    on_path = {int(leaf): set(splits.predictor[splits.path_to(leaf)]) for leaf in splits.leaves}
    nodes = np.repeat(new_node, np.diff(own.start)).tolist()
    for node, column, low, high in zip(
        nodes, own.predictor.tolist(), own.low, own.high, strict=True
    ):
        if column in on_path[node]:
            lowest, highest = bounds.get((node, column), (low, high))
            bounds[node, column] = min(lowest, low), max(highest, high)
    owner, predictor = np.array(list(bounds), np.int32).reshape(-1, 2).T.copy()
    counts = np.bincount(owner, minlength=len(splits)).astype(np.int32)
    return LeafRanges(starts(counts), predictor, *np.reshape([*bounds.values()], (-1, 2)).T.copy())


def _provenance(tree: Tree, splitting: Bools, sequence: PruningSequence) -> Provenance:
    own, old = tree.provenance, tree.splits
    kept = old.kept_by(splitting)
    new_node, leaves = np.cumsum(kept) - 1, int(splitting.sum()) + 1
    labels = dict(zip(old.leaves.tolist(), own.leaf_labels, strict=False))
    new_leaves = np.flatnonzero(kept & ~splitting).tolist() if labels else []
    if own.pruning and leaves in own.pruning.leaves:
        chosen = int(np.searchsorted(own.pruning.leaves, leaves))
        pruning = replace(own.pruning, chosen=chosen, rule="afterwards")
    else:
        pruning = sequence.summary(len(sequence.leaves) - 1, "afterwards")
    remark = f"This tree was pruned from one with {tree.n_leaves:,} leaves."
    if tree.evidence.intervals:
        remark += " It has no prediction intervals, since those were measured for that tree."
    return replace(
        own,
        ties=own.ties and own.ties.among(splitting, kept),
        held_back=tuple(int(new_node[node]) for node in own.held_back if splitting[node]),
        pruning=pruning,
        leaf_labels=tuple(labels.get(node, "") for node in new_leaves),
        remarks=(*(text for text in own.remarks if not is_about_leaves(text)), remark),
    )
