"""Node values and statistics from the text alone: listed responses, or a stated n and RSS."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.errors import PlainleafError
from plainleaf.rules.builder import Built
from plainleaf.rules.statements import NO_FIGURES, Rule, RuleSet
from plainleaf.rules.tokens import error_on
from plainleaf.tree.losses import Loss
from plainleaf.tree.splits import Splits, starts
from plainleaf.tree.statistics import NodeStats, measure_grouped

_LARGEST = 1e100  # so that no square overflows


def stated_values_and_stats(built: Built, rule_set: RuleSet) -> tuple[Floats, NodeStats | None]:
    """NaN where the text does not say. An equation's intercept is not its leaf's value."""
    splits, loss = built.splits, rule_set.loss
    value, figures = np.full(len(splits), np.nan), [NO_FIGURES] * len(splits)
    for node, rule in zip(splits.leaves.tolist(), built.rules, strict=True):
        _check_value(rule, loss)
        value[node] = np.nan if rule.value.terms else rule.value.constant
        figures[node] = rule.figures
    for node in splits.branches.tolist():
        if branch := rule_set.branches.get(built.lines[node]):
            value[node], figures[node] = branch.value.constant, branch.figures

    listed = _listed_stats(splits, built.rules, loss)
    if listed:
        value = np.where(splits.is_leaf & np.isnan(value), listed.mean, value)
    stated = np.array([(own.n, own.weight, own.mean, own.deviance) for own in figures])
    if np.isnan(stated).all():
        return value, listed
    if (np.abs(stated) > _LARGEST).any() or (np.abs(value) > _LARGEST).any():
        raise PlainleafError("Stated figures must lie between -1e100 and 1e100.")
    if listed:
        from_lists = np.transpose([listed.n, listed.weight, listed.mean, listed.deviance])
        stated = np.where(np.isnan(stated), from_lists, stated)
    return value, _completed(splits, rule_set, value, stated)


def _check_value(rule: Rule, loss: Loss) -> None:
    least = np.fmin(min(rule.value.responses or [rule.value.constant]), rule.figures.mean)
    if rule.value.terms and not loss.is_squared:
        raise error_on(
            rule.line, f"a leaf can have an equation only under squared error, not {loss.name}."
        )
    if loss.refuses(np.array([least]))[0]:
        raise error_on(rule.line, f"{least:g} is not a possible value under {loss.name} loss.")


def _listed_stats(splits: Splits, rules: list[Rule], loss: Loss) -> NodeStats | None:
    """The statistics of listed responses: unknown for a node with any leaf that lists none."""
    counts = np.zeros(len(splits), np.int32)
    counts[splits.leaves] = [len(rule.value.responses) for rule in rules]
    if not counts.any():
        return None
    y = np.array([response for rule in rules for response in rule.value.responses])
    if np.abs(y).max() > _LARGEST:
        raise PlainleafError("Listed responses must lie between -1e100 and 1e100.")
    stats = measure_grouped(splits, loss, starts(counts), y, np.ones(len(y)))
    unlisted = starts((splits.is_leaf & (counts == 0)).astype(np.int32))
    unknown = unlisted[splits.end] > unlisted[:-1]
    known = NodeStats(*(np.where(unknown, np.nan, column) for column in vars(stats).values()))
    return replace(known, gain=np.where(splits.is_leaf, 0, known.gain))


def _completed(splits: Splits, rule_set: RuleSet, value: Floats, stated: Floats) -> NodeStats:
    """From each node's n, weight, mean and deviance, working out those of branches if need be."""
    n, weight, mean, deviance = stated.T.copy()
    is_tilted = "offset" in rule_set.roles and rule_set.loss.link.is_log
    if not (is_tilted or {"weights", "exposure"} & set(rule_set.roles)):
        weight = np.where(np.isnan(weight), n, weight)
    mean = np.where(np.isnan(mean), value, mean)
    centre = np.where(np.isnan(value), mean, value)  # what each deviance is measured about
    gain = np.zeros(len(splits))

    def off_centre(nodes: list[int], predicted: Floats) -> float:
        """How much the nodes' deviance grows if they predict this in place of their means."""
        return float(weight[nodes] @ rule_set.loss.deviances(mean[nodes], predicted))

    for node in splits.branches[::-1].tolist():
        children = [node + 1, int(splits.right[node])]
        filled = [child for child in children if n[child] != 0 and weight[child] != 0]
        if np.isnan(n[node]):
            n[node] = n[children].sum()
        if np.isnan(weight[node]):
            weight[node] = weight[children].sum()
        if np.isnan(mean[node]) and filled:
            centre[node] = mean[node] = weight[filled] @ mean[filled] / weight[filled].sum()
        if np.isnan(deviance[node]):
            within = deviance[children].sum() - off_centre(filled, centre[filled])
            deviance[node] = within + off_centre(filled, np.full(len(filled), centre[node]))
        gain[node] = deviance[node] - deviance[children].sum()
    return NodeStats(n, weight, mean, deviance, gain)
