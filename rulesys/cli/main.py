"""The `rulesys` command. Each command imports its heavy libraries only when it runs."""

import io
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from rulesys.cli.common import UNUSABLE, note, say
from rulesys.engine import runner
from rulesys.model import RulesysError

PATIENCE = 2.0
"""Seconds of arithmetic that a command does under NumPy before it turns to the compiler."""

COMMANDS = {
    n: n
    for n in ["repl", "score", "check", "test", "fmt", "learn", "tune", "select", "study", "review", "report", "diff", "plot", "convert"]
} | {"eval": "evaluate"}

app = typer.Typer(
    help="Write fuzzy rules, evaluate patients with them, and learn them from data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, patients' values included
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command, _name in COMMANDS.items():
    if find_spec(f"rulesys.cli.{_name}"):
        app.command(_command)(getattr(import_module(f"rulesys.cli.{_name}"), _name))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"rulesys {version('rulesys')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with runner.patience(PATIENCE), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"note: {message}")
            app(arguments, prog_name="rulesys")
    except RulesysError as error:
        note(str(error))
        sys.exit(UNUSABLE)
