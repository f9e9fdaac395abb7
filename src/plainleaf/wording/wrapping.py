"""Fitting paragraphs and tables to the width of the terminal."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

from plainleaf.phrases import in_words
from plainleaf.wording.document import WIDEST_COLUMN, Block, Grid, Paragraph, width_of

_USUAL_WIDTH = 100  # for a file, a pipe or a notebook
_GOOD_ROOM, _LEAST_ROOM = 32, 16  # for the column that wraps
_WORD = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S)+')  # a quoted name or level is never broken


def fitted_to_terminal(blocks: Sequence[Block]) -> list[Block]:
    """The blocks with long lines wrapped. Only a real terminal makes a table lose columns."""
    terminal = shutil.get_terminal_size((0, 0)).columns
    width = terminal or _USUAL_WIDTH
    fitted: list[Block] = []
    for block in blocks:
        if isinstance(block, Paragraph):
            fitted.append(_wrapped_paragraph(block, width))
        elif isinstance(block, Grid):
            fitted += _fitted_grid(block, width, is_strict=terminal > 0)
        else:
            fitted.append(block)
    return fitted


def wrapped_in_terminal(blocks: Sequence[Block]) -> list[Block]:
    """Only paragraphs, and only in a real terminal, which would break them in mid-word."""
    width = shutil.get_terminal_size((0, 0)).columns
    return [
        _wrapped_paragraph(block, width) if width and isinstance(block, Paragraph) else block
        for block in blocks
    ]


def _wrapped_paragraph(paragraph: Paragraph, width: int) -> Paragraph:
    room = width - len("! ") if paragraph.alert else width
    lines = (line for own in paragraph.text.split("\n") for line in _wrapped(own, room))
    return replace(paragraph, text="\n".join(lines))


def _wrapped(text: str, width: int) -> list[str]:
    """Lines that break between sentences where they can. Indented text continues further in."""
    if width_of(text) <= width:
        return [text]
    indent = text[: len(text) - len(text.lstrip(" "))]
    further = indent + "    " if indent else ""
    first, *rest = _unbroken_parts(text, width - len(further))
    lines = [indent + first]
    for part in rest:
        if width_of(lines[-1]) + 1 + width_of(part) <= width:
            lines[-1] += " " + part
        else:
            lines.append(further + part)
    return lines


def _unbroken_parts(text: str, width: int) -> Iterator[str]:
    """Each sentence that fits on a line, and each word of those that do not."""
    sentences: list[list[str]] = [[]]
    for word in _WORD.findall(text):
        sentences[-1].append(word)
        if word.endswith("."):
            sentences.append([])
    for words in filter(None, sentences):
        sentence = " ".join(words)
        yield from [sentence] if width_of(sentence) <= width else words


def _fitted_grid(grid: Grid, width: int, is_strict: bool) -> list[Block]:
    """The widest column of words wraps. If it has too little room, spare columns go or, if the
    width is not strict, the table runs over."""
    widths = [max(map(width_of, column)) for column in zip(grid.header, *grid.rows, strict=True)]
    wraps = max(range(len(widths)), key=lambda k: (grid.align[k] == "l", widths[k]))
    room = width - sum(own + 2 for k, own in enumerate(widths) if k != wraps)
    left_out = []
    for name in grid.spare if is_strict else ():
        if name in grid.header and room < min(widths[wraps], _GOOD_ROOM):
            left_out.append(name)
            room += widths[grid.header.index(name)] + 2
    room = min(max(room, _LEAST_ROOM if is_strict else _GOOD_ROOM), WIDEST_COLUMN)

    kept = [k for k, name in enumerate(grid.header) if name not in left_out]
    rows = []
    for row in grid.rows:
        first, *rest = _wrapped(row[wraps], room)
        rows.append([first if k == wraps else row[k] for k in kept])
        rows += [[line if k == wraps else "" for k in kept] for line in rest]
    fitted = Grid([grid.header[k] for k in kept], rows, "".join(grid.align[k] for k in kept))
    if not left_out:
        return [fitted]
    note = Paragraph(f"Widen the terminal to see {in_words(left_out)} as well.")
    return [fitted, _wrapped_paragraph(note, width)]
