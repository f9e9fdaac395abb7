"""Number formatting: exact for what defines a model, rounded for statistics."""

import math

_SHORT_DIGITS = 12
_FAR_SHORTER = 4  # characters


def exact(number: float) -> str:
    """The shortest text that reads back as the same double: 45, 0.15, 1e-08."""
    return repr(float(number) + 0.0).removesuffix(".0")


def is_short(number: float) -> bool:
    """Whether a person could have typed the number: it has few significant figures."""
    return float(f"{number:.{_SHORT_DIGITS}g}") == number


def is_far_shorter(number: float, other: float) -> bool:
    """Whether a number is written in far fewer characters than another, such as its neighbour."""
    return math.isfinite(number) and len(exact(number)) + _FAR_SHORTER <= len(exact(other))


def rounded(number: float, digits: int = 4) -> str:
    """A statistic, to `digits` significant figures; whole-number digits are never dropped."""
    if math.isnan(number):
        return "unknown"
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return format(number + 0.0, f",.{digits}g" if abs(number) >= 1e4 else f".{digits}g")


def digits_to_tell_apart(low: float, high: float) -> int:
    """Significant figures at which values between `low` and `high` still look different."""
    if not 0 < high - low < math.inf:
        return 4
    size = max(abs(low), abs(high))
    return min(max(4, 3 + math.floor(math.log10(size / (high - low)))), 17)


def percent(share: float) -> str:
    """A share as a percentage that shows 0% and 100% only when it is exactly so."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"
