"""Text cells as numbers, booleans or dates."""

from datetime import datetime

from plainleaf.data.columns import Column, Labels, Values, from_moments
from plainleaf.data.containers import Table
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.errors import PlainleafError


def typed_column(table: Table, name: str) -> Column:
    """A column in the type that all of its cells together suggest."""
    return table.column(name)


def column_like(table: Table, name: str, predictor: Predictor) -> Values:
    """A column read as the numbers, booleans or dates that `predictor` holds."""
    column = table.column(name)
    if not isinstance(column, Labels):
        return column
    try:
        if predictor.kind in (Kind.DATE, Kind.DATETIME):
            moments = from_moments([datetime.fromisoformat(text) for text in column.labels])
            return Values(column.spread(moments.floats), Kind.DATETIME)
        words = {"true": "1", "false": "0", "": "nan"}
        return Values(column.spread(float(words.get(t.lower(), t)) for t in column.labels))
    except ValueError as error:
        raise PlainleafError(f"Column {name!r} holds text: {error}") from None
