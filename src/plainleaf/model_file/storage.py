"""The model file: the Tree record as versioned JSON, checked when it is read."""

import math
import typing
from dataclasses import fields, is_dataclass
from typing import Any

import msgspec
import numpy as np

from plainleaf.atomic import PathLike, write_text
from plainleaf.data.text.decoding import MAX_TEXT_BYTES
from plainleaf.errors import PlainleafError
from plainleaf.model_file.validation import first_fault
from plainleaf.tree.tree import Tree
from plainleaf.version import __version__

FORMAT = "plainleaf model"
FORMAT_VERSION = 1


def model_json(tree: Tree) -> str:
    envelope = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    try:
        return msgspec.json.encode(envelope | {"tree": _plain(tree)}).decode() + "\n"
    except UnicodeEncodeError as error:
        raise PlainleafError(f"The name or level {error.object!a} is not valid text.") from error


def write_model(tree: Tree, path: PathLike) -> None:
    text = model_json(tree)
    if len(text) > MAX_TEXT_BYTES:
        raise PlainleafError(f"The model is over the limit of {MAX_TEXT_BYTES:,} bytes. Prune it.")
    write_text(path, text)


def parse_model(text: str, path: PathLike) -> Tree:
    try:
        envelope = msgspec.json.decode(text)
        if not isinstance(envelope, dict) or envelope.get("format") != FORMAT:
            raise PlainleafError(f"{path} is not a plainleaf model file.")
        version = envelope.get("version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise PlainleafError(
                f"{path} has format version {version}, which is newer than this plainleaf"
                f" ({__version__}) can read. Upgrade plainleaf."
            )
        if version != FORMAT_VERSION:
            fault: str | None = f"its format version is {version!r}"
        else:
            # Not strict, so that "inf" and "nan" are read as the numbers they name.
            tree = msgspec.convert(envelope.get("tree"), Tree, strict=False, dec_hook=_array)
            if (fault := first_fault(tree)) is None:
                return tree
    except (msgspec.MsgspecError, RecursionError) as error:
        fault = str(error)
    raise PlainleafError(f"{path} is damaged, or is not a plainleaf model file: {fault}.")


def _plain(value: Any) -> Any:
    """JSON has no infinity or NaN, so they are written as "inf", "-inf" and "nan"."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f" or (finite := np.isfinite(value)).all():
            return value.tolist()
        cells = value.astype(object)
        cells[~finite] = np.array(["nan", "inf", "-inf"], object)[
            (value[~finite] > 0) + 2 * (value[~finite] < 0)
        ]
        return cells.tolist()
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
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
        raise ValueError(
            f"Expected an array of {element.__name__}"
        ) from error  # msgspec adds where
