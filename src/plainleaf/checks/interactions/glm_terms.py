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
        test = f"({_moments(name, predictor)} > {predictor.text(condition.low)!r})"
    return f"({test} | {name}.isna())" if condition.missing else test


def _moments(name: str, predictor: Predictor) -> str:
    """As the model reads them: a date where it fell, and a time in UTC.

    They go by way of text, the one form that pandas converts alike with a zone and without.
    """
    text = f"{name}.astype('str')"
    if predictor.spelling.date_order == "dmy":  # pandas would put the month first
        text += r".str.replace(r'^(\d\d?)\D(\d\d?)\D', r'\2/\1/', regex=True)"
    if predictor.kind is Kind.DATE:
        return text + r".str.replace(r'[T ]\d+:.*', '', regex=True).astype('datetime64[us]')"
    return f"{text}.astype('datetime64[us, UTC]')"


def _is_number(level: str) -> bool:
    try:
        return math.isfinite(float(level)) and exact(float(level)) == level
    except ValueError:
        return False
