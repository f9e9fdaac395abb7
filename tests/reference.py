"""Writes docs/reference.md from the code: python tests/reference.py"""

import inspect
import re
import textwrap
from pathlib import Path

import click

import plainleaf
from plainleaf.cli import main

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
OPENING = """# Reference

Every public function, method and command. This page is written from the code by
`python tests/reference.py`, and a test keeps it true."""


def python_entry(name, thing):
    description = inspect.getdoc(thing)
    assert description, f"{name} needs a docstring"
    call = name
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        bare = [own.replace(annotation=own.empty) for own in parameters if own.name != "self"]
        call += str(inspect.Signature(bare))
    call = textwrap.fill(call, 96, subsequent_indent="    ")
    return f"### {name}\n\n```text\n{call}\n\n{description}\n```"


def option_rows(options):
    context = click.Context(main)
    records = [option.get_help_record(context) for option in options]
    rows = [f"| `{flags}` | {text} |" for flags, text in filter(None, records)]
    rows = [re.sub(r"(?<=\S)\|(?=\S)", r"\\|", row) for row in rows]
    return "\n".join(["| Option | Meaning |", "|:--|:--|", *rows])


def command_entries():
    commands = {name: main.get_command(None, name) for name in main.list_commands(None)}
    fit = commands["fit"].params
    shared = fit[[option.name for option in fit].index("sheet") :]
    for name, command in commands.items():
        usage = " ".join(["plainleaf", name, *command.collect_usage_pieces(click.Context(command))])
        description = inspect.cleandoc(command.help).replace("\b\n", "")
        own = [o for o in command.params if o.name not in {option.name for option in shared}]
        yield f"### plainleaf {name}\n\n```text\n{usage}\n\n{description}\n```"
        yield option_rows([option for option in own if isinstance(option, click.Option)])
    yield f"### Options for reading a file\n\nEvery command takes these.\n\n{option_rows(shared)}"


def page_text():
    names = [name for name in dir(plainleaf) if not name.startswith("_")]
    functions = [python_entry(f"plainleaf.{name}", getattr(plainleaf, name)) for name in names]
    methods = [
        python_entry(f"Model.{name}", member)
        for name, member in vars(plainleaf.Model).items()
        if not name.startswith("_")
    ]
    parts = [OPENING, "## Python", *functions, "## Model", *methods, "## Commands"]
    return "\n\n".join([*parts, *command_entries()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
