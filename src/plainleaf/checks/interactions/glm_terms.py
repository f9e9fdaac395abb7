"""A finding as a term for a statsmodels formula."""

import keyword
import math

from plainleaf.checks.interactions.findings import Finding
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import exact
from plainleaf.tree.regions import Constraint


def glm_term(data: Dataset, pair: Finding) -> str:
    """For a statsmodels formula on a pandas frame. The last term carries the effect.

    A cut's own step comes with it: beside a straight line alone, the product would absorb that.
    """
    tests = [_test(data.predictors[j], condition) for j, condition in pair.region.items()]
    steps = [test for test, needed in zip(tests, pair.needs_step, strict=True) if needed]
    wrap = "abs" if any(p.name == "I" for p in data.predictors) else "I"  # a column would hide I()
    return " + ".join(f"{wrap}(1 * {test})" for test in [*steps, " * ".join(tests)])


def _test(predictor: Predictor, condition: Constraint) -> str:
    name = predictor.name
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        name = f"Q({name!r})"
    if condition.only_missing:
        return f"{name}.isna()"
    if condition.levels:
        levels = [predictor.levels[code] for code in sorted(condition.levels)]
        test = f"{name}.astype('str').isin({levels!r})"
        if all(map(_is_number, predictor.levels)):  # the frame may hold 1, 1.0 or "1"
            test = f"{name}.astype('float').isin([{', '.join(levels)}])"
    elif predictor.kind is Kind.BOOLEAN:
        test = f"({name} == 1)"
    elif predictor.kind is Kind.NUMERIC:
        test = f"({name} > {exact(condition.low)})"
    else:
        dates = f"{name}.astype('datetime64[us]')" if predictor.kind is Kind.DATE else name
        test = f"({dates} > {predictor.text(condition.low)!r})"
    return f"({test} | {name}.isna())" if condition.missing else test


def _is_number(level: str) -> bool:
    try:
        return math.isfinite(float(level)) and exact(float(level)) == level
    except ValueError:
        return False
