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
        import polars as pl

        pieces = [piece for piece in self.pieces if len(piece.rows)]
        has_own = np.zeros(self.length, bool)
        for piece in pieces:
            has_own[piece.rows] = True
        # Only the rows with pieces are written. They count from 1, and 0 stands for all the others.
        own = np.flatnonzero(has_own)
        place = np.zeros(self.length, np.uint32)
        place[own] = np.arange(1, len(own) + 1)
        usual = pl.Series([self.usual]).extend_constant(None, len(own))
        columns = [usual, *(_spread(piece, place, len(own) + 1) for piece in pieces)]
        text = pl.concat_str([*map(pl.lit, columns), pl.lit(self.ending)], ignore_nulls=True)
        return pl.select(text.str.strip_prefix(" ")).to_series().gather(place)


def _texts(piece: Piece) -> Iterator[str]:
    if isinstance(piece, Numbers):
        return map(exact, piece.values.tolist())
    return (piece.texts[k] for k in piece.which.tolist())


def _spread(piece: Piece, place: Array, length: int) -> "pl.Series":
    """The piece's texts at its rows' places, and null at the others."""
    import polars as pl

    if isinstance(piece, Words):
        texts, which = pl.Series(piece.texts, dtype=pl.String), piece.which
    else:
        texts = pl.Series(piece.values + 0.0).cast(pl.String).str.strip_suffix(".0")
        # Polars writes very small and very large numbers in a way of its own.
        size, which = np.abs(piece.values), np.arange(len(piece.rows))
        if len(odd := np.flatnonzero(((size > 0) & (size < 1e-4)) | (size >= 1e15))):
            texts.scatter(odd, [exact(number) for number in piece.values[odd]])
    position = np.full(length, len(texts), np.uint32)
    position[place[piece.rows]] = which
    return texts.extend_constant(None, 1).rechunk().gather(position)
