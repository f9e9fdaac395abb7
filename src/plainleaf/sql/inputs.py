"""A table's columns, read in SQL as `encode` reads them in Python, however they are stored."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.data.containers import loosely
from plainleaf.data.predictors import EPOCH, NEW_LEVEL, Kind, Predictor
from plainleaf.data.text.numerals import LEADING_ZERO, MISSING_MARKS, PLAIN, numeral
from plainleaf.sql.dialects import Dialect
from plainleaf.sql.indentation import case

Key = TypeVar("Key")

_BLANKS = " \t\r\n"
_MARKS = sorted(MISSING_MARKS)
_TYPES = {Kind.NUMERIC: "float8", Kind.DATETIME: "timestamp"}  # the other kinds name their own
_ANSWERS = {"TRUE": ("true", "1", "1.0", "yes"), "FALSE": ("false", "0", "0.0", "no")}
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:[\d:.]+)?")
_LAST_MICROSECOND = (datetime.max - EPOCH) // timedelta(microseconds=1)


class Input:
    """One predictor in one dialect."""

    def __init__(self, predictor: Predictor, dialect: Dialect) -> None:
        self.predictor, self.dialect = predictor, dialect
        self.name = dialect.name(predictor.name)
        self._stored = f"t.{self.name}"
        self._text = dialect.text.format(x=self._stored)
        self._trimmed = dialect.trimmed.format(x=self._text)
        self._holds_numbers = dialect.holds_numbers.format(x=self._stored)
        self._marks = predictor.spelling.missing
        self._number_marks = [float(mark) for mark in self._marks if PLAIN.fullmatch(mark)]

    def literal(self, value: float, *, lowest: bool = False) -> str:
        """An encoded value. Of the times that one double stands for, the last or the `lowest`."""
        kind = self.predictor.kind
        if kind is Kind.NUMERIC:
            return self.dialect.double(value)
        if self.predictor.has_levels:
            return self.dialect.string(self.predictor.levels[int(value)])
        if kind is Kind.BOOLEAN:
            return "TRUE" if value else "FALSE"
        if kind is Kind.DATE:
            return self.dialect.date.format(x=self.predictor.text(math.floor(value)))
        moment = EPOCH + timedelta(microseconds=_furthest_alike(value, -1 if lowest else 1))
        return self.dialect.moment.format(x=moment.isoformat(" ", "microseconds"))

    def literals(self, values: Floats, *, lowest: bool = False) -> Array:
        """`literal` for many finite values, each distinct one written once."""
        distinct, which = np.unique(values, return_inverse=True)
        is_number = self.predictor.kind is Kind.NUMERIC
        write = self.dialect.double if is_number else partial(self.literal, lowest=lowest)
        return np.array(list(map(write, distinct.tolist())), object)[which]

    def among(self, codes: Set[int]) -> str:
        """A test for these levels, which may include NEW_LEVEL."""
        if NEW_LEVEL not in codes:
            return f"{self.name} IN ({', '.join(map(self.literal, sorted(codes)))})"
        others = [self.literal(c) for c in range(len(self.predictor.levels)) if c not in codes]
        return f"{self.name} NOT IN ({', '.join(others)})" if others else f"{self.name} IS NOT NULL"

    @property
    def number(self) -> str:
        """The encoded value, for arithmetic."""
        return self.dialect.since_1970.get(self.predictor.kind, "{x}").format(x=self.name)

    def reading(self) -> str:
        """The stored value as a number, date, time, boolean or level; NULL if it is missing."""
        kind, dialect = self.predictor.kind, self.dialect
        if self.predictor.has_levels:
            return self._level()
        branches = self._declared_missing()
        if kind is Kind.NUMERIC and self.predictor.was_empty:  # it may hold anything now
            return case(branches, dialect.read[kind].format(x=self._if_number()))
        if kind is Kind.BOOLEAN:
            word = f"lower({self._trimmed})"
            branches += [(self._is_in(word, words), answer) for answer, words in _ANSWERS.items()]
            return case([*branches, self._refusal()])
        value = dialect.read[kind].format(x=self._stored)
        if kind is Kind.NUMERIC:
            types = [dialect.holds_numbers, dialect.holds_booleans]
            from_text = dialect.as_number.format(x=self._trimmed)
            if self._number_marks:
                branches.append((self._is_number_mark(), "NULL"))
        else:
            types, from_text = [dialect.holds_dates], dialect.read[kind].format(x=self._trimmed)
        if is_typed := " OR ".join(test.format(x=self._stored) for test in types if test):
            branches.append((is_typed, value))
        readable = dialect.readable[kind].format(x=self._trimmed, read=from_text)
        return case([*branches, (readable, from_text), self._refusal()])

    def _is_number_mark(self) -> str:
        return f"{self._if_number()} IN ({self._doubles(self._number_marks)})"

    def _declared_missing(self) -> list[tuple[str, str]]:
        return [(self._is_in(self._trimmed, self._marks), "NULL")] if self._marks else []

    def _refusal(self) -> tuple[str, str]:
        """Python refuses a value of the wrong kind, where a cast might quietly give 0 or NULL."""
        kind = self.predictor.kind
        wanted = (
            "date written as 2024-01-31" if kind in (Kind.DATE, Kind.DATETIME) else f"{kind} value"
        )
        opening = self.dialect.string(f"plainleaf: not a {wanted} in {self.predictor.name}: ")
        message = f"{opening} || ({self._text})"
        failure = self.dialect.fail.format(x=message, kind=_TYPES.get(kind, kind))
        return self._is_in(f"lower({self._trimmed})", _MARKS, "NOT IN"), failure

    def _if_number(self, spelled: bool = True) -> str:
        """The value, if the column's type is a number or (if `spelled`) its text is one."""
        spells = self.dialect.spells_number.format(x=self._trimmed)
        test = f"{self._holds_numbers} OR {spells}" if spelled else self._holds_numbers
        return f"CASE WHEN {test} THEN {self.dialect.as_number.format(x=self._stored)} END"

    def _level(self) -> str:
        """The level as training spelled it. A new one keeps its own text."""
        levels = self.predictor.levels
        numbers = {level: float(level) for level in levels if _is_number(level)}
        # An engine may round a fraction when it makes text of it, so fractions go by value.
        exact = [level for level in levels if not numbers.get(level, 0) % 1]
        branches = [(self._is_in(self._text, exact), self._text)] if exact else []
        branches += [*self._declared_missing(), *((test, "NULL") for test in self._no_level())]
        nearest = [*self._nearest_levels(numbers), self._trimmed]
        return case(branches, f"COALESCE({', '.join(nearest)})" if nearest[1:] else self._trimmed)

    def _no_level(self) -> Iterator[str]:
        word = f"lower({self._trimmed})"
        if all(map(numeral, self.predictor.levels)):  # among numeric codes, NA is not a level
            yield f"{self._stored} IS NULL OR {self._is_in(word, _MARKS)}"
        else:
            yield f"{self._stored} IS NULL OR {self._trimmed} = ''"
            yield f"{self._holds_numbers} AND {word} IN ('nan', '-nan')"
        if self._number_marks:
            yield self._is_number_mark()

    def _nearest_levels(self, numbers: Mapping[str, float]) -> Iterator[str]:
        double, string = self.dialect.double, self.dialect.string
        # A column of numbers has lost its leading zeros, so only there may 7 stand for "007".
        for padded in (False, True):
            own = (level for level in numbers if bool(LEADING_ZERO.match(level)) == padded)
            if found := _unambiguous((numbers[level], level) for level in own):
                branches = ((double(number), string(level)) for number, level in found.items())
                yield case(branches, of=self._if_number(spelled=not padded))
        if spellings := self._by_spelling(numbers):
            branches = ((string(key), string(level)) for key, level in spellings.items())
            yield case(branches, of=f"lower(replace({self._trimmed}, ' ', ''))")

    def _by_spelling(self, numbers: Mapping[str, float]) -> dict[str, str]:
        """Levels by their lower case without spaces, bar those that this would confuse."""
        words = (level for level in self.predictor.levels if level not in numbers)
        distinct = _unambiguous((loosely(level).replace(" ", ""), level) for level in words)
        found = {key: level for level in distinct.values() for key in _spellings(level)}
        found = {key: level for key, level in found.items() if not _is_number(key)}
        if not self.dialect.holds_booleans and set(self.predictor.levels) <= {"true", "false"}:
            found |= {"1": "true", "0": "false"}
        return found

    def _is_in(self, subject: str, texts: Iterable[str], test: str = "IN") -> str:
        return f"{subject} {test} ({', '.join(map(self.dialect.string, texts))})"

    def _doubles(self, numbers: Iterable[float]) -> str:
        return ", ".join(map(self.dialect.double, numbers))


def _is_number(level: str) -> bool:
    """Whether a double holds it closely enough to tell it from its neighbours."""
    return bool(PLAIN.fullmatch(level.strip())) and abs(float(level)) < 2**53


def _unambiguous(pairs: Iterable[tuple[Key, str]]) -> dict[Key, str]:
    listed = list(pairs)
    counts = Counter(key for key, _ in listed)
    return {key: level for key, level in listed if counts[key] == 1}


def _spellings(level: str) -> Iterator[str]:
    bare = level.strip(_BLANKS).replace(" ", "")
    yield bare.lower()
    for form in (bare, bare.upper(), bare.capitalize()):
        if loosely(form) == loosely(bare):
            yield form.encode().lower().decode()  # some engines lower only A to Z
    if _ISO_MOMENT.fullmatch(bare):
        yield bare.replace("T", "") if "T" in bare else bare + "00:00:00"


def _furthest_alike(microseconds: float, step: int) -> int:
    """Far from 1970, one double stands for several microseconds."""
    whole = math.floor(microseconds)
    while float(whole + step) == microseconds:
        whole += step
    # Python holds the very end of 9999, a common "no end date", as the double just before it.
    return _LAST_MICROSECOND if step > 0 and _LAST_MICROSECOND - whole < 32 else whole
