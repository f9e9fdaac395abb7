"""The worked solution as one record, which its text and its JSON both come from."""

import math
from dataclasses import dataclass
from itertools import islice
from numbers import Real

from plainleaf.checks.worked.exact_sums import Number, as_written
from plainleaf.checks.worked.formulas import number
from plainleaf.checks.worked.working import NodeWork, PruningStep, RowWork, Working
from plainleaf.errors import PlainleafError
from plainleaf.tree.options import whole_number
from plainleaf.tree.regions import leaf_regions
from plainleaf.wording.conditions import rule_text, side_text

NODES_RECORDED = 1000


@dataclass(frozen=True)
class Leaf(NodeWork):
    leaf: int
    rule: str
    value: Number  # what it predicts, unless it has an equation
    rss_of_model: Number  # about what it predicts
    rss_at_constant: Number
    rows: tuple[RowWork, ...]  # none on large data


@dataclass(frozen=True)
class Branch(NodeWork):
    test: str
    left_rss: Number
    right_rss: Number


@dataclass(frozen=True)
class CandidateCut:
    predictor: str
    cut: float  # NaN for a set of levels; infinite for a split on missing values
    test: str
    n_left: float
    n_right: float
    mean_left: Number
    mean_right: Number
    rss_left: Number
    rss_right: Number
    rss: Number
    gain: Number
    verdict: str  # "winner", "tie", "not allowed" or nothing
    is_handicapped: bool


@dataclass(frozen=True)
class GreedyDifference:
    node: int
    test: str
    rss: Number
    greedy_test: str
    greedy_rss: Number
    excess: Number
    is_tie: bool


@dataclass(frozen=True)
class Greedy:
    nodes_checked: int
    differences: tuple[GreedyDifference, ...]
    depth: int  # these three are of the tree that greedy growth makes, as deep as this one
    leaves: int
    rss: Number


@dataclass(frozen=True)
class Worked:
    """Under the other losses, every `rss` is a deviance. Exact figures are Fractions."""

    loss: str
    n: float
    n_leaves: int
    rss: Number  # the training fit of what the leaves predict
    rss_fraction: str | None  # that figure in full, where it is exact
    cv_rss: float | None
    leaves: tuple[Leaf, ...]
    branches: tuple[Branch, ...]
    constant: Number
    node: int
    candidates: tuple[CandidateCut, ...]
    n_candidates: int
    ties: int
    greedy: Greedy | None
    pruning: tuple[PruningStep, ...]
    n_pruning_steps: int
    is_other_data: bool  # not the data that the model was fitted to
    notices: tuple[str, ...]


def worked_record(work: Working, node: int | None, constant: float | None) -> Worked:
    tree, pruning = work.tree, work.tree.provenance.pruning
    at = 1 if node is None else whole_number("node", node, 1)
    if at > len(tree.splits):
        raise PlainleafError(f"There is no node {at:,}: they run from 1 to {len(tree.splits):,}.")
    a = _constant(work, constant)
    has_cuts = work.data is not None or node is not None
    count, ties, candidates = _candidates(work, at - 1) if has_cuts else (0, 0, ())
    n_steps, steps = work.pruning_steps()
    rss, cv_rss = sum(work.leaf_fits), None
    if pruning and pruning.cv_error is not None and tree.evidence.stats:
        cv_rss = float(pruning.cv_error[pruning.chosen] * tree.evidence.stats.deviance[0])
    return Worked(
        loss=tree.loss.name,
        n=work.node(0).n,
        n_leaves=tree.n_leaves,
        rss=rss,
        rss_fraction=None if isinstance(rss, float) else str(rss),
        cv_rss=cv_rss,
        leaves=_leaves(work, a),
        branches=tuple(_branch(work, n) for n in tree.splits.branches[:NODES_RECORDED].tolist()),
        constant=a,
        node=at,
        candidates=candidates,
        n_candidates=count,
        ties=ties,
        greedy=_greedy(work),
        pruning=tuple(steps),
        n_pruning_steps=n_steps,
        is_other_data=work.is_other_data,
        notices=_notices(work),
    )


def _constant(work: Working, given: float | None) -> Number:
    """The user's constant; or else a round number near the means, but none of them."""
    loss = work.tree.loss
    if given is None:
        leaves = work.tree.splits.leaves[:NODES_RECORDED]
        means = [float(mean) for mean in work.sums.mean[leaves] if mean == mean]
        middle = sum(mean / len(means) for mean in means)
        step = 10.0 ** (math.floor(math.log10(abs(middle))) - 1) if abs(middle) > 1e-290 else 1.0
        step = max(step, 1.0) if abs(middle) >= 2 else step
        nearby = (float(f"{(round(middle / step) + k) * step:.6g}") for k in range(len(means) + 2))
        given = next((a for a in nearby if a not in means and (a > 0 or loss.is_squared)), 1.0)
    if isinstance(given, bool) or not isinstance(given, Real) or not abs(given) < math.inf:
        raise PlainleafError(f"constant must be a finite number, not {given!r}.")
    if not loss.is_squared and not float(given) > 0:
        raise PlainleafError(f"Under {loss.name} loss, constant must be above 0.")
    return as_written(float(given)) if work.in_fractions else float(given)


def _leaves(work: Working, constant: Number) -> tuple[Leaf, ...]:
    tree = work.tree
    regions = islice(leaf_regions(tree.splits, tree.predictors), NODES_RECORDED)
    return tuple(
        Leaf(
            **vars(work.node(node)),
            leaf=index + 1,
            rule=rule_text(region, tree.predictors),
            value=work.value(node),
            rss_of_model=work.leaf_fits[index],
            rss_at_constant=work.rss_at(node, constant),
            rows=tuple(work.row_work(node)),
        )
        for index, (node, region) in enumerate(
            zip(tree.splits.leaves.tolist(), regions, strict=False)
        )
    )


def _branch(work: Working, node: int) -> Branch:
    tree = work.tree
    return Branch(
        **vars(work.node(node)),
        test=side_text(tree.splits.at(node), True, tree.predictors),
        left_rss=work.node(node + 1).rss,
        right_rss=work.node(tree.splits.right[node]).rss,
    )


def _candidates(work: Working, node: int) -> tuple[int, int, tuple[CandidateCut, ...]]:
    predictors, (scan, tried) = work.tree.predictors, work.candidates(node)
    rows = []
    for own in tried:
        cut, left, right = own.cut, own.left, own.right
        verdict = "winner" if cut is scan.winner else "tie" if cut.is_best else ""
        rows.append(
            CandidateCut(
                predictors[cut.split.predictor].name,
                cut.split.cut,
                side_text(cut.split, True, predictors),
                *(left.n, right.n),
                *(left.mean, right.mean, left.rss, right.rss),
                left.rss + right.rss,
                own.gain,
                verdict if cut.is_allowed else "not allowed",
                cut.is_handicapped,
            )
        )
    return scan.count, scan.ties, tuple(rows)


def _greedy(work: Working) -> Greedy | None:
    tree = work.tree
    grew_greedily = tree.provenance.origin == "fitted" and work.options.search == "greedy"
    if work.data is None or grew_greedily or tree.n_leaves == 1 or not work.data.y.any():
        return None
    checked, choices = work.choices()
    differences = tuple(
        GreedyDifference(
            own.node,
            side_text(tree.splits.at(own.node - 1), True, tree.predictors),
            own.own_rss,
            side_text(own.greedy, True, tree.predictors),
            own.greedy_rss,
            0 if own.is_tie else own.own_rss - own.greedy_rss,
            own.is_tie,
        )
        for own in choices
    )
    return Greedy(checked, differences, *work.greedy_tree())


def _notices(work: Working) -> tuple[str, ...]:
    notices = () if work.data is None else work.data.notices
    if not work.is_other_data:
        return notices
    assert work.tree.evidence.stats
    kept, given = work.tree.evidence.stats, work.node(0)
    return (
        *notices,
        "This is not the data that the model was fitted to, so the figures below are not its"
        f" training figures. It has {given.n:,} rows with mean {number(float(given.mean))}, against"
        f" {number(kept.n[0])} with mean {number(kept.mean[0])}, or its leaves' figures differ.",
    )
