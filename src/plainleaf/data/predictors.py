"""What a predictor is, and how its values are held as float64."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from plainleaf.numbers import exact

NEW_LEVEL = -1.0
MAX_LEVELS = 65_000  # the grower holds a level in 16 bits
EPOCH = datetime(1970, 1, 1)


class Kind(StrEnum):
    """How a column is encoded. A missing value is NaN in every kind."""

    NUMERIC = "numeric"
    BOOLEAN = "boolean"  # 0 or 1
    DATE = "date"  # whole days since 1970
    DATETIME = "datetime"  # whole microseconds since 1970, in UTC where there is a time zone
    ORDERED = "ordered"  # the position in `levels`, or NEW_LEVEL
    CATEGORICAL = "categorical"  # likewise, with `levels` sorted


@dataclass(frozen=True)
class Spelling:
    """How a column's text is read, where that takes a decision. See the options of `read`."""

    decimal: str | None = None
    percent: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    missing: tuple[str, ...] = ()
    blank_level: str | None = None  # a level, such as NA, that some readers take for missing


AS_USUAL = Spelling()


@dataclass(frozen=True)
class Predictor:
    name: str
    kind: Kind = Kind.NUMERIC
    levels: tuple[str, ...] = ()
    spelling: Spelling = field(default=AS_USUAL, compare=False, repr=False)
    was_empty: bool = field(default=False, compare=False, repr=False)  # so its kind is a guess
    is_float32: bool = field(default=False, compare=False, repr=False)  # its cuts are worded so

    @property
    def has_levels(self) -> bool:
        return self.kind in (Kind.ORDERED, Kind.CATEGORICAL)

    def text(self, value: float) -> str:
        """An encoded value as the user would write it, without rounding."""
        if value != value:
            return "missing"
        if self.has_levels:
            return "a new level" if value == NEW_LEVEL else self.levels[int(value)]
        if self.kind is Kind.BOOLEAN:
            return "true" if value else "false"
        if self.kind is Kind.DATE:
            return (EPOCH + timedelta(days=int(value))).date().isoformat()
        if self.kind is Kind.DATETIME:
            return (EPOCH + timedelta(microseconds=int(value))).isoformat()
        return exact(value)


def in_name_order(predictors: Sequence[Predictor], among: Iterable[int] | None = None) -> list[int]:
    """Positions sorted by name. Work done in this order cannot depend on the order of columns."""
    positions = range(len(predictors)) if among is None else among
    return sorted(positions, key=lambda position: predictors[position].name)
