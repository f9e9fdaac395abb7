"""Choosing a tree's size, along its weakest-link sequence."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.growing.crossval import CrossValidation
from plainleaf.growing.pruning import PruningSequence
from plainleaf.tree.losses import TIE_TOLERANCE
from plainleaf.tree.provenance import Pruning


def choose_size(
    sequence: PruningSequence, rule: float | str, validation: CrossValidation | None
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
    root = sequence.baseline or 1.0
    return replace(
        sequence.summary({"min": by_min, "1se": by_1se, "evidence": largest}[rule], rule),
        cv_error=error / root,
        cv_se=standard_error / root,
        folds=len(validation.folds),
        by_min=by_min,
        by_1se=by_1se,
    )


def _lowest_and_first_near(error: Floats, standard_error: Floats) -> tuple[int, int]:
    """The position of the lowest error, and the first within one standard error of it."""
    lowest = int(np.argmax(error <= error.min() * (1 + TIE_TOLERANCE)))
    limit = (error[lowest] + np.nan_to_num(standard_error[lowest])) * (1 + TIE_TOLERANCE)
    return lowest, int(np.argmax(error <= limit))
