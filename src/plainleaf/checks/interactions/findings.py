"""What the data says: interactions searched for and tested on the same rows.

The p-values are corrected for every pair and every condition that the search could have picked,
so they hold whichever it did pick, and no rows need be set aside.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.checks.interactions.additive import Additive, Estimate
from plainleaf.checks.interactions.binned_columns import BinnedColumn
from plainleaf.checks.interactions.pair_search import PairCandidate, find_candidates
from plainleaf.checks.interactions.plan import Plan
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import in_name_order
from plainleaf.errors import PlainleafError
from plainleaf.growing.folds import related_rows
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.requirements import check_fit, leak_notices
from plainleaf.growing.shuffling import shuffled_ranks
from plainleaf.tree.options import Options
from plainleaf.tree.regions import Region

LEVEL = 0.05
LEAST_ROWS = 40
MAX_PREDICTORS = 2000
_MOST_TESTED = 20
_MOST_TERMS = 480  # for the separate effects; the tested pairs' own may double that
_FULL_SEARCH_ROWS = 10_000  # past so many informative rows, half of them can find the conditions
_MOST_SEARCH_ROWS = 200_000
_SCREEN_WORK = 10**10  # search rows x predictors squared


@dataclass(frozen=True)
class Finding:
    region: Region  # two predictors in the order of their names, each with its condition
    needs_step: tuple[bool, ...]  # whether a usual main effect lacks that condition's own step
    effect: float  # beyond the two separate effects; under a log link, a logarithm
    lower: float
    upper: float
    p_value: float  # corrected for the number of pairs
    p_single: float  # corrected only for the choice of this pair's conditions
    rows: int  # tested rows that meet both conditions
    is_gradual: bool  # a steady change with a number is clearer than a step at its cut

    @property
    def confirmed(self) -> bool:
        return self.p_value < LEVEL


@dataclass(frozen=True)
class Findings:
    pairs: tuple[Finding, ...] = ()
    search_rows: int = 0  # 0: too few rows, or too few predictors
    test_rows: int = 0  # the search's rows are among them
    possible_pairs: int = 0
    groups: int = 0  # 0: the rows were taken to be independent
    left_out: tuple[int, ...] = ()  # factors with more levels than the rows can fit
    unadjusted: tuple[int, ...] = ()  # searched, but too weak to have a place in the additive model
    leaks: tuple[str, ...] = ()  # the notices that a fit would give


@dataclass(frozen=True)
class _PairTest:
    corner: Estimate
    p_single: float  # it may pass 1
    is_gradual: bool


def find_pairs(data: Dataset, options: Options) -> Findings:
    """With an offset, `data` is the rows restated as corrections."""
    check_fit(data, options)
    if len(data.predictors) > MAX_PREDICTORS:
        raise PlainleafError(
            f"The search for interactions takes at most {MAX_PREDICTORS:,} predictors, and the data"
            f" has {len(data.predictors):,}. Name the ones to use with predictors=."
        )
    loss = options.fitted_loss
    informative = int(np.count_nonzero(data.y)) if loss.link.is_log else len(data)
    if informative < LEAST_ROWS:
        return Findings()
    order = np.argsort(shuffled_ranks(data, options.seed))
    y, weight = data.y[order], data.weight_or_ones[order]
    y = y if loss.link.is_log else y - np.median(y)
    unit = float(np.abs(y).max()) or 1.0
    budget = min(informative // 8, _MOST_TERMS)
    columns, left_out = _columns(data, order, budget)
    if len(columns) < 2:
        return Findings(left_out=left_out)

    wanted = max(len(data) // 2, _FULL_SEARCH_ROWS * len(data) // informative)
    searched = min(len(data), wanted, _MOST_SEARCH_ROWS, _SCREEN_WORK // len(columns) ** 2)
    plan = Plan(y / unit, weight / weight.max(), loss, None)
    plan = plan.with_strongest(columns, slice(searched), budget, informative)
    plan = plan.with_jumps(plan.affordable(searched))
    search = plan.affordable(searched)
    candidates: list[PairCandidate] = []
    for candidate in find_candidates(columns, search, plan.fit(search))[:_MOST_TESTED]:
        wider = plan.with_cuts(dict(zip(candidate.columns, candidate.conditions, strict=True)))
        if not candidates or wider.size <= 2 * budget:
            plan, candidates = wider, [*candidates, candidate]

    plan = replace(plan, groups=_groups(data, options, order))
    test, possible = plan.affordable(len(data)), math.comb(len(columns), 2)
    return Findings(
        pairs=_test(plan, candidates, possible, test, 1.0 if loss.link.is_log else unit),
        search_rows=search.stop,
        test_rows=test.stop,
        possible_pairs=possible,
        groups=0 if plan.groups is None else len(np.unique(plan.groups[test])),
        left_out=left_out,
        unadjusted=tuple(column.position for column in columns if column not in plan.jumps),
        leaks=tuple(leak_notices(Grower(data, replace(options, max_depth=1)))),
    )


def _groups(data: Dataset, options: Options, order: Ints) -> Ints | None:
    """The rows that may share their noise: a group's, or else those that are close in time."""
    groups = related_rows(data, options)
    if groups is not None:
        return groups[order]
    if data.time is None:
        return None
    place_in_time = np.argsort(np.argsort(data.time[order], kind="stable"))
    return place_in_time // math.isqrt(len(data))


def _columns(data: Dataset, order: Ints, budget: int) -> tuple[list[BinnedColumn], tuple[int, ...]]:
    """The predictors that vary, by name; and apart, those with too many levels."""
    by_name = in_name_order(data.predictors)
    columns = [BinnedColumn(j, data.predictors[j], data.x[order, j]) for j in by_name]
    large = [c for c in columns if c.predictor.has_levels and len(c.distinct) > max(budget // 2, 6)]
    kept = [c for c in columns if c not in large and len(c.distinct) + c.has_missing > 1]
    return kept, tuple(column.position for column in large)


def _test(
    plan: Plan, candidates: list[PairCandidate], possible: int, rows: slice, unit: float
) -> tuple[Finding, ...]:
    if not candidates:
        return ()
    terms = np.array([np.prod(candidate.indicators(rows), axis=0) for candidate in candidates])
    steps = list(_holm_steps(plan.fit(rows), candidates, terms, possible, rows))
    confirmed = [k for k, p_value, _ in steps if p_value < LEVEL]
    refitted = plan.fit(rows, *terms[confirmed]).coefficients(len(confirmed)) if confirmed else []

    def finding(step: int, k: int, p_value: float, tested: _PairTest) -> Finding:
        own, estimate = candidates[k], refitted[step] if p_value < LEVEL else tested.corner
        # The best of many conditions overstates its effect, so the interval reaches further in.
        inward, outward = estimate.margin(LEVEL / math.prod(own.choices)), estimate.margin(LEVEL)
        below, above = (inward, outward) if estimate.effect > 0 else (outward, inward)
        return Finding(
            region=dict(zip((c.position for c in own.columns), own.conditions, strict=True)),
            needs_step=tuple(column.has_trend for column in own.columns),
            effect=estimate.effect * unit,
            lower=(estimate.effect - below) * unit,
            upper=(estimate.effect + above) * unit,
            p_value=p_value,
            p_single=min(tested.p_single, 1.0),
            rows=int(terms[k].sum()),
            is_gradual=tested.is_gradual,
        )

    return tuple(finding(step, *outcome) for step, outcome in enumerate(steps))


def _holm_steps(
    model: Additive, candidates: list[PairCandidate], terms: Floats, possible: int, rows: slice
) -> Iterator[tuple[int, float, _PairTest]]:
    """Each candidate with its p-value by Holm's method over all possible pairs, lowest first.

    A confirmed pair joins the model, so that it does not also confirm pairs correlated with it.
    """
    waiting, corrected = list(range(len(candidates))), 0.0
    for step in range(len(candidates)):
        if corrected < LEVEL:
            corners = model.new_parts(terms)
            trends = model.new_parts(np.array([own.trend_term(rows) for own in candidates]))
            tests = {
                k: _pair_test(model, candidates[k], rows, corners[k], trends[k]) for k in waiting
            }
        k = min(waiting, key=lambda k: tests[k].p_single)
        corrected = min(max(corrected, tests[k].p_single * (possible - step)), 1.0)
        yield k, corrected, tests[k]
        waiting.remove(k)
        if corrected < LEVEL:
            model.add(candidates[k].whole_interaction(rows))


def _pair_test(
    model: Additive, candidate: PairCandidate, rows: slice, corner: Floats, trend: Floats
) -> _PairTest:
    """A small table is tested whole. A number gets two chances, as a step and as a steady change,
    and so each counts double."""
    estimate = model.estimate(corner)
    if not model.has_groups and (cells := candidate.table_terms(rows)) is not None:
        return _PairTest(estimate, model.joint_p_value(cells), False)
    p_step = estimate.p_value * math.prod(candidate.choices)
    if not any(column.has_trend for column in candidate.columns):
        return _PairTest(estimate, p_step, False)
    p_trend = model.estimate(trend).p_value * candidate.trend_choices
    is_gradual = p_trend < estimate.p_value or p_trend < LEVEL < p_step
    return _PairTest(estimate, 2 * min(p_step, p_trend), is_gradual)
