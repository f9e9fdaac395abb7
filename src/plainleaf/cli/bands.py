"""plainleaf bands"""

from typing import Any

import click
import polars as pl

from plainleaf import analyses
from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, reading_options
from plainleaf.cli.row_output import write_beside


@click.command()
@click.argument("data")
@click.option("--target", "-t", required=True, metavar="NAME", help="The column to predict.")
@click.option("--column", "-c", required=True, metavar="NAME", help="The predictor to band.")
@click.option("--n", "-n", type=int, help="How many bands. By default, cross-validation picks.")
@click.option("--monotone", metavar="1|-1", help="Values only rise (1), or only fall (-1).")
@click.option("--min-exposure", type=float, help="The least exposure in a band.")
@click.option("--min-leaf", default=1, show_default=True, help="The fewest rows in a band.")
@click.option("--output", "-o", metavar="FILE", help="Write DATA here, with each row's band added.")
@common.json_option
@common.markdown_option
@common.role_options
@common.fit_options("loss", "power", "folds", "seed")
@reading_options
def bands(
    data: str,
    column: str,
    monotone: str | None,
    output: str | None,
    as_json: bool,
    markdown: bool,
    read: Reader,
    **options: Any,
) -> None:
    """Cut one predictor of DATA into bands, or group its levels, for use in a GLM.

    \b
    plainleaf bands policies.csv -t claims -c age --exposure years --loss poisson
    plainleaf bands policies.csv -t cost -c region -n 4 -o banded.csv
    """
    common.refuse_overwrite([output], data)
    table = read(data)
    found = analyses.bands(
        table,
        column=column,
        monotone=common.directions([f"{column}={monotone}"] if monotone else []),
        **common.role_arguments(table, options),
        **options,
    )
    if output:
        name = f"{found.column}_band"
        write_beside(table, pl.DataFrame({name: found.apply(table)}), output)
    common.emit(found, as_json, markdown)
