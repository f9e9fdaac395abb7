"""What it takes to get this model again, and to know that it is the same one."""

import hashlib
import platform
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from plainleaf.data.predictors import Kind
from plainleaf.model_file.storage import model_json
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
from plainleaf.version import __version__
from plainleaf.wording.document import Block, Formula, Paragraph

_LONGEST = 4000  # characters in an argument
_ROLES = ("weights", "exposure", "offset", "groups", "forward_by")
_ORIGINS = {
    "typed": "The tree was typed in as rules, not fitted here. model.rules() gives them in full.",
    "imported": "The tree was imported from scikit-learn, and its options did not come with it.",
    "tariff": "This tariff is a frequency tree times a severity tree. Each has its own report.",
}


class _Blank:
    """Stands in the call for levels that the page keeps private."""

    def __repr__(self) -> str:
        return "..."


def reproduction_blocks(tree: Tree) -> Iterator[Block]:
    if tree.provenance.origin == "fitted" and tree.provenance.options:
        yield from _fitting_call(tree, tree.provenance.options)
    else:
        yield Paragraph(
            _ORIGINS.get(tree.provenance.origin, "The model does not record its options.")
        )
    yield Paragraph(
        f"This page was written by plainleaf {__version__}, with Python {platform.python_version()}"
        f" and NumPy {np.__version__}. To be sure that a saved model is this one, compare the"
        " file's SHA-256 fingerprint, as this version saves it, with"
    )
    yield Formula(hashlib.sha256(model_json(tree).encode()).hexdigest(), "")


def _fitting_call(tree: Tree, options: Options) -> Iterator[Block]:
    settings = {name: value for name, value in asdict(options).items() if name != "own_folds"}
    changed = {name: value for name, value in settings.items() if value != getattr(Options, name)}
    given = _columns(tree) | changed
    arguments = {name: repr(value) for name, value in given.items() if value is not None}
    words = "On the same rows, in any order, this call gives the same model."
    if options.own_folds:
        arguments["folds"] = "fold_labels"
        words += " Give it the same folds as before."
    if tree.predictors and (marks := tree.predictors[0].spelling.missing):
        words += f" Read the file with missing={list(marks)!r}."
    if options.time_limit:
        words += " A search that ran out of time may stop elsewhere."
    if any(isinstance(order, _Blank) for order in _orders(tree).values()):
        words += " In place of ..., list that column's levels in their order."
    yield Paragraph(words)
    lines = [
        f"    {name}={text if len(text) < _LONGEST else '...'}," for name, text in arguments.items()
    ]
    is_cut_back = tree.provenance.pruning and tree.provenance.pruning.rule == "afterwards"
    end = f").prune(leaves={tree.n_leaves})" if is_cut_back else ")"
    yield Formula("\n".join(["plainleaf.fit(", "    data,", *lines, end]), "")
    defaults = [f"{name}={value!r}" for name, value in settings.items() if name not in arguments]
    yield Paragraph(f"The other options had their defaults: {', '.join(defaults)}.")


def _columns(tree: Tree) -> dict[str, Any]:
    orders = _orders(tree)
    return {
        "target": tree.roles.target,
        "predictors": [predictor.name for predictor in tree.predictors],
        "categorical": (orders if any(orders.values()) else list(orders)) or None,
        **{role: getattr(tree.roles, role) for role in _ROLES},
    }


def _orders(tree: Tree) -> dict[str, Any]:
    """For each predictor with levels: their order, None if they have none, or ... if hidden."""
    orders: dict[str, Any] = {}
    for j, predictor in enumerate(tree.predictors):
        if predictor.kind is Kind.ORDERED:
            orders[predictor.name] = list(predictor.levels) if j in tree.used else _Blank()
        elif predictor.has_levels:
            orders[predictor.name] = None
    return orders
