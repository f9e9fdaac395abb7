"""Formulas that read a typed or pasted cell as `encode` reads a value in Python.

A number, date or boolean becomes its encoded value, or "" if it is missing. A level becomes its
position from 1, or NEW or MISSING. Anything else becomes BAD.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from plainleaf.data.columns import DAY, number_or_nan
from plainleaf.data.predictors import EPOCH, Kind, Predictor
from plainleaf.data.text.numerals import MISSING_MARKS, numeral
from plainleaf.excel.cells import Lookup

Key = TypeVar("Key")

MISSING, NEW = -1, 0
BAD = '"bad"'
EPOCH_SERIAL = 25_569  # a spreadsheet counts days from 1900, and this is 1 January 1970


def serial(predictor: Predictor, value: float) -> float:
    """An encoded date or time, as a spreadsheet holds it."""
    return EPOCH_SERIAL + (value / DAY if predictor.kind is Kind.DATETIME else value)


def comparable(predictor: Predictor, value: float) -> float:
    """A cut or a bound, rounded as readings are: a spreadsheet's times stop at milliseconds."""
    if predictor.kind is Kind.DATETIME and math.isfinite(value):
        return 1000.0 * math.floor(value / 1000 + 0.5)
    return float(value)


class Reader:
    """Writes the formulas, and keeps the spellings that they look up."""

    def __init__(self) -> None:
        self.spellings = Lookup("Spellings")
        self._marks = self.spellings.add("missing", sorted(MISSING_MARKS - {""}))

    def reading(self, predictor: Predictor, cell: str) -> str:
        if predictor.has_levels:
            return f"IFERROR({self._level(predictor, cell)},{BAD})"
        bad = '""' if predictor.was_empty else BAD  # it may hold anything now
        text = f"LOWER(TRIM({cell}))"
        is_mark = f'OR({text}="",SUMPRODUCT(--EXACT({self._marks},{text})))'
        test, as_stored, as_text = _conversions(predictor.kind, cell, bad)
        formula = f'IF({test},{as_stored},IF({is_mark},"",{as_text}))'
        if marks := predictor.spelling.missing:
            declared = self.spellings.add(f"{predictor.name}: missing", marks)
            formula = f'IF(SUMPRODUCT(--EXACT({declared},TRIM({cell}))),"",{formula})'
        return f"IFERROR({formula},{bad})"

    def _level(self, predictor: Predictor, cell: str) -> str:
        """By its spelling; failing that by its value, or regardless of spaces and letter case.

        MATCH would not do: it ignores case, and takes * and ? for wildcards.
        """
        named = [(level, k) for k, level in enumerate(predictor.levels, start=1)]
        marks = set(predictor.spelling.missing)
        if all(map(numeral, predictor.levels)):  # among numeric codes, NA is not a level
            marks |= MISSING_MARKS - {""}
        named += [(mark, MISSING) for mark in sorted(marks - {*predictor.levels})]
        exact = {" ".join(filter(None, text.split(" "))): k for text, k in reversed(named)}
        loose = _unambiguous((text.replace(" ", "").lower(), k) for text, k in named)
        numbers = _unambiguous((number, k) for text, k in named for number in _numbers(text))

        def found(kind: str, positions: dict[Key, int], test: str) -> str:
            if not positions:
                return str(NEW)
            keys = sorted(positions, key=positions.__getitem__)
            spelled = self.spellings.add(f"{predictor.name}: {kind}", keys)
            position = self.spellings.add("level", [positions[key] for key in keys])
            return f"SUMPRODUCT({test.format(spelled)}*{position})"

        as_spelled = found("as spelled", exact, f"EXACT({{}},TRIM({cell}))")
        by_value = found("as a number", numbers, f"({{}}={cell})")
        alike = found("in lower case", loose, f'EXACT({{}},LOWER(SUBSTITUTE({cell}," ","")))')
        nearest = f"IF(ISNUMBER({cell}),{by_value},{alike})"
        return f'IF(TRIM({cell})="",{MISSING},IF({as_spelled},{as_spelled},{nearest}))'


def _conversions(kind: Kind, cell: str, bad: str) -> tuple[str, str, str]:
    """A test that the cell is stored as its kind should be; its value if so; and if it is text."""
    if kind is Kind.NUMERIC:  # only text that the number spells back, so that 1,234 is no guess
        return f"ISNUMBER({cell})", cell, f'IF(VALUE({cell})&""=TRIM({cell}),VALUE({cell}),{bad})'
    if kind is Kind.BOOLEAN:
        text = f"LOWER(TRIM({cell}))"
        yes, no = (
            ",".join(f'{text}="{word}"' for word in words)
            for words in (("true", "yes", "1"), ("false", "no", "0"))
        )
        return f"ISLOGICAL({cell})", f"1*{cell}", f"IF(OR({yes}),1,IF(OR({no}),0,{bad}))"
    encoded = f"INT({{}})-{EPOCH_SERIAL}"
    if kind is Kind.DATETIME:
        encoded = f"ROUND(({{}}-{EPOCH_SERIAL})*86400000,0)*1000"
    is_iso = f'AND(MID({cell},5,1)="-",OR(LEN({cell})=10,LEN({cell})=16,LEN({cell})=19))'
    from_iso = encoded.format(f'VALUE(SUBSTITUTE({cell},"T"," "))')
    return f"ISNUMBER({cell})", encoded.format(cell), f"IF({is_iso},{from_iso},{bad})"


def _numbers(level: str) -> Iterator[float]:
    """What a spreadsheet makes of the level when it is typed, if that is a number."""
    if math.isfinite(number := number_or_nan(level)):
        yield number
    elif level in ("false", "true"):
        yield float(level == "true")
    else:
        with suppress(ValueError, TypeError):
            yield EPOCH_SERIAL + (datetime.fromisoformat(level) - EPOCH) / timedelta(days=1)


def _unambiguous(pairs: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    distinct = dict.fromkeys(pairs)
    counts = Counter(key for key, _ in distinct)
    return {key: position for key, position in distinct if counts[key] == 1}
