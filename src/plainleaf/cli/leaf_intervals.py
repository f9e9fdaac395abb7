"""plainleaf leaf-intervals"""

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, reading_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--target", "-t", metavar="NAME", help="The response; by default, the model's.")
@common.json_option
@common.markdown_option
@reading_options
def leaf_intervals(
    model_path: str, data: str, target: str | None, as_json: bool, markdown: bool, read: Reader
) -> None:
    """Give a 95% interval for the true mean of each leaf of MODEL. DATA is its training rows.

    \b
    plainleaf leaf-intervals model.json cars.csv
    """
    table = read(data)
    model = common.open_model(model_path, table if target else None, target)
    common.emit(model.leaf_intervals(table, target), as_json, markdown)
