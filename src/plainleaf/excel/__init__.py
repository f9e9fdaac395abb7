"""A tree as a workbook, in which formulas give each row its prediction, leaf and support."""

from typing import Any

from openpyxl import Workbook

from plainleaf.atomic import PathLike, replacing
from plainleaf.errors import PlainleafError
from plainleaf.excel.cells import Lookup
from plainleaf.excel.score_layout import score_layout
from plainleaf.excel.score_sheet import given_rows, write_score_sheet
from plainleaf.excel.summary_sheet import write_summary_sheet
from plainleaf.prediction import scaling_for, table_for
from plainleaf.pricing.exporting import require_every_value
from plainleaf.summary.model_tables import leaf_table
from plainleaf.tree.tree import Tree

SPARE_ROWS = 1_000
_SPARE_FORMULAS = 100_000  # a wide or deep model gets fewer spare rows
_MOST_CELLS = 3_000_000  # past this, a spreadsheet takes minutes to open the file
_MOST_LEAVES = 50_000
_MOST_PREDICTORS = 1_000  # a sheet has 16,384 columns
_MOST_DEPTH = 200  # a formula has 8,192 characters
_MOST_LEVELS = 10_000
_INSTEAD = "Use to_sql or predict instead."


def write_workbook(tree: Tree, path: PathLike, data: Any = None, rates: bool = False) -> None:
    """The workbook, as `Model.to_excel` describes it."""
    if not str(path).lower().endswith(".xlsx"):
        raise PlainleafError(f"A workbook's name must end in .xlsx, but this is {str(path)!r}.")
    require_every_value(tree, "a workbook")
    _require_within_limits(tree)
    leaves = Lookup("Leaves")
    ranges = {own.name: leaves.add(own.name, own.to_list()) for own in leaf_table(tree)}
    layout = score_layout(tree, ranges["value"], rates)
    lookups, spare = layout.lookups, min(SPARE_ROWS, _SPARE_FORMULAS // len(layout.formulas))
    table = None if data is None else table_for(tree, data)
    given = 0 if table is None else len(table)
    room = _MOST_CELLS - sum(own.size for own in (leaves, *lookups))
    _require_room(given, room // (len(layout.inputs) + len(layout.formulas)) - spare)
    if table is not None:
        scaling_for(tree, table, rates)  # refuses the exposures and offsets that `predict` does
    rows = iter(()) if table is None else given_rows(table, layout.inputs)

    with replacing(path) as scratch:
        book = Workbook(write_only=True)
        write_summary_sheet(book.create_sheet("Summary"), tree, layout, given + spare, rates)
        leaves.write(book.create_sheet(leaves.title))
        write_score_sheet(book.create_sheet("Score"), layout, rows, given, spare)
        for lookup in lookups:
            lookup.write(book.create_sheet(lookup.title))
        book.save(scratch)


def _require_within_limits(tree: Tree) -> None:
    levels = max((len(own.levels) for own in tree.predictors), default=0)
    for what, count, most in (
        ("leaves", tree.n_leaves, _MOST_LEAVES),
        ("predictors", len(tree.predictors), _MOST_PREDICTORS),
        ("splits on one path", tree.splits.height, _MOST_DEPTH),
        ("levels in one predictor", levels, _MOST_LEVELS),
    ):
        if count > most:
            raise PlainleafError(
                f"The model has {count:,} {what}, and a workbook takes at most {most:,}. {_INSTEAD}"
            )
    if not tree.predictors:
        raise PlainleafError("The model has no predictors, so a workbook would have no inputs.")


def _require_room(rows: int, most: int) -> None:
    if most < 0:
        raise PlainleafError(
            f"The model's tables would fill over {_MOST_CELLS:,} cells, which is too many for a"
            f" workbook. {_INSTEAD}"
        )
    if rows > most:
        raise PlainleafError(
            f"The data has {rows:,} rows, and this model's workbook has room for {most:,}. Give"
            " fewer rows, or none. To score them all, use predict."
        )
