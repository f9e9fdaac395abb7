"""plainleaf worked"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from plainleaf import api
from plainleaf.checks.worked.solution_record import PARTS
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.data.tables import Table
from plainleaf.errors import PlainleafError
from plainleaf.summary.printed import model_blocks

_DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".dat", ".zip", ".parquet", ".feather", ".arrow"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".sas7bdat", ".xpt", ".dta", ".sav"),
}


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data_path", metavar="[DATA]", required=False)
@click.option("--data", "data_option", metavar="FILE", help="The same as DATA.")
@click.option("--target", "-t", metavar="NAME", help="The column that the tree predicts.")
@click.option("--part", multiple=True, type=click.Choice(PARTS), help="Print only this part.")
@click.option("--node", type=int, metavar="N", help="List the cuts at this node, not at the root.")
@click.option("--alpha", type=float, metavar="A", help="Compare RSS + A x leaves for each subtree.")
@click.option("--constant", type=float, metavar="A", help="Find each leaf's RSS if it predicted A.")
@common.json_option
@common.markdown_option
@common.fit_options("max_depth", "max_leaves", "min_leaf", "prune")
@common.loss_options
@common.column_options
@reading_options
def worked(
    model_path: str,
    data_path: str | None,
    data_option: str | None,
    target: str | None,
    part: tuple[str, ...],
    node: int | None,
    alpha: float | None,
    constant: float | None,
    as_json: bool,
    markdown: bool,
    read: common.Reader,
    **fitting: Any,
) -> None:
    """Write out the arithmetic behind MODEL, which is a saved model or a rules file.

    DATA is the training rows. Without it, the working starts from the figures that the model
    holds. Give a data file in place of MODEL to fit a tree to it first; the options from
    --max-depth to --forward-by are for that fit.

    \b
    plainleaf worked rows.csv -t y --part cuts
    plainleaf worked rules.txt rows.csv -t y
    plainleaf worked model.json --part pruning --alpha 100
    """
    if data_path and data_option:
        raise PlainleafError("Give the data once: as DATA, or with --data.")
    path = data_path or data_option
    is_fitted_here = path is None and _is_data(model_path)
    if is_fitted_here and target is None:
        raise PlainleafError(f"To fit a tree to {model_path}, name its target with --target.")
    data: Table | None
    if is_fitted_here:
        data = read(model_path)
        model = api.fit(data, target, **common.column_arguments(data, fitting), **fitting)
    elif path and _is_data(model_path):
        raise PlainleafError(f"{model_path} is a data file. Put the model first, then the data.")
    else:
        _refuse_options_of_a_fit(fitting)
        data = read(path) if path else None
        model = common.open_model(model_path, data, target)
    working = model.worked(
        data, target, part=part or None, node=node, alpha=alpha, constant=constant
    )
    if is_fitted_here and not part:  # the working refers to the nodes by their numbers
        tree = model.tree.with_provenance(notices=())
        working = replace(working, blocks=[*model_blocks(tree), *working.blocks])
    common.emit(working, as_json, markdown)


def _is_data(path: str) -> bool:
    return Path(path).is_dir() or not _DATA_SUFFIXES.isdisjoint(Path(path.lower()).suffixes)


def _refuse_options_of_a_fit(fitting: dict[str, Any]) -> None:
    context = click.get_current_context()
    for name in fitting:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise PlainleafError(
                f"--{name.replace('_', '-')} is for fitting a tree to a data file, such as a .csv."
                " Here MODEL is a tree already, so leave the option out."
            )
