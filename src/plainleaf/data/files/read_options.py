"""The options that settle how a file is read."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from plainleaf.data.columns import text_of
from plainleaf.data.messages import reading_option
from plainleaf.data.predictors import Spelling
from plainleaf.data.text.dates import DATE_ORDERS
from plainleaf.errors import PlainleafError
from plainleaf.phrases import listed

CHOICES = {
    "decimal": (".", ","),
    "date_order": DATE_ORDERS,
    "percent": ("points", "fraction"),
    "ragged": ("pad", "skip"),
}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """See `read`. None leaves the matter to the file."""

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    skip_first: int | None = None
    skip_last: int | None = None
    ragged: str | None = None
    rename_duplicates: bool = False
    decimal: str | None = None
    percent: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    missing: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.decimal, self.percent, self.date_order, self.first_year, self.missing)


def checked_options(given: dict[str, Any]) -> ReadOptions:
    given = {name: value for name, value in given.items() if value is not None}
    known = [field.name for field in fields(ReadOptions)]
    for name, value in given.items():
        if name not in known:
            raise PlainleafError(f"There is no reading option {name!r}, only {listed(known, 20)}.")
        if name in CHOICES and value not in CHOICES[name]:
            raise _wrong(name, value, f"one of {listed(CHOICES[name])}")
        is_count = name in ("header_row", "skip_first", "skip_last", "first_year")
        if is_count and not (isinstance(value, int) and value >= 0):
            raise _wrong(name, value, "a whole number, zero or more")
    if not 1000 <= given.get("first_year", 1000) <= 9900:
        raise _wrong("first_year", given["first_year"], "a year of four digits, such as 1930")
    if "delimiter" in given:
        mark = given["delimiter"] = _DELIMITER_NAMES.get(given["delimiter"], given["delimiter"])
        if not (isinstance(mark, str) and len(mark.encode()) == 1 and mark not in '"\r\n'):
            raise _wrong("delimiter", mark, "one ASCII character, or 'tab'")
    if "encoding" in given:
        try:
            "a".encode(given["encoding"])
        except (LookupError, TypeError, ValueError):
            raise _wrong("encoding", given["encoding"], "a name such as 'cp1250'") from None
    given |= {name: _texts(given.get(name, ())) for name in ("missing", "numeric")}
    return ReadOptions(**given)


def _texts(value: object) -> tuple[str, ...]:
    several = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(str(text_of(each)).strip() for each in several)


def _wrong(name: str, value: object, expected: str) -> PlainleafError:
    return PlainleafError(f"{reading_option(name)} must be {expected}, not {value!r}.")
