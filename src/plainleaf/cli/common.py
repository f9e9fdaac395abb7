"""What several commands share: options, opening a model, and printing an answer."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import click

from plainleaf import api
from plainleaf.atomic import refuse_overwrite as refuse_overwrite
from plainleaf.data.tables import Table
from plainleaf.data.text.decoding import read_text
from plainleaf.errors import PlainleafError
from plainleaf.model import Model
from plainleaf.tree.options import ALLOWED, Options

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Reader = Callable[[str], Table]

_ROLES = ("weights", "exposure", "no_exposure", "offset", "groups", "forward_by")
_DIRECTIONS = {"1": 1, "+1": 1, "up": 1, "-1": -1, "down": -1}


def stacked(*decorators: Decorator) -> Decorator:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _names(flag: str, text: str) -> Decorator:
    return click.option(flag, multiple=True, metavar="NAMES", help=text)


def fit_options(*names: str) -> Decorator:
    """These options of a fit, with the defaults and the help that `Options` gives them."""
    return stacked(*map(_fit_option, names))


def _fit_option(name: str) -> Decorator:
    allowed, flag = ALLOWED[name], f"--{name.replace('_', '-')}"
    option = partial(click.option, flag, help=allowed.meaning)
    if name == "monotone":
        return option(multiple=True, metavar="NAME=1|-1")
    if getattr(Options, name) is True:
        return click.option(f"{flag}/--no-{flag[2:]}", default=True, help=allowed.meaning)
    option = partial(option, default=getattr(Options, name), show_default=True)
    if allowed.number is None:
        return option(type=click.Choice(allowed.words))

    def number_or_word(text: str) -> Any:
        try:
            return allowed.number(text) if allowed.number else text
        except ValueError:
            return text  # a word, a column's name, or something for `Options` to refuse

    return option(type=number_or_word, metavar="|".join(["N", *allowed.words]))


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
markdown_option = click.option("--markdown", is_flag=True, help="Print Markdown with LaTeX.")
seed_option = fit_options("seed")

role_options = stacked(
    _names("--categorical", "Treat these as categories. For an order: 'size=S<M<L'."),
    click.option("--weights", metavar="NAME", help="The column of row weights."),
    click.option("--exposure", metavar="NAME", help="The column of exposure, such as years."),
    click.option(
        "--no-exposure",
        type=click.Choice(["refuse", "leave_out"]),
        default="refuse",
        show_default=True,
        help="What to do with rows that have a claim but no exposure.",
    ),
    click.option("--offset", metavar="NAME", help="Another model's predictions, to be corrected."),
    click.option("--groups", metavar="NAME", help="Rows that share this value share a fold."),
    click.option("--forward-by", metavar="NAME", help="Test only on rows that come later in this."),
)
column_options = stacked(
    _names("--predictors", "Use only these columns. Separate with commas, or repeat the option."),
    _names("--exclude", "Leave these columns out."),
    role_options,
)
loss_options = fit_options("loss", "power")

# Every command that takes a MODEL takes these, so that a rules file can be measured on data.
rules_data_options = stacked(
    click.option("--data", "rules_data", metavar="FILE", help="Data to measure a rules file on."),
    click.option("--target", "-t", metavar="NAME", help="The response in that data."),
)


def split_names(given: Iterable[str], table: Table) -> list[str]:
    """Names from repeated or comma-separated options. A column's own commas are kept."""
    groups = ([text] if table.find(text) else text.split(",") for text in given)
    return [name.strip() for group in groups for name in group if name.strip()]


def column_arguments(table: Table, options: dict[str, Any]) -> dict[str, Any]:
    """Take what `column_options` added out of `options`, as arguments for the Python functions."""
    chosen = {name: split_names(options.pop(name), table) for name in ("predictors", "exclude")}
    return {name: names or None for name, names in chosen.items()} | role_arguments(table, options)


def role_arguments(table: Table, options: dict[str, Any]) -> dict[str, Any]:
    """The same for `role_options`."""
    categorical: dict[str, list[str] | None] = {}
    for text in options.pop("categorical"):
        name, is_ordered, levels = text.partition("=")
        if is_ordered and not table.find(text):
            categorical[name.strip()] = [level.strip() for level in levels.split("<")]
        else:
            categorical |= dict.fromkeys(split_names([text], table))
    return {"categorical": categorical or None, **{name: options.pop(name) for name in _ROLES}}


def directions(given: Iterable[str]) -> dict[str, int] | None:
    pairs = [part.rpartition("=") for text in given for part in text.split(",")]
    for name, _, sign in pairs:
        if not name or sign.strip() not in _DIRECTIONS:
            raise PlainleafError(f"--monotone takes NAME=1 or NAME=-1, not {','.join(given)!r}.")
    return {name.strip(): _DIRECTIONS[sign.strip()] for name, _, sign in pairs} or None


def open_model(path: str, data: Table | None = None, target: str | None = None) -> Model:
    """A saved model, or a rules file, which is measured on `data` if there is any."""
    from plainleaf.model_file.storage import parse_model

    text = read_text(path)
    if text.lstrip().startswith("{") or path.lower().endswith(".json"):
        return Model(parse_model(text, path))
    try:
        return api.from_rules(text, data, target)
    except PlainleafError as error:
        raise PlainleafError(f"{path}: {error}") from error


def emit(answer: Any, as_json: bool = False, markdown: bool = False) -> None:
    click.echo(answer.to_json() if as_json else answer.to_markdown() if markdown else str(answer))
