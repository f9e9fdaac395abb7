"""Doubles as literals that an engine reads back bit for bit."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import count

from plainleaf.numbers import exact

_STEP = 2**62  # an integer literal, and so exact
_MODERATE = (1e-5, 1e15)  # wider than one step


def with_exponent(number: float) -> str:
    """Without an exponent, DuckDB and Spark would take it for a DECIMAL."""
    text = exact(number)
    return text.upper() if "e" in text else text + "E0"


def as_float8(number: float) -> str:
    return exact(number) + "::float8"


@lru_cache(maxsize=4096)
def for_sqlite(number: float) -> str:
    """SQLite misreads some decimals by a bit, so those become arithmetic on ones that it cannot."""
    number = float(number) + 0.0
    if _reads_exactly(number):
        return repr(number)
    decimal = Decimal(exact(number))
    _, digits, exponent = decimal.as_tuple()
    if len(digits) <= 15 and -18 <= (power := int(exponent)) < 0:
        return f"({decimal.scaleb(-power):f}.0 / {10**-power})"
    scaling = ""
    while not _MODERATE[0] <= abs(number) < _MODERATE[1]:
        is_large = abs(number) > 1
        number = number / _STEP if is_large else number * _STEP
        scaling += f" {'*' if is_large else '/'} {_STEP}"
    heads = (float(f"{number * (1 - step * 1e-14):.15g}") for step in count())
    head = next(filter(_reads_exactly, heads))
    # The rest is so small that its own last bits cannot move the sum.
    rest, slack = abs(number - head), math.ulp(number) / 16
    rests = (f"{rest:.{digits}g}" for digits in count(2))
    written = next(text for text in rests if abs(float(text) - rest) < slack)
    total = f"({head!r} {'+' if number > head else '-'} {written})"
    return f"({total}{scaling})" if scaling else total


def _reads_exactly(number: float) -> bool:
    """Whether one exact operation gives it, with room to spare for being rounded twice."""
    decimal = Decimal(exact(number))
    _, digits, exponent = decimal.as_tuple()
    if len(digits) > 15 or not -22 <= int(exponent) <= 0:
        return False
    gap = math.ulp(math.nextafter(abs(number), 0))
    return abs(Fraction(decimal) - Fraction(number)) <= Fraction(gap) * 12 / 25
