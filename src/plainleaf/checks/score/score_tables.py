"""The scorecard's tables."""

import numpy as np
import polars as pl

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.score.bin_means import bin_means, equal_bins, weighted_means
from plainleaf.checks.score.rivals import CONSTANT, TREE, Contest
from plainleaf.checks.score.scores import (
    actual_over_expected,
    estimates,
    paired_difference,
    ranks,
    share_explained,
)
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import digits_to_tell_apart, exact, rounded
from plainleaf.wording.result_tables import Frame

_LONG_NUMBER = 8  # characters


def score_and_difference_tables(contest: Contest) -> tuple[Frame, Frame]:
    actuals, scores, differences = contest.actuals, [], []
    ours = estimates(actuals, contest.predictions[TREE])
    for model, predicted in contest.predictions.items():
        own = ours if model == TREE else estimates(actuals, predicted)
        scores.append(
            {
                "model": model,
                **{name: own[name].value for name in ("rmse", "mae", "deviance")},
                "explained": share_explained(actuals, own["deviance"].value),
                "gini": own["gini"].value,
                "actual_over_expected": actual_over_expected(actuals, predicted),
            }
        )
        if model == TREE:
            continue
        for measure, estimate in own.items():
            gap = paired_difference(actuals, estimate, ours[measure])
            if_higher, if_lower = (model, TREE) if measure == "gini" else (TREE, model)
            better = if_higher if gap.lower > 0 else if_lower if gap.upper < 0 else None
            differences.append({"model": model, "measure": measure, **vars(gap), "better": better})
    gaps = pl.DataFrame(differences, schema_overrides={"better": pl.String})
    return Frame(pl.DataFrame(scores).fill_nan(None)), Frame(gaps.fill_nan(None))


def lift_table(contest: Contest, bins: int) -> Frame:
    """Rows in the order of the tree's predictions."""
    return _ordered_by(contest, contest.predictions[TREE], bins)


def double_lift_table(contest: Contest, rival: str, bins: int) -> Frame:
    """Rows in the order of how far the tree's prediction lies above the rival's."""
    ours, theirs = contest.predictions[TREE], contest.predictions[rival]
    if not contest.actuals.loss.link.is_log:
        return _ordered_by(contest, ours - theirs, bins)
    with np.errstate(all="ignore"):
        ratio = np.where(ours == theirs, 1, ours / np.maximum(theirs, 0))
    return _ordered_by(contest, ratio, bins)


def column_table(contest: Contest, column: Predictor, values: Floats, bins: int) -> Frame:
    """Rows by their level, or their range of numbers; those with a missing value come last."""
    present = ~np.isnan(values)
    most = len(column.levels) if column.has_levels else bins
    own = equal_bins(values[present], contest.actuals.weight[present], most)

    def text(value: float) -> str:
        is_long = column.kind is Kind.NUMERIC and len(exact(value)) > _LONG_NUMBER
        return rounded(value, 6) if is_long else column.text(value)

    labels = [_span(text(low), text(high)) for low, high in _ends(values[present], own)]
    bin_of_row = np.full(len(values), len(labels))
    bin_of_row[present] = own
    return _bin_table(contest, bin_of_row, labels if present.all() else [*labels, "missing"])


def _ordered_by(contest: Contest, values: Floats, bins: int) -> Frame:
    bin_of_row = equal_bins(ranks(values).astype(float), contest.actuals.weight, bins)
    digits = digits_to_tell_apart(float(values.min()), float(values.max()))
    ends = _ends(values, bin_of_row)
    labels = [_span(rounded(low, digits), rounded(high, digits)) for low, high in ends]
    return _bin_table(contest, bin_of_row, labels)


def _ends(values: Floats, bin_of_row: Ints) -> list[tuple[float, float]]:
    """The least and greatest value in each bin. Bins follow the order of the values."""
    ordered, counts = np.sort(values), np.bincount(bin_of_row)
    stops = np.cumsum(counts)
    return list(zip(ordered[stops - counts].tolist(), ordered[stops - 1].tolist(), strict=True))


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def _bin_table(contest: Contest, bin_of_row: Ints, labels: list[str]) -> Frame:
    actual = bin_means(contest.actuals, bin_of_row)
    expected = {
        model: weighted_means(predicted, contest.actuals.weight, bin_of_row)
        for model, predicted in contest.predictions.items()
        if model != CONSTANT
    }
    ours = expected.pop(TREE)
    columns = {
        "bin": labels,
        "n": actual.n,
        "weight": actual.weight,
        "actual": actual.mean,
        "lower": actual.lower,
        "upper": actual.upper,
        "expected": ours,
        "actual_over_expected": actual.mean / np.where(ours == 0, np.nan, ours),
        **{f"expected_{model}": means for model, means in expected.items()},
    }
    return Frame(columns, nan_to_null=True)
