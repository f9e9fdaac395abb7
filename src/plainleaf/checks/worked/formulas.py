"""Numbers and formulas as a tutor writes them. Formulas hold only our own words, never a user's."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from plainleaf.checks.worked.exact_sums import Number
from plainleaf.numbers import rounded
from plainleaf.wording.document import Formula

DIGITS = 6
_LARGEST_DENOMINATOR = 9999
_LONGEST_TERM = 10  # characters; a longer fraction is not one that people work with
_MOST_TERMS = 12
_OPERAND = r"\((?:[^()]|\([^()]*\))*\)|[0-9][0-9,.]*(?:e[-+][0-9]+)?|\b[a-z]+\b(?!\^)"
_TO_LATEX = (
    (
        rf"(?<==) ({_OPERAND}) / ({_OPERAND})",
        lambda m: rf" \frac{{{_bare(m[1])}}}{{{_bare(m[2])}}}",
    ),
    (r"([0-9]+)/([0-9]+)", r"\\tfrac{\1}{\2}"),
    (r"(?<=[0-9])e\+?(-?)0*([0-9]+)", r" \\times 10^{\1\2}"),
    (r"(?<=[0-9]),(?=[0-9])", "{,}"),
    (r"(?<![\\A-Za-z])[A-Za-z]{2,}(?: [A-Za-z]{2,}| [0-9]+)*", r"\\text{\g<0>}"),
    ("×", r"\\times"),
    (r"\.\.\.", r"\\dots"),
    (r"^([^=]*)=", r"\1&="),
)


def number(value: Number, digits: int = DIGITS) -> str:
    """A fraction is written exactly, as a decimal if that ends soon. Anything else is rounded."""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, Fraction):
        if 10**8 % value.denominator == 0:
            decimal = Decimal(value.numerator) / value.denominator
            return format(decimal, ",f" if abs(value) >= 10_000 else "f")
        if value.denominator <= _LARGEST_DENOMINATOR:
            return str(value)
    return rounded(float(value), digits)


def term(value: Number, digits: int = DIGITS) -> str:
    """A number inside a formula."""
    text = number(value, digits)
    if "/" in text and len(text) > _LONGEST_TERM:
        text = rounded(float(value), digits)
    return f"({text})" if text.startswith("-") else text


def result(value: Number, digits: int = DIGITS) -> str:
    """A number that ends a formula, or stands alone: a fraction is followed by its decimal."""
    text = number(value, digits)
    return f"{text} = {rounded(float(value), digits)}" if "/" in text else text


def added(terms: Iterable[str]) -> str:
    every = list(terms)
    return " + ".join(every if len(every) <= _MOST_TERMS else [*every[:3], "...", every[-1]])


def formula(*lines: str) -> Formula:
    """Lines of equal quantities, each with repeats dropped: `RSS = 4 = 4` is `RSS = 4`."""
    steps = ({step.replace(" ", ""): step for step in line.split(" = ")} for line in lines)
    lines = tuple(" = ".join(distinct.values()) for distinct in steps)
    latex = " \\\\\n".join(map(_latex, lines))
    return Formula("\n".join(lines), f"\\begin{{aligned}}\n{latex}\n\\end{{aligned}}")


def _latex(line: str) -> str:
    for pattern, replacement in _TO_LATEX:
        line = re.sub(pattern, replacement, line)
    return line


def _bare(operand: str) -> str:
    return operand.removeprefix("(").removesuffix(")")
