"""The leaf and the prediction, as SQL expressions over the inputs."""

import math
from collections.abc import Sequence

from plainleaf.data.predictors import Kind
from plainleaf.sql.dialects import Dialect
from plainleaf.sql.indentation import BREAK, case
from plainleaf.sql.inputs import Input
from plainleaf.tree.equations import Equation, Offsets, Slope
from plainleaf.tree.regions import Constraint, leaf_regions
from plainleaf.tree.tree import Tree


def leaf_case(tree: Tree, inputs: Sequence[Input]) -> str:
    """One whole rule a leaf. The CASE is flat, since engines limit nesting."""
    if tree.n_leaves == 1:
        return "1"
    rules = (
        " AND ".join(_condition(inputs[j], own) for j, own in region.items())
        for region in leaf_regions(tree.splits, tree.predictors)
    )
    return case((rule, str(number)) for number, rule in enumerate(rules, start=1))


def _condition(column: Input, constraint: Constraint) -> str:
    """True on the constraint's values. On NULL a comparison is not true, so NULL is named."""
    missing = f"{column.name} IS NULL"
    present = _present(column, constraint)
    if present is None:
        return missing if constraint.missing else "FALSE"
    return f"({present} OR {missing})" if constraint.missing else present


def _present(column: Input, constraint: Constraint) -> str | None:
    name, low, high, codes = column.name, constraint.low, constraint.high, constraint.levels
    if constraint.only_missing:
        return None
    if codes is not None:
        return column.among(codes)
    if column.predictor.kind is Kind.BOOLEAN:
        answers = [answer for answer in (0, 1) if low < answer <= high]
        if not answers:
            return None
        tests = [f"{name} = {column.literal(answers[0])}"] if len(answers) == 1 else []
    else:
        bounds = ((">", low), ("<=", high))
        tests = [f"{name} {sign} {column.literal(c)}" for sign, c in bounds if math.isfinite(c)]
    return " AND ".join(tests) or f"{name} IS NOT NULL"


def prediction_case(tree: Tree, inputs: Sequence[Input], leaf: str, dialect: Dialect) -> str:
    equations = map(tree.leaf_model.equation, tree.splits.leaves.tolist())
    values = (_equation(equation, inputs, dialect) for equation in equations)
    return case(((str(number), value) for number, value in enumerate(values, start=1)), of=leaf)


def _equation(equation: Equation, inputs: Sequence[Input], dialect: Dialect) -> str:
    """The same operations as `Equations.predict`, in the same order."""
    terms = [dialect.double(equation.intercept)]
    terms += [_slope(term, inputs[term.predictor]) for term in equation.slopes]
    terms += [_offsets(term, inputs[term.predictor]) for term in equation.offsets]
    total = f"{BREAK}  + ".join(terms)
    if equation.floor == -math.inf:
        return total
    return f"{dialect.greatest}({dialect.double(equation.floor)}, {total})"


def _slope(term: Slope, column: Input) -> str:
    dialect, double, value = column.dialect, column.dialect.double, column.number
    for limit, function in ((term.low, dialect.greatest), (term.high, dialect.least)):
        if math.isfinite(limit):
            value = f"{function}({value}, {double(limit)})"
    distance = f"({value} - {double(term.centre)})"
    if term.unit != 1:
        distance = f"({distance} / {double(term.unit)})"
    adds_nothing = f"{column.name} IS NULL"
    vanishing = math.ulp(0) / abs(term.slope or 1)  # a smaller distance, times the slope, is 0
    if dialect.stops_on_underflow and math.ulp(term.centre) < 2 * vanishing:
        adds_nothing += f" OR abs{distance} <= {double(vanishing)}"
    return f"CASE WHEN {adds_nothing} THEN 0 ELSE {double(term.slope)} * {distance} END"


def _offsets(term: Offsets, column: Input) -> str:
    tests = [f"= {column.literal(level)}" for level in term.levels]
    amounts = zip([*tests, "IS NULL"], [*term.amounts, term.missing], strict=True)
    double = column.dialect.double
    branches = [f"WHEN {column.name} {test} THEN {double(a)}" for test, a in amounts if a]
    return f"CASE {' '.join(branches)} ELSE 0 END" if branches else "0"
