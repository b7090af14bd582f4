"""The commands that take a data file."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli import flags, values
from derive.cli.options import Json, Loss, Model, Params
from derive.cli.progress import Bar, EpochLog
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.workbench import Job

_DATA = (".csv", ".tsv", ".xlsx", ".parquet")


def train(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="[SPEC] DATA",
            help="A spec file or a built-in's name; a CSV, Excel or Parquet file.",
        ),
    ],
    model: Model = None,
    loss: Loss = None,
    params: Params = None,
    likelihood: flags.Likelihood = None,
    y: flags.Y = None,
    x: flags.X = None,
    column: flags.Column = None,
    ignore: flags.Ignore = None,
    weights: flags.Weights = None,
    labels: flags.Labels = None,
    categorical: flags.Categorical = None,
    reference: flags.Reference = None,
    by: flags.By = None,
    out: flags.Out = None,
    drop_missing: flags.DropMissing = False,
    save: flags.Save = None,
    plot: flags.Plot = None,
    panels: flags.Panels = None,
    over: flags.Over = None,
    as_json: Json = False,
    method: flags.Method = None,
    start: flags.Start = None,
    bounds: flags.Bounds = None,
    fixed: flags.Fixed = None,
    constant: flags.Constant = None,
    l1: flags.L1 = None,
    l2: flags.L2 = None,
    stderr: flags.Stderr = None,
    seed: flags.Seed = None,
    tolerance: flags.Tolerance = None,
    max_iterations: flags.MaxIterations = None,
    learning_rate: flags.LearningRate = None,
    epochs: flags.Epochs = None,
    momentum: flags.Momentum = None,
    batch_size: flags.BatchSize = None,
    shuffle: flags.Shuffle = None,
    report_every: flags.ReportEvery = None,
    encoding: flags.Encoding = "utf-8",
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    skip: flags.Skip = None,
    footer: flags.Footer = None,
    sheet: flags.Sheet = None,
    missing: flags.Missing = None,
) -> None:
    """Fit a model to a data file: estimates, standard errors and a picture."""
    from derive import workbench
    from derive.workbench import plots, saved

    swapped = len(paths) == 2 and paths[0].lower().endswith(_DATA)
    if swapped or len(paths) > 2 or (len(paths) == 1 and model is None):
        raise InputError(
            "Give a spec and then one data file, as in `derive-gd train linear "
            "data.csv`, or a data file with --model, --loss and --params."
        )
    if by and (save or plot):
        raise InputError("--by writes a table, with --out; it cannot --save or --plot.")
    if out and not by:
        raise InputError("--out is for the table of --by. Use --save for one fit.")
    if save:
        saved.check_save(save, keep=[*paths, *filter(None, [plot])])
    if plot:
        plots.check_picture(plot, values.names(panels), keep=paths)
    elif panels or over:
        raise InputError("--panels and --over need --plot FILE.")
    read = workbench.ReadOptions(
        encoding, delimiter, decimal, header, skip, footer, sheet, missing or ()
    )
    choices = workbench.Choices(
        columns=values.columns(column, y=y, x=x),
        ignore=ignore or (),
        weights=weights,
        labels=values.labels(labels),
        drop_missing=drop_missing,
        categorical=categorical or (),
        reference=values.references(reference),
        by=by or (),
    )
    options = values.start_and_fixed(start, fixed) | {
        "method": method and method.value,
        "bounds": values.bounds(bounds) or None,
        "l1": l1,
        "l2": l2,
        "stderr": stderr,
        "seed": seed,
        "tolerance": tolerance,
        "max_iterations": max_iterations,
        "learning_rate": learning_rate,
        "epochs": epochs,
        "momentum": momentum,
        "batch_size": batch_size,
        "shuffle": shuffle,
    }
    spec, constants = paths[0] if paths[1:] else None, values.constants(constant)
    keys = {"model": model, "loss": loss, "params": params, "likelihood": likelihood}
    with Bar("reading and deriving") as bar:
        job = workbench.prepare(spec, paths[-1], choices, read, constants, **keys)
        if by:
            from derive.cli.groups import train_by

            train_by(job, options, out, as_json, bar)
            return
        if not as_json:
            bar.say(f"{job}\n", err=False)
        bar.task = "fitting"
        trained = job.fit(**options, callback=_log(bar, job, options, report_every))
        bar.say(trained.json() if as_json else trained.results(), err=False)
        if save:
            trained.save(save)
            bar.say(f"wrote {save}", err=as_json)
        if plot:
            bar.task, bar.share = "drawing", None
            with plots.glyph_note(bar.say):
                trained.plot(plot, values.names(panels), values.names(over))
            bar.say(f"wrote {plot}", err=as_json)


def _log(
    bar: Bar, job: Job, options: Mapping[str, Any], every: int | None
) -> EpochLog | None:
    """Return the callback that reports descent, if the method is one."""
    from derive.runtime import runtime
    from derive.workbench.summary import describe_scores

    method, epochs = (options[k] or job.defaults.get(k) for k in ("method", "epochs"))
    if method not in runtime.DESCENTS:
        return None
    return EpochLog(
        bar, lambda at: describe_scores(at.loss, job.scores(at.params)), epochs, every
    )


def predict(
    fit: Annotated[str, typer.Argument(help="A file that train --save wrote.")],
    data: Annotated[str, typer.Argument(help="A file with the fit's input columns.")],
    out: flags.Out = None,
    as_json: Json = False,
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
    """Apply a saved fit to a data file, and write a row of CSV for each of its rows."""
    from derive import workbench
    from derive.workbench import files
    from derive.workbench.prediction import PREDICTIONS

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
        found = workbench.predict(fit, data, columns, read, drop_missing=drop_missing)
        text = f"{found.json()}\n" if as_json else found.csv()
    for note in found.notes:
        typer.echo(note, err=True)
    if out:
        files.write_whole(out, text.encode())
    else:
        sys.stdout.write(text)
