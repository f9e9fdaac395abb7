"""The additive model, and what a further term adds to it.

Under a log link everything here is the GLM's last weighted least squares step, so "additive" is on
the log scale. Vectors are held multiplied by the root of each row's working weight.
"""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Floats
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
    freedom: int  # its degrees

    @property
    def p_value(self) -> float:
        from scipy.special import stdtr

        return float(2 * stdtr(self.freedom, -abs(self.effect) / self.error))

    def margin(self, level: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - level / 2)) * self.error


_UNKNOWN = Estimate(0.0, math.inf, 1)


class Additive:
    """A fit on `terms` (terms by rows), which it overwrites with an orthonormal basis."""

    def __init__(self, terms: Floats, y: Floats, weight: Floats, loss: Loss) -> None:
        response, information = _working(terms, y, weight, loss)
        self.root = np.sqrt(information / information.sum())
        self.response = self.root * (response - np.average(response, weights=information))
        self.residual, self.leverage = self.response.copy(), np.square(self.root)
        self._bases, self.spare_rows = [self.root[np.newaxis]], len(y) - 1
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
        sandwich = np.square(influence * self.residual / np.maximum(1 - self.leverage, 1e-3)).sum()
        usual = (influence @ influence) * (self.residual @ self.residual) / self.spare_rows
        return Estimate(float(influence @ of), math.sqrt(max(sandwich, usual)), self.spare_rows)


def _working(terms: Floats, y: Floats, weight: Floats, loss: Loss) -> tuple[Floats, Floats]:
    if not loss.link.is_log:
        return y, weight
    line = regress(terms.T, y, weight, loss)
    if line is None:
        raise PlainleafError(
            "The additive model did not converge, so there is nothing to test against. Leave out"
            " any column that nearly determines the target."
        )
    rate = np.maximum(line.predict(terms.T), 1e-12 * y.mean())
    return np.log(rate) + y / rate - 1, weight * rate ** (2 - loss.power)
