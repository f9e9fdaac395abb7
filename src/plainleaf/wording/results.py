"""The base of every named result that a check returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from plainleaf.wording.document import Block, as_html, as_json, as_markdown, as_plain_data, as_text
from plainleaf.wording.wrapping import fitted_to_terminal

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """An answer that prints, and shows in a notebook. A subclass's fields hold its figures."""

    blocks: Sequence[Block] = field(default=(), kw_only=True, compare=False)

    def __init_subclass__(cls) -> None:
        # The dataclass decorator writes a repr for any class that has none of its own.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def __repr__(self) -> str:
        return self._text()

    def _text(self) -> str:
        return as_text(self.blocks)

    def _repr_html_(self) -> str:
        return as_html(self.blocks)

    def to_markdown(self) -> str:
        """The printed answer as Markdown, with formulas in LaTeX."""
        return as_markdown(self.blocks)

    def to_dict(self) -> Any:
        """The figures as plain lists and dicts. What is unknown is None."""
        return as_plain_data({name: own for name, own in vars(self).items() if name != "blocks"})

    def to_json(self) -> str:
        """The figures of `to_dict`, as JSON."""
        return as_json(self.to_dict())


@dataclass(frozen=True, repr=False, eq=False)
class TableResult(Result):
    """An answer that is mainly one table. `result["name"]` is a column of `table`."""

    table: "pl.DataFrame"

    def __getitem__(self, name: str) -> Any:
        return self.table[name] if name in self.table.columns else super().__getitem__(name)

    def __len__(self) -> int:
        return len(self.table)

    def _text(self) -> str:
        return as_text(fitted_to_terminal(self.blocks))

    def to_dict(self) -> Any:
        """The figures as plain lists and dicts. What is unknown is None."""
        figures = {own.name: getattr(self, own.name) for own in fields(self) if own.repr}
        del figures["blocks"]
        return as_plain_data(
            {k: own.to_dicts() if hasattr(own, "to_dicts") else own for k, own in figures.items()}
        )
