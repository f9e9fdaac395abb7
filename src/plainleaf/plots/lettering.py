"""Text for figures: measured, wrapped and shortened."""

import re
import unicodedata
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import LoadFlags

_OWN_FONT = "DejaVu Sans"  # ships with matplotlib, so measurements hold on every machine
_WIDER_SCRIPTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Hiragino Sans"),
    *("Noto Sans Devanagari", "Nirmala UI", "Kohinoor Devanagari", "Arial Unicode MS"),
)
_UNPRINTED_YET_KEPT = "\n\u00a0\u3000\u200c\u200d"  # spaces, and joiners that Hindi needs
_PHRASES = re.compile(r"\S+(?: [≤≥<>] \S+)*")  # a comparison stays on one line if it can
_WORDS = re.compile(r"[≤≥<>] \S+|\S+")  # and a sign always stays with its number


@cache
def font_families() -> list[str]:
    """Ours, then any installed for other scripts. In SVG, the reader's fonts fill in the rest."""
    installed = set(font_manager.get_font_names())
    return [_OWN_FONT, *(name for name in _WIDER_SCRIPTS if name in installed), "sans-serif"]


def visible(text: str) -> str:
    """With control characters spelled out: SVG cannot hold them."""
    return "".join(
        c if c.isprintable() or c in _UNPRINTED_YET_KEPT else repr(c)[1:-1] for c in text
    )


@cache
def _advance(character: str) -> float:
    font = font_manager.get_font(font_manager.findfont(_OWN_FONT))
    if not font.get_char_index(ord(character)):
        return 0.0 if unicodedata.category(character) in ("Mn", "Cf") else 1.05
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


def width_of(text: str, size: float) -> float:
    """In points."""
    return size * sum(map(_advance, text))


def wrapped(text: str, size: float, width: float, most_lines: int = 8) -> list[str]:
    """Lines no wider than `width`. What does not fit goes from the middle, where no cut is."""
    lines: list[str] = []
    words = [
        word
        for phrase in _PHRASES.findall(visible(text))
        for word in ([phrase] if width_of(phrase, size) <= width else _WORDS.findall(phrase))
    ]
    for word in words:
        for position, piece in enumerate(_pieces(word, size, max(width, 20 * size))):
            if lines and not position and width_of(f"{lines[-1]} {piece}", size) <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
    if len(lines) > most_lines:
        lines[most_lines // 2 - 1 : -(most_lines - most_lines // 2)] = [
            lines[most_lines // 2 - 1] + " …"
        ]
    return lines or [""]


def _pieces(word: str, size: float, width: float) -> list[str]:
    """A word that is too long for any line, broken after an underscore or a dot if it has one."""
    pieces, start, used = [], 0, 0.0
    for position, character in enumerate(word):
        used += width_of(character, size)
        if used > width and not unicodedata.category(character).startswith("M"):
            stop = 1 + max(word.rfind(mark, start + 4, position) for mark in "_.") or position
            pieces.append(word[start:stop])
            start, used = stop, width_of(word[stop : position + 1], size)
    return [*pieces, word[start:]]


def shortened(text: str, most: int = 36) -> str:
    """One line, for a tick or an axis."""
    text = visible(text).replace("\n", " ")
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"
