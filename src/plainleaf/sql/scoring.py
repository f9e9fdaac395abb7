"""The leaf and the prediction, as SQL expressions over the inputs."""

import math
from collections.abc import Collection, Sequence

from plainleaf.data.predictors import Kind
from plainleaf.errors import PlainleafError
from plainleaf.sql.dialects import Dialect
from plainleaf.sql.indentation import BREAK, case, joined
from plainleaf.sql.inputs import Input
from plainleaf.tree.equations import Equation, Offsets, Slope
from plainleaf.tree.regions import Constraint, leaf_regions
from plainleaf.tree.tree import Tree

AMOUNTS = {role: f"plainleaf_{role}" for role in ("exposure", "offset", "divisor")}


def leaf_case(tree: Tree, inputs: Sequence[Input]) -> str:
    """One whole rule a leaf. The CASE is flat, since engines limit nesting."""
    if tree.n_leaves == 1:
        return "1"
    # Neighbouring leaves share most of their constraints, so each is written only once.
    latest: dict[int, tuple[Constraint, str]] = {}

    def condition(j: int, constraint: Constraint) -> str:
        if j not in latest or latest[j][0] is not constraint:
            latest[j] = constraint, _condition(inputs[j], constraint)
        return latest[j][1]

    rules = (
        joined(" AND ", [condition(j, own) for j, own in region.items()])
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


def scaled(value: str, tree: Tree, roles: Collection[str]) -> str:
    """`Scaling.predictions`, with NULL for an exposure or an offset that Python refuses."""

    def amount(role: str, sign: str) -> str:
        return f"CASE WHEN {AMOUNTS[role]} {sign} 0 THEN {AMOUNTS[role]} END"

    if "offset" not in roles:
        return f"{value} * {amount('exposure', '>=')}" if roles else value
    if not tree.loss.link.is_log:
        return f"{value} + {AMOUNTS['offset']}"
    total = f"{value} * {amount('offset', '>=')}"
    return f"{total} / {amount('divisor', '>')}" if "divisor" in roles else total


def _equation(equation: Equation, inputs: Sequence[Input], dialect: Dialect) -> str:
    """The same operations as `Equations.predict`, in the same order."""
    terms = [dialect.double(equation.intercept)]
    terms += [_slope(term, inputs[term.predictor]) for term in equation.slopes]
    terms += [_offsets(term, inputs[term.predictor]) for term in equation.offsets]
    if len(terms) > dialect.longest_equation:
        raise PlainleafError(
            f"An equation has {len(terms):,} terms, and {dialect.title} takes at most"
            f" {dialect.longest_equation}. Use fewer predictors, or score with predict."
        )
    total = _sum(terms, dialect.most_terms)
    if equation.floor == -math.inf:
        return total
    return f"{dialect.greatest}({dialect.double(equation.floor)}, {total})"


def _sum(terms: Sequence[str], most: int) -> str:
    """A long sum nests too deeply for some engines. Stages keep its rounding; brackets do not."""
    plus = f"{BREAK}  + "
    first, *rest = (plus.join(terms[k : k + most]) for k in range(0, len(terms), most))
    if not rest:
        return first
    queries = [f"SELECT {first} AS plainleaf_rule"]
    queries += [
        f"SELECT plainleaf_rule{plus}{own} AS plainleaf_rule FROM plainleaf_sum{k}"
        for k, own in enumerate(rest)
    ]
    stages = (f"plainleaf_sum{k} AS ({own} LIMIT 1)" for k, own in enumerate(queries[:-1]))
    return f"(WITH {', '.join(stages)} {queries[-1]} LIMIT 1)"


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
