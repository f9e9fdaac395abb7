"""One HTML page about a model: self-contained, printable, and without a row of its data."""

from dataclasses import replace
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from plainleaf.atomic import PathLike, write_text
from plainleaf.data.encoding import encode, numeric_column
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.plots.canvas import Picture, inline_svg
from plainleaf.prediction import labelled_rows, table_for
from plainleaf.report.case import Case
from plainleaf.report.outline import Outline
from plainleaf.report.sections import MOST_ROWS, ReportData, sections
from plainleaf.summary import printed
from plainleaf.summary.node_labels import response_name
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph, as_html

_LONGEST_CELL, _LONGEST_TEXT = 700, 20_000  # characters


def write_report(tree: Tree, path: PathLike, data: Any = None, new_data: Any = None) -> None:
    """`data` is the training rows. `new_data` is set against them, and needs no target."""
    parts = sections(tree, _rows(tree, data, "data"), _rows(tree, new_data, "new data"))
    title, headline = f"A tree for {response_name(tree)}", printed.headline(tree)
    write_text(path, _template().render(title=title, headline=headline, sections=parts))


def _rows(tree: Tree, data: Any, role: str) -> ReportData | None:
    if data is None:
        return None
    try:
        table = table_for(tree, data)
        needed = filter(None, (tree.roles.target, tree.roles.exposure))
        # Rows that are still to be scored often come with a target column that is blank.
        if all(map(table.find, needed)) and _has_values(table, tree.roles.target):
            return ReportData(table, labelled_rows(tree, table))
        encode(table, tree.predictors)
    except PlainleafError as error:
        raise PlainleafError(f"In the {role}: {error}") from error
    return ReportData(table, None)


def _has_values(table: Table, name: str) -> bool:
    return bool(len(table)) and not np.isnan(numeric_column(table, name, "target")).all()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    kinds = {"figure": Picture, "outline": Outline, "case": Case, "grid": Grid}
    for name, kind in kinds.items():
        environment.tests[name] = lambda part, kind=kind: isinstance(part, kind)
    environment.filters["svg"] = lambda figure: Markup(inline_svg(figure))
    environment.filters["block"] = lambda block: Markup(as_html(_capped(block)))
    return environment.get_template("page.html")


def _capped(block: Block) -> list[Block]:
    """Whatever the model, the page stays fit to pass on."""
    if not isinstance(block, Grid):
        return [replace(block, text=_cut_short(block.text, _LONGEST_TEXT))]
    rows = [[_cut_short(cell, _LONGEST_CELL) for cell in row] for row in block.rows[:MOST_ROWS]]
    blocks: list[Block] = [replace(block, rows=rows)]
    if len(block.rows) > MOST_ROWS:
        blocks.append(Paragraph(f"The first {MOST_ROWS} of {len(block.rows):,} lines are shown."))
    return blocks


def _cut_short(text: str, most: int) -> str:
    """It ends at a space, so that no cut is left looking like another number."""
    return text if len(text) <= most else f"{text[:most].rpartition(' ')[0]} … (cut short)"
