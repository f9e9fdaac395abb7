"""Result tables: Polars data frames that print their rules and sentences whole."""

from typing import Any

import polars as pl

from plainleaf.wording.document import visible


def _whole_text() -> pl.Config:
    return pl.Config(fmt_str_lengths=1000, tbl_cols=30, tbl_rows=40, tbl_width_chars=160)


class Frame(pl.DataFrame):
    def __str__(self) -> str:
        with _whole_text():
            return visible(super().__str__())

    def _repr_html_(self, **options: Any) -> str:
        with _whole_text():
            return super()._repr_html_(**options)
