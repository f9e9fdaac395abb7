"""The additive model, and what a further term adds to it.

Under a log link everything here is the GLM's last weighted least squares step, so "additive" is on
the log scale. Vectors are held multiplied by the root of each row's working weight.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.interactions.grouped_errors import GroupedErrors
from plainleaf.errors import PlainleafError
from plainleaf.regression.line_fit import regress
from plainleaf.regression.solver import whitener
from plainleaf.tree.losses import Loss

_ROUNDING = 1e-9  # of the working response's spread: residuals below this are not noise
_NEW_SHARE = 1e-7  # of a term's squares, that the model must leave for the term to be new
_BLOCK = 8192


@dataclass(frozen=True)
class Estimate:
    effect: float
    error: float
    freedom: float  # its degrees

    @property
    def p_value(self) -> float:
        from scipy.special import stdtr

        return float(2 * stdtr(self.freedom, -abs(self.effect) / self.error))

    def margin(self, level: float) -> float:
        from scipy.special import stdtrit

        return -float(stdtrit(self.freedom, level / 2)) * self.error


_UNKNOWN = Estimate(0.0, math.inf, 1)


class Additive:
    """A fit on `terms` (terms by rows), which it overwrites with an orthonormal basis.

    Rows with the same number in `groups` are not taken to be independent.
    """

    def __init__(
        self, terms: Floats, y: Floats, weight: Floats, loss: Loss, groups: Ints | None
    ) -> None:
        response, information = _working(terms, y, weight, loss)
        self.root = np.sqrt(information / information.sum())
        self.response = self.root * (response - np.average(response, weights=information))
        self.residual, self.leverage = self.response.copy(), np.square(self.root)
        self._bases, self.spare_rows = [self.root[np.newaxis]], len(y) - 1
        self._groups = None if groups is None else GroupedErrors(groups, self.root)
        terms -= (terms @ self.leverage)[:, np.newaxis]
        terms *= self.root
        self._whiten = self._take_in(terms)

    def add(self, terms: Floats) -> None:
        """Put more terms in the model, at the present working weights."""
        self._take_in(self.new_parts(terms))

    def _take_in(self, parts: Floats) -> Floats:
        gram = parts @ parts.T
        inverse_length = (gram.diagonal() > 1e-20) / np.sqrt(gram.diagonal() + 1e-300)
        whiten = whitener(gram * np.outer(inverse_length, inverse_length), _NEW_SHARE)
        whiten *= inverse_length
        for first in range(0, parts.shape[1], _BLOCK):
            parts[:, first : first + _BLOCK] = whiten @ parts[:, first : first + _BLOCK]
        self._bases.append(parts)
        self.spare_rows -= int(np.count_nonzero(whiten.diagonal()))
        self.leverage += np.einsum("ij,ij->j", parts, parts)
        if self._groups:
            self._groups.take_in(parts)
        self.residual -= (parts @ self.residual) @ parts
        return whiten

    def new_parts(self, terms: Floats) -> Floats:
        """What the model cannot imitate of each term; zeros if that is only rounding error."""
        parts: Floats = terms * self.root
        before = np.einsum("ij,ij->i", parts, parts)
        for basis in self._bases:
            parts -= (parts @ basis.T) @ basis
        parts[np.einsum("ij,ij->i", parts, parts) <= _NEW_SHARE * before] = 0
        return parts

    @property
    def has_groups(self) -> bool:
        return self._groups is not None

    @property
    def score(self) -> Floats:
        return np.asarray(self.root * self.residual)

    @property
    def is_exact(self) -> bool:
        return bool(np.linalg.norm(self.residual) <= _ROUNDING * np.linalg.norm(self.response))

    def estimate(self, part: Floats) -> Estimate:
        """The effect of a term that is not in the model, from its new part."""
        if self.is_exact or not part.any():
            return _UNKNOWN
        return self._estimate(part / (part @ part), self.residual)

    def joint_p_value(self, terms: Floats) -> float:
        """For several terms that are not in the model: the F test of an analysis of variance, or
        its sandwich form if that is less sure. Rows are taken to be independent."""
        from scipy.special import fdtrc

        _, lengths, basis = np.linalg.svd(self.new_parts(terms), full_matrices=False)
        basis = basis[lengths > _NEW_SHARE * lengths[0]]
        count, freedom = len(basis), self.spare_rows - len(basis)
        if self.is_exact or not count or freedom < 2:
            return 1.0
        effects = basis @ self.residual
        left = self.residual - effects @ basis
        least = np.square(_ROUNDING * np.linalg.norm(self.response))
        pulls = basis * left / np.maximum(1 - self.leverage - np.square(basis).sum(axis=0), 1e-3)
        sandwich = effects @ np.linalg.solve(pulls @ pulls.T + least * np.eye(count), effects)
        usual = effects @ effects / max(left @ left / freedom, least)
        return float(fdtrc(count, freedom, min(sandwich, usual) / count))

    def coefficients(self, count: int) -> list[Estimate]:
        """The effects of the last `count` terms that the model began with."""
        influences = self._whiten[-count:, -count:].T @ self._bases[1][-count:]
        return [self._estimate(own, self.response) for own in influences]

    def _estimate(self, influence: Floats, of: Floats) -> Estimate:
        """It takes the larger of two standard errors.

        The sandwich (HC3) allows for unequal noise, but trusts a small cell that by luck had no
        claim. The usual error guards against that.
        """
        if self.spare_rows < 2:
            return _UNKNOWN
        pulls = influence / np.maximum(1 - self.leverage, 1e-3)
        if self._groups:
            variance, freedom = self._groups.variance(influence, pulls, self.residual)
            return Estimate(float(influence @ of), math.sqrt(variance), freedom)
        sandwich = np.square(pulls * self.residual).sum()
        usual = (influence @ influence) * (self.residual @ self.residual) / self.spare_rows
        return Estimate(float(influence @ of), math.sqrt(max(sandwich, usual)), self.spare_rows)


def _working(terms: Floats, y: Floats, weight: Floats, loss: Loss) -> tuple[Floats, Floats]:
    if not loss.link.is_log:
        return y, weight
    line = regress(terms.T, y, weight, loss)
    if line is None:
        raise PlainleafError(
            "Interactions cannot be tested, because the model without them could not be fitted."
            " Leave out any column that nearly determines the target, and try again."
        )
    rate = np.maximum(line.evaluate(terms.T), 1e-12 * y.mean())
    return np.log(rate) + y / rate - 1, weight * rate ** (2 - loss.power)
