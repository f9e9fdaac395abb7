"""plainleaf compare"""

from typing import Any

import click

from plainleaf import analyses
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options


@click.command()
@click.argument("data")
@click.option("--target", "-t", required=True, metavar="NAME", help="The column to predict.")
@common.json_option
@common.markdown_option
@common.column_options
@common.loss_options
@common.fit_options("folds", "find_groups", "seed")
@reading_options
def compare(data: str, as_json: bool, markdown: bool, read: common.Reader, **options: Any) -> None:
    """Score a tree, a line and linear leaves on DATA: inside it, and at its edges.

    Inside, by cross-validation. At the edges, by holding out the top fifth and then the bottom
    fifth of each important predictor. Neither proves what lies beyond the data.

    \b
    plainleaf compare cars.csv --target mpg
    plainleaf compare policies.csv --target claims --exposure years --loss poisson
    """
    table = read(data)
    columns = common.column_arguments(table, options)
    common.emit(analyses.compare(table, **columns, **options), as_json, markdown)
