"""Node statistics: counts, weights, means and deviances, measured the same way for every tree."""

from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.compiled import inline_kernel, kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.tree.losses import Loss, split_gain, unit_deviance
from plainleaf.tree.splits import Splits, starts


@dataclass(frozen=True, eq=False)
class NodeStats:
    """One entry a node. NaN is unknown; a node that no row reaches has n 0 and an unknown mean."""

    n: Floats
    weight: Floats  # with exposure, the (weighted) exposure
    mean: Floats  # with exposure, the raw rate
    deviance: Floats  # the RSS, under squared error
    gain: Floats  # the node's deviance less its children's; 0 at a leaf


def measure(splits: Splits, loss: Loss, data: Dataset, leaf_of_row: Indices) -> NodeStats:
    """Statistics of the rows that reach each node, with deviances about the nodes' means."""
    order, first_row = grouped_by_leaf(splits, leaf_of_row)
    return measure_grouped(splits, loss, first_row, data.y[order], data.weight_or_ones[order])


def grouped_by_leaf(splits: Splits, leaf_of_row: Indices) -> tuple[Indices, Indices]:
    """The rows in leaf order, and where each node's begin."""
    counts = np.bincount(leaf_of_row, minlength=len(splits)).astype(np.int32)
    return np.argsort(leaf_of_row, kind="stable").astype(np.int32), starts(counts)


def measure_grouped(
    splits: Splits, loss: Loss, first_row: Indices, y: Floats, weight: Floats
) -> NodeStats:
    """As `measure`, for rows in leaf order: leaf `node` has first_row[node]:first_row[node + 1]."""
    table = np.zeros((6, len(splits)))
    fill = runnable(_measure, 5 * len(y) + 5 * len(splits))
    fill(splits.right, loss.power, first_row, y, weight, *table)
    n, total, centre, offset, deviance, gain = table
    return NodeStats(n, total, np.where(n > 0, centre + offset, np.nan), deviance, gain)


def summed_by_node(splits: Splits, leaf: Indices, amounts: list[Floats]) -> Floats:
    """For each kind of amount and each node, the sum over the entries whose leaf lies under it."""
    totals = np.array([np.bincount(leaf, own, len(splits)) for own in amounts], float)
    depth = splits.depth[splits.branches]
    for level in range(splits.height - 1, -1, -1):
        nodes = splits.branches[depth == level]
        totals[:, nodes] = totals[:, nodes + 1] + totals[:, splits.right[nodes]]
    return totals


def about_values(
    stats: NodeStats, splits: Splits, loss: Loss, value: Floats, before: Floats | None = None
) -> NodeStats:
    """The statistics with deviances about `value`. They were about `before`, or else the means."""
    moved = np.flatnonzero(
        (value != (stats.mean if before is None else before)) & ~np.isnan(value) & (stats.n > 0)
    )
    if not len(moved):
        return stats
    extra = np.zeros(len(splits))
    extra[moved] = stats.weight[moved] * loss.deviances(stats.mean[moved], value[moved])
    if before is not None:
        extra[moved] -= stats.weight[moved] * loss.deviances(stats.mean[moved], before[moved])
    gain, branches = stats.gain.copy(), splits.branches
    gain[branches] += extra[branches] - extra[branches + 1] - extra[splits.right[branches]]
    # Where a monotone rule holds both sides at the node's own value, only rounding is left.
    is_flat = (value[branches] == value[branches + 1]) & (
        value[branches] == value[splits.right[branches]]
    )
    gain[branches[is_flat]] = 0
    return replace(stats, deviance=stats.deviance + extra, gain=gain)


@inline_kernel
def _add(total: float, lost: float, term: float) -> tuple[float, float]:
    """Add, keeping what rounding loses (Knuth's two-sum), so that row order does not matter."""
    new_total = total + term
    absorbed = new_total - total
    return new_total, lost + ((total - (new_total - absorbed)) + (term - absorbed))


@kernel
def _measure_leaf(power: float, y: Floats, w: Floats) -> tuple[float, float, float, float]:
    """Weight, mean and deviance. The mean comes as centre + offset, finer than one double."""
    weight = weight_lost = total = total_lost = 0.0
    for row in range(len(y)):
        weight, weight_lost = _add(weight, weight_lost, w[row])
        total, total_lost = _add(total, total_lost, w[row] * y[row])
    weight += weight_lost
    centre = (total + total_lost) / weight
    excess = excess_lost = deviance = deviance_lost = 0.0
    for row in range(len(y)):
        residual, residual_lost = _add(y[row], 0.0, -centre)
        excess, excess_lost = _add(excess, excess_lost + w[row] * residual_lost, w[row] * residual)
        term = w[row] * unit_deviance(power, y[row], centre)
        deviance, deviance_lost = _add(deviance, deviance_lost, term)
    offset = (excess + excess_lost) / weight
    deviance += deviance_lost
    if power == 0:
        deviance = max(deviance - weight * offset * offset, 0.0)
    return weight, centre, offset, deviance


@kernel
def _measure(
    right_child: Indices,
    power: float,
    first_row: Indices,
    y: Floats,
    w: Floats,
    n: Floats,
    weight: Floats,
    centre: Floats,
    offset: Floats,
    deviance: Floats,
    gain: Floats,
) -> None:
    for node in range(len(right_child) - 1, -1, -1):
        left, right = node + 1, right_child[node]
        if right == node:
            start, end = first_row[node], first_row[node + 1]
            n[node] = end - start
            if end > start:
                leaf = _measure_leaf(power, y[start:end], w[start:end])
                weight[node], centre[node], offset[node], deviance[node] = leaf
            continue
        n[node] = n[left] + n[right]
        weight[node] = weight[left] + weight[right]
        heavy, light = (left, right) if weight[left] >= weight[right] else (right, left)
        centre[node], offset[node] = centre[heavy], offset[heavy]
        if n[light] > 0:
            step = (centre[light] - centre[heavy]) + (offset[light] - offset[heavy])
            light_share = weight[light] / weight[node]
            offset[node] += step * light_share
            excess = step * light_share * weight[heavy]
            mean = centre[node] + offset[node]
            gain[node] = split_gain(power, mean, weight[node], weight[light], excess)
        deviance[node] = deviance[left] + deviance[right] + gain[node]
