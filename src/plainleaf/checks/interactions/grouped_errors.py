"""The variance of an effect when rows come in groups, such as the visits of one patient.

A vector is taken apart into its groups' means and what varies within groups. The model can
overfit the means long before it overfits the rows, so each part has its own correction.
"""

import math

import numpy as np

from plainleaf.arrays import Floats, Ints

_RESTS_ON_MEANS = 0.01  # the share of an effect's variance past which it is between groups


class GroupedErrors:
    """Vectors are multiplied by `root`, the root of each row's share of the weight."""

    def __init__(self, groups: Ints, root: Floats) -> None:
        self._group = np.unique(groups, return_inverse=True)[1]
        share = np.bincount(self._group, np.square(root))
        self._toward_mean = root / np.sqrt(np.maximum(share, 1e-300))[self._group]
        self._free_share = 1 - share  # of each group's mean, what the model has not fitted
        self._terms = 1

    def _means(self, vector: Floats) -> Floats:
        return np.bincount(self._group, vector * self._toward_mean).astype(float)

    def take_in(self, basis: Floats) -> None:
        """Allow for these orthonormal terms of the model."""
        for term in basis:
            self._free_share -= np.square(self._means(term))
            self._terms += bool(term.any())

    def variance(self, influence: Floats, pulls: Floats, residual: Floats) -> tuple[float, float]:
        """The larger of the sandwich and the usual variance, and its degrees of freedom.

        `pulls` is the influence, enlarged for how closely the model follows each row.
        """
        on_means, means = self._means(influence), self._means(residual)
        within = residual - means[self._group] * self._toward_mean
        by_group = on_means * means / np.maximum(self._free_share, 1e-3)
        by_group += np.bincount(self._group, pulls * within)

        free_means, between = self._free_share.sum(), on_means @ on_means
        free_within = len(residual) - self._terms - free_means
        usual = between * (means @ means) / max(free_means, 1e-3)
        usual += (influence @ influence - between) * (within @ within) / max(free_within, 1)

        # An effect that rests on a few groups is only as sure as a mean of those few.
        reliance = np.bincount(self._group, np.square(influence)) / (influence @ influence)
        freedom = 1 / (reliance @ reliance) - 1
        if between > _RESTS_ON_MEANS * (influence @ influence):
            freedom = min(freedom, free_means - 1)
        if freedom < 1:
            return math.inf, 1
        return float(max(by_group @ by_group, usual)), float(freedom)
