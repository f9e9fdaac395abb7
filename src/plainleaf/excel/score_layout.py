"""The columns of the Score sheet: the inputs, the three results, and the working behind them."""

from dataclasses import dataclass

from openpyxl.utils import get_column_letter

from plainleaf.checks.support.verdicts import Support
from plainleaf.data.files.writing import free_names
from plainleaf.data.predictors import Predictor
from plainleaf.excel.cells import Lookup
from plainleaf.excel.equation_formulas import Equations
from plainleaf.excel.readings import BAD, Reader
from plainleaf.excel.support_formulas import Judge
from plainleaf.excel.walk import Walk
from plainleaf.pricing.exporting import amount_columns
from plainleaf.tree.tree import Tree

ROW = "\0"  # stands for the row's number in a formula
RESULTS = ("prediction", "leaf", "support")
_OK = '"ok"'


@dataclass(frozen=True)
class Layout:
    inputs: list[Predictor]  # the predictors, then the exposure or the offset
    formulas: list[tuple[str, str]]  # titles and formulas: the results, the status, the rest
    status_if_blank: str  # for a given row that has no value at all, and is still to be scored
    lookups: list[Lookup]


class _Working:
    """The columns to the right of the results. The first holds the row's status."""

    def __init__(self, first: int) -> None:
        self._first, self.status = first, _cell(first)
        self.columns: list[tuple[str, str]] = []

    def add(self, title: str, formula: str) -> str:
        """Returns the new cell."""
        self.columns.append((title, formula))
        return _cell(self._first + len(self.columns))

    def add_if_ok(self, title: str, formula: str) -> str:
        return self.add(title, f'IF({self.status}={_OK},{formula},"")')


def score_layout(tree: Tree, leaf_values: str, rates: bool) -> Layout:
    """`leaf_values` is the range of the leaf table that holds each leaf's value."""
    amounts = amount_columns(tree, rates)
    names = list(dict.fromkeys([*(own.name for own in tree.predictors), *amounts.values()]))
    inputs = [*tree.predictors, *map(Predictor, names[len(tree.predictors) :])]
    leaf, working = _cell(len(inputs) + 2), _Working(len(inputs) + len(RESULTS) + 1)
    reader, walk, judge = Reader(), Walk(tree), Judge(tree)

    readings = [
        working.add(f"{own.name} as read", reader.reading(own, _cell(position)))
        for position, own in enumerate(inputs, start=1)
    ]
    by_role = {role: readings[names.index(name)] for role, name in amounts.items()}
    node, turns = "1", []
    for depth in range(1, tree.splits.height + 1):
        turns.append(working.add_if_ok(f"turn {depth}", walk.turn(node, _span(readings))))
        node = working.add(f"node after turn {depth}", walk.next_node(node, turns[-1]))

    support = f'"{Support.UNKNOWN}"'
    if ranges := tree.evidence.ranges:
        tiers = [
            working.add_if_ok(f"{own.name} tier", judge.tier(ranges, j, readings[j], leaf))
            for j, own in enumerate(tree.predictors)
        ]
        support = judge.verdict(_span(tiers), turns, by_role.get("exposure"))

    value, lookups = f"INDEX({leaf_values},{leaf})", [walk.nodes, judge.limits, reader.spellings]
    if tree.leaf_model.is_linear:
        equations = Equations(tree)
        terms = [
            working.add_if_ok(f"{names[j]} term", equations.term(j, readings[j], leaf))
            for j in sorted(tree.leaf_model.used)
        ]
        value = equations.total(leaf, _span(terms) if terms else None)
        lookups.append(equations.terms)

    # A row that cannot be read gives an error, which no total can quietly pass over.
    status, otherwise = working.status, f'IF({working.status}="","",NA())'
    results = [
        f"IF({status}={_OK},{_prediction(tree, value, by_role)},{otherwise})",
        f"IF({status}={_OK},{walk.leaf(node)},{otherwise})",
        f"IF({status}={_OK},{support},{status})",
    ]
    checks = _checks(tree, names, readings, amounts)
    is_blank = f"COUNTBLANK({_span([_cell(1), _cell(len(inputs))])})={len(inputs)}"
    formulas = [*zip(RESULTS, results, strict=True), ("status", f'IF({is_blank},"",{checks})')]
    formulas += working.columns
    renamed = free_names((title for title, _ in formulas), names)
    formulas = [(renamed.get(title, title), formula) for title, formula in formulas]
    return Layout(inputs, formulas, checks, [own for own in lookups if own.columns])


def _prediction(tree: Tree, value: str, by_role: dict[str, str]) -> str:
    if "offset" not in by_role:
        return f"{value}*{by_role['exposure']}" if by_role else value
    total = f"{by_role['offset']}{'*' if tree.loss.link.is_log else '+'}{value}"
    return f"({total})/{by_role['divisor']}" if "divisor" in by_role else total


def _checks(tree: Tree, names: list[str], readings: list[str], amounts: dict[str, str]) -> str:
    """The row's status: ok, or else the input that Python would refuse."""
    formula = _OK
    for role, name in amounts.items():
        position = names.index(name)
        value, title = readings[position], f"${get_column_letter(position + 1)}$1"
        tests = [f'{value}=""']
        if role != "offset" or tree.loss.link.is_log:
            tests.append(f"{value}<=0" if role == "divisor" else f"{value}<0")
        formula = f'IF(OR({",".join(tests)}),"check "&{title},{formula})'
    titles, first_bad = (
        f"$A$1:${get_column_letter(len(names))}$1",
        f"MATCH({BAD},{_span(readings)},0)",
    )
    return f'IF(ISNUMBER({first_bad}),"check "&INDEX({titles},1,{first_bad}),{formula})'


def _cell(position: int) -> str:
    return f"${get_column_letter(position)}{ROW}"


def _span(cells: list[str]) -> str:
    return f"{cells[0]}:{cells[-1]}"
