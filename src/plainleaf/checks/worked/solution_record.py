"""The worked solution as one record, which its text and its JSON both come from."""

import math
from numbers import Real

from plainleaf.checks.worked.cut_choices import candidate_cuts, greedy_comparison
from plainleaf.checks.worked.exact_sums import Number, as_written
from plainleaf.checks.worked.formulas import number
from plainleaf.checks.worked.records import Branch, Leaf, Worked
from plainleaf.checks.worked.working import Working
from plainleaf.errors import PlainleafError
from plainleaf.tree.options import whole_number
from plainleaf.tree.regions import leaf_regions
from plainleaf.wording.conditions import rule_text, side_text

NODES_RECORDED = 1000


def worked_record(work: Working, node: int | None, constant: float | None) -> Worked:
    tree, pruning = work.tree, work.tree.provenance.pruning
    at = 1 if node is None else whole_number("node", node, 1)
    if at > len(tree.splits):
        raise PlainleafError(f"There is no node {at:,}: they run from 1 to {len(tree.splits):,}.")
    a = _constant(work, constant)
    has_cuts = work.data is not None or node is not None
    count, ties, candidates = candidate_cuts(work, at - 1) if has_cuts else (0, 0, ())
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
        greedy=greedy_comparison(work),
        pruning=tuple(steps),
        n_pruning_steps=n_steps,
        is_other_data=work.is_other_data,
        notices=_notices(work),
    )


def _constant(work: Working, given: float | None) -> Number:
    """The user's constant; or else a round number near the means, but none of them."""
    loss = work.tree.loss
    least = 0 if loss.link.is_log else -math.inf
    if given is None:
        leaves = work.tree.splits.leaves[:NODES_RECORDED]
        means = [float(mean) for mean in work.sums.mean[leaves] if mean == mean]
        middle = sum(mean / len(means) for mean in means)
        step = 10.0 ** (math.floor(math.log10(abs(middle))) - 1) if abs(middle) > 1e-290 else 1.0
        step = max(step, 1.0) if abs(middle) >= 2 else step
        nearby = (float(f"{(round(middle / step) + k) * step:.6g}") for k in range(len(means) + 2))
        given = next((a for a in nearby if a not in means and a > least), 1.0)
    if isinstance(given, bool) or not isinstance(given, Real) or not abs(given) < math.inf:
        raise PlainleafError(f"constant must be a finite number, not {given!r}.")
    if float(given) <= least:
        raise PlainleafError(f"Under {loss.name} loss, constant must be above 0.")
    return as_written(float(given)) if work.in_fractions else float(given)


def _leaves(work: Working, constant: Number) -> tuple[Leaf, ...]:
    tree = work.tree
    nodes = tree.splits.leaves[:NODES_RECORDED].tolist()
    regions = zip(nodes, leaf_regions(tree.splits, tree.predictors), strict=False)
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
        for index, (node, region) in enumerate(regions)
    )


def _branch(work: Working, node: int) -> Branch:
    tree = work.tree
    return Branch(
        **vars(work.node(node)),
        test=side_text(tree.splits.at(node), True, tree.predictors),
        left_rss=work.node(node + 1).rss,
        right_rss=work.node(tree.splits.right[node]).rss,
    )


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
