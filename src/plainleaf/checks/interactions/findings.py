"""What the data says: interactions found on some rows, and tested on the others."""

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
from plainleaf.growing.folds import shuffled_ranks
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.requirements import check_fit, leak_notices
from plainleaf.tree.options import Options
from plainleaf.tree.regions import Region

LEVEL = 0.05
LEAST_ROWS = 50
MAX_PREDICTORS = 2000
_MOST_TESTED = 20
_MOST_TERMS = 480  # for the separate effects; the tested pairs' own may double that
_MOST_SEARCH_ROWS = 200_000
_SCREEN_WORK = 10**10  # search rows x predictors squared


@dataclass(frozen=True)
class Finding:
    region: Region  # two predictors in the order of their names, each with its condition
    needs_step: tuple[bool, ...]  # whether a usual main effect lacks that condition's own step
    effect: float  # beyond the two separate effects; under a log link, a logarithm
    lower: float
    upper: float
    p_value: float  # corrected for the number of pairs tested
    p_single: float
    rows: int  # test rows that meet both conditions

    @property
    def confirmed(self) -> bool:
        return self.p_value < LEVEL


@dataclass(frozen=True)
class Findings:
    pairs: tuple[Finding, ...] = ()
    search_rows: int = 0  # 0: too few rows, or too few predictors
    test_rows: int = 0
    left_out: tuple[int, ...] = ()  # factors with more levels than the rows can fit
    unadjusted: tuple[int, ...] = ()  # searched, but too weak to have a place in the additive model
    leaks: tuple[str, ...] = ()  # the notices that a fit would give


def find_pairs(data: Dataset, options: Options) -> Findings:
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
    budget = min(informative // 8, _MOST_TERMS)  # a term for every four rows of a half
    columns, left_out = _columns(data, order, budget)
    if len(columns) < 2:
        return Findings(left_out=left_out)

    middle = min(len(data) // 2, _MOST_SEARCH_ROWS, _SCREEN_WORK // len(columns) ** 2)
    blank = Plan(y / unit, weight / weight.max(), loss)
    plan = blank.with_strongest(columns, slice(middle), budget, informative)
    plan = plan.with_jumps(plan.affordable(0, middle))
    search = plan.affordable(0, middle)
    candidates: list[PairCandidate] = []
    for candidate in find_candidates(columns, search, plan.fit(search))[:_MOST_TESTED]:
        wider = plan.with_cuts(dict(zip(candidate.columns, candidate.conditions, strict=True)))
        if not candidates or wider.size <= 2 * budget:
            plan, candidates = wider, [*candidates, candidate]
    test = plan.affordable(search.stop, len(data))
    pairs = _test(plan, candidates, test, 1.0 if loss.link.is_log else unit) if candidates else []
    unadjusted = tuple(column.position for column in columns if column not in plan.jumps)
    leaks = tuple(leak_notices(Grower(data, replace(options, max_depth=1))))
    return Findings(tuple(pairs), search.stop, test.stop - test.start, left_out, unadjusted, leaks)


def _columns(data: Dataset, order: Ints, budget: int) -> tuple[list[BinnedColumn], tuple[int, ...]]:
    """The predictors that vary, by name; and apart, those with too many levels."""
    by_name = in_name_order(data.predictors)
    columns = [BinnedColumn(j, data.predictors[j], data.x[order, j]) for j in by_name]
    large = [c for c in columns if c.predictor.has_levels and len(c.distinct) > max(budget // 2, 6)]
    kept = [c for c in columns if c not in large and len(c.distinct) + c.has_missing > 1]
    return kept, tuple(column.position for column in large)


def _test(plan: Plan, candidates: list[PairCandidate], rows: slice, unit: float) -> list[Finding]:
    terms = np.array([np.prod(candidate.indicators(rows), axis=0) for candidate in candidates])
    steps = list(_holm_steps(plan.fit(rows), candidates, terms, rows))
    confirmed = [k for k, p_value, _ in steps if p_value < LEVEL]
    refitted = plan.fit(rows, *terms[confirmed]).coefficients(len(confirmed)) if confirmed else []

    def finding(step: int, k: int, p_value: float, tested: Estimate) -> Finding:
        own, estimate = candidates[k], refitted[step] if p_value < LEVEL else tested
        effect, margin = estimate.effect * unit, estimate.margin(LEVEL) * unit
        region = dict(zip((c.position for c in own.columns), own.conditions, strict=True))
        needs_step = tuple(not c.predictor.has_levels and len(c.distinct) > 2 for c in own.columns)
        figures = (effect, effect - margin, effect + margin, p_value, tested.p_value)
        return Finding(region, needs_step, *figures, int(terms[k].sum()))

    return [finding(step, *outcome) for step, outcome in enumerate(steps)]


def _holm_steps(
    model: Additive, candidates: list[PairCandidate], terms: Floats, rows: slice
) -> Iterator[tuple[int, float, Estimate]]:
    """Each candidate with its corrected p-value, lowest first.

    Holm's method, weighted by one over the rank in the search, which saw none of these rows.
    A confirmed pair joins the model, so that it does not also confirm pairs correlated with it.
    """
    waiting, corrected = list(range(len(candidates))), 0.0
    while waiting:
        if corrected < LEVEL:
            parts = model.new_parts(terms[waiting])
            estimates = dict(zip(waiting, map(model.estimate, parts), strict=True))
        weighted, k = min((estimates[k].p_value * (k + 1), k) for k in waiting)
        corrected = min(max(corrected, weighted * sum(1 / (k + 1) for k in waiting)), 1.0)
        yield k, corrected, estimates[k]
        waiting.remove(k)
        if corrected < LEVEL:
            model.add(candidates[k].whole_interaction(rows))
