"""What held-out rows say of each size, from their sums. `CrossValidation` says it from rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.engines.sums import Sums
from plainleaf.growing.crossval import Lifetimes

_ROUNDING = 1e-13  # of the root's error; a smaller error is a perfect fit


@dataclass(frozen=True, eq=False)
class Tested:
    """A tree, and by node the sums of some rows that it was not grown on."""

    leaves: Indices
    value: Floats
    lifetimes: Lifetimes
    sums: Sums

    def error_sums(self) -> tuple[Floats, Floats, Floats]:
        """By node, the sums of w * e, w * w * e and (w * e)^2."""
        sums, (c, s) = self.sums, self.sums.coefficients(self.value)
        error = sums.deviance_from(self.value)
        with np.errstate(invalid="ignore"):
            weighted = sums["wwa"] + c * sums["ww"] + s * sums["wwr"]
            squared = sums["wwaa"] + c * c * sums["ww"] + s * s * sums["wwrr"]
            squared += 2 * (c * sums["wwa"] + s * sums["wwra"] + c * s * sums["wwr"])
        at_zero = ~np.isfinite(s)
        return error, np.where(at_zero, error, weighted), np.where(at_zero, error, squared)

    def values_at(self, position: int) -> Floats:
        """By leaf of the whole tree, what its rows are predicted at this size."""
        return self.value[self.lifetimes.stand_ins(position)[self.leaves]]

    def coefficients_at(self, position: int) -> Floats:
        """By leaf of the whole tree. At a rate of zero, rows without claims add no error."""
        constant, slope = self.sums.coefficients(self.values_at(position))
        if (at_zero := ~np.isfinite(slope)).any():
            centre = np.array([self.sums.centre])
            constant[at_zero], slope[at_zero] = -self.sums.loss.deviances(0 * centre, centre), 0
        return np.array([constant, slope])


class HeldOutSums:
    """See `sizing.Validation`. Errors are scaled to `total_weight`."""

    def __init__(
        self, parts: Sequence[Tested], sizes: int, total_weight: float, trees: int, groups: int
    ) -> None:
        """`groups` is how many there are at least, or 0 if the rows are independent."""
        self._parts, self.fold_count, self._has_groups = parts, trees, groups > 0
        self.independent_count = groups or int(sum(part.sums["n"][0] for part in parts))
        self._by_leaf = [part.sums.take(part.leaves) for part in parts]
        self._weight = float(sum(part.sums["w"][0] for part in parts))
        self._scale = total_weight / self._weight
        by_size = [[p.lifetimes.by_size(own, sizes) for own in p.error_sums()] for p in parts]
        error, weighted, squared = np.sum(by_size, axis=0)
        error[error < _ROUNDING * error[0]] = 0
        mean, weight_squares = error / self._weight, sum(p.sums["ww"][0] for p in parts)
        with np.errstate(invalid="ignore"):  # an infinite error has no standard error
            variance = squared - 2 * mean * weighted + mean * mean * weight_squares
            self.standard_error: Floats = np.sqrt(np.maximum(variance, 0)) * self._scale
        self.error: Floats = error * self._scale

    def paired_with(self, other: int) -> Callable[[int], float]:
        theirs = [part.coefficients_at(other) for part in self._parts]

        def standard_error(position: int) -> float:
            ours = (part.coefficients_at(position) for part in self._parts)
            gaps = [one - another for one, another in zip(ours, theirs, strict=True)]
            mean = self._totals(gaps).sum() / self._weight
            return self._spread([gap - np.array([[mean], [0]]) for gap in gaps]) * self._scale

        return standard_error

    def foresight(self, position: int) -> float:
        products = []
        for part in self._parts:
            lean = part.values_at(position) - part.value[0]
            products.append(np.array([(part.sums.origin - part.value[0]) * lean, lean]))
        return float(self._totals(products).sum()) / (self._spread(products) or 1.0)

    def _totals(self, terms: list[Floats]) -> Floats:
        """By part, the weighted sum of c + s * r, where `terms` has each leaf's c and s."""
        pairs = zip(terms, self._by_leaf, strict=True)
        return np.array([c @ sums["w"] + s @ sums["wr"] for (c, s), sums in pairs])

    def _spread(self, terms: list[Floats]) -> float:
        """The standard error of the sum of `_totals`, if the terms have a mean of 0."""
        variance = sum(
            c * c @ sums["ww"] + 2 * c * s @ sums["wwr"] + s * s @ sums["wwrr"]
            for (c, s), sums in zip(terms, self._by_leaf, strict=True)
        )
        if self._has_groups and (parts := len(terms)) > 1:
            # Sums cannot tell the groups apart, but each part holds whole ones.
            variance = max(variance, parts * self._totals(terms).var(ddof=1))
        return float(np.sqrt(max(variance, 0)))
