"""Rows that add up other rows, recognised by their arithmetic in any language."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.files.batches import FileTable
from plainleaf.data.files.layout import filled, is_number
from plainleaf.data.messages import reading_option
from plainleaf.data.text.cells import column_like
from plainleaf.data.text.numerals import numeral
from plainleaf.errors import PlainleafError
from plainleaf.phrases import counted, in_quotes

_TAIL_ROWS = 40
_MOST_FOOTNOTES = 4
_ROUNDING = 1e-3  # a total of rounded cells may be off by this share
# A word only lowers the evidence needed, as for a mean, or for a sum of two rows.
_WORD = re.compile(
    r"((grand|sub|overall) ?)?(totals?|sum|summe|gesamt|totale|totaal|average|mean)\b:?.{0,20}|all",
    re.IGNORECASE,
)
_DOWNWARD, _UPWARD = slice(None), slice(None, None, -1)
Cells = tuple[str, ...]


class _Suspect(NamedTuple):
    """A possible total. Rows are counted in `order`, so that it stands below what it adds up."""

    order: slice
    row: int
    from_end: int
    cells: Cells
    above: list[Cells]  # some of the rows just above it
    numbers: list[Floats]  # the whole columns in which it may be a total


def without_totals(table: FileTable, file: str, ends_in_data: bool) -> FileTable:
    """Subtotals prove one another, and are left out. One total may be chance, and is refused."""
    lines: list[int] = []
    suspects = _end_suspects(table)
    while not table.first_row and (totals := _some_subtotals(table, suspects)).any():
        lines += np.asarray(table.lines)[totals].tolist()
        table = table.take(~totals)
        suspects = _end_suspects(table)
    if lines:
        table.notices += (
            f"Left out {counted(len(lines), 'row')} of subtotals and totals, from line "
            f"{min(lines):,} on. To keep them, give {reading_option('skip_last', 0)}.",
        )
    if lines or ends_in_data:
        return table
    for suspect in sorted(suspects, key=lambda each: -each.from_end):
        if _is_total(table, suspect):
            first = filled(suspect.cells)[0]
            name = table.names[suspect.cells.index(first)]
            row = range(len(table))[suspect.order][suspect.row]
            option = "skip_last" if suspect.order == _DOWNWARD else "skip_first"
            raise PlainleafError(
                f"{file}, {table.place(name, row)}: this looks like a totals row "
                f"({in_quotes(first)} in column {in_quotes(name)}). Leave it out with "
                f"{reading_option(option, suspect.from_end)}. If it is data, give --skip-last 0."
            )
    return table


def _end_suspects(table: FileTable) -> list[_Suspect]:
    """A pivot table puts its totals above their rows, so the first row may be one too."""
    last = _suspects(table, _DOWNWARD, 1 + _MOST_FOOTNOTES)
    return [*last, *([] if table.first_row else _suspects(table, _UPWARD, 1))]


def _some_subtotals(table: FileTable, suspects: list[_Suspect]) -> Bools:
    """One kind of them. A sheet may have both sums and averages."""
    found = (_subtotals(table, suspect)[suspect.order] for suspect in suspects)
    return next((marked for marked in found if marked.any()), np.zeros(len(table), bool))


def _suspects(table: FileTable, order: slice, most: int) -> Iterator[_Suspect]:
    """Among the last few rows, from the end back."""
    rows = range(len(table))[-_TAIL_ROWS:]
    in_table = range(len(table))[order][-_TAIL_ROWS:]
    by_row = zip(*(table.cells(name, in_table) for name in table.names), strict=True)
    stripped = (tuple((cell or "").strip() for cell in cells) for cells in by_row)
    tail = [(row, cells) for row, cells in zip(rows, stripped, strict=True) if any(cells)]
    for from_end in range(1, min(most + 1, len(tail))):
        (row, cells), above = tail[-from_end], [cells for _, cells in tail[:-from_end]]
        if numbers := [each[order] for each in _possible_sums(table, cells, above)]:
            yield _Suspect(order, row, from_end, cells, above, numbers)


def _possible_sums(table: FileTable, cells: Cells, above: list[Cells]) -> list[Floats]:
    """Judged by the last rows, which spares most files the reading of whole columns."""
    columns, label = [], filled(cells)[0]
    labels_above = [each[cells.index(label)] for each in above]
    shares_a_word = any(
        word in other.split() for word in label.split() if word.isalpha() for other in labels_above
    )
    has_telling_label = _WORD.fullmatch(label) or (shares_a_word and label not in labels_above)
    for name, cell, earlier in zip(table.names, cells, zip(*above, strict=True), strict=True):
        if not is_number(cell):
            continue
        own, *others = [
            abs(float(each.with_point or each.with_comma or 0))
            for each in map(numeral, (cell, *earlier[::-1]))
            if each
        ]
        sums = np.cumsum(others or [0.0])
        stands_out = own >= sums[-1] / 3 or np.isclose(sums[1:], own, rtol=_ROUNDING).any()
        if (own and stands_out) or not all(cells) or has_telling_label:
            with suppress(PlainleafError):
                columns.append(
                    np.nan_to_num(column_like(table, name, None).floats, posinf=0, neginf=0)
                )
    return columns


def _is_total(table: FileTable, suspect: _Suspect) -> bool:
    """The less a row looks like a total, the more cells it must add up: 1, 2, 3 is no total."""
    order, row, from_end, cells, above, numbers = suspect
    is_last = from_end == 1 and order == _DOWNWARD
    first, columns = filled(cells)[0], list(zip(*above, strict=True))
    has_gap = any(not cell and all(each) for cell, each in zip(cells, columns, strict=True))
    has_label = not is_number(first) and first not in columns[cells.index(first)]
    has_word = has_label and _WORD.fullmatch(first) is not None
    if has_word and has_gap and first.rstrip(":").isalpha() and first.lower() != "all":
        return True
    # pandas' row "All" is by default a mean over rows that the file does not hold.
    in_between = (each[:row].min() < each[row] < each[:row].max() for each in numbers if each[row])
    if has_word and is_last and first == "All" and all(in_between):
        return True
    if table.first_row:  # the rows that it would add up have gone by
        return has_word and first.lower().startswith(("total", "grand total"))
    addends = [
        int(np.count_nonzero(each[:row])) for each in numbers if _agree(each[:row].sum(), each[row])
    ]
    if has_word:
        return any(addends) or any(
            each[row] and _agree(each[:row].mean(), each[row]) for each in numbers
        )
    if has_label and (has_gap or len(set(columns[cells.index(first)])) < len(above)):
        return sum(addends) >= 3
    if has_label or not cells[0]:
        return sum(addends) >= 4 and (is_last or has_label)
    return is_last and 1 < len(addends) == sum(map(is_number, cells)) and min(addends) >= 5


def _subtotals(table: FileTable, suspect: _Suspect) -> Bools:
    """The rows that share a word or a gap with this one, if each adds up the rows before it."""
    order, row, _, cells, _, numbers = suspect
    for name, cell in zip(table.names, cells, strict=True):
        if is_number(cell):
            continue
        column = table.labels(name)
        for word in cell.split() or [""]:
            alike = [word in (label.split() or [""]) for label in column.labels]
            marked: Bools = np.append(alike, not word).astype(bool)[column.codes[order]]
            marked[row + 1 :] = False
            if not 2 <= marked.sum() <= (row + 1) / 2:
                continue
            # A treatment NP may well have the doses of N and P. A subtotal shows what it is.
            has_sign = not all(cells) or len(cell.split()) > 1 or bool(_WORD.fullmatch(cell))
            # A second kind of subtotal, such as an average, may stand just above each of these.
            # Or a grand total may stand at the far end, with no rows before it.
            every, is_later = np.ones(len(marked), bool), np.arange(len(marked)) > 0
            has_grand = any(
                own[0] and _agree(own[is_later & ~marked].sum(), own[0]) for own in numbers
            )
            first = is_later if has_grand else every
            for rows in (first, marked | ~np.roll(marked, -1))[: 1 + has_sign]:
                sums = [own for own in numbers if _add_up(own[rows], marked[rows])]
                if sums and (has_sign or len(sums) == sum(map(is_number, cells)) > 1):
                    return _with_grand_total(sums[0], marked, row) | ~first
    return np.zeros(len(table), dtype=bool)


def _add_up(values: Floats, marked: Bools) -> bool:
    """Whether each marked row sums, or averages, the plain rows since an earlier one."""
    sums = np.append(0, np.where(marked, 0, values).cumsum()[marked])
    counts = np.append(0, (~marked).cumsum()[marked])
    plain = values[~marked]
    if np.count_nonzero(values[marked]) < 2:
        return False
    repeats = np.count_nonzero((values == np.roll(values, 1))[marked])
    if np.count_nonzero(plain) <= len(sums) or 2 * repeats >= len(sums):
        return False  # rows that merely come in equal pairs

    def agrees(k: int, value: float, as_mean: bool) -> bool:
        rows = np.maximum(counts[k] - counts[:k], 1) if as_mean else 1
        return _agree((sums[k] - sums[:k]) / rows, value)

    # A mean is no evidence where the rows are nearly equal anyway.
    may_be_means = len(np.unique(plain)) > len(sums) and plain.std() > abs(plain.mean()) / 20
    return any(
        all(agrees(k, value, as_mean) for k, value in enumerate(values[marked], 1))
        for as_mean in {False, may_be_means}
    )


def _with_grand_total(values: Floats, marked: Bools, row: int) -> Bools:
    """It may stand below the last subtotal under a word of its own."""
    plain = values[:row][~marked[:row]]
    below: Bools = np.arange(len(values)) > row
    below &= np.isclose(values[:, np.newaxis], [plain.sum(), plain.mean()], _ROUNDING, 0).any(
        axis=1
    )
    return marked | below


def _agree(sums: Floats | float, total: float) -> bool:
    return bool(np.isclose(sums, total, rtol=_ROUNDING, atol=1e-9).any())
