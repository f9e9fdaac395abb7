"""How far each leaf's total scatters, in the training rows or in new ones.

It is read from the errors in totals, not in rates, so that one claim on one day's exposure counts
as one claim. The rows of a group are added up first, since they may share their luck.
"""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats, Indices, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.evidence.intervals import are_whole
from plainleaf.tree.kept_evidence import Dispersion
from plainleaf.tree.losses import Loss
from plainleaf.tree.provenance import Factors
from plainleaf.tree.splits import Splits
from plainleaf.tree.statistics import summed_by_node
from plainleaf.tree.tree import Tree

_POOLED_ROWS = 10  # a leaf's dispersion is mixed with this many rows' worth of its neighbours'
_NEIGHBOURHOOD_ROWS = 100
_LEAST_FREEDOM = 0.5  # below this, one row holds nearly all of a leaf's weight


def are_plain_counts(tree: Tree, data: Dataset) -> bool:
    """Whether the rows are unweighted counts, which scatter at least as Poisson's do."""
    totals = data.y if data.exposure is None else data.y * data.exposure
    return tree.loss.counts_events and not tree.roles.weights and are_whole(totals)


def weighted_by_totals(data: Dataset, loss: Loss) -> Dataset:
    """Rows restated for an offset, weighted so that weight times y is again the row's total.

    Restating mixes a row's weight with its exposure, so where it has both, it counts once.
    """
    if data.offset is None or not loss.link.is_log or loss.counts_events:
        return data
    if data.roles.weights and not data.roles.exposure:
        return replace(data, weight=data.weight_or_ones * data.offset ** (loss.power - 1))
    return replace(data, weight=data.offset)


@np.errstate(all="ignore")  # a leaf without rows is NaN
def measure_dispersion(
    tree: Tree, data: Dataset, leaf_of_row: Indices, groups: Ints | None
) -> Dispersion:
    """About each leaf's own mean in these rows, so that drift does not inflate it."""
    leaves, weight = tree.n_leaves, data.weight_or_ones
    leaf = tree.splits.leaf_number[leaf_of_row].astype(np.int64) - 1
    leaf_weight = np.bincount(leaf, weight, leaves).astype(float)
    mean = np.bincount(leaf, weight / leaf_weight[leaf] * data.y, leaves).astype(float)
    errors = data.y - tree.values_at(data.x, leaf_of_row)
    errors -= np.bincount(leaf, weight / leaf_weight[leaf] * errors, leaves)[leaf]
    unit = np.abs(errors).max() or 1.0  # so that no square overflows or vanishes
    share = weight / weight.sum()
    amounts, across_leaves, most_freedom = share * (errors / unit), 1.0, np.inf
    if groups is not None:
        whole_groups = np.square(np.bincount(groups, amounts)).sum()
        most_freedom = 1 / np.square(np.bincount(groups, share)).sum() - 1
        cells, cell = np.unique(groups * leaves + leaf, return_inverse=True)
        leaf, amounts, share = cells % leaves, np.bincount(cell, amounts), np.bincount(cell, share)
        across_leaves = np.fmax(whole_groups / np.square(amounts).sum(), 1)

    leaf_share = np.bincount(leaf, share, leaves)
    concentration = np.bincount(leaf, np.square(share / leaf_share[leaf]), leaves)
    variance = np.bincount(leaf, np.square(amounts), leaves) / leaf_share / (1 - concentration)
    size = np.sqrt(variance) * np.sqrt(weight.sum()) * unit
    found = _steadied(tree, size, 1 / concentration - 1, leaf_weight, mean)
    found.size[-1] *= np.sqrt(across_leaves)
    found.freedom[-1] = min(found.freedom[-1], most_freedom)
    return found


@np.errstate(all="ignore")
def training_dispersion(tree: Tree) -> Dispersion | None:
    """As it was kept, or else from each leaf's RSS, which tells as much of independent rows."""
    evidence, leaves = tree.evidence, tree.splits.leaves
    if tree.provenance.factors:
        return _of_tariff(tree, tree.provenance.factors)
    if evidence.dispersion or evidence.stats is None:
        return evidence.dispersion
    rss = evidence.leaf_rss
    if rss is None and tree.loss.is_squared:
        rss = evidence.stats.deviance[leaves]
    if rss is None or tree.roles.weights:
        return None
    n, weight, mean = (
        own[leaves] for own in (evidence.stats.n, evidence.stats.weight, evidence.stats.mean)
    )
    size = np.sqrt(np.where(np.isfinite(rss), rss, np.nan) / weight * n / (n - 1))
    return _steadied(tree, size, n - 1, weight, mean)


def _of_tariff(tree: Tree, factors: Factors) -> Dispersion:
    """That of Poisson counts of claims whose sizes scatter as much as their mean, or more."""
    variance = 2 * factors.frequency * np.square(factors.severity)
    size = np.sqrt(variance / tree.value[tree.splits.leaves] ** tree.loss.power)
    return Dispersion(np.append(size, np.nan), np.full(len(size) + 1, _POOLED_ROWS, float))


def _steadied(
    tree: Tree, size: Floats, freedom: Floats, weight: Floats, mean: Floats
) -> Dispersion:
    """From each leaf's deviation per unit of weight. Small leaves borrow from the others."""
    expected = mean ** (tree.loss.power / 2)
    size = size / expected  # NaN for a leaf of nothing but zeros, which says nothing
    is_known = np.isfinite(size) & (freedom >= _LEAST_FREEDOM)
    size, freedom = np.where(is_known, size, 0), np.where(is_known, freedom, 0)
    unit, total = size.max() or 1.0, freedom.sum()
    own = np.square(size / unit)
    nearby, nearby_freedom = _of_neighbourhood(tree.splits, own, freedom)
    borrowed = np.minimum(_POOLED_ROWS, nearby_freedom)
    # Neighbours may show that a leaf is calm only by luck. They cannot show that it is calm.
    is_raised = nearby > own
    size = np.sqrt(
        np.where(is_raised, (freedom * own + borrowed * nearby) / (freedom + borrowed), own)
    )
    freedom = np.minimum(
        freedom + borrowed * np.where(is_raised, 1, np.nan_to_num(nearby / own)), total
    )
    size[freedom == 0] = np.nan

    # The variance of a total is the sum of its leaves' variances.
    share = weight / weight.sum()
    relative = expected / np.nansum(share * mean) ** (tree.loss.power / 2)
    overall = np.sqrt(np.nansum(share * np.square(size * relative))) if total else np.nan
    return Dispersion(np.append(size, overall) * unit, np.append(freedom, total))


def _of_neighbourhood(splits: Splits, variance: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """By leaf, the pooled variance of the nearest branch with enough rows, and its freedom."""
    squares, total = summed_by_node(splits, splits.leaves, [variance * freedom, freedom])
    branch = np.maximum(splits.parent[splits.leaves], 0)
    while (is_small := (total[branch] < _NEIGHBOURHOOD_ROWS) & (branch > 0)).any():
        branch[is_small] = splits.parent[branch[is_small]]
    return squares[branch] / total[branch], total[branch]
