"""plainleaf diff"""

import click

from plainleaf import analyses
from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, reading_options
from plainleaf.cli.row_output import write_beside
from plainleaf.errors import PlainleafError


@click.command()
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@click.option("--target", "-t", metavar="NAME", help="Measure rules files on this column of DATA.")
@click.option("--rates", is_flag=True, help="Compare predictions per unit of exposure.")
@click.option("--output", "-o", metavar="FILE", help="Write DATA here, with each row's change.")
@click.option("--plot", metavar="FILE", help="Draw the changes in an .svg, .png or .pdf file.")
@common.json_option
@common.markdown_option
@reading_options
def diff(
    old: str,
    new: str,
    data: str | None,
    target: str | None,
    rates: bool,
    output: str | None,
    plot: str | None,
    as_json: bool,
    markdown: bool,
    read: Reader,
) -> None:
    """Say what changed from the model OLD to the model NEW, and how the rows of DATA move.

    \b
    plainleaf diff 2025.json 2026.json
    plainleaf diff 2025.json 2026.json policies.csv --plot changes.png -o changes.csv
    """
    if (output or plot or target) and not data:
        raise PlainleafError("--output, --plot and --target need DATA, after the two models.")
    common.refuse_overwrite([output, plot], old, new, data)
    table = read(data) if data else None
    before, after = (
        common.open_model(own, table if target else None, target) for own in (old, new)
    )
    result = analyses.diff(before, after, table, rates=rates)
    if plot:
        result.plot(plot)
        click.echo(f"Wrote the figure to {plot}.", err=True)
    if output and table is not None and result.rows is not None:
        write_beside(table, result.rows, output)
    common.emit(result, as_json, markdown)
