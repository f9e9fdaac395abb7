"""Where a line's figure would mislead, so that it can give none.

A value that is not known counts as the training average. That is fair only if the other
predictors say little about it: a weight in pounds rules out an average weight in kilograms.
"""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats, Indices
from plainleaf.regression.design import Moments
from plainleaf.regression.solver import COLLINEAR, correlations_of, mean_response, whitener
from plainleaf.tree.line import MISSING, VALUE, Line

_INFLATED = 5  # the variance inflation factor at which the others explain 80% of an effect
_RELATED = 0.2  # a correlation
_MOST_PARTNERS = 20
_UNSETTLED_ERROR = 100  # on the log scale, an error this large marks a rate that tends to zero
_FLOOR = 1e-4  # of the overall rate


def with_limits(line: Line, moments: Moments) -> Line:
    """The line, with its `needs` and `floor`."""
    unsettled = unsettled_predictors(line)
    needs: list[tuple[int, ...]] = [
        (j,) for j in unsettled if MISSING not in line.level[line.predictor == j]
    ]
    needs += [own for own in _determined_by_others(line, moments) if own[:1] not in needs]
    floor = _FLOOR * mean_response(moments) if unsettled else 0.0
    return replace(line, needs=tuple(needs), floor=floor)


def unsettled_predictors(line: Line) -> list[int]:
    """Those with a level or a value at which the target was always zero, under a log link."""
    if not line.log_link:
        return []
    deviation = np.where(line.level == VALUE, np.sqrt(line.sum_of_squares / line.rows), 1)
    return sorted(set(line.predictor[line.standard_error * deviation > _UNSETTLED_ERROR].tolist()))


def _determined_by_others(line: Line, moments: Moments) -> list[tuple[int, ...]]:
    """Each predictor whose effect the others nearly determine, followed by those others."""
    correlations, _ = correlations_of(moments.gram[:-1, :-1])
    np.fill_diagonal(correlations, 1 + COLLINEAR)
    root = whitener(correlations, COLLINEAR / 100)
    is_inflated = np.square(root).sum(axis=0) > _INFLATED
    owner, level = line.predictor[: len(root)], line.level[: len(root)]
    effects = np.nan_to_num(line.coefficient * np.sqrt(line.sum_of_squares))[: len(root)]

    found = []
    for j in sorted(set(owner[is_inflated].tolist())):
        own = np.flatnonzero(owner == j)
        # Rows that lacked it alone have taught the line what to do without it.
        was_learnt = (~is_inflated[own] & (level[own] == MISSING)).any()
        if was_learnt or not effects[own].any():
            continue
        effect = effects[own] / np.abs(effects[own]).max()
        covariances = effect @ correlations[own]
        variance = covariances[own] @ effect
        unexplained = effect @ np.linalg.solve(root[:, own].T @ root[:, own], effect)
        if variance > _INFLATED * unexplained:
            found.append((j, *_partners(j, owner, np.abs(covariances) / np.sqrt(variance))))
    return found


def _partners(predictor: int, owner: Indices, correlations: Floats) -> list[int]:
    closest = np.argsort(-correlations.round(6), kind="stable")
    related = dict.fromkeys(owner[closest[correlations[closest] > _RELATED]].tolist())
    return sorted([j for j in related if j != predictor][:_MOST_PARTNERS])
