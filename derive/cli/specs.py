"""The commands that check, explain and list specs."""

import json
from pathlib import Path
from typing import Annotated

import typer

import derive
from derive.cli.options import Given, Json, Loss, Model, Params
from derive.explaining import Format


def verify(
    specs: Annotated[
        list[str] | None,
        typer.Argument(help="Spec files, built-ins' names or generated modules."),
    ] = None,
    claim: Annotated[
        list[str] | None, typer.Option(help='A claim, such as "dE/db = yhat - y".')
    ] = None,
    code: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.py:FUNCTION", help="Your own gradient code, to run."
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Where to look for the spec's module.")
    ] = Path("generated"),
    as_json: Json = False,
    model: Model = None,
    loss: Loss = None,
    params: Params = None,
    given: Given = None,
) -> None:
    """Prove or refute claims, and check your gradient code and the trainer.

    The exit status is 1 if a claim is refuted or code is wrong, 2 for bad input,
    and 3 for a fault of derive-gd.

    \b
    Examples:
      derive-gd verify logistic --claim "dE/dw = (yhat - y)*x"
      derive-gd verify logistic --code homework.py:gradient
      derive-gd verify --loss "x^T A x" --params "x[n]" --given "A[n,n]" \\
          --claim "df/dx = (A + A^T)x"
    """
    keys = {"model": model, "loss": loss, "params": params, "given": given}
    report = derive.verify(*specs or (), claim=claim or (), code=code, out=out, **keys)
    typer.echo(json.dumps(report.as_dict(), indent=2) if as_json else str(report))
    raise typer.Exit(report.status)


def explain(
    spec: Annotated[
        str | None, typer.Argument(help="A spec file or a built-in's name.")
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", help="LaTeX is a whole document.")
    ] = "text",
    model: Model = None,
    loss: Loss = None,
    params: Params = None,
    given: Given = None,
) -> None:
    """Show the derivation of the gradient, step by step.

    \b
    Examples:
      derive-gd explain softmax
      derive-gd explain --model "a*exp(-k*t)" --loss mse --params a,k --format latex
    """
    keys = {"model": model, "loss": loss, "params": params, "given": given}
    typer.echo(derive.explain(spec, format=form, **keys))


def list_builtins() -> None:
    """List the built-in specs.

    \b
    Example:
      derive-gd list
    """
    from derive.language import builtin_names, load

    names = builtin_names()
    column = max(map(len, names)) + 2
    for name in names:
        table = load(name).table
        typer.echo(f"{name:<{column}}{table['description']}")
        typer.echo(f"{'':<{column}}yhat = {table['model']}")
