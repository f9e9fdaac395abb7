"""The options for reading a data file, shared by every command that takes one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from plainleaf.data import files
from plainleaf.data.containers import Table
from plainleaf.data.files.batches import FileTable
from plainleaf.data.files.read_options import CHOICES, ReadOptions
from plainleaf.engines.engine import Engine
from plainleaf.engines.sources import opened


@dataclass(frozen=True)
class Reader:
    """Reads a path, or "-" for standard input, with the options that were given."""

    options: dict[str, Any]

    def __call__(self, path: str) -> FileTable:
        return files.read(path, **self.options)

    def any_size(self, path: str, max_rows: int | None) -> tuple[Engine | Table, Table]:
        """The table, or an engine if it is too large; and a table that has its columns."""
        source = opened(path, max_rows, **self.options)
        if not isinstance(source, Engine):
            return source, source
        source.shows_progress = True
        return source, source.head

    def batches(self, path: str) -> Iterator[FileTable]:
        return files.read_batches(path, **self.options)


def _choice(name: str, text: str) -> Any:
    return click.option(f"--{name.replace('_', '-')}", type=click.Choice(CHOICES[name]), help=text)


def _count(flag: str, text: str, metavar: str = "N") -> Any:
    return click.option(flag, type=int, metavar=metavar, help=text)


max_rows_option = click.option(
    "--max-rows", type=int, metavar="N", help="The most rows of a large file to hold in memory."
)

_OPTIONS = (
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number."),
    click.option("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
    click.option("--delimiter", metavar="CHAR", help="The character between cells, or 'tab'."),
    _count("--header-row", "The line of the column names; 0 if there are none."),
    _count("--skip-first", "Rows to leave out under the header, such as units."),
    _count("--skip-last", "Rows to leave out at the end, such as totals."),
    _choice("ragged", "Pad short rows with missing values, or skip short and long ones."),
    click.option("--rename-duplicates", is_flag=True, help="Read columns x, x as x, x_2."),
    _choice("decimal", "The decimal mark, where 1,234 could be read two ways."),
    _choice("percent", "Whether 12% is 12 (points) or 0.12 (fraction)."),
    _choice("date_order", "Where 01/02/2024 could be read two ways."),
    _count("--first-year", "The earliest year that two digits may mean.", "YEAR"),
    click.option("--missing", multiple=True, metavar="TEXT", help="A mark of a missing value."),
    click.option(
        "--numeric", multiple=True, metavar="NAME", help="Numbers, despite leading zeros."
    ),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the reading options to a command, which receives them as one keyword, `read`."""

    @wraps(command)
    def with_reader(*arguments: Any, **given: Any) -> Any:
        options = {field.name: given.pop(field.name) for field in fields(ReadOptions)}
        return command(*arguments, read=Reader(options), **given)

    decorated: Callable[..., Any] = with_reader
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
