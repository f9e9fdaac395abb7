"""Text for many rows at once. Python writes each distinct piece, and Polars joins them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import exact

if TYPE_CHECKING:
    import polars as pl


class Words(NamedTuple):
    """Text to add to some rows: `rows[k]` gets `texts[which[k]]`."""

    rows: Ints
    texts: Sequence[str]
    which: Array


class Numbers(NamedTuple):
    """A number to add to each of some rows, written in full."""

    rows: Ints
    values: Floats


Piece = Words | Numbers


def same_for_all(rows: Ints, text: str) -> Words:
    return Words(rows, [text], np.zeros(len(rows), np.uint32))


def by_key(rows: Ints, keys: Array, text_of: Callable[[int], str]) -> Words:
    """Text that depends only on each row's key, which is a whole number of 0 or more."""
    distinct, which = distinct_keys(keys.astype(np.int64))
    return Words(rows, [text_of(key) for key in distinct.tolist()], which)


def values_of(rows: Ints, predictor: Predictor, values: Floats) -> Piece:
    """Each row's `Predictor.text`."""
    if predictor.kind is Kind.NUMERIC:
        return Numbers(rows, values)
    distinct, which = np.unique(values, return_inverse=True)
    return Words(rows, [predictor.text(value) for value in distinct.tolist()], which)


@np.errstate(all="ignore")
def statistics(rows: Ints, values: Floats, digits: int = 4) -> Numbers:
    """Positive figures, rounded as `numbers.rounded` does."""
    shift = 10.0 ** np.clip(digits - 1 - np.floor(np.log10(np.fmax(values, 1e-300))), 0, 300)
    return Numbers(rows, np.rint(values * shift) / shift)


def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """As np.unique with its inverse, but without sorting where the keys are small numbers."""
    if keys.max(initial=0) > 4 * len(keys) + 1000:
        return np.unique(keys, return_inverse=True)
    occurs = np.bincount(keys) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1).take(keys)


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A text for each row: its pieces in order, or `usual` if it has none, and then `ending`.

    A sentence starts with a space, which is dropped from the first of a row's.
    """

    length: int
    pieces: Sequence[Piece]
    usual: str
    ending: str = ""

    def to_list(self) -> list[str]:
        """The way for a few rows, which spares the time that Polars takes to load."""
        texts = [""] * self.length
        for piece in self.pieces:
            for row, text in zip(piece.rows.tolist(), _texts(piece), strict=True):
                texts[row] += text
        return [(text or self.usual).removeprefix(" ") + self.ending for text in texts]

    def to_series(self) -> "pl.Series":
        """Every text goes into one pool. A column picks each row's first, another its second..."""
        import polars as pl

        pieces = [piece for piece in self.pieces if len(piece.rows)]
        count = np.zeros(self.length, np.int32)
        turns = []
        for piece in pieces:
            turns.append(count[piece.rows])
            count[piece.rows] += 1
        # Only the rows with pieces are written. They count from 1, and 0 stands for all the others.
        own = np.flatnonzero(count)
        place = np.zeros(self.length, np.uint32)
        place[own] = np.arange(1, len(own) + 1)
        pool, positions = _pooled(pieces, first=["", self.usual])
        picks = np.zeros((count.max(initial=1), len(own) + 1), np.uint32)
        picks[0, 0] = 1
        for piece, turn, position in zip(pieces, turns, positions, strict=True):
            picks[turn, place[piece.rows]] = position
        columns = [pl.lit(pool).gather(pl.Series(pick)) for pick in picks]
        columns[0] = columns[0].str.strip_prefix(" ")
        return pl.select(pl.concat_str([*columns, pl.lit(self.ending)])).to_series().gather(place)


def _texts(piece: Piece) -> Iterator[str]:
    if isinstance(piece, Numbers):
        return map(exact, piece.values.tolist())
    return (piece.texts[k] for k in piece.which.tolist())


def _pooled(pieces: Sequence[Piece], first: list[str]) -> tuple["pl.Series", list[Array]]:
    """All the pieces' texts, after `first`; and for each piece, where its rows' texts are."""
    import polars as pl

    words = [*first, *(text for own in pieces if isinstance(own, Words) for text in own.texts)]
    values = np.concatenate([[], *(own.values for own in pieces if isinstance(own, Numbers))])
    numbers = pl.Series(values + 0.0).cast(pl.String).str.strip_suffix(".0")
    # Polars writes very small and very large numbers in a way of its own.
    size = np.abs(values)
    if len(odd := np.flatnonzero(((size > 0) & (size < 1e-4)) | (size >= 1e15))):
        numbers.scatter(odd, [exact(number) for number in values[odd]])
    positions, next_word, next_number = [], len(first), len(words)
    for piece in pieces:
        if isinstance(piece, Words):
            positions.append(next_word + piece.which)
            next_word += len(piece.texts)
        else:
            positions.append(next_number + np.arange(len(piece.rows)))
            next_number += len(piece.rows)
    return pl.concat([pl.Series(words, dtype=pl.String), numbers], rechunk=True), positions
