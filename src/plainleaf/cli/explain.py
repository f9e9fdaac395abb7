"""plainleaf explain"""

import warnings

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.data.containers import DictTable, loosely
from plainleaf.errors import PlainleafError, PlainleafWarning
from plainleaf.phrases import listed
from plainleaf.tree.tree import Tree


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("inputs", nargs=-1, metavar="NAME=VALUE...")
@click.option("--rates", is_flag=True, help="Predict for one unit of exposure, not a total.")
@common.json_option
@common.markdown_option
@common.rules_data_options
@reading_options
def explain(
    model_path: str,
    inputs: tuple[str, ...],
    rates: bool,
    as_json: bool,
    markdown: bool,
    rules_data: str | None,
    target: str | None,
    read: common.Reader,
) -> None:
    """Follow one row through MODEL, which is a saved model or a rules file.

    Shows each test, the leaf, how far each input can move before the leaf changes, and whether
    the row is like the training data. For a missing value, write nothing after the = sign.

    \b
    plainleaf explain model.json x=120 z=3
    plainleaf explain model.json "vehicle age=4" region=north income=
    """
    model = common.open_model(model_path, read(rules_data) if rules_data else None, target)
    common.emit(model.explain(_row(model.tree, inputs), rates=rates), as_json, markdown)


def _row(tree: Tree, inputs: tuple[str, ...]) -> DictTable:
    levels = {predictor.name: predictor.levels for predictor in tree.predictors}
    names = [*levels, *filter(None, [tree.roles.exposure, tree.roles.offset, tree.roles.weights])]
    known = {loosely(name): name for name in names} | {name: name for name in names}
    cells: dict[str, str | None] = {}
    for text in inputs:
        # A name may itself hold a sign, so the longest that the model knows is taken.
        signs = [at for at, character in enumerate(text) if character == "="]
        if not signs:
            raise PlainleafError(f"Write each input as NAME=VALUE, with no spaces, not {text!r}.")
        at = next((at for at in signs[::-1] if loosely(text[:at]) in known), signs[0])
        name, cell = known.get(text[:at], known.get(loosely(text[:at]), text[:at])), text[at + 1 :]
        if name in cells:
            raise PlainleafError(f"{name!r} is given twice.")
        is_missing = not cell or (cell == "missing" and cell not in levels.get(name, ()))
        cells[name] = None if is_missing else cell
    if spare := [name for name in cells if name not in known]:
        message = f"Ignored {listed(spare)}: the model has no such predictor."
        warnings.warn(message, PlainleafWarning, stacklevel=1)
    return DictTable(cells)
