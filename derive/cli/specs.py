"""The commands that check, explain and list specs."""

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
