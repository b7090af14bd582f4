"""The command `train`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli import flags, values
from derive.cli.options import Json, Loss, Model, Params
from derive.cli.progress import Bar, EpochLog
from derive.errors import InputError

if TYPE_CHECKING:
    from derive.workbench import Job, Trained

_DATA = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


def train(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="[SPEC] DATA...",
            help="A spec file or a built-in's name; then CSV, Excel or Parquet files.",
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
    sigma: flags.Sigma = None,
    cluster: flags.Cluster = None,
    exposure: flags.Exposure = None,
    labels: flags.Labels = None,
    categorical: flags.Categorical = None,
    reference: flags.Reference = None,
    by: flags.By = None,
    out: flags.Out = None,
    drop_missing: flags.DropMissing = False,
    robust: flags.Robust = False,
    level: flags.Level = None,
    interval: flags.Interval = None,
    derived: flags.Derive = None,
    test: flags.Test = None,
    save: flags.Save = None,
    plot: flags.Plot = None,
    panels: flags.Panels = None,
    over: flags.Over = None,
    title: flags.Title = None,
    xlabel: flags.Label = None,
    ylabel: flags.Label = None,
    xscale: flags.Scale = None,
    yscale: flags.Scale = None,
    band: flags.Band = None,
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
    stream: flags.Stream = None,
) -> None:
    """Fit a model to a data file: estimates, intervals, statistics and a picture.

    With --model and no spec, the loss is mse unless --loss gives another.

    \b
    Examples:
      derive-gd train logistic exam.csv --y result --plot exam.png
      derive-gd train --model "a*exp(-k*t)" --params a,k decay.csv --sigma error
    """
    from derive import workbench
    from derive.workbench import plots, saved

    spec, files = _spec_and_files(paths, inline=bool(model or loss))
    look = plots.Look(
        title, xlabel, ylabel, *(each and each.value for each in (xscale, yscale, band))
    )
    kind = {"level": level, "interval": interval and interval.value}
    intervals: dict[str, Any] = {k: v for k, v in kind.items() if v is not None}
    request = workbench.Request(
        **intervals, derived=values.formulas(derived), test=test
    )
    if by and (save or plot or test):
        raise InputError(
            "--by writes a table with a row for each group, to --out; it takes none of "
            "--save, --plot and --test."
        )
    if stderr is False and (robust or cluster or intervals):
        raise InputError(
            "--robust, --cluster, --level and --interval need standard errors; leave "
            "out --no-stderr."
        )
    if out and not by:
        raise InputError("--out is for the table of --by. Use --save for one fit.")
    if save:
        saved.check_save(save, keep=[*paths, *filter(None, [plot, test])])
    if plot:
        plots.check_picture(plot, values.names(panels), keep=paths)
    elif panels or over or look != plots.Look():
        raise InputError("The flags for a picture, such as --panels, need --plot FILE.")
    read = workbench.ReadOptions(
        encoding, delimiter, decimal, header, skip, footer, sheet, missing or (), stream
    )
    extra = {"sigma": sigma, "cluster": cluster, "exposure": exposure}
    choices = workbench.Choices(
        columns=values.columns(column, y=y, x=x),
        ignore=ignore or (),
        weights=weights,
        labels=values.labels(labels),
        drop_missing=drop_missing,
        categorical=categorical or (),
        reference=values.references(reference),
        by=by or (),
        extra={part: text for part, text in extra.items() if text is not None},
    )
    options = values.start_and_fixed(start, fixed) | {
        "method": method and method.value,
        "bounds": values.bounds(bounds) or None,
        "l1": l1,
        "l2": l2,
        "stderr": "robust" if robust else stderr,
        "seed": seed,
        "tolerance": tolerance,
        "max_iterations": max_iterations,
        "learning_rate": learning_rate,
        "epochs": epochs,
        "momentum": momentum,
        "batch_size": batch_size,
        "shuffle": shuffle,
    }
    constants, loss = values.constants(constant), loss or (None if spec else "mse")
    keys = {"model": model, "loss": loss, "params": params, "likelihood": likelihood}
    with Bar("reading and deriving") as bar:
        job = workbench.prepare(spec, files, choices, read, constants, **keys)
        if by:
            from derive.cli.groups import train_by

            asked = request if intervals or derived else None
            train_by(job, asked, options, out, as_json, bar)
            return
        if not as_json:
            bar.say(f"{job}\n", err=False)
        bar.task = "fitting"

        def show(trained: Trained) -> None:
            bar.say(trained.json() if as_json else trained.results(), err=False)
            if save and not trained.failed:
                trained.save(save)
                bar.say(f"wrote {save}", err=as_json)
            if plot:
                bar.task, bar.share = "drawing", None
                with plots.glyph_note(bar.say):
                    trained.plot(plot, values.names(panels), values.names(over), look)
                bar.say(f"wrote {plot}", err=as_json)

        log = _log(bar, job, options, report_every)
        try:
            show(job.fit(request, **options, callback=log))
        except workbench.FailedFit as failure:
            if failure.trained:
                show(failure.trained)
            raise


def _spec_and_files(
    paths: Sequence[str], *, inline: bool
) -> tuple[str | None, list[str]]:
    """Tell the spec from the data. With an `inline` formula there may be no spec."""
    from derive.language import builtin_names

    first, *rest = paths
    is_data = first.lower().endswith(_DATA) or (
        Path(first).is_dir() and first not in builtin_names()
    )
    if inline and (is_data or not rest):
        return None, list(paths)
    if is_data or not rest:
        raise InputError(
            "Give a spec and then the data, as in `derive-gd train linear data.csv`, "
            "or the data with --model and --params."
        )
    return first, rest


def _log(
    bar: Bar, job: Job, options: Mapping[str, Any], every: int | None
) -> EpochLog | None:
    """Return the callback that reports descent, if the method is one."""
    from derive.runtime import runtime
    from derive.workbench.scores import describe_scores

    method, epochs = (options[k] or job.defaults.get(k) for k in ("method", "epochs"))
    if method not in runtime.DESCENTS:
        return None
    return EpochLog(
        bar, lambda at: describe_scores(at.loss, job.scores(at.params)), epochs, every
    )
