"""The Summary sheet: what the model is, and how to use the workbook."""

import math
from collections.abc import Iterator
from typing import Any

from openpyxl.styles import Alignment

from plainleaf.data.predictors import Kind, Predictor
from plainleaf.excel.cells import cell, heading
from plainleaf.excel.score_layout import Layout
from plainleaf.excel.support_formulas import TIERS
from plainleaf.phrases import in_words
from plainleaf.summary.printed import headline
from plainleaf.summary.value_steps import adjustment_sentences
from plainleaf.tree.tree import Tree
from plainleaf.version import __version__

_WIDTHS = {"A": 24, "B": 110}
_LEVELS_SHOWN = 30
_KINDS = {
    Kind.NUMERIC: "A number",
    Kind.BOOLEAN: "TRUE or FALSE",
    Kind.DATE: "A date",
    Kind.DATETIME: "A date and time (in UTC, if the training times had a zone)",
}
_SHEETS = {
    "Splits": "The tests, by node. Dates are in days from 1970, and times in microseconds.",
    "Ranges": "Where the training rows lay, in all and in each leaf.",
    "Spellings": "The ways in which a level or a missing value may be written.",
    "Equations": "The terms of each leaf's equation.",
}


def write_summary_sheet(sheet: Any, tree: Tree, layout: Layout, rows: int, rates: bool) -> None:
    for letter, width in _WIDTHS.items():
        sheet.column_dimensions[letter].width = width
    sheet.sheet_view.showGridLines = False
    sections = {
        "The model": _about_model(tree, rates),
        "The sheets": _about_sheets(tree, layout, rows),
        "The inputs": (
            (own.name, _about_input(tree, j, own)) for j, own in enumerate(layout.inputs)
        ),
        "Support": _about_support(),
    }
    for title, lines in sections.items():
        sheet.append([heading(sheet, title), heading(sheet, "")])
        for line in lines:
            cells = [cell(sheet, text) for text in line]
            for own in cells:
                own.alignment = Alignment(wrap_text=True, vertical="top")
            sheet.append(cells)
        sheet.append([])


def _about_model(tree: Tree, rates: bool) -> Iterator[tuple[str, str]]:
    yield "What it is", headline(tree)
    if rates and tree.roles.exposure:
        yield "In this workbook", f"The predictions are rates, per unit of {tree.roles.exposure}."
    yield from (("Note", notice) for notice in tree.provenance.notices)
    yield from (("", words) for words in (*adjustment_sentences(tree), *tree.provenance.remarks))
    yield "Made by", f"plainleaf {__version__}. The workbook has no macros."


def _about_sheets(tree: Tree, layout: Layout, rows: int) -> Iterator[tuple[str, str]]:
    yield (
        "Score",
        "Type or paste rows under the yellow headings. Formulas give each row its prediction, leaf"
        f" and support, down to row {rows + 1:,}; for more, copy a whole row down. If the results"
        " are empty, choose Enable Editing. The working is in the hidden columns to the right.",
    )
    live = "" if tree.leaf_model.is_linear else " Change a value there, and the predictions follow."
    yield (
        "Leaves",
        f"One row a leaf, with its rule and value.{live} A leaf takes the numbers above its lower"
        " bound, up to and including its upper bound. The bounds are for reading: the formulas"
        " take their cuts from Splits.",
    )
    yield from ((own.title, _SHEETS[own.title]) for own in layout.lookups)


def _about_input(tree: Tree, j: int, column: Predictor) -> str:
    if j >= len(tree.predictors):
        role = "exposure" if column.name == tree.roles.exposure else "prediction to be corrected"
        return f"The {role}. Every row needs one."
    if column.has_levels:
        return f"One of these levels: {in_words(column.levels, _LEVELS_SHOWN)}."
    words, ranges = _KINDS[column.kind] + ".", tree.evidence.ranges
    if column.spelling.percent == "points":
        words += " Type 30% as 30, without the sign."
    if ranges and column.kind is not Kind.BOOLEAN and math.isfinite(ranges.high[j] - ranges.low[j]):
        words += f" Training had {column.text(ranges.low[j])} to {column.text(ranges.high[j])}."
    return words


def _about_support() -> Iterator[tuple[str, str]]:
    for tier in TIERS:
        meaning = f"An alarm: {tier.meaning}" if tier.is_alarm else tier.meaning.capitalize()
        yield tier.value, meaning + "."
    yield (
        "check ...",
        "The named input cannot be read, or must be given. The row has no prediction.",
    )
    yield "", "Unusual combinations of ordinary values are found only by plainleaf's own audit."
