"""plainleaf interactions"""

from typing import Any

import click
from click.core import ParameterSource

from plainleaf.checks.interactions.findings import find_pairs
from plainleaf.checks.interactions.findings_text import finding_records, found_blocks, found_notices
from plainleaf.checks.interactions.pairs_text import (
    interaction_blocks,
    pair_records,
    reading_blocks,
)
from plainleaf.checks.interactions.tree_pairs import read_tree
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.data.dataset import Dataset
from plainleaf.data.tables import Table
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError
from plainleaf.prediction import labelled_rows
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Heading, Paragraph, Printout

Part = tuple[dict[str, Any], list[Block]]  # for programs, and for people


def _tree_part(tree: Tree, table: Table | None, can_test: bool) -> Part:
    heading = Heading("What the tree says")
    if tree.leaf_model.is_linear and can_test:  # the test is still worth having
        return {"tree": None}, [heading, *interaction_blocks(tree, table)]
    reading = read_tree(tree, table)
    return {"tree": pair_records(tree, reading)}, [heading, *reading_blocks(tree, reading)]


def _data_part(rows: Dataset | None, options: Options, target: str) -> Part:
    heading = Heading("What the data says")
    if rows is None:
        notice = f"Nothing was tested: that takes DATA with the target column {target!r}."
        return {"data": None, "notices": [notice]}, [heading, Paragraph(notice)]
    for notice in rows.notices:
        click.echo(f"Note: {notice}", err=True)
    answer = rows, options.fitted_loss, find_pairs(rows, options)
    record = {"data": finding_records(*answer), "notices": [*rows.notices, *found_notices(*answer)]}
    return record, [heading, *found_blocks(*answer)]


def _refuse_with_model(names: list[str]) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise PlainleafError(
                f"--{name} is for data alone: plainleaf interactions DATA --target NAME. With a"
                " MODEL, the test uses the model's own columns and loss."
            )


@click.command()
@click.argument("first", metavar="[MODEL]")
@click.argument("data", required=False)
@click.option("--data", "rules_data", metavar="FILE", help="Another way to give DATA.")
@click.option("--target", "-t", metavar="NAME", help="The response; by default, the model's.")
@common.json_option
@common.markdown_option
@common.seed_option
@common.column_options
@common.loss_options
@reading_options
def interactions(
    first: str,
    data: str | None,
    rules_data: str | None,
    target: str | None,
    as_json: bool,
    markdown: bool,
    seed: int,
    read: common.Reader,
    **given: Any,
) -> None:
    """State the interactions in MODEL (a saved model or a rules file), and test for them in DATA.

    The two are shown apart: a tree's shape is a description, and only the test is evidence. One
    file with --target is taken to be DATA.

    \b
    plainleaf interactions model.json             the tree's patterns
    plainleaf interactions model.json cars.csv    also H2, and the test
    plainleaf interactions cars.csv --target mpg  the test alone
    """
    if data and rules_data:
        raise PlainleafError("Give the data once: as DATA, or with --data.")
    data = data or rules_data
    if target and not data:
        if first.lower().endswith(".json"):
            raise PlainleafError(f"--target needs data: plainleaf interactions {first} DATA.")
        source = read(first)
        rows = training_set(source, target, **common.column_arguments(source, given))
        parts = [
            ({"tree": None}, []),
            _data_part(rows, Options(**given, seed=seed).checked(), target),
        ]
    elif not data and first.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet", ".gz")):
        raise PlainleafError(f"To test {first} for interactions, give --target NAME.")
    else:
        _refuse_with_model(list(given))
        parts = _model_parts(first, read(data) if data else None, target, seed)
    record = {key: value for own, _ in parts for key, value in own.items()}
    common.emit(Printout(record, [block for _, own in parts for block in own]), as_json, markdown)


def _model_parts(path: str, table: Table | None, target: str | None, seed: int) -> list[Part]:
    tree = common.open_model(path, table if target else None, target).tree
    rows, name, loss = None, target or tree.roles.target, tree.loss
    if table is not None and (target or table.find(name)):
        if (
            not target and tree.provenance.origin == "typed"
        ):  # rules may leave their values to the data
            tree = common.open_model(path, table, name).tree
        rows = labelled_rows(tree, table, name)
    options = Options(loss.name, loss.stated_power, seed=seed).checked()
    return [_tree_part(tree, table, rows is not None), _data_part(rows, options, name)]
