"""The ways people write a number."""

import re
from string import ascii_lowercase
from typing import NamedTuple

from plainleaf.data.columns import HOUR

MISSING_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "\\n", "none", "missing"}
    | {".", "..", "-", "--", "–", "—", "?"}
    | {f".{letter}" for letter in "_" + ascii_lowercase}  # as SAS and Stata write them
)
IN_HOURS = "hours"  # the unit of a duration or a time of day
SPREADSHEET_ERROR = re.compile(r"#(DIV/0|[A-Z]+)[!?]|#{3,}|Err:\d+")
LEADING_ZERO = re.compile(r"0[0-9]")
PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|EUR|USD|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł"
_DECORATED = re.compile(
    rf"(?P<before>[-+(]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.])?)(?P<exponent>[eE][-+]?\d+)?"
    rf" ?(?P<unit>%|{_CURRENCY})? ?(?P<after>[-)]?)"
)
_DURATION = re.compile(
    r"(?:(-?\d+) days?,? \+?|(-))?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?"
)
_ISO_DURATION = re.compile(r"()(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S()")  # as in an ods file
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) *- *|- *({_CURRENCY})")
_INFINITY = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("−–’\u00a0\u202f\u2009", "--'   ") | {
    full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)
}
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_LONGEST = 400  # characters; float64 ends near 1e308


def _digits_pattern(decimal: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    return re.compile(rf"(\d*|{thousands}{lakhs})(?:[{decimal}](\d*))?")


_WITH_POINT, _WITH_COMMA = _digits_pattern(".", ","), _digits_pattern(",", ".")
_GROUP_MARKS = str.maketrans("", "", ".,' ")


class Numeral(NamedTuple):
    """A cell as Python would spell it, under each decimal mark with which it makes sense."""

    with_point: str | None
    with_comma: str | None
    unit: str = ""  # a currency, a percent sign or IN_HOURS


def numeral(cell: str) -> Numeral | None:
    """The readings of a stripped cell, or None if it is not a number."""
    if len(cell) > _LONGEST:
        return None
    if cell.isdecimal():
        return Numeral(cell, cell)
    cell = cell if cell.isascii() else cell.translate(_TYPOGRAPHY)
    match = _DECORATED.fullmatch(cell)
    if not match and (duration := _DURATION.fullmatch(cell) or _ISO_DURATION.fullmatch(cell)):
        return _in_hours(duration)
    if not match and (zero := _ACCOUNTING_ZERO.fullmatch(cell)):
        return Numeral("0", "0", zero[1] or zero[2])
    if not match:
        infinite = _INFINITY.fullmatch(cell)
        return infinite and Numeral(infinite[1] + "inf", infinite[1] + "inf")
    before, currency, inner, digits, exponent, unit, after = match.groups("")
    sign = _SIGNS.get(before + inner + after)
    if sign is None or (currency and unit):
        return None

    def reading(pattern: re.Pattern[str]) -> str | None:
        parts = pattern.fullmatch(digits)
        if not parts or (exponent and not (parts[1] or "0").isdecimal()):
            return None
        fraction = f".{parts[2]}" if parts[2] else ""
        return f"{sign}{parts[1].translate(_GROUP_MARKS)}{fraction}{exponent}"

    point, comma = reading(_WITH_POINT), reading(_WITH_COMMA)
    return Numeral(point, comma, currency or unit) if point or comma else None


def _in_hours(duration: re.Match[str]) -> Numeral:
    days, minus, hours, minutes, seconds, half = duration.groups("")
    whole = int(hours) % 12 + (12 if half in "Pp" else 0) if half else int(hours)
    total = ((int(days or 0) * 24 + whole) * 60 + int(minutes)) * 60 + float(seconds or 0)
    text = minus + repr(round(total * 1e6) / HOUR)
    return Numeral(text, text, IN_HOURS)


def is_missing_mark(cell: str) -> bool:
    return cell.lower() in MISSING_MARKS
