"""What a leaf is worth: how far its prediction lowers the guided rows' loss."""

import math

from plainleaf.arrays import Floats
from plainleaf.compiled import inline_kernel, kernel
from plainleaf.growing.thorough.state import (
    BLOCK,
    GUIDED_TOTAL,
    GUIDED_WEIGHT,
    TOTAL,
    WEIGHT,
    Rules,
)


@inline_kernel
def fewest(rules: Rules) -> float:
    """The least that a leaf's count lane may hold, with room for rounding."""
    return (rules.min_leaf - 0.25) * rules.row_count


@inline_kernel
def merit_of(rules: Rules, sums: Floats, factor: Floats) -> float:
    """Minus the leaf's deviance and cost, but for terms that are the same for every tree."""
    if sums[rules.count_lane] < fewest(rules) or sums[WEIGHT] <= rules.min_weight:
        return -math.inf
    if rules.terms:
        return _merit_of_equation(rules, sums, factor)
    return merit_of_mean(rules, sums[WEIGHT], sums[TOTAL], sums[GUIDED_WEIGHT], sums[GUIDED_TOTAL])


@inline_kernel
def merit_of_mean(
    rules: Rules, weight: float, total: float, guided_weight: float, guided_total: float
) -> float:
    value = (total + rules.prior_total) / (weight + rules.prior_weight)
    if rules.power == 0:
        return value * (2 * guided_total - value * guided_weight) - rules.leaf_cost
    return _tweedie_merit(rules.power, value, guided_weight, guided_total) - rules.leaf_cost


@kernel
def _tweedie_merit(power: float, value: float, weight: float, total: float) -> float:
    value = max(value, 1e-9)  # responses are scaled to a mean of 1
    if power == 1:
        return 2 * (total * math.log(value) - weight * value)
    if power == 2:
        return -2 * (total / value + weight * math.log(value))
    return float(2 * value ** (1 - power) * (total / (1 - power) - weight * value / (2 - power)))


@kernel
def _merit_of_equation(rules: Rules, sums: Floats, factor: Floats) -> float:
    """The squares that a ridge regression explains, by Cholesky's method, less the leaf's cost.

    The lanes hold the lower triangle of the terms' products, and then their products with y.
    """
    terms, explained = rules.terms, 0.0
    triangle = terms * (terms + 1) // 2
    for row in range(terms + 1):
        start = row * (row + 1) // 2
        for column in range(min(row + 1, terms)):
            other, left = column * (column + 1) // 2, sums[BLOCK + start + column]
            for k in range(column):
                left -= factor[start + k] * factor[other + k]
            if column == row:  # kept as a reciprocal
                factor[start + column] = 1 / math.sqrt(max(left, 0.0) + rules.ridge)
            else:
                factor[start + column] = left * factor[other + column]
    for column in range(terms):
        explained += factor[triangle + column] ** 2
    return explained - rules.leaf_cost
