"""Table, the common face of every container, and the tables that need only NumPy."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np

from plainleaf.arrays import Array, Floats
from plainleaf.data.columns import Column, Labels, from_array, from_objects, unguarded
from plainleaf.data.predictors import Spelling
from plainleaf.data.series import CONVERTERS
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, listed
from plainleaf.threads import Item, Result, run_all, thread_count


class Table(ABC):
    """Named columns of equal length. A column is converted only when it is asked for."""

    notices: tuple[str, ...] = ()  # what was skipped while reading
    index: Any = None  # pandas' labels of the rows
    erases_marks = False  # its reader has taken text such as NA for a missing value
    first_row = 0  # rows of the same file that came before this batch
    threads = 1  # how many columns are worth converting at once
    reads_in_bulk = False  # whether `plain_numbers` is worth trying
    spelling = Spelling()  # as far as the user has stated it
    numeric: frozenset[str] = frozenset()  # columns that the user has stated to be numbers
    delimiter: str | None = ","  # a clue to the decimal mark; Python's own text is like a CSV's

    def __init__(self, names: Iterable[object], length: int) -> None:
        self.names = tuple(map(str, names))
        self._length = length
        self.settled: dict[tuple[str, str], str] = {}  # conventions by column and option
        self.remarks: dict[str, str] = {}  # by column, a choice made in reading it
        self.shown: dict[str, set[str]] = {}  # conventions that the first rows show, by option
        self._positions = {name: position for position, name in enumerate(self.names)}
        if len(self._positions) < len(self.names):
            twice = Counter(self.names).most_common(1)[0][0]
            raise PlainleafError(f"More than one column is named {twice!r}. Rename one of them.")

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<Table of {counted(len(self), 'row')}: {listed(self.names)}>"

    @abstractmethod
    def _column_at(self, position: int) -> Column: ...

    def column(self, name: str) -> Column:
        return self._column_at(self.position(name))

    def convert_each(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """A job for each column. Of several errors, the first column's is raised."""
        if self.threads == 1:
            return list(map(job, items))

        def attempt(item: Item) -> Result | PlainleafError:
            try:
                return job(item)
            except PlainleafError as error:
                return error

        results = []
        for outcome in run_all(attempt, items, self.threads):
            if isinstance(outcome, PlainleafError):
                raise outcome
            results.append(outcome)
        return results

    def position(self, name: str) -> int:
        return self._positions[self.require(name)]

    def labels(self, name: str) -> Labels:
        return self.column(name).labelled()

    def first_cells(self, name: str) -> list[str]:
        """Some of a column's text, stripped, as evidence of how the whole table is spelled."""
        return []

    def plain_numbers(self, name: str, decimal: str | None) -> Floats | None:
        """A text column as numbers, if its cells hold only digits, a sign and this decimal mark."""
        return None

    def matrix(self, names: Sequence[str]) -> Floats | None:
        """These columns as one array, if the container holds them as plain numbers in one."""
        return None

    def cells(self, name: str, rows: Array | Sequence[int]) -> list[str | None]:
        """The text of some rows of a column; None where missing."""
        return self.column(name).take(np.asarray(rows, dtype=np.int64)).labelled().texts()

    def cell(self, name: str, row: int) -> str | None:
        return self.cells(name, [row])[0]

    def place(self, name: str, row: int) -> str:
        """Where a cell is, for a message."""
        return f"row {self.first_row + row + 1:,}"

    def error_at(self, name: str, row: int, problem: str) -> PlainleafError:
        return PlainleafError(f"Column {name!r}, {self.place(name, row)}: {problem}")

    def find(self, name: str) -> str | None:
        """The column of this name, or else the only one that differs in case or spacing."""
        if name in self._positions:
            return name
        alike = self._names_by_loose_name.get(loosely(name), [])
        if len(alike) > 1:
            raise PlainleafError(f"{name!r} could mean any of the columns {listed(alike)}.")
        return alike[0] if alike else None

    def require(self, name: str, role: str = "column") -> str:
        found = self.find(name)
        if found is None:
            raise PlainleafError(f"The data has no {role} {name!r}. {self.hint_for([name])}")
        return found

    def hint_for(self, absent: Sequence[str]) -> str:
        """The nearest names to some that were not found, or else the names there are."""
        from difflib import get_close_matches

        known = self._names_by_loose_name
        near = [
            known[match][0]
            for name in absent[:10]
            for match in get_close_matches(loosely(name), known, n=1)
        ]
        if near:
            return f"Did you mean {listed(near)}?"
        return f"Its columns are {listed(self.names)}." if self.names else "It has no columns."

    @cached_property
    def _names_by_loose_name(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.names:
            groups.setdefault(loosely(name), []).append(name)
        return groups


class ArrayTable(Table):
    """A two-dimensional array."""

    def __init__(self, array: Array, names: Sequence[str] | None = None) -> None:
        if array.ndim != 2:
            raise PlainleafError(
                f"An array of data needs two dimensions, rows by columns; this has shape "
                f"{array.shape}. Reshape your data with array.reshape(-1, 1) if it is one column, "
                "or array.reshape(1, -1) if it is one row."
            )
        width = array.shape[1]
        own = [f"x{position}" for position in range(width)]
        if names is not None and len(names) != width:
            # A model fitted on some columns of an array takes the whole of such an array again.
            skips_columns = list(names) != own[: len(names)] and set(names) <= set(own)
            if not skips_columns:
                raise PlainleafError(
                    f"The array has {counted(width, 'column')}, but the model has "
                    f"{counted(len(names), 'predictor')}: {listed(names)}."
                )
            names = None
        super().__init__(names or own, len(array))
        self.array = array
        self.threads = thread_count(array.size // 2) if holds_floats(array) else 1

    def _column_at(self, position: int) -> Column:
        return from_array(self.names[position], self.array[:, position])

    def matrix(self, names: Sequence[str]) -> Floats | None:
        if tuple(names) == self.names and holds_floats(self.array):
            return self.array.astype(np.float64, copy=False)
        return None


class DictTable(Table):
    """Columns by name. A single value stands for every row, so single values alone are one row."""

    def __init__(self, columns: Mapping[Any, Any], index: Any = None) -> None:
        lengths = {name: len(cells) for name, cells in columns.items() if is_sequence(cells)}
        length = next(iter(lengths.values()), 1 if columns else 0)
        for name, other in lengths.items():
            if other != length:
                raise PlainleafError(
                    f"Column {name!r} has {counted(other, 'value')}, but "
                    f"{next(iter(lengths))!r} has {length:,}."
                )
        super().__init__(columns, length)
        self.index = index
        for name in lengths:
            if library_of(columns[name]) == "pandas" and hasattr(columns[name], "index"):
                self.index = columns[name].index if self.index is None else self.index
                _refuse_other_rows(name, columns[name].index, self.index)
        self._columns = [
            cells if name in lengths else [cells] * length for name, cells in columns.items()
        ]

    def _column_at(self, position: int) -> Column:
        name, cells = self.names[position], self._columns[position]
        if isinstance(cells, list | tuple | range):
            return from_objects(name, cells)
        if library_of(cells) in CONVERTERS and not hasattr(cells, "columns"):
            return CONVERTERS[library_of(cells)](name, cells)
        array = np.asanyarray(cells)
        if array.shape not in ((len(self),), (len(self), 1)):
            raise PlainleafError(f"{name!r} must be one column; it has shape {array.shape}.")
        return from_array(name, array.reshape(-1))


def _refuse_other_rows(name: str, index: Any, expected: Any) -> None:
    """Rows are matched by position, which is wrong if their pandas labels say otherwise."""
    if index.equals(expected):
        return
    for plain, other in ((index, expected), (expected, index)):
        if np.array_equal(plain, np.arange(len(plain))) and not other.isin(plain).all():
            return  # 0, 1, 2, ... from a reset index, which says nothing about the other's rows
    raise PlainleafError(
        f"The index of {name!r} differs from the data's, so its values may belong to other rows. "
        "Match them by label with .reindex(data.index), or by position with .to_numpy()."
    )


def holds_floats(array: object) -> bool:
    return type(array) is np.ndarray and array.dtype.kind == "f"


def is_sequence(value: object) -> bool:
    if isinstance(value, str | bytes):
        return False
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def library_of(value: object) -> str:
    """The package that a value's class or one of its bases is from, found without importing it."""
    packages = [base.__module__.partition(".")[0] for base in type(value).__mro__]
    return next((name for name in packages if name in ("pandas", "polars")), packages[0])


def loosely(text: str) -> str:
    """Text without regard to letter case, spacing or how its accents are composed."""
    return " ".join(normalize("NFKC", unguarded(text)).casefold().split())
