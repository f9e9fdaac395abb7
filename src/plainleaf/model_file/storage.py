"""Writing a tree as a model file, and reading one of any format version."""

import msgspec

from plainleaf.atomic import PathLike, write_text
from plainleaf.data.text.decoding import MAX_TEXT_BYTES
from plainleaf.errors import PlainleafError
from plainleaf.model_file.migrations import MigrationError, up_to_date
from plainleaf.model_file.schema import FORMAT, FORMAT_VERSION, SavedModel
from plainleaf.model_file.translation import from_json_data, json_data_of, tree_from
from plainleaf.model_file.validation import first_fault
from plainleaf.tree.tree import Tree
from plainleaf.version import __version__


def model_json(tree: Tree) -> str:
    saved = SavedModel(FORMAT, FORMAT_VERSION, __version__, json_data_of(tree))
    try:
        return msgspec.json.encode(saved).decode() + "\n"
    except UnicodeEncodeError as error:
        raise PlainleafError(f"The name or level {error.object!a} is not valid text.") from error


def write_model(tree: Tree, path: PathLike) -> None:
    text = model_json(tree)
    if len(text) > MAX_TEXT_BYTES:
        raise PlainleafError(f"The model is over the limit of {MAX_TEXT_BYTES:,} bytes. Prune it.")
    write_text(path, text, "model")


def parse_model(text: str, path: PathLike) -> Tree:
    try:
        document = msgspec.json.decode(text)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise PlainleafError(f"{path} is not a plainleaf model file.")
        document["tree"] = up_to_date(document.get("tree"), _version(document.get("version"), path))
        tree = tree_from(from_json_data(document).tree)
    except (msgspec.MsgspecError, MigrationError, RecursionError) as error:
        raise _damaged(path, str(error)) from error
    if fault := first_fault(tree):
        raise _damaged(path, fault)
    return tree


def _version(stated: object, path: PathLike) -> int:
    if not isinstance(stated, int) or stated < 1:
        raise _damaged(path, f"its format version is {stated!r}")
    if stated > FORMAT_VERSION:
        raise PlainleafError(
            f"{path} has format version {stated}, which is newer than this plainleaf"
            f" ({__version__}) can read. Upgrade plainleaf."
        )
    return stated


def _damaged(path: PathLike, fault: str) -> PlainleafError:
    return PlainleafError(f"{path} is damaged, or is not a plainleaf model file: {fault}.")
