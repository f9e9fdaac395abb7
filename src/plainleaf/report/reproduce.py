"""What it takes to get this model again, and to know that it is the same one."""

import hashlib
import platform
from dataclasses import fields
from importlib.metadata import version
from typing import Any

from plainleaf.data.predictors import Kind
from plainleaf.model_file.storage import model_json
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
from plainleaf.version import __version__
from plainleaf.wording.document import Block, Formula, Grid, Paragraph

_LONGEST_ARGUMENT = 4000  # characters
_ORIGINS = {
    "typed": "The tree was typed in as rules, not fitted here. model.rules() gives them in full.",
    "imported": "The tree was imported from scikit-learn, whose options are not kept with it.",
}


def reproduction_blocks(tree: Tree) -> list[Block]:
    rows = [("plainleaf", __version__), ("Python", platform.python_version())]
    rows += [(name, version(name)) for name in ("numpy", "numba")]
    digest = hashlib.sha256(model_json(tree).encode()).hexdigest()
    identity: list[Block] = [
        Paragraph(f"This page was written by {', '.join(map(' '.join, rows))}."),
        Paragraph("The SHA-256 of the model's file, as this version saves it, is"),
        Formula(digest, ""),
    ]
    if tree.provenance.origin != "fitted" or tree.provenance.options is None:
        return [
            Paragraph(_ORIGINS.get(tree.provenance.origin, "The options are not known.")),
            *identity,
        ]
    options = {
        option.name: getattr(tree.provenance.options, option.name) for option in fields(Options)
    }
    own_folds = options.pop("own_folds")
    changed = {name: value for name, value in options.items() if value != getattr(Options, name)}
    arguments = {
        name: repr(value) for name, value in (_columns(tree) | changed).items() if value is not None
    }
    if own_folds:
        arguments["folds"] = "fold_labels"
    lines = [
        f"    {name}={text if len(text) < _LONGEST_ARGUMENT else '...'},"
        for name, text in arguments.items()
    ]
    marks = list(tree.predictors[0].spelling.missing) if tree.predictors else []
    settings = [(name, str(value)) for name, value in options.items() if value is not None]
    return [
        Paragraph(
            "On the same rows, in any order, this call gives the same model."
            + " Supply the fold labels that were given then." * own_folds
            + f" Read the file with missing={marks!r}." * bool(marks)
            + " A search that ran out of time may stop elsewhere." * bool(options["time_limit"])
        ),
        Formula("\n".join(["plainleaf.fit(", "    data,", *lines, ")"]), ""),
        Grid(
            [name for name, _ in settings], [[value for _, value in settings]], "l" * len(settings)
        ),
        *identity,
    ]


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
