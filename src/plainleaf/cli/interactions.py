"""plainleaf interactions"""

from typing import Any

import click
from click.core import ParameterSource

from plainleaf import analyses
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.errors import PlainleafError


def _refuse_with_model(names: list[str]) -> None:
    for name in names:
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise PlainleafError(
                f"--{name.replace('_', '-')} is for data alone: plainleaf interactions DATA"
                " --target NAME. With a MODEL, the test uses the model's own columns and loss."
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
@common.fit_options("loss", "power", "find_groups")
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
        columns = common.column_arguments(source, given)
        report = analyses.interaction_report(source, target, seed=seed, **columns, **given)
    elif not data and first.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet", ".gz")):
        raise PlainleafError(f"To test {first} for interactions, give --target NAME.")
    else:
        _refuse_with_model(list(given))
        table = read(data) if data else None
        model = common.open_model(first, table if target else None, target)
        tree = model.tree
        has_own_target = table is not None and not target and table.find(tree.roles.target)
        if has_own_target and tree.provenance.origin == "typed":  # rules may lack their values
            model = common.open_model(first, table, tree.roles.target)
        report = model.interaction_report(table, target, seed=seed)
    common.emit(report, as_json, markdown)
