"""Sizes past which a file is refused at once. Each lies well above real use."""

from plainleaf.errors import PlainleafError

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 16 << 20
MAX_WORKBOOK_BYTES = 1 << 30  # unpacked
MAX_SHEET_CELLS = 50_000_000

# The xlsx format's own.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767


def refuse_width(columns: int, file: str) -> None:
    if columns > MAX_COLUMNS:
        raise PlainleafError(
            f"Cannot read {file}: it has {columns:,} columns; the limit is {MAX_COLUMNS:,}."
        )
