"""The command that writes trainers."""

from pathlib import Path
from typing import Annotated

import typer

import derive
from derive.cli.options import Loss, Model, Params
from derive.cli.progress import Bar


def generate(
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            help="Spec files or built-ins' names; with none, all built-ins."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("generated"),
    target: Annotated[
        str | None,
        typer.Option(metavar="numpy|numba", help="By default as before, or numpy."),
    ] = None,
    standalone: Annotated[
        bool,
        typer.Option("--standalone", help="One file that a student can read."),
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if a file is stale.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace edited and foreign files too.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="The module's name.")] = None,
    model: Model = None,
    loss: Loss = None,
    params: Params = None,
) -> None:
    """Derive trainers, check them against finite differences, and write them.

    \b
    Examples:
      derive-gd generate logistic --standalone
      derive-gd generate --name decay --model "a*exp(-k*t)" --loss mse --params a,k
    """
    keys = {"name": name, "model": model, "loss": loss, "params": params}
    with Bar("deriving and checking"):
        result = derive.generate(
            *specs or (),
            out=out,
            target=target,
            standalone=standalone,
            check=check,
            force=force,
            **keys,
        )
    if check:
        for path in result.changed:
            typer.echo(f"stale: {path}")
        if result.changed:
            raise derive.CheckError(
                f"{out} is out of date; run generate without --check"
            )
        typer.echo(f"{out} is up to date")
        return
    for path, columns in result.modules.items():
        state = "wrote" if path in result.changed else "up to date:"
        taken = f" (taken for data columns: {', '.join(columns)})" if columns else ""
        typer.echo(f"{state} {path}{taken}")
