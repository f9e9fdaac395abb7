"""The few numbers for each row whose sums settle what a leaf is worth."""

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.growing.thorough.guide import Guide
from plainleaf.growing.thorough.sample import Sample
from plainleaf.growing.thorough.state import (
    BLOCK,
    GUIDED_TOTAL,
    GUIDED_WEIGHT,
    TOTAL,
    WEIGHT,
    Rules,
)

TRUSTED_ROWS = 10_000  # with this many, a real row's own response counts as much as the guide's
LINEAR_TERMS = 4
_LINE_COLUMNS = 30


def constant_lanes(sample: Sample, guide: Guide) -> tuple[Floats, Rules]:
    """A leaf predicts the mean of its real rows, and is judged against the guide."""
    rows, is_weighted = len(sample), sample.data.weight is not None
    lanes = np.zeros((len(guide.w), BLOCK * (1 + is_weighted)))
    lanes[:rows, WEIGHT] = sample.w / rows
    lanes[:rows, TOTAL] = sample.w * sample.y / rows
    lanes[:, GUIDED_WEIGHT] = guide.w / guide.w.sum()
    lanes[:, GUIDED_TOTAL] = lanes[:, GUIDED_WEIGHT] * _targets(sample, guide)
    if is_weighted:
        lanes[:rows, BLOCK] = 1 / rows
    return lanes, Rules(BLOCK * is_weighted, 1, row_count=1 / rows, power=sample.loss.power)


def linear_lanes(sample: Sample, guide: Guide) -> tuple[Floats, Rules]:
    """A leaf fits an equation to what one line leaves of the guide, at a cost for each term."""
    rows, w, target = len(sample), guide.w / guide.w.sum(), _targets(sample, guide)
    by_use = np.argsort(-guide.importance.round(9), kind="stable")[:_LINE_COLUMNS].tolist()
    numbers = [sample.as_numbers(guide.codes, column) for column in by_use]
    design = np.column_stack([np.ones(len(w)), *numbers])
    gram = design.T @ (design * w[:, None]) + np.eye(design.shape[1]) / rows
    line = design @ np.linalg.solve(gram, design.T @ (w * target))
    left = target - line
    graded = [
        own[:, 0]
        for own, column in zip(numbers, by_use, strict=True)
        if not sample.columns.is_unordered[column]
    ]
    terms = [np.ones(len(w)), line, *graded[:LINEAR_TERMS]]
    products = [w * one * other for k, one in enumerate(terms) for other in terms[: k + 1]]
    products += [w * one * left for one in terms]
    blocks = -(-(len(products) + 1) // BLOCK)
    lanes = np.zeros((len(w), BLOCK * (1 + blocks)))
    lanes[:rows, WEIGHT], lanes[:rows, TOTAL] = sample.w / rows, sample.w * left[:rows] / rows
    lanes[:, GUIDED_WEIGHT], lanes[:, GUIDED_TOTAL] = w, w * left
    lanes[:, BLOCK : BLOCK + len(products)] = np.transpose(products)
    lanes[:rows, -1] = 1 / rows
    noise = sample.error(guide.held_out, slice(len(guide.held_out))) / rows
    return lanes, Rules(
        lanes.shape[1] - 1,
        1,
        row_count=1 / rows,
        terms=len(terms),
        leaf_cost=noise * len(terms),
        ridge=1 / rows,
    )


def _targets(sample: Sample, guide: Guide) -> Floats:
    """The guide misses fine detail, which the responses show once there are many of them."""
    targets, rows = guide.predicted.copy(), len(sample)
    targets[:rows] += rows / (rows + TRUSTED_ROWS) * (sample.y - targets[:rows])
    return targets
