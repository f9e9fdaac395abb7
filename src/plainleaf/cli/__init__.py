"""The command line. Each command lives in a module of its own, imported when it is run."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from plainleaf.errors import PlainleafError, PlainleafWarning
from plainleaf.version import __version__

# Listed here, so that `--help` need not import them.
COMMANDS = {
    "fit": "Fit a tree to a data file, and print it.",
    "show": "Print a model: its tree, pruning table, importance or line.",
    "predict": "Score a file, with a support verdict for every row.",
    "explain": "Trace one row through the tree.",
    "worked": "Write out the arithmetic behind the tree.",
    "score": "Measure a model and its rivals on held-out data.",
    "tariff": "Multiply a frequency model by a severity model.",
    "bands": "Cut one predictor into bands, for use in a GLM.",
    "prune": "Cut a tree back to a given alpha, cp or number of leaves.",
    "compare": "Back-test a tree against a line, inside the data and at its edges.",
    "interactions": "State the tree's interactions, and test for them in the data.",
    "drift": "Set actual against expected by leaf, on new data.",
    "stability": "Say whether another sample would give the same splits.",
    "leaf-intervals": "Give a 95% interval for each leaf's true mean.",
    "diff": "Say what changed from one model to another.",
    "plot": "Draw a figure as SVG, PNG or PDF.",
    "report": "Write a self-contained HTML report.",
    "export": "Write a model as SQL, rules, a leaf table or JSON.",
}


def _say(text: str) -> None:
    from plainleaf.wording.document import visible

    click.echo(visible(text), err=True)


def _show_note(message: object, *_: object, **__: object) -> None:
    _say(f"Note: {message}")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"plainleaf.cli.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("always", PlainleafWarning)
            warnings.showwarning = _show_note
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise  # the reader has all it wants, and click leaves quietly
            except (PlainleafError, OSError, MemoryError) as error:
                _say(f"Error: {str(error) or 'Out of memory.'}")
                if isinstance(error, OSError):  # or Python would try the failed output again
                    sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
                ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="plainleaf")
def main() -> None:
    """Exact regression trees that people can check.

    \b
    plainleaf fit cars.csv --target mpg -o model.json
    plainleaf explain model.json weight=3000 year=80
    plainleaf predict model.json new_cars.csv -o scored.csv
    """
