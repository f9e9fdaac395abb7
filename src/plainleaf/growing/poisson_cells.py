"""Sizing a tree on a table of counts, in which each row sums up many policies.

A few such rows hold plenty of evidence, but cross-validation sees only that they are few. Where the
counts scatter no more than Poisson counts do, that law says which splits are more than chance.
"""

import math
from statistics import NormalDist

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, in_name_order
from plainleaf.growing.credibility import weight_unit
from plainleaf.growing.pruning import PruningSequence

_MOST_ROWS = 1000  # cross-validation does well enough on more
_FEW_ROWS = 10  # fewer cannot show how much they scatter
_LEAST_MEAN_COUNT = 3
_FALSE_SPLITS = 0.02


def position_by_poisson_law(data: Dataset, sequence: PruningSequence) -> int:
    """The size at which every split beats Poisson noise; 0 if the law cannot be relied on."""
    if len(data) > _MOST_ROWS or len(sequence.leaves) == 1:
        return 0
    unit = weight_unit(data)
    exposure = np.ones(len(data)) if data.exposure is None else data.exposure
    counts = data.y * exposure
    is_counts = np.allclose(counts, counts.round()) and counts.mean() >= _LEAST_MEAN_COUNT
    if not is_counts or not np.allclose(data.weight_or_ones / unit, exposure):
        return 0
    codes = {j: np.unique(data.x[:, j], return_inverse=True)[1] for j in range(data.x.shape[1])}
    is_factor = [own.kind is Kind.CATEGORICAL for own in data.predictors]
    # The log of how many splits were tried, since the best of many gains more by chance.
    tried = np.logaddexp.reduce(
        [
            own.max() * math.log(2) if is_factor[j] else math.log(own.max() or 1)
            for j, own in codes.items()
        ]
    )
    threshold = unit * NormalDist().inv_cdf(_FALSE_SPLITS / 2 * math.exp(-min(tried, 600))) ** 2
    position = sequence.position_for(threshold)
    if len(data) < _FEW_ROWS:
        return position if len(np.unique(np.array([*codes.values()]), axis=1).T) == len(data) else 0
    coarse = [
        codes[j]
        for j in in_name_order(data.predictors)
        if is_factor[j] or codes[j].max() < len(data) / 3
    ]
    scatter, freedom = _scatter_about_main_effects(counts, exposure, coarse)
    if freedom < 1:
        return position
    if not _is_poisson(scatter, freedom):
        # The main effects may miss an interaction, which a small tree can show.
        leaves = sequence.leaves[position]
        scatter, freedom = sequence.deviance[position] / unit, len(data) - leaves
        if 3 * leaves > len(data) or not _is_poisson(scatter, freedom):
            return 0
    return sequence.position_for(threshold * max(1, scatter / freedom))


def _scatter_about_main_effects(
    counts: Floats, exposure: Floats, factors: list[Ints]
) -> tuple[float, int]:
    """Pearson's statistic and its degrees of freedom. Scaling to each margin in turn is the fit."""
    fitted = exposure * counts.sum() / exposure.sum()
    for codes in factors * 25:
        fitted = (
            fitted * (np.bincount(codes, counts) / np.bincount(codes, fitted).clip(1e-300))[codes]
        )
    scatter = np.sum(np.square(counts - fitted) / fitted.clip(1e-300))
    dummies = [np.ones((len(counts), 1)), *(np.eye(codes.max() + 1)[codes] for codes in factors)]
    return float(scatter), len(counts) - int(np.linalg.matrix_rank(np.hstack(dummies)))


def _is_poisson(scatter: float, freedom: int) -> bool:
    """A chi-squared test at 5%, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return bool((scatter / freedom) ** (1 / 3) <= 1 - variance + 1.645 * math.sqrt(variance))
