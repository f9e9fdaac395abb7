"""plainleaf fit"""

from typing import Any

import click

from plainleaf import api
from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, max_rows_option, reading_options
from plainleaf.data.description import column_types
from plainleaf.summary.printed import model_blocks
from plainleaf.tree.options import ALLOWED
from plainleaf.wording.document import as_json as json_text
from plainleaf.wording.document import as_text, visible


@click.command()
@click.argument("data")
@click.option("--target", "-t", required=True, metavar="NAME", help="The column to predict.")
@click.option("--output", "-o", metavar="FILE", help="Save the model here, as JSON.")
@click.option("--report", metavar="FILE", help="Also write an HTML report.")
@common.json_option
@common.column_options
@common.fit_options(*ALLOWED)
@click.option("--threads", type=int, help="By default, or with -1, all cores.")
@max_rows_option
@reading_options
def fit(
    data: str,
    output: str | None,
    report: str | None,
    as_json: bool,
    max_rows: int | None,
    read: Reader,
    **options: Any,
) -> None:
    """Fit a tree to DATA (CSV, TSV, xlsx, Parquet, or - for standard input), and print it.

    By default, ten-fold cross-validation chooses the size: the smallest tree that is not clearly
    worse than the best.

    \b
    plainleaf fit cars.csv --target mpg -o model.json
    plainleaf fit policies.csv --target claims --exposure years --loss poisson
    """
    common.refuse_overwrite([output, report], data)
    source, table = read.any_size(data, max_rows)
    options["monotone"] = common.directions(options["monotone"])
    columns = common.column_arguments(table, options)
    model = api.fit(source, **columns, **options, progress=True)
    click.echo(visible("\n".join(column_types(model.tree.predictors))), err=True)
    if output:
        model.save(output)
        click.echo(f"Saved the model to {output}.", err=True)
    if report:
        click.echo(str(model.report(report, table if source is table else None)), err=True)
    # The notices have gone to standard error already.
    tree = model.tree.with_provenance(notices=())
    click.echo(json_text(model.summary().to_dict()) if as_json else as_text(model_blocks(tree)))
