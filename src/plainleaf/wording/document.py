"""One layout, three renderings: terminal text, Markdown with LaTeX, and HTML.

Blocks hold plain text. Each rendering escapes it, so that users' words stay words.
"""

import dataclasses
import html
import json
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any
from unicodedata import combining, east_asian_width

import numpy as np

_WIDTH = 100
WIDEST_COLUMN = 88  # a longer cell pushes the rest of its own row along, not every row
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]|$~#]|(?<!\w)_|_(?!\w)|<(?=[^\s=])|&(?=\S)")
# What can steer a terminal, or reorder the text around it. A new line is layout, and stays.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    alert: bool = False


@dataclass(frozen=True)
class Formula:
    text: str
    latex: str


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str  # "l" or "r" for each column
    spare: Sequence[str] = ()  # headers that a narrow terminal may leave out, in this order


Block = Heading | Paragraph | Formula | Grid


def visible(text: str) -> str:
    r"""Text with its escape codes spelled out, as in `\x1b`, so that they cannot act."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def width_of(text: str) -> int:
    """The columns that text takes in a terminal, where a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(own) in "WF" else 1 for own in text if not combining(own))


def as_text(blocks: Sequence[Block]) -> str:
    return visible("\n\n".join(_text_of(block) for block in blocks))


def _text_of(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{block.text}\n{'-' * min(len(block.text), _WIDTH)}"
    if isinstance(block, Formula):
        return textwrap.indent(block.text, "    ")
    if isinstance(block, Paragraph):
        # Not wrapped: terminals do that, and a rule or a command must stay whole to be copied.
        return ("! " if block.alert else "") + block.text
    columns = map(_padded, zip(block.header, *block.rows, strict=True), block.align)
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _padded(column: Sequence[str], side: str) -> list[str]:
    cells = [visible(cell).replace("\n", r"\n") for cell in column]
    widths = list(map(width_of, cells))
    widest = min(max(widths), WIDEST_COLUMN)
    pad = str.rjust if side == "r" else str.ljust
    return [pad(cell, len(cell) + widest - own) for cell, own in zip(cells, widths, strict=True)]


def as_markdown(blocks: Sequence[Block]) -> str:
    return visible("\n\n".join(_markdown_of(block) for block in blocks)) + "\n"


def _markdown_of(block: Block) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_MARKS.sub(r"\\\g<0>", text).replace("\n", " ")

    if isinstance(block, Heading):
        return f"## {escaped(block.text)}"
    if isinstance(block, Formula):
        return f"$$\n{block.latex}\n$$"
    if isinstance(block, Paragraph):
        return f"**{escaped(block.text)}**" if block.alert else escaped(block.text)
    header, *rows = ([escaped(cell) for cell in row] for row in [block.header, *block.rows])
    rule = ["--:" if side == "r" else ":--" for side in block.align]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def as_html(blocks: Sequence[Block]) -> str:
    return "\n".join(_html_of(block) for block in blocks)


def _html_of(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h3>{html.escape(block.text)}</h3>"
    if isinstance(block, Formula):
        return f"<pre>{html.escape(block.text)}</pre>"
    if isinstance(block, Paragraph):
        text = html.escape(block.text)
        return f'<p class="alert"><strong>{text}</strong></p>' if block.alert else f"<p>{text}</p>"
    styles = [
        "text-align:right" if side == "r" else "text-align:left;white-space:pre-wrap"
        for side in block.align
    ]

    def row_of(tag: str, row: Sequence[str]) -> str:
        cells = zip(styles, map(html.escape, row), strict=True)
        return "<tr>" + "".join(f'<{tag} style="{s}">{text}</{tag}>' for s, text in cells) + "</tr>"

    body = "\n".join(row_of("td", row) for row in block.rows)
    return f"<table><thead>{row_of('th', block.header)}</thead><tbody>{body}</tbody></table>"


def as_plain_data(value: Any) -> Any:
    """Records as what JSON can hold. Fractions become numbers; NaN and infinity become None."""
    if isinstance(value, np.ndarray | np.generic):
        return as_plain_data(value.tolist())
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [as_plain_data(item) for item in value]
    return str(value)


def as_json(value: Any) -> str:
    text = json.dumps(as_plain_data(value), indent=2, ensure_ascii=False)
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
