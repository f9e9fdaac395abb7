"""A tree and its line as SQL over typed columns.

Exported SQL must cope with any table, and is written to be read. Here the column types and every
spelling of every level are known, so each row takes only the tests on its own path.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from plainleaf.arrays import Floats
from plainleaf.data.columns import Values, number_or_nan
from plainleaf.data.encoding import encode
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.series import from_polars
from plainleaf.engines.engine import Engine, Routing, Steps, double
from plainleaf.errors import PlainleafError
from plainleaf.tree.line import MISSING, VALUE, Line
from plainleaf.tree.splits import Splits


@dataclass(frozen=True)
class Phrases:
    """What differs between DuckDB and Spark. Positions count from 1, and are NULL if not found."""

    row_number: str
    draw: str
    distinct: str
    pick: str  # the item at position {x}
    number_position: str
    text_position: str
    days: str  # since 1970
    microseconds: str
    zoned_days: str
    zoned_microseconds: str


def routing_steps(
    routing: Routing,
    engine: Engine,
    types: Mapping[str, pl.DataType],
    phrases: Phrases,
    quoted: Callable[[str], str],
) -> Steps:
    """Predictor j becomes xj: its number or, if it has levels, the position of its spelling."""
    inputs: dict[str, str] = {}
    codes: dict[int, Floats] = {}  # by predictor with levels, the code of each spelling
    for j in routing.needed:
        predictor = routing.predictors[j]
        column = engine.alias(predictor.name)
        if not predictor.has_levels:
            inputs[f"x{j}"] = _number(column, types[column], predictor, phrases)
            continue
        spellings = routing.spellings[predictor.name].drop_nulls()
        codes[j] = encode({predictor.name: spellings}, [predictor])[:, 0]
        own = from_polars(predictor.name, spellings)
        if not len(spellings):
            inputs[f"x{j}"] = "CAST(NULL AS INT)"
        elif isinstance(own, Values):
            number = _number(column, types[column], Predictor("", own.kind), phrases)
            inputs[f"x{j}"] = phrases.number_position.format(items=_doubles(own.floats), x=number)
        else:
            items = ", ".join(map(quoted, spellings))
            inputs[f"x{j}"] = phrases.text_position.format(items=items, x=column)
    added = {"leaf": _leaf(routing.splits, 0, codes)}
    if routing.line:
        added["line"] = _line(routing.line, codes, phrases)
    if routing.value is None:
        return [inputs, added]
    value = phrases.pick.format(items=_doubles(np.nan_to_num(routing.value)), x="leaf + 1")
    return [inputs, added, {"value": value}]


def _doubles(numbers: Iterable[float]) -> str:
    return ", ".join(map(double, numbers))


def _number(column: str, stored: pl.DataType, predictor: Predictor, phrases: Phrases) -> str:
    wants_time = predictor.kind in (Kind.DATE, Kind.DATETIME)
    if wants_time and stored in (pl.Date, pl.Datetime):
        forms = (phrases.days, phrases.microseconds)
        if getattr(stored, "time_zone", None):
            forms = (phrases.zoned_days, phrases.zoned_microseconds)
        return f"CAST({forms[predictor.kind is Kind.DATETIME].format(x=column)} AS DOUBLE)"
    if wants_time or not (stored.is_numeric() or stored in (pl.Boolean, pl.Null)):
        raise PlainleafError(
            f"Column {predictor.name!r} is stored as {stored}, but the tree needs "
            f"{'dates' if wants_time else 'numbers'} there. Convert it in your query first."
        )
    number = f"CAST({column} AS DOUBLE)"
    marks = [mark for mark in map(number_or_nan, predictor.spelling.missing) if np.isfinite(mark)]
    return f"CASE WHEN {number} NOT IN ({_doubles(marks)}) THEN {number} END" if marks else number


def _leaf(splits: Splits, node: int, codes: Mapping[int, Floats]) -> str:
    """A test on NULL is not true, so the side that takes missing values goes under ELSE."""
    branches = []
    while not splits.is_leaf[node]:
        split, missing_left = splits.at(node), bool(splits.missing_left[node])
        x = f"x{split.predictor}"
        if split.predictor in codes:
            left = (
                missing_left if code != code else split.levels.get(int(code), split.fallback_left)
                for code in codes[split.predictor].tolist()
            )
            sides = "".join("L" if each else "R" for each in left)
            test = f"substr('{sides}', {x}, 1) = '{'R' if missing_left else 'L'}'"
        elif split.cut == np.inf:
            test = "FALSE" if missing_left else f"{x} IS NOT NULL"
        else:
            test = f"{x} {'>' if missing_left else '<='} {double(split.cut)}"
        children = (node + 1, int(splits.right[node]))
        tested, node = children[::-1] if missing_left else children
        branches.append(f"WHEN {test} THEN {_leaf(splits, tested, codes)}")
    return f"CASE {' '.join(branches)} ELSE {node} END" if branches else f"CAST({node} AS INT)"


def _line(line: Line, codes: Mapping[int, Floats], phrases: Phrases) -> str:
    """As `Line.evaluate`."""
    terms = [double(line.base)]
    for j in np.unique(line.predictor).tolist():
        own = line.predictor == j
        effects = dict(zip(line.level[own].tolist(), line.effect[own].tolist(), strict=True))
        if_missing = effects.get(MISSING, 0.0)
        if j in codes:
            by_level = {level: effect for level, effect in effects.items() if level >= 0}
            amounts = [if_missing if c != c else by_level.get(c, 0.0) for c in codes[j].tolist()]
            term = phrases.pick.format(items=_doubles([*amounts, 0.0]), x=f"x{j}")
        else:
            centre = line.centre[own & (line.level == VALUE)].sum()
            term = f"{double(effects.get(VALUE, 0.0))} * (x{j} - {double(centre)})"
        terms.append(f"COALESCE({term}, {double(if_missing)})")
    total = " + ".join(terms)
    return f"EXP({total})" if line.log_link else total
