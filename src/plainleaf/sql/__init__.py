"""A tree as one SQL query that gives each row its prediction, leaf and support verdict."""

import re
from collections.abc import Collection, Iterator, Sequence

from plainleaf.data.files.writing import free_names
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted
from plainleaf.pricing.exporting import amount_columns, require_every_value
from plainleaf.sql.dialects import Dialect, dialect_named
from plainleaf.sql.indentation import BREAK, indented
from plainleaf.sql.inputs import Input
from plainleaf.sql.scoring import AMOUNTS, leaf_case, prediction_case, scaled
from plainleaf.sql.support_case import support_case
from plainleaf.tree.tree import Tree

_ADDED = ("prediction", "leaf", "support")
_RESERVED = ("plainleaf_row", "plainleaf_rule", *AMOUNTS.values())
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"(?=\.|\Z)|`((?:[^`]|``)+)`(?=\.|\Z)|([^.]+)')


def to_sql(tree: Tree, dialect: str, table: str, *, prefix: str = "", rates: bool = False) -> str:
    """The query, as `Model.to_sql` describes it."""
    engine = dialect_named(dialect)
    require_every_value(tree, "SQL")
    _require_within_limits(tree, engine)
    _require_distinct_names(tree.predictors, engine)
    amounts = amount_columns(tree, rates)
    inputs = [Input(predictor, engine) for predictor in tree.predictors]
    names = _added_names(tree, str(prefix), engine)
    readings = [f"{engine.expression(column.reading())} AS {column.name}" for column in inputs]
    for role, name in amounts.items():
        readings.append(f"{Input(Predictor(name), engine).reading()} AS {AMOUNTS[role]}")
    prediction = scaled(prediction_case(tree, inputs, names["leaf"], engine), tree, amounts.keys())
    exposure = AMOUNTS["exposure"] if "exposure" in amounts else None
    support = support_case(tree, inputs, names["leaf"], exposure, engine)
    header = "".join(f"-- {line}\n" for line in _header(tree, engine, amounts.keys()))
    return header + engine.layout.format(
        table=_table_name(table, engine),
        inputs=indented(f",{BREAK}".join(readings) or "NULL AS no_input", 4),
        rules=indented(engine.expression(leaf_case(tree, inputs)), 4),
        prediction=indented(engine.expression(prediction), 2),
        support=indented(engine.expression(support), 2),
        **{f"{ours}_name": name for ours, name in names.items()},
    )


def _require_within_limits(tree: Tree, dialect: Dialect) -> None:
    for what, count, most in (
        ("predictors", len(tree.predictors), dialect.most_predictors),
        ("leaves", tree.n_leaves, dialect.most_leaves),
    ):
        if count > most:
            raise PlainleafError(
                f"The model has {count:,} {what}; a {dialect.title} query takes at most {most:,}."
            )


def _require_distinct_names(predictors: Sequence[Predictor], dialect: Dialect) -> None:
    taken = {dialect.name_key(name): name for name in _RESERVED}
    for name in (predictor.name for predictor in predictors):
        if (key := dialect.name_key(name)) in taken:
            raise PlainleafError(
                f"{dialect.title} cannot tell the column {name!r} from {taken[key]!r}. Rename it."
            )
        taken[key] = name


def _added_names(tree: Tree, prefix: str, dialect: Dialect) -> dict[str, str]:
    """Ours give way to the columns that the model knows the table to have."""
    roles = filter(
        None, (tree.roles.target, tree.roles.weights, tree.roles.exposure, tree.roles.offset)
    )
    theirs = [*(predictor.name for predictor in tree.predictors), *roles]
    renamed = free_names([prefix + name for name in _ADDED], theirs)
    names = {ours: renamed.get(prefix + ours, prefix + ours) for ours in _ADDED}
    return {ours: name if name == ours else dialect.name(name) for ours, name in names.items()}


def _table_name(table: str, dialect: Dialect) -> str:
    """Dots separate catalog, schema and table, except inside quotes."""
    parts = list(_TABLE_PART.finditer(table)) if isinstance(table, str) else []
    if not parts or ".".join(part[0] for part in parts) != table:
        raise PlainleafError(f"table must be a name such as cars or sales.cars, not {table!r}.")
    found = (part.groups("") for part in parts)
    names = (
        double.replace('""', '"') + back.replace("``", "`") + bare for double, back, bare in found
    )
    return ".".join(map(dialect.name, names))


def _header(tree: Tree, dialect: Dialect, amounts: Collection[str]) -> Iterator[str]:
    """The user's own text stays out of comments, which no quoting protects."""
    leaves = counted(tree.n_leaves, "leaf", "leaves")
    yield f"A plainleaf tree of {leaves}, for {dialect.title}."
    yield "It returns the columns of the table, then the prediction, the leaf and the support."
    if tree.evidence.ranges is None:
        yield "The model carries no training ranges, so support is unknown."
    else:
        yield "Alarms: beyond_range, new_category, new_missing. outside_leaf is only a note."
        yield "unusual_combination is left out: such rows show here as outside_leaf or inside."
    if "offset" in amounts:
        corrected = f"the offset {tree.loss.link.correction_text('the correction')}"
        per_unit = ", per unit of exposure" if "divisor" in amounts else ""
        yield f"The prediction is {corrected}{per_unit}; NULL where Python would refuse the row."
    elif amounts:
        yield "The prediction is rate x exposure; NULL where the exposure is missing or negative."
    elif tree.roles.exposure:
        yield "The prediction is a rate, per unit of exposure."
    if any(predictor.kind is Kind.DATETIME for predictor in tree.predictors):
        yield dialect.time_note
    spellings = [predictor.spelling for predictor in tree.predictors]
    if any(each.decimal == "," or each.percent or each.date_order for each in spellings):
        yield "Numbers and dates that training read from local text must be stored as such here."
