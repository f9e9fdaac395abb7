"""The ways people write a date, with or without a time of day."""

import re
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

DATE_ORDERS = ("dmy", "mdy", "ymd")
# 24-01-31 is common enough to be a rival reading; 24/01/31 has to be asked for.
MAY_START_WITH_YEAR = re.compile(r"\d\d-\d\d-\d\d(?!\d)")

_ENGLISH_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_ENGLISH_MONTHS, 1)
    for length in (3, 4, None)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:[t:]|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"(?: ?(?P<half>[ap])m)?(?: ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?))?)?"
)
_YEAR, _DAY, _NAME = r"(?P<y>\d{4}|\d\d)", r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?"
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME)
    for form in (
        r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
        rf"(?P<d>\d\d?)(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
    )
]
_NUMERIC_FORM = _FORMS[1]


class Written(NamedTuple):
    """A cell's moment under each of DATE_ORDERS with which it makes sense."""

    moments: tuple[datetime | None, ...]
    dotted: bool = False  # 01.02.2024, which only day-first countries write
    short_year: bool = False


def written_date(cell: str, first_year: int | None = None) -> Written | None:
    """The readings of a stripped cell. Two-digit years fall in the century from `first_year`."""
    if len(cell) > 60:
        return None
    if cell[4:5] == "-" == cell[7:8]:
        try:
            return Written((datetime.fromisoformat(cell),) * 3)
        except ValueError:
            pass
    lower = cell.lower()
    match = next(filter(None, (form.fullmatch(lower) for form in _FORMS)), None)
    if not match:
        return None
    day, month, year = match["d"], match["m"], match["y"]
    mark = match["mark"] if match.re is _NUMERIC_FORM else ""
    orders = [(year, month, day)] * 3
    if mark == "." and len(day + month + year) < 6:
        return None  # 1.2.10 is a version or a section
    if mark:
        orders = [(year, month, day), (year, day, month)]
        if len(year) == 2:
            orders.append((day, month, year))
    moments = [_moment(*fields, match, first_year or 1970) for fields in orders]
    if not any(moments):
        return None
    return Written((*moments, None)[:3], mark == ".", len(year) == 2)


def _moment(
    year: str, month: str, day: str, time: re.Match[str], first_year: int
) -> datetime | None:
    hour = int(time["hour"] or 0)
    if len(year) == 1 or (time["half"] and not 1 <= hour <= 12):
        return None
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    try:
        return datetime(
            int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100,
            _MONTHS.get(month) or int(month),
            int(day),
            hour,
            int(time["minute"] or 0),
            int(time["second"] or 0),
            int((time["part"] or "").ljust(6, "0")[:6]),
            _zone(time["zone"]),
        )
    except (ValueError, OverflowError):
        return None


def _zone(text: str | None) -> timezone | None:
    if not text or text.isalpha():
        return UTC if text else None
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[3:].lstrip(":") or 0))
    return timezone(-offset if text[0] == "-" else offset)
