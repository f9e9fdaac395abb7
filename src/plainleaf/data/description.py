"""How the data was read, in words."""

from collections.abc import Sequence

from plainleaf.data.predictors import Kind, Predictor
from plainleaf.phrases import counted, in_words

_KINDS = {
    Kind.NUMERIC: "Numbers",
    Kind.BOOLEAN: "True or false",
    Kind.DATE: "Dates",
    Kind.DATETIME: "Dates with times",
    Kind.ORDERED: "Ordered categories",
    Kind.CATEGORICAL: "Categories",
}
_SPELLINGS = {
    ",": "decimal comma",
    "points": "12% is 12",
    "fraction": "12% is 0.12",
    "dmy": "day first",
    "mdy": "month first",
    "ymd": "year first",
}
_MOST_NAMES = 30


def column_types(predictors: Sequence[Predictor]) -> list[str]:
    """One line for each kind of column: `Categories: region (4 levels), fuel (2 levels).`"""
    lines = []
    for kind, heading in _KINDS.items():
        names = [_described(predictor) for predictor in predictors if predictor.kind is kind]
        if names:
            lines.append(f"{heading}: {in_words(names, _MOST_NAMES)}.")
    return lines


def _described(predictor: Predictor) -> str:
    spelling = predictor.spelling
    choices = (spelling.decimal, spelling.percent, spelling.date_order)
    notes = [_SPELLINGS[choice] for choice in choices if choice in _SPELLINGS]
    if predictor.has_levels:
        notes.append(counted(len(predictor.levels), "level"))
    return f"{predictor.name} ({', '.join(notes)})" if notes else predictor.name
