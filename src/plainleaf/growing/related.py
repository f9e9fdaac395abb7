"""Finding rows that are not independent: copies, and clusters such as one patient's visits.

Rows also repeat when their columns are merely coarse. So ties count as evidence only where they
are far commoner than chance: than pairs of values that lie one step apart on the column's grid.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.growing.column_names import names_individuals
from plainleaf.growing.row_hash import row_hashes
from plainleaf.phrases import listed

_LEAST_GROUPS = 15  # fewer are the settings of an experiment, and too few to cross-validate
_LARGEST_GROUP = 0.2  # of the rows
_LEAST_COPIES = 0.05  # of the rows
_BEYOND_CHANCE = 3.0  # times the ties that chance gives


@dataclass(frozen=True, eq=False)
class Related:
    groups: Ints
    reason: str


def evident_groups(data: Dataset, ranks: Ints) -> Related | None:
    """`ranks` shuffles the rows. A sample decides, so that ordinary data pays little."""
    if len(data) < _LEAST_GROUPS + 2:
        return None
    # This size holds some hundreds of the tied pairs that groups of two would give.
    rows = np.flatnonzero(ranks < max(1000, 20 * math.isqrt(len(data))))
    rows = rows[np.argsort(ranks[rows])]
    sample = _Sample(data, rows)
    copies, clusters = _copies(data, sample), _by_name(data) or _clusters(data, sample)
    is_coarser = clusters and not (copies and copies.groups.max() <= clusters.groups.max())
    return clusters if is_coarser else copies


class _Sample:
    def __init__(self, data: Dataset, rows: Ints) -> None:
        self.x, self.y = np.asfortranarray(data.x[rows]), data.y[rows]
        self.pairs = len(rows) * (len(rows) - 1) / 2
        self.columns = in_name_order(data.predictors)
        ordered = np.sort(self.x, axis=0)
        rates = np.array([_tie_rates(column) for column in ordered.T]).reshape(-1, 2)
        has_levels = [predictor.has_levels for predictor in data.predictors]
        self.tied = rates[:, 0]
        self.chance = np.where(has_levels, self.tied, rates[:, 1])

    def unexplained(self) -> Floats:
        """The ranks of y, less the trend that a line through the predictors' ranks shows."""
        y = _centred_ranks(self.y)
        x = np.column_stack([_centred_ranks(self.x[:, j]) for j in self.columns])
        return y if x.shape[1] > len(y) / 10 else y - x @ np.linalg.lstsq(x, y)[0]

    def tie_rate(self, keys: Array) -> float:
        counts = np.unique(keys, return_counts=True)[1]
        return float(counts @ (counts - 1)) / 2 / self.pairs


def _centred_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, side="right")
    return np.asarray(ranks - ranks.mean())


def _tie_rates(ordered: Floats) -> tuple[float, float]:
    """The share of pairs that are equal, and the share that the column's coarseness explains."""
    is_new = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    pairs = len(ordered) * (len(ordered) - 1)
    if is_new.all():
        return 0.0, 2 / pairs
    first = np.flatnonzero(np.append(True, is_new))
    counts, steps = np.diff(first, append=len(ordered)), np.diff(ordered[first])
    ties = counts * (counts - 1.0)
    is_one_step = steps < 1.5 * np.fmin.reduce(steps, initial=np.inf)
    # A very common value, such as zero or missing, needs no explaining.
    common = ties[(counts > 0.1 * len(ordered)) | np.isnan(ordered[first])].sum()
    explained = common + (counts[1:] * counts[:-1])[is_one_step].sum()
    return ties.sum() / pairs, max(min(explained, ties.sum()), 2) / pairs


def _usable(keys: Array, least_repeated: float) -> Ints | None:
    """Group numbers, if there are enough groups, and enough rows share theirs with another."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    is_spread = len(sizes) >= _LEAST_GROUPS and sizes.max() <= _LARGEST_GROUP * len(keys)
    return groups if is_spread and sizes[sizes > 1].sum() >= least_repeated * len(keys) else None


def groups_of_ids(ids: Floats) -> Ints | None:
    """None unless enough of them repeat, in enough groups."""
    return _usable(ids, 0.1)


def _by_name(data: Dataset) -> Related | None:
    for column in in_name_order(data.predictors):
        name = data.predictors[column].name
        if names_individuals(name) and (groups := groups_of_ids(data.x[:, column])) is not None:
            reason = f"The rows fall into {groups.max() + 1:,} groups by {name!r}."
            return Related(groups, reason)
    return None


def _clusters(data: Dataset, sample: _Sample) -> Related | None:
    """Start from the column whose ties are most surprising, and add those that tie with it."""
    surprise = np.divide(sample.tied, sample.chance, where=sample.tied > 0, out=sample.tied * 0)
    lead = max(sample.columns, key=lambda column: surprise[column])
    if surprise[lead] < 1.1:
        return None
    x = sample.x[np.argsort(sample.x[:, lead], kind="stable")]
    is_same = (x[1:] == x[:-1]) | (np.isnan(x[1:]) & np.isnan(x[:-1]))
    agrees = is_same[x[1:, lead] == x[:-1, lead]]
    if not len(agrees):
        return None
    # A column of the clusters agrees in every pair that did not tie by chance.
    expected = max(1 - 1 / surprise[lead], 0.2) * (1 - sample.tied)
    beyond_chance = agrees.mean(axis=0) - sample.tied
    shared = [j for j in sample.columns if beyond_chance[j] > 0.5 * expected[j]]
    keys = row_hashes(sample.x, shared)
    tied = sample.tie_rate(keys)
    # A factor that names the clusters is there to be split on, as a region is.
    is_factor = any(data.predictors[j].has_levels and sample.tied[j] < 1.25 * tied for j in shared)
    if is_factor or tied < _BEYOND_CHANCE * sample.chance[shared].prod():
        return None
    if not _differ_by_cluster(sample.unexplained(), keys, sample.x[:, lead]):
        return None
    if (groups := _usable(row_hashes(data.x, shared), 0.5)) is None:
        return None
    names = listed([data.predictors[j].name for j in sorted(shared)], 5)
    return Related(
        groups,
        f"The rows fall into {groups.max() + 1:,} clusters, each with one value of {names} and"
        f" similar values of {data.roles.target!r}.",
    )


def _differ_by_cluster(y: Floats, keys: Array, lead: Floats) -> bool:
    """An F test. Each cluster is set against the next, so a trend does not count."""
    _, first, cluster, sizes = np.unique(keys, True, True, True)
    means = np.bincount(cluster, y) / sizes
    repeated = np.flatnonzero(sizes > 1)
    if len(repeated) < _LEAST_GROUPS:
        return False
    within = np.square(y - means[cluster]).sum() / (len(y) - len(sizes))
    repeated = repeated[np.argsort(lead[first[repeated]], kind="stable")]
    variance = 1 / sizes[repeated]
    between = np.mean(np.diff(means[repeated]) ** 2 / (variance[1:] + variance[:-1]))
    error_of_log = math.sqrt(3 / len(repeated) + 2 / (len(y) - len(sizes)))
    return bool(between > within * max(2, math.exp(3 * error_of_log)))


def _copies(data: Dataset, sample: _Sample) -> Related | None:
    """Rows equal in every column, where the predictors or the target are too fine for that."""
    same_x = sample.tie_rate(row_hashes(sample.x, sample.columns))
    same_y, y_chance = _tie_rates(np.sort(sample.y))
    if not same_x or not same_y:
        return None
    keys, is_own = _row_keys(sample.x, sample.y, sample.columns)
    same_row = sample.tie_rate(keys)
    if same_row - same_x * same_y > 0.8 * same_x * (1 - same_y):  # the same x gives the same y
        x_is_fine = same_x >= _BEYOND_CHANCE * sample.chance.prod()
        if not x_is_fine or same_row * len(data) < _LEAST_COPIES / 2:
            return None
        keys, _ = _row_keys(data.x, data.y, sample.columns)
    else:
        own_y = np.sort(sample.y[is_own])
        same_y, y_chance = _tie_rates(own_y) if len(own_y) > 1 else (0.0, 1.0)
        y_is_fine = same_y >= _BEYOND_CHANCE * y_chance
        if not y_is_fine or same_row * len(data) < _LEAST_COPIES / 2:
            return None
        keys, is_own = _row_keys(data.x, data.y, sample.columns)
        keys = np.where(is_own, keys, np.arange(len(data), dtype=np.uint64))
    if (groups := _usable(keys, _LEAST_COPIES)) is None:
        return None
    copies = len(data) - groups.max() - 1
    return Related(groups, f"{copies:,} of the {len(data):,} rows are copies of other rows.")


def _row_keys(x: Floats, y: Floats, columns: list[int]) -> tuple[Array, Array]:
    """A hash of each whole row, and whether only such rows have its value of y."""
    _, value = np.unique(y, return_inverse=True)
    keys = row_hashes(x, columns) + row_hashes(y[:, np.newaxis], [0]) * np.uint64(3)
    one_key = np.empty(value.max() + 1, np.uint64)
    one_key[value] = keys
    return keys, np.bincount(value, keys != one_key[value])[value] == 0
