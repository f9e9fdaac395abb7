"""The cuts that a node could have made, and where greedy growth would make another."""

import math
from dataclasses import replace

import numpy as np

from plainleaf.checks.worked.cut_scan import Cut, Scan, scan
from plainleaf.checks.worked.exact_sums import node_sums
from plainleaf.checks.worked.records import CandidateCut, Greedy, GreedyDifference, NodeWork
from plainleaf.checks.worked.working import Working
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.splits import Splits
from plainleaf.wording.conditions import side_text

_NODES_COMPARED = 30
_VALUES_COMPARED = 5_000_000


def candidate_cuts(work: Working, node: int) -> tuple[int, int, tuple[CandidateCut, ...]]:
    """How many cuts there are, how many tie with the winner, and those worth listing."""
    rows, found = _scan(work, node)
    return found.count, found.ties, tuple(_tried(work, rows, cut) for cut in found.cuts)


def _scan(work: Working, node: int) -> tuple[Dataset, Scan]:
    if work.data is None:
        raise PlainleafError("The candidate cuts need the training rows. Give the data.")
    rows = work.data if node == 0 else work.data.take(work.rows_at(node))
    min_leaf = work.options.smallest_leaf(len(work.data))
    return rows, scan(rows, work.options, min_leaf, guarded_columns(work.data, work.options))


def _tried(work: Working, rows: Dataset, cut: Cut) -> CandidateCut:
    tree, stump = work.tree, Splits.from_preorder([cut.split, None, None])
    sums = node_sums(stump, tree.loss, rows, find_leaves(stump, rows.x), work.in_fractions)
    whole, left, right = (NodeWork.of(sums, node) for node in range(3))
    return CandidateCut(
        predictor=tree.predictors[cut.split.predictor].name,
        cut=cut.split.cut,
        test=side_text(cut.split, True, tree.predictors),
        n_left=left.n,
        n_right=right.n,
        mean_left=left.mean,
        mean_right=right.mean,
        rss_left=left.rss,
        rss_right=right.rss,
        rss=left.rss + right.rss,
        gain=whole.gain,
        verdict=cut.verdict,
        is_handicapped=cut.is_handicapped,
    )


def greedy_comparison(work: Working) -> Greedy | None:
    tree, splits, data = work.tree, work.tree.splits, work.data
    grew_greedily = tree.provenance.origin == "fitted" and work.options.search == "greedy"
    if data is None or grew_greedily or tree.n_leaves == 1 or not data.y.any():
        return None
    nodes = splits.branches[np.argsort(splits.depth[splits.branches], kind="stable")]
    spent = np.cumsum(work.sums.n[nodes]) * len(tree.predictors)
    nodes = nodes[: min(_NODES_COMPARED, 1 + np.count_nonzero(spent < _VALUES_COMPARED))]
    differences = tuple(filter(None, (_difference(work, node) for node in sorted(nodes.tolist()))))

    options = replace(work.options, prune="none", cp=None, search="greedy", time_limit=None)
    fitted = fit_tree(data, replace(options, max_depth=splits.height, max_leaves=None))
    sums = node_sums(fitted.tree.splits, tree.loss, data, fitted.leaf_of_row, work.in_fractions)
    rss = sum(sums.deviance[fitted.tree.splits.leaves].tolist())
    return Greedy(len(nodes), differences, splits.height, fitted.tree.n_leaves, rss)


def _difference(work: Working, node: int) -> GreedyDifference | None:
    """None if the greedy cut parts the node's rows as the tree does."""
    splits, (rows, found) = work.tree.splits, _scan(work, node)
    winner = next((cut for cut in found.cuts if cut.verdict == "winner"), None)
    if winner is None:
        return None
    goes_left = work.leaf_of_row[work.rows_at(node)] < splits.right[node]
    stump = Splits.from_preorder([winner.split, None, None])
    agrees = (find_leaves(stump, rows.x) == 1) == goes_left
    if agrees.any() == agrees.all():
        return None
    greedy, test = _tried(work, rows, winner), side_text(splits.at(node), True, rows.predictors)
    rss = work.node(node + 1).rss + work.node(splits.right[node]).rss
    is_tie = math.isclose(work.node(node).gain, greedy.gain, rel_tol=TIE_TOLERANCE)
    excess = 0 if is_tie else rss - greedy.rss
    return GreedyDifference(node + 1, test, rss, greedy.test, greedy.rss, excess, is_tie)
