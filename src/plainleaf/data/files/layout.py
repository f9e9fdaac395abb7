"""Where the table lies among a file's rows: titles above it, and units under the header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from plainleaf.data.files.limits import refuse_width
from plainleaf.data.files.read_options import ReadOptions
from plainleaf.data.messages import reading_option
from plainleaf.data.text.numerals import is_missing_mark, numeral
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, in_quotes

HEAD_ROWS = 100  # the layout is judged from this many rows


class Row(NamedTuple):
    line: int  # where it starts in the file or sheet, from 1
    cells: Sequence[Any]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # how many of the file's rows come before the data
    notices: list[str]


def filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def find_layout(head: Sequence[Row], options: ReadOptions, file: str) -> Layout:
    """The header among the first rows."""
    used = [position for position, row in enumerate(head) if filled(row.cells)]
    if not used:
        raise PlainleafError(f"Cannot read {file}: it is empty.")
    notices = []
    if options.header_row == 0:
        names, start = [f"x{position}" for position in range(len(head[used[0]].cells))], used[0]
    else:
        header = _header_position(head, used, options.header_row, file)
        names, start = _names(head[header].cells, head[header].line, options, file), header + 1
        if options.header_row is None and (above := used.index(header)):
            notices.append(
                f"Took line {head[header].line} as the header and skipped {counted(above, 'row')} "
                f"above it. To choose another, give {reading_option('header_row')}."
            )
    refuse_width(len(names), file)
    below = [position for position in used if position >= start]
    if options.skip_first is None:
        _refuse_units_row([head[position] for position in below[:20]], names, file)
    elif skipped := below[: options.skip_first]:
        start = skipped[-1] + 1
        notices.append(f"Skipped {counted(len(skipped), 'row')} under the header.")
    return Layout(names, start, notices)


def without_last(rows: list[Row], count: int | None) -> list[Row]:
    """All but the last `count` rows that hold anything."""
    end = len(rows)
    while count and end:
        end -= 1
        count -= bool(filled(rows[end].cells))
    return rows[:end]


def is_number(cell: Any) -> bool:
    return cell is not None and numeral(str(cell).strip()) is not None


def _header_position(head: Sequence[Row], used: list[int], line: int | None, file: str) -> int:
    """The fullest row above the first row of numbers, since titles and notes fill few cells."""
    if line is not None:
        position = next((each for each in used if head[each].line == line), None)
        if position is None:
            raise PlainleafError(
                f"Line {line:,} of {file} is empty or absent, so it cannot be the header. "
                f"Check {reading_option('header_row')}."
            )
        return position

    counts = {position: len(filled(head[position].cells)) for position in used}
    usual = sorted(counts.values())[len(counts) * 3 // 4]
    has_first_column = any(filled(row.cells[:1]) for row in head)

    def fullness(position: int) -> int:
        cells = head[position].cells
        over_an_index = has_first_column and not filled(cells[:1]) and counts[position] == usual - 1
        return min(counts[position] + over_an_index, usual)

    has_numbers = (each for each in used if any(map(is_number, head[each].cells)))
    first_data = next((each for each in has_numbers if 2 * fullness(each) > usual), len(head))
    above = [each for each in used if each < first_data and fullness(each) >= min(usual, 2)]
    if above and 2 * fullness(best := max(above, key=fullness)) >= usual:
        return best
    position = first_data if first_data < len(head) else used[0]
    cells = filled(head[position].cells)
    are_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    are_positions = len(cells) > 1 and cells == [str(each) for each in range(len(cells))]
    if all(map(is_number, cells)) and not are_years and not are_positions:
        raise PlainleafError(
            f"{file} seems to have no header: line {head[position].line} holds only numbers. "
            f"Give {reading_option('header_row', 0)} to name the columns x0, x1, ..., "
            "or else the header's line."
        )
    return position


def _names(cells: Sequence[Any], line: int, options: ReadOptions, file: str) -> list[str]:
    names = [
        "".join(filled([cell])) or (f"Unnamed: {position}" if position else "")
        for position, cell in enumerate(cells)
    ]
    first: dict[str, int] = {}
    repeats: Counter[str] = Counter()
    taken = set(names)
    for position, name in enumerate(names):
        if first.setdefault(name, position) == position:
            continue
        if not options.rename_duplicates:
            raise PlainleafError(
                f"{file}, line {line}: columns {first[name] + 1} and {position + 1} have the "
                f"duplicate name {in_quotes(name)}. Rename one, or have them numbered with "
                "--rename-duplicates (rename_duplicates=True in plainleaf.read)."
            )
        while names[position] in taken:
            repeats[name] += 1
            names[position] = f"{name}_{repeats[name] + 1}"
        taken.add(names[position])
    return names


def _refuse_units_row(rows: Sequence[Row], names: Sequence[str], file: str) -> None:
    """A first row with no number, and with words above columns of numbers."""
    if len(rows) < 2 or any(map(is_number, rows[0].cells)):
        return
    for position, name in enumerate(names):
        top = filled(rows[0].cells[position : position + 1])
        below = filled([cell for row in rows[1:] for cell in row.cells[position : position + 1]])
        below = [cell for cell in below if not is_missing_mark(cell)]
        if top and not is_missing_mark(top[0]) and below and all(map(is_number, below)):
            raise PlainleafError(
                f"{file}, line {rows[0].line}: this looks like a row of units or a second header, "
                f"with {in_quotes(top[0])} above the numbers in column {in_quotes(name)}. "
                f"Leave it out with {reading_option('skip_first', 1)}, keep it with 0, or name "
                f"the real header with {reading_option('header_row')}."
            )
