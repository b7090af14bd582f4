"""The `derive-gd` command: arguments in, a library call, output.

Each command imports its library when it runs, so that `--help` starts at once.
"""

import io
import os
import sys

import typer

from derive.cli import data, generate, specs
from derive.errors import DeriveError, InputError

app = typer.Typer(
    help="Derive and prove a model's gradient, and generate a NumPy trainer for it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(generate.generate)
app.command()(specs.verify)
app.command()(specs.explain)
app.command()(data.train)
app.command()(data.predict)
app.command("list")(specs.list_builtins)


def main() -> None:
    """Run the command. Exit with 1 if a check or a fit failed, and 2 on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Formulas have ∂ and ŷ in them.
    # OpenBLAS's threads wait by spinning, which on a busy machine makes the many small
    # products of a fit a hundred times slower. Trainers have threads of their own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except DeriveError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
