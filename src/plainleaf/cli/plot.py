"""plainleaf plot"""

from typing import Any

import click

from plainleaf.atomic import refuse_overwrite
from plainleaf.cli import common
from plainleaf.cli.file_options import reading_options
from plainleaf.errors import PlainleafError
from plainleaf.wording.document import as_json as json_text

# Restated here, so that `--help` need not import matplotlib.
KINDS = (
    *("tree", "splits", "stability", "extrapolation", "partition", "cv", "importance"),
    *("actual", "lift", "double_lift"),
)


def _values(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = [text.partition("=") for text in given]
    for name, sign, _ in pairs:
        if not sign:
            raise PlainleafError(f"--{option.name} takes NAME=VALUE, not {name!r}.")
    return {name.strip(): value for name, _, value in pairs} or None


def _pairs(flag: str, text: str) -> common.Decorator:
    return click.option(flag, multiple=True, metavar="NAME=VALUE", callback=_values, help=text)


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--output", "-o", required=True, metavar="FILE", help="An .svg, .png or .pdf file.")
@click.option("--kind", "-k", type=click.Choice(KINDS), default="tree", show_default=True)
@click.option("--data", metavar="FILE", help="Rows to draw, and to measure a rules file on.")
@click.option("--target", "-t", metavar="NAME", help="The column to predict in that data.")
@click.option("--title", metavar="TEXT", help="Your own title for the figure.")
@_pairs("--row", "Mark one row in the figure. Repeat the option for each predictor.")
@click.option("--node", type=int, help="tree, splits: draw only the branch under this node.")
@click.option(
    "--max-leaves",
    type=int,
    help="tree, splits: show this many leaves, and fold the rest.  [default: what fits a page]",
)
@click.option(
    "--direction",
    type=click.Choice(["auto", "down", "across"]),
    help="tree: which way the branches run.",
)
@click.option("--x", "-x", metavar="NAME", help="extrapolation, partition: the predictor across.")
@click.option("--y", "-y", metavar="NAME", help="partition: the predictor up the side.")
@_pairs("--at", "extrapolation, partition: hold another predictor at this value.")
@click.option("--curves", type=int, help="extrapolation: the most curves to draw.  [default: 3]")
@click.option("--limits", nargs=2, metavar="LOW HIGH", help="extrapolation: the range of x.")
@click.option("--by", metavar="NAME", help="actual: group the rows by this column, not by leaf.")
@click.option(
    "--against",
    multiple=True,
    metavar="NAME",
    callback=lambda _context, _option, names: names or None,
    help="actual, lift, double_lift: a column that holds another model's predictions.",
)
@click.option("--bins", type=int, help="actual, lift, double_lift: the most bins.  [default: 10]")
@common.json_option
@reading_options
def plot(
    model_path: str,
    output: str,
    kind: str,
    data: str | None,
    target: str | None,
    as_json: bool,
    read: common.Reader,
    **options: Any,
) -> None:
    """Draw a figure of MODEL, a saved model or a rules file.

    \b
    plainleaf plot model.json -o tree.svg
    plainleaf plot model.json --kind extrapolation --x weight --data cars.csv -o weight.png
    """
    refuse_overwrite([output], model_path, data)
    table = read(data) if data else None
    model = common.open_model(model_path, table, target)
    model.plot(kind, data=table, target=target, path=output, **options)
    click.echo(f"Wrote the figure to {output}.", err=True)
    if as_json:
        click.echo(json_text({"kind": kind, "output": output}))
