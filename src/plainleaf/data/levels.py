"""Levels: naming them in training, and recognising them afterwards."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from unicodedata import normalize

from plainleaf.arrays import Floats
from plainleaf.data.columns import Labels, Origin
from plainleaf.data.containers import Table, loosely
from plainleaf.data.predictors import NEW_LEVEL
from plainleaf.data.text.numerals import LEADING_ZERO, is_missing_mark, numeral
from plainleaf.phrases import listed

ERASED_BY_PANDAS = frozenset(
    {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}
)
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,3})?")
_DECIMAL_COMMA = re.compile(r"(-?[0-9]+),([0-9]{1,2})")


def levels_in(column: Labels) -> tuple[str, ...]:
    """The levels that occur, sorted. Labels that look the same, or differ by ".0", are one."""
    spellings: dict[str, list[str]] = {}
    for position in column.occurring.tolist():
        label = column.labels[position]
        spellings.setdefault(tidied(label), []).append(label)
    spellings.pop("", None)
    # A lone spelling stays as it is, so that exported SQL matches the user's own table.
    return tuple(sorted(alike[0] if len(alike) == 1 else tidy for tidy, alike in spellings.items()))


def level_codes(
    table: Table, name: str, column: Labels, levels: Sequence[str], out: Floats | None = None
) -> Floats:
    """Each row's position in `levels`: NEW_LEVEL if it has none, NaN if it is missing."""
    positions = {level: float(position) for position, level in enumerate(levels)}
    codes = [positions.get(label) for label in column.labels]
    if None not in codes:
        return column.by_row((code for code in codes if code is not None), out)

    # A column of numbers has lost its leading zeros, so there 7 may stand for "007".
    keep_zeros = column.origin is not Origin.VALUES
    tidy = {tidied(level): position for level, position in positions.items()}
    alike: dict[str | Decimal, list[str]] = {}
    for level in levels:
        alike.setdefault(_likeness(level, keep_zeros), []).append(level)
    # NA marks a missing value among numeric codes, and in a file if training had no such level.
    has_marks = column.origin is Origin.CELLS and not any(
        level in ERASED_BY_PANDAS for level in levels
    )
    are_codes = all(map(numeral, levels))

    def nearest(position: int) -> float:
        label = tidied(column.labels[position])
        if not label or (are_codes and is_missing_mark(label)):
            return math.nan
        if label in tidy:
            return tidy[label]
        if has_marks and label in ERASED_BY_PANDAS:
            return math.nan
        matches = alike.get(_likeness(label, keep_zeros), [])
        if len(matches) > 1 and column.counts[position]:
            raise table.error_at(
                name,
                column.first_row([position]),
                f"{label!r} could be any of the levels {listed(matches)}. Spell it as one of them.",
            )
        return positions[matches[0]] if matches else NEW_LEVEL

    return column.by_row(
        (nearest(k) if code is None else code for k, code in enumerate(codes)), out
    )


def lookalikes(levels: Sequence[str]) -> list[str]:
    """The first set of levels that differ only in case, spacing or a full stop, if there is one."""
    groups: dict[str, list[str]] = {}
    for level in levels:
        groups.setdefault(loosely(level).rstrip("."), []).append(level)
    return next((group for group in groups.values() if len(group) > 1), [])


def tidied(label: str) -> str:
    label = " ".join(normalize("NFC", label).split())
    whole = _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else label


def _likeness(label: str, keep_zeros: bool) -> str | Decimal:
    loose = loosely(label)
    if with_comma := _DECIMAL_COMMA.fullmatch(loose):
        loose = ".".join(with_comma.groups())
    if _NUMBER.fullmatch(loose) and not (keep_zeros and LEADING_ZERO.match(loose)):
        return Decimal(loose)
    return loose.replace(" ", "")
