"""The commands that take saved fits."""

import json
import sys
from typing import Annotated

import typer

import derive
from derive.cli import flags, values
from derive.cli.options import Json
from derive.cli.progress import Bar

Fit = Annotated[str, typer.Argument(help="A file that train --save wrote.")]


def predict(
    fit: Fit,
    data: Annotated[str, typer.Argument(help="A file with the fit's input columns.")],
    out: flags.Out = None,
    as_json: Json = False,
    interval: flags.BandKind = None,
    level: flags.Level = None,
    x: flags.X = None,
    column: flags.Column = None,
    drop_missing: flags.DropMissing = False,
    encoding: flags.Encoding = "utf-8",
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    skip: flags.Skip = None,
    footer: flags.Footer = None,
    sheet: flags.Sheet = None,
    missing: flags.Missing = None,
) -> None:
    """Apply a saved fit to a data file, and write a row of CSV for each of its rows.

    \b
    Example:
      derive-gd predict fit.json new.csv --interval prediction --out predicted.csv
    """
    from derive import workbench
    from derive.workbench import files
    from derive.workbench.prediction import PREDICTIONS

    if level is not None and not interval:
        raise derive.InputError("--level is that of a band; give --interval too.")
    if out:
        as_json |= out.suffix.lower() == ".json"
        files.check_text_output(
            out, [fit, data], "JSON" if as_json else "CSV", PREDICTIONS
        )
    read = workbench.ReadOptions(
        encoding, delimiter, decimal, header, skip, footer, sheet, missing or ()
    )
    columns = values.columns(column, x=x)
    with Bar("predicting"):
        found = workbench.predict(
            fit,
            data,
            columns,
            read,
            drop_missing=drop_missing,
            interval=interval and interval.value,
            level=0.95 if level is None else level,
        )
        text = f"{found.json()}\n" if as_json else found.csv()
    for note in found.notes:
        typer.echo(note, err=True)
    if out:
        files.write_whole(out, text.encode())
    else:
        sys.stdout.write(text)


def compare(first: Fit, second: Fit, as_json: Json = False) -> None:
    """Compare two saved fits of the same data, by a test and by AIC.

    \b
    Example:
      derive-gd compare shared.json separate.json
    """
    found = derive.compare(first, second)
    typer.echo(json.dumps(found.as_dict(), indent=2) if as_json else str(found))
