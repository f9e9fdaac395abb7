"""From a fit in standard units to an equation in the user's own, with numbers that read well."""

import math
from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats, Ints
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.growing.linear.leaf_design import LeafDesign
from plainleaf.growing.linear.ridge import EXACT, Fit
from plainleaf.tree.equations import Equation, Offsets, Slope, unit_of
from plainleaf.tree.line import MISSING, VALUE
from plainleaf.tree.regions import Constraint, Region

# Shortening a coefficient moves a typical prediction by at most this share of the leaf's noise.
_PRECISION = 1e-3
_PLACING = 0.05  # centres and limits move by at most this many standard deviations
_STEPS = {Kind.DATE: (1.0,), Kind.DATETIME: (86_400e6, 3_600e6, 60e6, 1e6, 1.0)}
_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999


def equation_of(design: LeafDesign, fit: Fit, region: Region, x: Floats) -> Equation:
    """`x` is the leaf's training rows. Terms come largest first."""
    slack = _PRECISION * max(fit.noise, 10 * EXACT) * design.y_scale
    effects = term_effects(design, fit).astype(np.float32)
    intercept = design.y_origin + design.y_scale * fit.mean
    slopes, offsets = [], []
    for j in sorted(design.by_name, key=lambda j: -effects[j]):
        columns = np.flatnonzero(design.predictor == j)
        if not fit.kept[columns].any():
            continue
        allowed, is_number = region.get(j, Constraint()), design.level[columns[0]] == VALUE
        if is_number:
            slope, by_code, shift = _number_term(design, fit, columns, x[:, j], j in region, slack)
            slopes += [slope] if slope.slope and not allowed.only_missing else []
        else:
            by_code, shift = _level_amounts(design, fit, columns)
        intercept += shift
        offsets.append(_offsets(j, by_code, allowed, slack))
    offsets = [term for term in offsets if term.levels or term.missing]
    equation = Equation(_short(intercept, slack), tuple(slopes), tuple(offsets))
    needs_floor = design.floor > -math.inf and _lowest(equation) < slack
    return replace(equation, floor=0.0) if needs_floor and equation != Equation(0.0) else equation


def term_effects(design: LeafDesign, fit: Fit) -> Floats:
    """By predictor, about how much variance its term has among the node's rows."""
    effects = np.bincount(design.predictor, fit.kept**2 * fit.variance, len(design.by_name))
    return effects.astype(float)


def _number_term(
    design: LeafDesign, fit: Fit, columns: Ints, values: Floats, is_tested: bool, slack: float
) -> tuple[Slope, dict[int, float], float]:
    """The slope, what a missing value adds, and what moving the centre adds to the intercept."""
    column, j = columns[0], int(design.predictor[columns[0]])
    predictor, origin, scale = (
        design.data.predictors[j],
        design.origin[column],
        design.scale[column],
    )
    exact_slope = fit.kept[column] * design.y_scale / scale
    spread = math.sqrt(fit.variance[column])
    exact_centre = origin + scale * fit.centre[column]
    centre = _placed(exact_centre, scale * max(_PLACING * spread, 1e-9), predictor)
    if design.graded[column]:
        low, high = origin + scale * fit.limits[:, column]
        low, high = (_placed(limit, scale * _PLACING, predictor) for limit in (low, high))
        at_stop = fit.limits[:, column] == design.stops[:, column]  # rows lie beyond, so be exact
        low, high = np.where(at_stop, design.wild.stops[:, j], (low, high)).tolist()
    else:  # two values say nothing about a third
        everywhere = design.data.x[:, j]
        seen = values if is_tested and not np.isnan(values).all() else everywhere
        seen = seen.clip(*design.wild.stretch[:, j])
        low, high = float(np.nanmin(seen)), float(np.nanmax(seen))
        centre = low
    unit = unit_of(predictor)
    slope = _short(exact_slope * unit, slack * unit / scale / max(spread, 1)) if low < high else 0.0
    shift, by_code = exact_slope * (centre - exact_centre), {}
    if len(columns) > 1:
        extra = fit.kept[columns[1]] * design.y_scale
        shift -= extra * fit.centre[columns[1]]
        by_code[MISSING] = exact_slope * (origin - centre) + extra
    return Slope(j, slope, centre, low, high, unit), by_code, shift


def _level_amounts(design: LeafDesign, fit: Fit, columns: Ints) -> tuple[dict[int, float], float]:
    """Each level's amount, and what is added to the intercept."""
    codes, amounts = design.level[columns].tolist(), fit.kept[columns] * design.y_scale
    average = float(amounts @ fit.centre[columns])
    references = design.references[design.predictor[columns[0]]]
    if references is None:
        return dict(zip(codes, amounts.tolist(), strict=True)), -average
    # Taken about the leaf's average, which is then what a new level gets.
    centred = dict(zip(codes, (amounts - average).tolist(), strict=True))
    return dict.fromkeys(references, -average) | centred, 0.0


def _offsets(j: int, by_code: dict[int, float], allowed: Constraint, slack: float) -> Offsets:
    """Levels that cannot reach the leaf are not listed."""
    missing = _short(by_code.pop(MISSING, 0.0) * allowed.missing, slack)
    codes = np.array(sorted(by_code), int)
    amounts = {c: _short(by_code[c], slack) for c in codes[allowed.admits(codes * 1.0)].tolist()}
    amounts = {code: amount for code, amount in amounts.items() if amount}
    return Offsets(j, tuple(amounts), tuple(amounts.values()), missing)


def _lowest(equation: Equation) -> float:
    ends = [min(term.amount(term.low), term.amount(term.high), 0) for term in equation.slopes]
    ends += [min(*term.amounts, term.missing, 0) for term in equation.offsets]
    return equation.intercept + sum(ends)


def _short(number: float, slack: float) -> float:
    """The number with the fewest digits that is within `slack` of this one."""
    if abs(number) <= slack:
        return 0.0
    shortened = (float(f"{number:.{digits}e}") for digits in range(17))
    return next(short for short in shortened if abs(short - number) <= slack)


def _placed(value: float, slack: float, predictor: Predictor) -> float:
    """A round value of the predictor, near this one."""
    if predictor.kind not in _STEPS:
        return _short(value, slack)
    steps = _STEPS[predictor.kind]
    step = next((step for step in steps if step <= 2 * slack), 1.0)
    return min(max(round(value / step) * step, _DAYS[0] * steps[0]), _DAYS[1] * steps[0])
