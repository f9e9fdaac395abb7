"""Between the Tree, the schema's classes, and what JSON can hold."""

import math
import typing
from functools import cache
from types import SimpleNamespace
from typing import Any

import msgspec
import numpy as np

from plainleaf.model_file.schema import SavedLeaves, SavedModel, SavedTree
from plainleaf.tree.leaf_models import ConstantLeaves, LeafModel, LinearLeaves
from plainleaf.tree.tree import Tree

# These parts have the same fields in the file as in memory.
_ALIKE = ("predictors", "splits", "roles", "loss", "evidence", "provenance")


def json_data_of(tree: Tree) -> Any:
    return _json_data(_arranged(tree), SavedTree)


def _arranged(tree: Tree) -> SimpleNamespace:
    """The tree's parts under the schema's names."""
    own = tree.leaf_model
    equations = own.equations if isinstance(own, LinearLeaves) else None
    return SimpleNamespace(
        leaves=SimpleNamespace(value=own.value, equations=equations, gains=own.gains),
        min_rule_tree=tree.min_rule_tree and _arranged(tree.min_rule_tree),
        **{name: getattr(tree, name) for name in _ALIKE},
    )


def tree_from(saved: SavedTree) -> Tree:
    kinds = typing.get_type_hints(Tree)
    parts = {name: _matched(getattr(saved, name), kinds[name]) for name in _ALIKE}
    larger = None if saved.min_rule_tree is None else tree_from(saved.min_rule_tree)
    return Tree(leaf_model=_leaf_model(saved.leaves), min_rule_tree=larger, **parts)


def _leaf_model(saved: SavedLeaves) -> LeafModel:
    if saved.equations is None:
        return ConstantLeaves(saved.value)
    linear: LinearLeaves = _matched(saved, LinearLeaves)
    return linear


def _matched(source: Any, kind: Any) -> Any:
    """Build `kind` from the fields of the same names. Arrays are shared, not copied."""
    return msgspec.convert(source, kind, from_attributes=True, dec_hook=lambda _, array: array)


def from_json_data(data: Any) -> SavedModel:
    # Not strict, so that "inf" and "nan" are read as the numbers they name.
    return msgspec.convert(data, SavedModel, strict=False, dec_hook=_array)


@cache
def _fields_of(kind: Any) -> dict[str, Any]:
    """The fields of the schema class that a type names, such as `tuple[SavedSlope, ...]`."""
    if hasattr(kind, "__struct_fields__"):
        return typing.get_type_hints(kind)
    return next(filter(None, map(_fields_of, typing.get_args(kind))), {})


def _json_data(value: Any, kind: Any) -> Any:
    """JSON has no infinity or NaN, so they are written as "inf", "-inf" and "nan"."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f" or np.isfinite(value).all():
            return value.tolist()
        cells = value.astype(object)
        cells[np.isnan(value)] = "nan"
        cells[value == np.inf], cells[value == -np.inf] = "inf", "-inf"
        return cells.tolist()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return [_json_data(item, kind) for item in value]
    if value is not None and (fields := _fields_of(kind)):
        return {name: _json_data(getattr(value, name), own) for name, own in fields.items()}
    return value


def _array(annotation: Any, cells: Any) -> Any:
    (dtype,) = typing.get_args(typing.get_args(annotation)[1])
    if not isinstance(cells, list):
        raise TypeError("Expected an array")
    element = {"f": float, "b": bool}.get(np.dtype(dtype).kind, int)
    shape: Any = list[list[element]] if cells and isinstance(cells[0], list) else list[element]  # type: ignore[valid-type]
    try:
        return np.array(msgspec.convert(cells, shape, strict=element is not float), dtype)
    except (OverflowError, msgspec.ValidationError) as error:
        # msgspec adds the place to a ValueError.
        raise ValueError(f"Expected an array of {element.__name__}") from error
