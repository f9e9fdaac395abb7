"""What the rules state beyond the tree's shape: equations, and the training ranges."""

import math
from collections.abc import Sequence

import numpy as np

from plainleaf.data.predictors import Kind
from plainleaf.rules.rule_columns import RuleColumn, RuleColumns
from plainleaf.rules.statements import Condition, Rule, SlopeTerm
from plainleaf.rules.tokens import error_on
from plainleaf.tree.equations import Equation, Offsets, Slope, unit_of
from plainleaf.tree.ranges import Ranges


def stated_equation(rule: Rule, columns: RuleColumns) -> Equation:
    slopes, offsets = [], []
    for term in rule.value.terms:
        column = columns[term.name]
        if isinstance(term, SlopeTerm):
            slopes.append(_slope(term, column, rule))
            continue
        amounts = dict(term.amounts)
        missing = amounts.pop(None, 0.0)
        by_code = {column.code(str(level), rule): amount for level, amount in amounts.items()}
        offsets.append(Offsets(column.index, tuple(by_code), tuple(by_code.values()), missing))
    return Equation(rule.value.constant, tuple(slopes), tuple(offsets), rule.value.floor)


def _slope(term: SlopeTerm, column: RuleColumn, rule: Rule) -> Slope:
    if column.predictor.has_levels:
        problem = f"{term.name!r} has levels, so give an amount for each, as in g{{a: 2}}."
        raise rule.error_at(term.name, problem)
    centre, low, high = (
        default if text is None else column.number(text, rule)
        for text, default in ((term.centre, 0.0), (term.low, -math.inf), (term.high, math.inf))
    )
    if low > high:
        raise error_on(rule.line, f"in clip({term.name}, ...), write the lower limit first.")
    return Slope(column.index, term.slope, centre, low, high, unit_of(column.predictor))


def stated_ranges(training: Sequence[Rule], columns: RuleColumns) -> Ranges | None:
    """A `training:` line holds for every training row, so it allows missing values only by name."""
    if not training:
        return None
    low, high, missing = np.full((3, len(columns)), np.nan)
    unseen = [set[int]() for _ in columns]
    for rule in training:
        for condition in rule.conditions:
            j = columns[condition.name].index
            least, most, absent = _range_of(condition, columns[condition.name], rule)
            low[j], high[j] = np.fmax(low[j], least), np.fmin(high[j], most)
            missing[j] = missing[j] if condition.missing else 0
            unseen[j] |= absent
            if low[j] > high[j] and (condition.present or missing[j] == 0):
                raise error_on(rule.line, f"the training range of {condition.name!r} is empty.")
    return Ranges(low, high, missing, tuple(tuple(sorted(codes)) for codes in unseen))


def _range_of(
    condition: Condition, column: RuleColumn, rule: Rule
) -> tuple[float, float, set[int]]:
    """The least and greatest encoded values, NaN where not stated, and the levels left out."""
    predictor, every = column.predictor, frozenset(range(len(column.predictor.levels)))
    side = column.constraint(condition, rule, every)
    if side.only_missing:
        return math.inf, -math.inf, set(every)
    if side.levels is not None:
        if not side.levels <= every:  # it admits new levels, so it bounds nothing
            return math.nan, math.nan, set(every - side.levels)
        return min(side.levels), max(side.levels), set(every - side.levels)
    if predictor.kind is Kind.BOOLEAN:
        return float(side.low > 0), float(side.high > 1), set()
    least = math.nan if side.low == -math.inf else column.beside(side.low, 1) + 0.0
    return least, math.nan if side.high == math.inf else side.high, set()
