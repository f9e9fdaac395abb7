"""The worked solution as one record, which its text and its JSON both come from."""

import math
from collections.abc import Sequence
from numbers import Real

from plainleaf.checks.worked.cut_choices import candidate_cuts, greedy_comparison
from plainleaf.checks.worked.exact_sums import Number, as_written
from plainleaf.checks.worked.formulas import number
from plainleaf.checks.worked.records import Branch, Leaf, Worked
from plainleaf.checks.worked.subtree_costs import SubtreeCosts
from plainleaf.checks.worked.working import Working
from plainleaf.errors import PlainleafError
from plainleaf.summary.measures import deviance_about_mean
from plainleaf.tree.options import Allowed, whole_number
from plainleaf.tree.regions import leaf_regions
from plainleaf.wording.conditions import rule_text, side_text

NODES_RECORDED = 1000
PARTS = ("leaves", "totals", "branches", "constant", "cuts", "greedy", "pruning")


def checked_parts(part: str | Sequence[str] | None) -> Sequence[str]:
    if part is None:
        return PARTS
    asked = part if isinstance(part, list | tuple) and part else [part]
    names = [Allowed("", PARTS).checked("part", name) for name in asked]
    return [name for name in PARTS if name in names]


def worked_record(
    work: Working,
    node: int | None = None,
    constant: float | None = None,
    alpha: float | None = None,
    parts: Sequence[str] = PARTS,
) -> Worked:
    """The slow parts, cuts and greedy, are worked out only if they are among `parts`."""
    tree, pruning = work.tree, work.tree.provenance.pruning
    for name, given, needed in (
        ("node", node, "cuts"),
        ("constant", constant, "constant"),
        ("alpha", alpha, "pruning"),
    ):
        if given is not None and needed not in parts:
            raise PlainleafError(f'{name} is used only by the part "{needed}". Ask for that too.')
    at = 1 if node is None else whole_number("node", node, 1)
    if at > len(tree.splits):
        raise PlainleafError(f"There is no node {at:,}: they run from 1 to {len(tree.splits):,}.")
    a = _constant(work, constant)
    has_cuts = "cuts" in parts and (work.data is not None or node is not None)
    count, ties, candidates = candidate_cuts(work, at - 1) if has_cuts else (0, 0, ())
    sums = work.pruning_sums()
    costs = sums and SubtreeCosts(tree.splits, sums)
    charge = None if alpha is None else _alpha(work, alpha, can_prune=costs is not None)
    subtrees, is_every = costs.at(charge) if costs and charge is not None else ((), False)
    rss, cv_rss = sum(work.leaf_fits), None
    if pruning and pruning.cv_error is not None and tree.evidence.stats:
        cv_rss = float(pruning.cv_error[pruning.chosen] * deviance_about_mean(tree))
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
        greedy=greedy_comparison(work) if "greedy" in parts else None,
        pruning=costs.steps() if costs else (),
        n_pruning_steps=costs.n_steps if costs else 0,
        alpha=charge,
        subtrees=subtrees,
        lists_every_subtree=is_every,
        is_other_data=work.is_other_data,
        notices=_notices(work),
    )


def _alpha(work: Working, given: float, can_prune: bool) -> Number:
    if work.tree.leaf_model.is_linear:
        raise PlainleafError("alpha cannot be used with linear leaves: branches have no equations.")
    if not can_prune:
        raise PlainleafError(
            f"alpha needs the n and {work.tree.loss.total_name} of every leaf. Give the data, or"
            " state them in the rules."
        )
    alpha: float = Allowed("", number=float).checked("alpha", given)
    return as_written(alpha) if work.in_fractions else alpha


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
    tree, load = work.tree, work.tree.provenance.cap_load
    nodes = tree.splits.leaves[:NODES_RECORDED].tolist()
    regions = zip(nodes, leaf_regions(tree.splits, tree.predictors), strict=False)
    return tuple(
        Leaf(
            **vars(work.node(node)),
            leaf=index + 1,
            rule=rule_text(region, tree.predictors),
            value=work.value(node) if load == 1 else float(tree.value[node]),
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
    here, there = (
        f"{own:,.0f} rows with mean {number(float(mean))}"
        for own, mean in ((given.n, given.mean), (kept.n[0], kept.mean[0]))
    )
    difference = f"It has {here}, where training had {there}."
    if here == there or math.isnan(kept.n[0] + kept.mean[0]):
        difference = "Its leaves have other counts, means or errors than in training."
    return (
        *notices,
        "This is not the data that the model was fitted to, so the figures below are not its"
        f" training figures. {difference}",
    )
