"""A column in one of two plain forms, whatever container it came from."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from plainleaf.arrays import Array, Bools, Floats, looked_up
from plainleaf.data.messages import fit_option
from plainleaf.data.predictors import AS_USUAL, EPOCH, Kind, Predictor, Spelling
from plainleaf.errors import PlainleafError
from plainleaf.threads import parts

HOUR = 3_600_000_000.0  # in microseconds
DAY = 24 * HOUR
EXACT_INTEGERS = 2**53  # float64 holds every integer up to here
_MICROSECOND = timedelta(microseconds=1)
# The end of 9999, a common "no end date", would round up into a year that Python cannot print.
_LAST_MOMENT = float(np.nextafter((datetime.max - EPOCH) / _MICROSECOND, 0))


@dataclass(frozen=True, eq=False)
class Values:
    """Numbers, booleans or moments (always in microseconds), with NaN where missing."""

    floats: Floats
    kind: Kind = Kind.NUMERIC
    integers: Array | None = None  # the exact values, kept only if float64 may have rounded them
    wall_clock: Floats | None = None  # local times, where `floats` was moved to UTC
    spelling: Spelling = AS_USUAL
    is_duration: bool = False  # in hours

    @property
    def days(self) -> Floats:
        """The calendar day of each moment, in its own time zone."""
        return np.floor(self._local / DAY)

    @property
    def all_midnight(self) -> bool:
        return not (self._local % DAY > 0).any()

    @property
    def _local(self) -> Floats:
        return self.floats if self.wall_clock is None else self.wall_clock

    def take(self, rows: Array) -> "Values":
        integers = None if self.integers is None else self.integers[rows]
        wall_clock = None if self.wall_clock is None else self.wall_clock[rows]
        return replace(self, floats=self.floats[rows], integers=integers, wall_clock=wall_clock)

    def without(self, marks: Sequence[str]) -> "Values":
        """With those of the marks that are numbers turned into missing values."""
        if not marks or self.kind is not Kind.NUMERIC:
            return self
        marked = np.isin(self.floats, [number_or_nan(mark) for mark in marks])
        return replace(self, floats=np.where(marked, np.nan, self.floats))

    def labelled(self) -> "Labels":
        """Each distinct value as a label: 3 and 3.0 both become "3"."""
        is_date = self.kind is Kind.DATETIME and self.all_midnight
        values = self.days if is_date else self.floats
        values = np.ascontiguousarray(values)
        missing = np.isnan(values)
        source = values if self.integers is None else self.integers
        distinct, codes = _distinct(source[~missing] if missing.any() else source)
        if len(codes) < len(values):
            positions, codes = codes, np.full(len(values), -1)
            codes[~missing] = positions
        text = Predictor("", Kind.DATE if is_date else self.kind).text
        labels = [str(v) if isinstance(v, int) else text(v) for v in distinct.tolist()]
        return Labels(codes, labels, Origin.VALUES)


def _distinct(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each one's position. Small codes need no sorting."""
    if len(values) and values.min() >= 0 and values.max() < len(values):
        whole = values.astype(np.intp)
        if (whole == values).all():
            occurs = np.bincount(whole) > 0
            return np.flatnonzero(occurs).astype(values.dtype), (occurs.cumsum() - 1)[whole]
    return np.unique(values, return_inverse=True)


class Origin(Enum):
    """Where labels came from, which decides how far they are taken at their word."""

    CELLS = auto()  # a file or a mixed list: they may spell numbers or dates
    VALUES = auto()  # numbers, booleans or dates
    TEXT = auto()  # a column of strings
    CATEGORIES = auto()
    ORDERED = auto()  # `labels` holds every declared level, in order


@dataclass(frozen=True, eq=False)
class Labels:
    """Text, each distinct string held once so that it is parsed or matched once."""

    codes: Array  # positions in `labels`; -1 where missing
    labels: Sequence[str]
    origin: Origin
    percentages: bool = False  # the numbers among them are a spreadsheet's, stored as fractions

    def by_row(self, per_label: Iterable[float], out: Floats | None = None) -> Floats:
        """One number a label, as one number a row."""
        lookup = np.array([*per_label, math.nan], dtype=np.float64)
        return looked_up(lookup, self.codes, out)  # -1 finds the NaN

    @cached_property
    def counts(self) -> Array:
        counts = np.zeros(len(self.labels) + 1, dtype=np.int64)
        for piece in self._pieces():
            counts += np.bincount(
                np.add(self.codes[piece], 1, dtype=np.intp), minlength=len(counts)
            )
        return counts[1:]

    @cached_property
    def occurring(self) -> Array:
        """The positions of the labels that some row has. A sample usually shows them all."""
        sample = replace(self, codes=self.codes[:: 1 + len(self.codes) // 4096])
        return np.flatnonzero(sample.counts if sample.counts.all() else self.counts)

    def _pieces(self) -> list[slice]:
        """NumPy widens narrow codes before it uses them; a piece at a time, they stay in cache."""
        return parts(len(self.codes), 1 + len(self.codes) // max(1 << 15, len(self.labels)))

    def first_row(self, positions: Sequence[int]) -> int:
        """The first row that holds one of these labels."""
        return int(np.isin(self.codes, positions).argmax())

    def take(self, rows: Array | None) -> "Labels":
        return self if rows is None else replace(self, codes=self.codes[rows])

    def stripped(self) -> "Labels":
        """Without spaces at the ends, and without the labels that no row has."""
        used = zip(self.labels, self.counts.tolist(), strict=True)
        return self._relabelled(
            (unguarded(label.rstrip("\0").strip()) or None) if rows else None
            for label, rows in used
        )

    def without(self, marks: Sequence[str]) -> "Labels":
        """With the marks turned into missing values; -999 covers -999.0."""
        if not marks:
            return self
        texts, numbers = set(marks), set(map(number_or_nan, marks)) - {math.nan}
        return self._relabelled(
            None if label.strip() in texts or number_or_nan(label) in numbers else label
            for label in self.labels
        )

    def _relabelled(self, labels: Iterable[str | None]) -> "Labels":
        merged = from_strings(labels, self.origin)
        if merged.labels == self.labels:
            return self
        return replace(self, codes=np.append(merged.codes, -1)[self.codes], labels=merged.labels)

    def texts(self) -> list[str | None]:
        return [None if code < 0 else self.labels[code] for code in self.codes.tolist()]

    def labelled(self) -> "Labels":
        return self


Column = Values | Labels


def unguarded(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return (
        text[1:].lstrip()
        if text[:1] == "'" and text[1:].lstrip().startswith(tuple("=+-@"))
        else text
    )


def unsupported(name: str, held: object) -> PlainleafError:
    return PlainleafError(
        f"Column {name!r} holds {held}, which a tree cannot use. "
        f"Convert it to numbers, text or dates, or leave it out with {fit_option('exclude')}."
    )


def from_strings(cells: Iterable[str | None], origin: Origin) -> Labels:
    positions: dict[str | None, int] = {None: -1}
    codes = [positions.setdefault(cell, len(positions) - 1) for cell in cells]
    labels = [label for label in positions if label is not None]
    return Labels(np.array(codes, dtype=np.int64), labels, origin)


def from_array(name: str, array: Array, missing: Bools | None = None) -> Column:
    """A one-dimensional array. Plain float64 is not copied."""
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        missing = np.ma.getmaskarray(array)
    array = np.asarray(array)
    code = array.dtype.kind
    if code in "OUT":
        cells = array if missing is None else np.where(missing, np.array(None), array)
        return from_objects(name, cells.tolist())
    if code == "M":
        missing = np.isnat(array) if missing is None else missing | np.isnat(array)
        floats = np.minimum(array.astype("datetime64[us]").astype(np.int64), _LAST_MOMENT)
    elif code == "m":
        floats = array.astype("timedelta64[us]") / np.timedelta64(1, "h")
    elif code in "fiub":
        floats = array.astype(np.float64, copy=False)
    else:
        raise unsupported(name, f"{array.dtype} values")
    if missing is not None:
        floats = np.where(missing, np.nan, floats)
    kind = {"M": Kind.DATETIME, "b": Kind.BOOLEAN}.get(code, Kind.NUMERIC)
    is_wide = code in "iu" and array.itemsize == 8
    is_large = (
        is_wide and max(int(array.max(initial=0)), -int(array.min(initial=0))) >= EXACT_INTEGERS
    )
    integers = array if is_large else None
    return Values(floats, kind, integers, is_duration=code == "m")


def may_be_rounded(floats: Floats) -> bool:
    largest, smallest = np.fmax.reduce(floats, initial=0), np.fmin.reduce(floats, initial=0)
    return bool(max(largest, -smallest) >= EXACT_INTEGERS)


def from_objects(name: str, cells: Sequence[Any]) -> Column:
    """Python values. None, NaN and pandas' own marks are missing."""
    types = set(map(type, cells))
    if types <= {float, type(None)}:
        return Values(np.array(cells, dtype=np.float64))
    if not types <= {str, int, bool, type(None)}:
        cells = [None if _is_missing(cell) else _unboxed(cell) for cell in cells]
        types = set(map(type, cells))
    types.discard(type(None))
    if all(issubclass(each, Real | Decimal) for each in types):
        return _from_numbers(name, cells, types)
    if all(issubclass(each, str) for each in types):
        return from_strings(cells, Origin.TEXT)
    if all(issubclass(each, date) for each in types):
        return from_moments(cells)
    for each in types:
        if not issubclass(each, str | Real | Decimal | date | time | timedelta):
            row = next(row for row, cell in enumerate(cells, 1) if type(cell) is each)
            raise unsupported(name, f"a {each.__name__} in row {row:,}")
    return from_strings(map(text_of, cells), Origin.CELLS)


def from_moments(moments: Sequence[date | None]) -> Values:
    local, offsets = np.full(len(moments), np.nan), np.zeros(len(moments))
    for row, moment in enumerate(moments):
        if isinstance(moment, datetime):
            local[row] = (moment.replace(tzinfo=None) - EPOCH) // _MICROSECOND
            offsets[row] = (moment.utcoffset() or timedelta()) // _MICROSECOND
        elif moment is not None:
            local[row] = (moment - EPOCH.date()).days * DAY
    return Values(np.minimum(local - offsets, _LAST_MOMENT), Kind.DATETIME, wall_clock=local)


def text_of(cell: object) -> str | None:
    """One Python value, spelled as a level of it would be."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return Predictor("", Kind.BOOLEAN).text(cell)
    if isinstance(cell, float):
        return Predictor("").text(cell)
    if isinstance(cell, date):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(cell)


def _from_numbers(name: str, cells: Sequence[Any], types: set[type]) -> Values:
    try:
        floats = np.array(cells, dtype=np.float64)
    except OverflowError:
        raise unsupported(name, "an integer beyond the range of float64") from None
    if types == {bool}:
        return Values(floats, Kind.BOOLEAN)
    keep_exact = int in types and may_be_rounded(floats)
    return Values(floats, integers=np.array(cells, dtype=object) if keep_exact else None)


def number_or_nan(text: str) -> float:
    try:
        return float(re.sub(r",0{1,2}$", "", text))
    except ValueError:
        return math.nan


def _is_missing(cell: Any) -> bool:
    if type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(cell, Real | Decimal | np.datetime64) and bool(cell != cell)


def _unboxed(cell: Any) -> Any:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    return cell.item() if isinstance(cell, np.generic) else cell
