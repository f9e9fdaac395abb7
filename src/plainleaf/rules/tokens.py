"""One line of rules text, read token by token."""

import json
import math
import re
from collections.abc import Callable, Collection
from functools import cached_property
from typing import TypeVar

from plainleaf.errors import PlainleafError
from plainleaf.phrases import in_quotes
from plainleaf.wording.notation import BARE_NAME, KEYWORDS

Item = TypeVar("Item")

END = ""
NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt ][0-9]{2}:[0-9:.]*[0-9])?")
_TOKEN = re.compile(
    rf"""{MOMENT.pattern}|(?![-+])(?>{NUMBER.pattern})(?![\w.])|\w[\w.]*"""
    r"""|"(?:[^"\\]|\\.)*+"|'[^']*+'|`[^`]*+`|“[^”]*+”|[-=]>|[<>=!]=|=<|<>|&&|\#.*|\S""",
    re.DOTALL,
)
_QUOTES = frozenset("\"'`“")
_SPELLINGS = {
    "<=": ("≤", "⩽", "=<"),
    ">=": ("≥", "⩾"),
    "=": ("==",),
    "!=": ("≠", "<>"),
    "->": ("→", "⇒", "=>", "then"),
    "and": ("&", "&&", "∧"),
    "or": ("|", "∨"),  # noqa: RUF001
    "in": ("∈",),
    "-": ("−", "–"),
    "*": ("×", "·"),
    "inf": ("∞",),
}
_MEANING = {spelling: meaning for meaning, own in _SPELLINGS.items() for spelling in own}
_STOPS = frozenset({END, "and", "or", "->", "<", "<=", ">", ">=", "=", "!=", *",(){}[]:"})


def error_on(line: int, problem: str) -> PlainleafError:
    return PlainleafError(f"Line {line:,}: {problem}")


class Tokens:
    def __init__(self, line: int, text: str) -> None:
        self.line, self.text, self.at = line, text, 0
        self.written: list[str] = _TOKEN.findall(text)
        if self.written and self.written[-1][0] == "#":
            self.written.pop()
        # In lower case and one spelling, with room to look past the end.
        self.meant = [_MEANING.get(word, word) for word in map(str.lower, self.written)]
        self.meant += [END] * 4

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        spans = [found.span() for found in _TOKEN.finditer(self.text)][: len(self.written)]
        return [*spans, (spans[-1][1] if spans else 0,) * 2]

    def error(self, problem: str, at: int | None = None) -> PlainleafError:
        column = self._spans[self.at if at is None else at][0]
        first = max(column - 60, 0)
        shown = "".join(c if c.isprintable() else " " for c in self.text[first : column + 30])
        return PlainleafError(
            f"Syntax error at line {self.line:,}, column {column + 1:,}: {problem}\n"
            f"    {shown}\n    {' ' * (column - first)}^"
        )

    def unexpected(self, wanted: str) -> PlainleafError:
        if self.peek() in _QUOTES:
            return self.error("this quotation mark is never closed.")
        found = in_quotes(self.written[self.at]) if self.peek() else "the end of the line"
        return self.error(f"expected {wanted}, but found {found}.")

    def peek(self, ahead: int = 0) -> str:
        return self.meant[self.at + ahead]

    def take(self, *words: str) -> bool:
        """Move past these words, if they come next."""
        found = tuple(self.meant[self.at : self.at + len(words)]) == words
        if found:
            self.at += len(words)
        return found

    def take_one(self, choices: Collection[str]) -> str | None:
        word = self.meant[self.at]
        if word not in choices:
            return None
        self.at += 1
        return word

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise self.unexpected(repr(word))

    def expect_one(self, choices: Collection[str], wanted: str) -> str:
        if word := self.take_one(choices):
            return word
        raise self.unexpected(wanted)

    def listed(self, item: Callable[[], Item], closing: str) -> list[Item]:
        """Items with commas between, up to and including `closing`."""
        items = []
        while self.peek() != closing:
            items.append(item())
            if self.peek() != closing and not self.take(","):
                raise self.unexpected(f"',' or {repr(closing) if closing else 'the end'}")
        self.at += bool(closing)
        return items

    def numeral(self) -> str | None:
        """A signed number or a date, as text, if one comes next."""
        sign = self.peek() if self.peek() in ("-", "+") else ""
        token = self.peek(len(sign))
        if NUMBER.fullmatch(token):
            if math.isinf(float(token)):
                raise self.error("this number is too large to hold.")
        elif sign or not MOMENT.fullmatch(token):
            return None
        self.at += len(sign) + 1
        return sign + token.upper()

    def number(self, wanted: str = "a number") -> float:
        start, text = self.at, self.numeral()
        if text is None or not NUMBER.fullmatch(text):
            self.at = start
            raise self.unexpected(wanted)
        if re.fullmatch("0[0-9]{2}", text) and self.meant[start - 1] == ",":
            raise self.error("write numbers without a thousands separator.", start)
        return float(text)

    def name(self, wanted: str = "a column's name") -> str:
        """Quoted text, or one or more words."""
        if (text := self._quoted()) is not None:
            return text
        start = self.at
        while BARE_NAME.fullmatch(self.peek()) and self.peek() not in KEYWORDS:
            self.at += 1
        if self.at == start and BARE_NAME.fullmatch("".join(self.written[start : start + 1])):
            self.at += self.peek() not in KEYWORDS  # a word that lower case has pulled apart
        if self.at == start:
            raise self.unexpected(wanted)
        return " ".join(self.written[start : self.at])

    def level(self) -> str:
        """Quoted text, or everything up to the next mark, so that `18-25` needs no quotes."""
        if (text := self._quoted()) is not None:
            return text
        start = self.at
        if self.peek() == "missing" and self.peek(1) in _STOPS:
            raise self.error(
                "for a missing value, write `x is missing`. For a level with this name, write"
                ' "missing" in quotes.'
            )
        while self.peek() not in _STOPS and self.peek() not in _QUOTES:
            self.at += 1
        if self.at == start:
            raise self.unexpected("a level")
        return self.text[self._spans[start][0] : self._spans[self.at - 1][1]]

    def _quoted(self) -> str | None:
        token = self.written[self.at] if self.peek() else END
        if len(token) < 2 or token[0] not in _QUOTES:
            return None
        try:
            text: str = json.loads(token, strict=False) if token[0] == '"' else token[1:-1]
        except ValueError:
            raise self.error("write a backslash twice inside double quotes.") from None
        self.at += 1
        return text
