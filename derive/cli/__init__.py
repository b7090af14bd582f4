"""The `derive-gd` command: arguments in, a library call, output.

Each command imports its library when it runs, so that `--help` starts at once.
"""

import io
import os
import sys
import traceback
from typing import Annotated, NoReturn

import typer

from derive.cli import data, generate, saved, specs
from derive.errors import DeriveError, InputError, printable

app = typer.Typer(
    help="Derive and prove a model's gradient, and generate a NumPy trainer for it.",
    epilog="Example: derive-gd verify logistic",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(generate.generate)
app.command()(specs.verify)
app.command()(specs.explain)
app.command()(data.train)
app.command()(saved.predict)
app.command()(saved.compare)
app.command("list")(specs.list_builtins)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"derive-gd {version('derive-gd')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Print the version."
)


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def main() -> None:
    """Run the command.

    Exit with 1 if a check or a fit failed, 2 on bad input, and 3 on a fault of ours.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Formulas have ∂ and ŷ in them, and a file's name may be in no encoding.
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    # OpenBLAS's threads wait by spinning, which on a busy machine makes the many small
    # products of a fit a hundred times slower. Trainers have threads of their own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except DeriveError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if error.filename is None:  # Python would try to flush it again as it exits.
            sys.stdout = io.StringIO()
        _fail(f"{error.filename or 'the output'}: {error.strerror or error}.", 2)
    except Exception:
        traceback.print_exc()
        _fail("this is a fault in derive-gd, not in your input", 3)


def _fail(message: str, status: int) -> NoReturn:
    lines = map(printable, message.splitlines())
    typer.echo("error: " + "\n".join(lines), err=True)
    sys.exit(status)
