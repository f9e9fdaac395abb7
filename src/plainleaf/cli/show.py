"""plainleaf show"""

from typing import Any

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.model import Model
from plainleaf.summary.model_summary import model_summary


def model_data(model: Model) -> Any:
    return model_summary(model.tree).to_dict()


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--full", is_flag=True, help="Print every node, however large the tree is.")
@click.option("--node", type=int, metavar="N", help="Print only the branch that starts at node N.")
@click.option("--pruning", is_flag=True, help="Print the sizes that were tried, and which won.")
@click.option("--importance", is_flag=True, help="Print how much each predictor lowers the error.")
@click.option("--rules", is_flag=True, help="Print the tree as rules, one for each leaf.")
@click.option("--line", is_flag=True, help="Print the linear model that the tree is compared with.")
@common.json_option
@common.rules_data_options
@reading_options
def show(
    model_path: str,
    full: bool,
    node: int | None,
    pruning: bool,
    importance: bool,
    rules: bool,
    line: bool,
    as_json: bool,
    rules_data: str | None,
    target: str | None,
    read: common.Reader,
) -> None:
    """Print MODEL, which is a saved model or a rules file.

    Without options this prints the tree, or its top if it is large.
    """
    model = common.open_model(model_path, read(rules_data) if rules_data else None, target)
    summary = model_summary(
        model.tree,
        full=full,
        node=node,
        pruning=pruning,
        importance=importance,
        rules=model.rules() if rules else None,
        line=model.line() if line else None,
    )
    common.emit(summary, as_json)
