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
@click.option("--pruning", is_flag=True, help="The pruning table, and why this size.")
@click.option("--importance", is_flag=True, help="Each predictor's importance.")
@click.option("--rules", is_flag=True, help="The rules, one a leaf.")
@click.option("--line", is_flag=True, help="The comparison line.")
@common.json_option
@common.rules_data_options
@reading_options
def show(
    model_path: str,
    pruning: bool,
    importance: bool,
    rules: bool,
    line: bool,
    as_json: bool,
    rules_data: str | None,
    target: str | None,
    read: common.Reader,
) -> None:
    """Print MODEL, a saved model or a rules file: its tree, or else the parts asked for."""
    model = common.open_model(model_path, read(rules_data) if rules_data else None, target)
    summary = model_summary(
        model.tree,
        pruning=pruning,
        importance=importance,
        rules=model.rules() if rules else None,
        line=model.line() if line else None,
    )
    common.emit(summary, as_json)
