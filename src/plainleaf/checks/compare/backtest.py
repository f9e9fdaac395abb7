"""The back-test: a tree, a line and linear leaves, scored inside the data and at its edges."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from plainleaf.arrays import Bools, Floats
from plainleaf.checks.compare.rounds import among_rows, edge_rounds
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.errors import PlainleafError
from plainleaf.growing.fitting import fit_tree
from plainleaf.growing.folds import Fold, FoldPlan, plan_folds
from plainleaf.growing.requirements import check_fit
from plainleaf.growing.shuffling import shuffled_ranks
from plainleaf.regression.line_fit import fit_line
from plainleaf.summary.measures import gains_by_predictor
from plainleaf.tree.line import VALUE, Line
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.result_tables import Frame
from plainleaf.wording.results import Result

TREE, LINE, LINEAR_LEAVES = "tree", "line", "linear leaves"
INSIDE = "cross-validation"

SAMPLE_ROWS = 5_000
SAMPLE_ROWS_BY_DEVIANCE = 100_000  # claims are rare, and there are no linear leaves to fit
FEWEST_ROWS = 3
FEWEST_EDGE_ROWS = 5
MOST_PREDICTORS = 4
IMPORTANT_SHARE = 0.05
CLEAR = 2  # standard errors
_REFIT_FOLDS = 5  # for sizing the trees that are fitted without an edge
_EXACT = 1e-6  # errors that differ by less than this share of the response's spread are equal


@dataclass(frozen=True)
class Score:
    """One model on one test. Errors are RMSE, or else mean deviance; NaN if it was not fitted."""

    test: str  # INSIDE, "top" or "bottom"
    predictor: str | None
    held_out: str | None  # which rows, such as "> 4.5"
    rows: int
    model: str
    error: float
    se: float
    inside: float  # the cross-validated error on the same rows
    bias: float  # the mean of predicted less actual
    gap: float  # how far the error is above the lowest on this test
    gap_se: float
    verdict: str  # "best", "level" (with the best), "worse" or "not fitted"
    held_up: bool  # not worse, and not far above the lowest error of these rows inside the data


@dataclass(frozen=True)
class Comparison(Result):
    """Prints as a report, and reads like its table of scores: `result["error"]`."""

    target: str
    loss: Loss
    metric: str
    rows: int
    rows_used: int
    folds: int
    scores: tuple[Score, ...]
    not_fitted: dict[str, str]  # why, by model
    not_tested: tuple[str, ...]  # important predictors past MOST_PREDICTORS
    offset: str | None  # the column that every model corrects
    fold_remark: str | None  # if the folds are not the plain kind

    @property
    def table(self) -> Frame:
        """One row for each model on each test."""
        text = dict.fromkeys(["predictor", "held_out"], pl.String)
        scores = pl.DataFrame([vars(score) for score in self.scores], schema_overrides=text)
        return Frame(scores.fill_nan(None))

    def __getitem__(self, name: str) -> Any:
        return self.table[name] if name in vars(self.scores[0]) else super().__getitem__(name)

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(frozen=True)
class _Test:
    name: str
    held_out: Bools
    predictor: str | None = None
    condition: str | None = None


def far_above(loss: Loss) -> float:
    """The multiple of its error inside the data past which a model has not held up."""
    return 1.5 if loss.is_squared else 1.5**2  # a deviance goes as the square of an RMSE


def compare(
    data: Dataset, given: Options, plan: FoldPlan | None = None, linear_leaves: bool = True
) -> Comparison:
    """Each model is sized as by default. Of `given`, the loss and the making of folds are used.

    With an offset, `data` is the rows restated as corrections. `plan` is the user's own folds.
    """
    options = Options(
        given.loss,
        given.power,
        given.credibility,
        many_levels=given.many_levels,
        folds=Options.folds if given.own_folds else given.folds,
        find_groups=given.find_groups,
        seed=given.seed,
    ).checked()
    check_fit(data, options)
    if len(data) < FEWEST_ROWS:
        raise PlainleafError(f"A comparison needs at least {FEWEST_ROWS} rows, not {len(data)}.")
    loss = options.fitted_loss
    most = SAMPLE_ROWS if loss.is_squared else SAMPLE_ROWS_BY_DEVIANCE
    sample = np.argsort(shuffled_ranks(data, options.seed))[:most]
    plan = among_rows(plan or plan_folds(data, options), sample)
    rows = replace(data.take(sample), groups=plan.groups, time=None)

    inside, not_fitted, tree = _cross_validated(rows, options, plan, linear_leaves)
    was_tested = ~np.isnan(inside[TREE])
    scores = _scores(rows, loss, _Test(INSIDE, was_tested), inside, inside)
    tested, not_tested = _edge_tests(rows, tree, fit_line(rows, loss))
    quicker = replace(options, folds=min(options.folds, _REFIT_FOLDS), find_groups=False)
    for test in tested:
        rounds = edge_rounds(plan, test.held_out)
        scored = was_tested & _tested_in(rounds, len(rows))
        if scored.sum() >= FEWEST_EDGE_ROWS:
            predicted = {model: _predictions(model, rows, quicker, rounds) for model in inside}
            scores += _scores(rows, loss, replace(test, held_out=scored), predicted, inside)
    return Comparison(
        target=data.roles.target,
        loss=loss,
        metric="RMSE" if loss.is_squared else "mean deviance",
        rows=len(data),
        rows_used=len(rows),
        folds=len(plan.folds),
        scores=tuple(scores),
        not_fitted=not_fitted,
        not_tested=tuple(not_tested),
        offset=data.roles.offset,
        fold_remark=plan.remark,
    )


def _tested_in(folds: Sequence[Fold], rows: int) -> Bools:
    tested = np.zeros(rows, bool)
    for fold in folds:
        tested[fold.test] = True
    return tested


def _cross_validated(
    data: Dataset, options: Options, plan: FoldPlan, linear_leaves: bool
) -> tuple[dict[str, Floats], dict[str, str], Tree]:
    """Each model's held-out predictions, why any model has none, and the tree on all rows."""
    fitted = fit_tree(data, options, plan)
    assert fitted.held_out is not None
    predicted, not_fitted = {TREE: fitted.held_out}, {}
    line = _predictions(LINE, data, options, plan.folds)
    if np.isnan(line[~np.isnan(fitted.held_out)]).any():
        not_fitted[LINE] = "It has more terms than these rows can determine, or did not converge."
    else:
        predicted[LINE] = line
    if not linear_leaves:
        return predicted, not_fitted, fitted.tree
    try:
        held_out = fit_tree(data, replace(options, leaves="linear").checked(), plan).held_out
    except PlainleafError as refusal:
        not_fitted[LINEAR_LEAVES] = str(refusal)
    else:
        assert held_out is not None
        predicted[LINEAR_LEAVES] = held_out
    return predicted, not_fitted, fitted.tree


def _predictions(model: str, data: Dataset, options: Options, folds: Sequence[Fold]) -> Floats:
    """By row, from the fold that tests it. NaN if there is none, or the model cannot be fitted."""
    predicted = np.full(len(data), np.nan)
    for fold in folds:
        known, x = data.take(fold.train), data.x[fold.test]
        if model == LINE:
            line = fit_line(known, options.fitted_loss)
            predicted[fold.test] = line.evaluate(x) if line else np.nan
            continue
        leaves = "linear" if model == LINEAR_LEAVES else "constant"
        with suppress(PlainleafError):  # such as when every claim is in the rows held out
            tree = fit_tree(known, replace(options, leaves=leaves)).tree
            predicted[fold.test] = tree.values_at(x, find_leaves(tree.splits, x))
    return predicted


def _edge_tests(data: Dataset, tree: Tree, line: Line | None) -> tuple[list[_Test], list[str]]:
    """The edges of the important predictors, and the names of those there is no room for."""
    importance = _shares(gains_by_predictor(tree))
    if line:
        slopes = line.level == VALUE
        with np.errstate(all="ignore"):
            effects = np.square(line.effect * np.sqrt(line.sum_of_squares))
        shares = _shares(np.nan_to_num(effects, posinf=0))
        np.maximum.at(importance, line.predictor[slopes], shares[slopes])
    ranked = sorted(in_name_order(data.predictors), key=lambda j: -round(float(importance[j]), 9))
    edges = [(j, tests) for j in ranked if (tests := list(_edges(data, j)))]
    important = [(j, tests) for j, tests in edges if importance[j] >= IMPORTANT_SHARE] or edges[:1]
    tested = [test for _, tests in important[:MOST_PREDICTORS] for test in tests]
    return tested, [data.predictors[j].name for j, _ in important[MOST_PREDICTORS:]]


def _shares(amounts: Floats) -> Floats:
    return amounts / amounts.sum() if 0 < amounts.sum() < math.inf else np.zeros(len(amounts))


def _edges(data: Dataset, j: int) -> Iterator[_Test]:
    """The top and the bottom fifth, or as near as ties allow. Missing values are not held out."""
    predictor, values = data.predictors[j], data.x[:, j]
    distinct, counts = np.unique(values[values == values], return_counts=True)
    if predictor.has_levels or len(distinct) < 3:
        return
    for name, sign, step in (("top", ">", -1), ("bottom", "<", 1)):
        beyond = np.cumsum(counts[::step])[:-2]  # two values must remain, to have a slope
        allowed = (beyond >= FEWEST_EDGE_ROWS) & (2 * beyond <= counts.sum())
        if allowed.any():
            nearest = np.argmin(np.where(allowed, np.abs(beyond - counts.sum() / 5), np.inf))
            last_kept = distinct[::step][nearest + 1]
            held_out = values > last_kept if name == "top" else values < last_kept
            yield _Test(name, held_out, predictor.name, f"{sign} {predictor.text(last_kept)}")


@np.errstate(all="ignore")  # a log link can overflow past the data, and then its error is infinite
def _scores(
    data: Dataset, loss: Loss, test: _Test, predicted: dict[str, Floats], inside: dict[str, Floats]
) -> list[Score]:
    y, weight = data.y[test.held_out], data.weight_or_ones[test.held_out]
    share = _shares(weight / weight.max())
    unit = (float(np.ptp(data.y)) or 1.0) if loss.is_squared else 1.0

    groups = np.arange(len(y)) if data.groups is None else data.groups[test.held_out]
    distinct, group = np.unique(groups, return_inverse=True)
    enlarged = math.sqrt(len(distinct) / (len(distinct) - 1)) if len(distinct) > 1 else math.nan

    def errors_of(predictions: Floats) -> tuple[float, Floats]:
        """The error, and each group's pull on it: their sum of squares is its variance."""
        deviances = loss.deviances(y / unit, predictions[test.held_out] / unit)
        mean = share @ deviances
        pulls = enlarged * np.bincount(group, share * (deviances - mean)).astype(float)
        if loss.is_squared:
            return float(np.sqrt(mean)), pulls / (2 * np.sqrt(mean) or 1)
        return float(mean), pulls

    errors = {model: errors_of(predictions) for model, predictions in predicted.items()}
    best = min(errors, key=lambda model: np.nan_to_num(errors[model][0], nan=np.inf))
    least, best_pulls = errors[best]
    usual = {model: errors_of(inside[model])[0] for model in errors}
    slack = _EXACT * (1 if loss.is_squared else least)
    scores = []
    for model, (error, pulls) in errors.items():
        gap, gap_se = error - least, float(np.linalg.norm(pulls - best_pulls))
        is_level = math.isfinite(gap) and not gap > CLEAR * gap_se + slack
        own = predicted[model][test.held_out]
        verdict = "best" if model == best else "level" if is_level else "worse"
        scores.append(
            Score(
                test.name,
                test.predictor,
                test.condition,
                len(y),
                model,
                error=error * unit,
                se=float(np.linalg.norm(pulls)) * unit,
                inside=usual[model] * unit,
                bias=float(share @ (own - y)),
                gap=gap * unit,
                gap_se=gap_se * unit,
                verdict="not fitted" if np.isnan(own).any() else verdict,
                held_up=is_level and error <= far_above(loss) * min(usual.values()) + slack,
            )
        )
    return scores
