"""Choosing a tree's size, along its weakest-link sequence."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.growing.pruning import PruningSequence
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.provenance import Pruning

_CLEAR_FORESIGHT = 3.0


class Validation(Protocol):
    """What held-out rows say of each position in a pruning sequence."""

    error: Floats  # their deviance
    standard_error: Floats
    fold_count: int
    independent_count: int  # of rows, or of groups

    def paired_with(self, other: int) -> Callable[[int], float]:
        """For a position, the standard error of its error less that of `other`."""

    def foresight(self, position: int) -> float:
        """In standard errors, how far its predictions leave the root's in the right direction.

        This is the sum of weight * (y - root) * (prediction - root), which is 0 on average when
        the splits are noise. One large y blurs it much less than it does the error.
        """


def choose_size(
    sequence: PruningSequence, rule: float | str, validation: Validation | None
) -> Pruning:
    """`rule` is alpha, or the name of a rule. Without validation, nothing is pruned."""
    if not isinstance(rule, str):
        return sequence.summary(sequence.position_for(rule), "alpha")
    if validation is None:  # only splits that gain nothing, as under a monotone rule, are dropped
        return sequence.summary(sequence.position_for(0), "none")
    error, standard_error = validation.error, validation.standard_error
    by_min, by_1se = _lowest_and_first_near(error, standard_error)
    # Linear leaves' splits have passed a test already, so one goes only if it clearly does harm.
    largest = len(error) - 1 - _lowest_and_first_near(error[::-1], standard_error[::-1])[1]
    by_paired = _first_not_clearly_worse(validation, by_min)
    picks = {"paired": by_paired, "min": by_min, "1se": by_1se, "evidence": largest}
    root = sequence.baseline or 1.0
    return replace(
        sequence.summary(picks[rule], rule),
        cv_error=error / root,
        cv_se=standard_error / root,
        folds=validation.fold_count,
        by_min=by_min,
        by_1se=by_1se,
        by_paired=by_paired,
    )


def _lowest_and_first_near(error: Floats, standard_error: Floats) -> tuple[int, int]:
    """The position of the lowest error, and the first within one standard error of it."""
    lowest = int(np.argmax(error <= error.min() * (1 + TIE_TOLERANCE)))
    limit = (error[lowest] + np.nan_to_num(standard_error[lowest])) * (1 + TIE_TOLERANCE)
    return lowest, int(np.argmax(error <= limit))


def _first_not_clearly_worse(validation: Validation, best: int) -> int:
    """The first position within one standard error of the best, with both scored on the same rows.

    Trees grow more alike toward the best, so a standard error also bounds the ones after it. That
    spares measuring most of them, and keeps one wild prediction from excusing a size.
    """
    if best == 0:
        return 0
    gaps, paired_error = validation.error - validation.error[best], validation.paired_with(best)
    # A standard error from a handful of rows is itself uncertain.
    allowed, caution = np.inf, max(1, 0.93 + 7 / validation.independent_count)
    for position in np.flatnonzero(np.isfinite(gaps[:best])).tolist():
        if gaps[position] <= allowed:
            allowed = min(allowed, caution * paired_error(position))
            is_near = gaps[position] <= allowed
            if is_near and (position or validation.foresight(best) < _CLEAR_FORESIGHT):
                return int(position)
    return best
