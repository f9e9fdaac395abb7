"""What it takes to get this model again, and to know that it is the same one."""

import hashlib
import platform
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from plainleaf.data.predictors import Kind
from plainleaf.model_file.storage import model_json
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
from plainleaf.version import __version__
from plainleaf.wording.document import Block, Formula, Grid, Paragraph

_LONGEST = 4000  # characters in an argument
_ORIGINS = {
    "typed": "The tree was typed in as rules, not fitted here. model.rules() gives them in full.",
    "imported": "The tree was imported from scikit-learn, whose options are not kept with it.",
}


def reproduction_blocks(tree: Tree) -> Iterator[Block]:
    if tree.provenance.origin == "fitted" and tree.provenance.options:
        yield from _fitting_call(tree, tree.provenance.options)
    else:
        yield Paragraph(_ORIGINS.get(tree.provenance.origin, "The options are not known."))
    yield Paragraph(
        f"This page was written by plainleaf {__version__}, Python {platform.python_version()},"
        f" numpy {version('numpy')}, numba {version('numba')}."
    )
    yield Paragraph("The SHA-256 of the model's file, as this version saves it, is")
    yield Formula(hashlib.sha256(model_json(tree).encode()).hexdigest(), "")


def _fitting_call(tree: Tree, options: Options) -> Iterator[Block]:
    settings = {name: value for name, value in asdict(options).items() if name != "own_folds"}
    changed = {name: value for name, value in settings.items() if value != getattr(Options, name)}
    given = _columns(tree) | changed
    arguments = {name: repr(value) for name, value in given.items() if value is not None}
    words = "On the same rows, in any order, this call gives the same model."
    if options.own_folds:
        arguments["folds"] = "fold_labels"
        words += " Supply the fold labels that were given then."
    if tree.predictors and (marks := tree.predictors[0].spelling.missing):
        words += f" Read the file with missing={list(marks)!r}."
    if options.time_limit:
        words += " A search that ran out of time may stop elsewhere."
    yield Paragraph(words)
    lines = [
        f"    {name}={text if len(text) < _LONGEST else '...'}," for name, text in arguments.items()
    ]
    yield Formula("\n".join(["plainleaf.fit(", "    data,", *lines, ")"]), "")
    stated = {name: str(value) for name, value in settings.items() if value is not None}
    yield Grid(list(stated), [list(stated.values())], "l" * len(stated))


def _columns(tree: Tree) -> dict[str, Any]:
    categorical = {
        predictor.name: list(predictor.levels) if predictor.kind is Kind.ORDERED else None
        for predictor in tree.predictors
        if predictor.has_levels
    }
    return {
        "target": tree.roles.target,
        "predictors": [predictor.name for predictor in tree.predictors],
        "categorical": (categorical if any(categorical.values()) else list(categorical)) or None,
        "weights": tree.roles.weights,
        "exposure": tree.roles.exposure,
    }
