"""The commands that need only a spec."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import derive
from derive.cli.options import Json, Loss, Model, Params


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"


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
    """Derive trainers, check them against finite differences, and write them."""
    keys = {"name": name, "model": model, "loss": loss, "params": params}
    result = derive.generate(
        *specs or (),
        out=out,
        target=target,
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


def verify(
    specs: Annotated[
        list[str] | None,
        typer.Argument(help="Spec files, built-ins' names or generated modules."),
    ] = None,
    claim: Annotated[
        list[str] | None, typer.Option(help='A claim, such as "dE/db = yhat - y".')
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Where to look for the spec's module.")
    ] = Path("generated"),
    as_json: Json = False,
    model: Model = None,
    loss: Loss = None,
    params: Params = None,
) -> None:
    """Prove or refute claims, and check trainers against finite differences."""
    keys = {"model": model, "loss": loss, "params": params}
    report = derive.verify(*specs or (), claim=claim or (), out=out, **keys)
    typer.echo(json.dumps(report.as_dict(), indent=2) if as_json else str(report))
    raise typer.Exit(0 if report.ok else 1)


def explain(
    spec: Annotated[
        str | None, typer.Argument(help="A spec file or a built-in's name.")
    ] = None,
    form: Annotated[Format, typer.Option("--format")] = Format.text,
    model: Model = None,
    loss: Loss = None,
    params: Params = None,
) -> None:
    """Show the derivation of the gradient, step by step."""
    keys = {"model": model, "loss": loss, "params": params}
    typer.echo(derive.explain(spec, format=form.value, **keys))


def list_builtins() -> None:
    """List the built-in specs."""
    from derive.language import builtin_names, load

    names = builtin_names()
    column = max(map(len, names)) + 2
    for name in names:
        table = load(name).table
        typer.echo(f"{name:<{column}}{table['description']}")
        typer.echo(f"{'':<{column}}yhat = {table['model']}")
