"""plainleaf stability"""

from typing import Any

import click

from plainleaf.cli import common
from plainleaf.cli.file_options import Reader, reading_options
from plainleaf.cli.row_output import write_beside
from plainleaf.errors import PlainleafError


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--target", "-t", metavar="NAME", help="The response; by default, the model's.")
@click.option("--new-data", metavar="FILE", help="Also say how far these rows' predictions move.")
@click.option("--output", "-o", metavar="FILE", help="Write the new rows here, with those figures.")
@click.option("--rates", is_flag=True, help="Predict per unit of exposure.")
@click.option("--resamples", default=200, show_default=True, help="How many times to fit again.")
@click.option("--seed", default=0, show_default=True, help="The seed for drawing the resamples.")
@click.option("--threads", type=int, help="By default, or with -1, all cores.")
@common.json_option
@common.markdown_option
@reading_options
def stability(
    model_path: str,
    data: str,
    target: str | None,
    new_data: str | None,
    output: str | None,
    as_json: bool,
    markdown: bool,
    read: Reader,
    **options: Any,
) -> None:
    """Say whether another sample would give the same splits as MODEL. DATA is its training rows.

    \b
    plainleaf stability model.json cars.csv
    plainleaf stability model.json cars.csv --new-data new_cars.csv -o moves.csv
    """
    if output and not new_data:
        raise PlainleafError("--output writes the rows of --new-data, so give that too.")
    common.refuse_overwrite([output], model_path, data, new_data)
    table, new = read(data), read(new_data) if new_data else None
    model = common.open_model(model_path, table if target else None, target)
    result = model.stability(table, new, target=target, progress=True, **options)
    if output and new is not None and result.rows is not None:
        write_beside(new, result.rows, output)
    common.emit(result, as_json, markdown)
