"""What every engine can do: sample rows, list values, and add rows up by group.

Queries are SQL that DuckDB, Spark and Polars all understand. The columns in use go by the names
c0, c1, ..., so a user's own names never appear in one.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from plainleaf.arrays import Floats
from plainleaf.data.containers import Table
from plainleaf.data.predictors import Predictor
from plainleaf.errors import PlainleafError
from plainleaf.tree.line import Line
from plainleaf.tree.splits import Splits

if TYPE_CHECKING:
    import polars as pl

DRAWS = 1 << 30  # each row draws a whole number below this, which samples it and picks its fold
HEAD_ROWS = 100
DEFAULT_ROWS = 1_000_000
DEFAULT_VALUES = 20_000_000

Steps = Sequence[Mapping[str, str]]  # new columns, which may use those of earlier steps


@dataclass(frozen=True)
class Draw:
    seed: int
    by: str | None = None  # a column; rows that share its value draw the same number


@dataclass(frozen=True, eq=False)
class Routing:
    """Adds `leaf`, the node that a row reaches; and `value` and `line`, if they are given."""

    predictors: tuple[Predictor, ...]
    splits: Splits
    spellings: Mapping[str, "pl.Series"]  # the values that each column of levels holds
    value: Floats | None = None  # by node
    line: Line | None = None

    @property
    def needed(self) -> list[int]:
        """The predictors that it reads."""
        return sorted(self.splits.used | set(self.line.predictor.tolist() if self.line else ()))


@dataclass(frozen=True, eq=False)
class Query:
    """Sums, minima and maxima by group. These merge, so the rows can be taken a part at a time."""

    purpose: str  # for the progress bar
    steps: Steps
    keys: Sequence[str] = ()
    sums: Mapping[str, str] = field(default_factory=dict)
    minima: Mapping[str, str] = field(default_factory=dict)
    maxima: Mapping[str, str] = field(default_factory=dict)
    draw: Draw | None = None  # adds the column `draw`
    routing: Routing | None = None


class Engine(ABC):
    title: str
    head: Table  # the first rows, which give the names of the columns
    rows: int  # an estimate, for a text file
    notices: tuple[str, ...] = ()  # what was skipped while reading

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.stated_rows: int | None = None
        self.shows_progress = False

    def use(self, names: Iterable[str]) -> None:
        """Read only these columns from now on."""
        self.columns = list(dict.fromkeys(names))

    def alias(self, name: str) -> str:
        return f"c{self.columns.index(name)}"

    def named(self, frame: "pl.DataFrame", names: Iterable[str]) -> "pl.DataFrame":
        """These columns of a result, under the user's names."""
        import polars as pl

        return pl.DataFrame({name: frame[self.alias(name)] for name in names})

    @property
    def max_rows(self) -> int:
        """The most rows, or cells, to hold in memory."""
        return self.stated_rows or min(DEFAULT_ROWS, DEFAULT_VALUES // len(self.columns))

    @property
    def fits_in_memory(self) -> bool:
        return self.rows <= self.max_rows

    def too_large_for(self, what: str) -> PlainleafError:
        return PlainleafError(
            f"{what} needs every row in memory, and the data has about {self.rows:,}. Do without "
            f"it or, if you have the memory, give max_rows={self.rows * 11 // 10} (--max-rows)."
        )

    def read_as(self, columns: Iterable[Predictor]) -> None:  # noqa: B027
        """Say what some columns hold. Only a text file needs to be told."""

    def spelled(self, predictor: Predictor) -> Predictor:
        """With the decimal mark and date order by which its text was read."""
        return predictor

    @abstractmethod
    def whole(self) -> Any:
        """Every row of the columns in use, in memory."""

    @abstractmethod
    def sample(self, draw: Draw, below: int) -> "pl.DataFrame":
        """The rows that draw less than `below`, with the column `draw`."""

    @abstractmethod
    def distinct(self, names: Sequence[str], steps: Steps, where: str) -> dict[str, "pl.Series"]:
        """The values that each of these columns holds."""

    @abstractmethod
    def totals(self, query: Query, most: int | None = None) -> "pl.DataFrame | None":
        """A row for each group, or None if there are more than `most`."""


def double(number: float) -> str:
    """With an exponent, or SQL would take it for a decimal."""
    return f"({number:.16e})"
