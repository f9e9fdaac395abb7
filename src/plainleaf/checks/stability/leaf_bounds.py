"""An interval for each leaf's true mean that allows for the search having chosen the leaf.

A leaf's mean is the root's plus one step for each split above it. The steps' errors are nearly
independent, so their margins add up as squares. A step that does not clearly beat the best that
noise offers may be all luck: its margin back toward the parent is the score that noise can reach.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.checks.stability.chance import Standing, split_standings
from plainleaf.checks.stability.sample import Sample
from plainleaf.evidence.dispersion import are_plain_counts, measure_dispersion, weighted_by_totals
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.statistics import summed_by_node

_PLAIN_MARGIN = 1.959964  # in standard errors, for 95%
# How often noise reaches a step's margin, and its usual luck. Both were set by simulation.
_NOISE_CHANCE, _USUAL_CHANCE = 0.03, 0.7
_CLEAR_BY = 4.0  # a score this far above what noise reaches owes nothing to luck


@dataclass(frozen=True, eq=False)
class LeafBounds:
    """One entry a leaf. NaN where there is too little to go on."""

    n: Floats
    mean: Floats
    lower: Floats
    upper: Floats
    plain_lower: Floats  # as if the leaf had been drawn before the rows were seen
    plain_upper: Floats


@np.errstate(all="ignore")  # a leaf without rows is NaN throughout
def leaf_bounds(sample: Sample) -> LeafBounds:
    splits, rows = sample.tree.splits, weighted_by_totals(sample.data, sample.tree.loss)
    amounts = [rows.weight_or_ones, rows.weight_or_ones * rows.y]
    weight, total = summed_by_node(splits, sample.leaf_of_row, amounts)
    mean, leaves, load = total / weight, splits.leaves, sample.tree.provenance.cap_load
    flat = replace(sample.tree, leaf_model=ConstantLeaves(np.zeros(len(splits))))
    noise = measure_dispersion(flat, rows, sample.leaf_of_row, sample.groups)
    size, freedom = noise.size[:-1], noise.freedom[:-1]
    if are_plain_counts(sample.tree, sample.data):  # they scatter at least as Poisson's do
        size, freedom = np.fmax(size, 1), np.where(size > 1, freedom, np.inf)

    def bound(margin: Floats, side: int) -> Floats:
        error = _as_student(margin, freedom) * size / np.sqrt(weight[leaves])
        return load * _at_distance(mean[leaves], error, side, sample.tree.loss.power)

    plain = np.full(len(leaves), _PLAIN_MARGIN)
    down, up = plain, plain
    if sample.may_be_training_rows:
        down, up = _margins(sample, weight, mean)
    n = np.bincount(sample.leaf_of_row, minlength=len(splits))[leaves].astype(float)
    return LeafBounds(
        n, load * mean[leaves], bound(down, -1), bound(up, 1), bound(plain, -1), bound(plain, 1)
    )


def _margins(sample: Sample, weight: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """By leaf, how many standard errors its interval reaches down, and up."""
    splits = sample.tree.splits
    # By node and direction: the sum of the steps' squared margins, and the sum of their luck.
    squares, luck = np.zeros((2, len(splits), 2))
    squares[0] = _PLAIN_MARGIN**2 / weight[0]
    for node, standing in split_standings(sample).items():
        margin, own_luck = _margin_and_luck(standing)
        for child in (node + 1, splits.right[node]):
            error = np.sqrt(np.maximum(1 / weight[child] - 1 / weight[node], 0))
            back = int(mean[child] < mean[node])
            squares[child], luck[child] = squares[node], luck[node]
            squares[child, 1 - back] += (_PLAIN_MARGIN * error) ** 2
            # Luck that runs the same way at two splits adds up directly, not as squares.
            squares[child, back] += (margin * error) ** 2 + 2 * own_luck * error * luck[node, back]
            luck[child, back] += own_luck * error
    down, up = np.sqrt(squares[splits.leaves].T * weight[splits.leaves])
    return down, up


def _margin_and_luck(standing: Standing) -> tuple[float, float]:
    """In standard errors of the step: its margin toward zero, and how much of it may be luck."""
    reach = max(standing.choices.score_with_chance(_NOISE_CHANCE), _PLAIN_MARGIN)
    doubt = min(max(1 - (standing.score - reach) / _CLEAR_BY, 0), 1)
    margin = _PLAIN_MARGIN + (reach - _PLAIN_MARGIN) * doubt
    usual_luck = standing.choices.score_with_chance(_USUAL_CHANCE)
    return margin, min(usual_luck, standing.score) * doubt


def _as_student(deviate: Floats, freedom: Floats) -> Floats:
    """Wallace's approximation to the quantile of Student's t with a normal deviate's tail."""
    finite = np.minimum(freedom, 1e9)
    return np.asarray(
        np.sqrt(finite * np.expm1(np.square(deviate) / np.maximum(finite - 0.5, 0.5)))
    )


def _at_distance(mean: Floats, distance: Floats, side: int, power: float) -> Floats:
    """The value that is `distance` from the mean, where noise grows as mean ** (power / 2)."""
    if power == 0:
        return mean + side * distance
    if power == 2:
        return np.asarray(mean * np.exp(side * distance))
    # On this scale the noise is the same size everywhere. A leaf without claims starts further up.
    scale = 1 - power / 2
    start = np.where(mean == 0, (math.sqrt(3.0) - 1) * scale * distance, mean**scale)
    bound = np.maximum(start + side * scale * distance, 0) ** (1 / scale)
    # That scale can reach 0, which is never the mean of a leaf that has claims.
    return np.asarray(np.fmax(bound, mean * np.exp(-2 * distance / mean**scale)))
