"""`train`: a spec and a data file → a fit that knows its columns."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import CheckError, InputError
from derive.runtime import runtime
from derive.workbench import plots, saved, summary
from derive.workbench.building import build_and_read, constants_of
from derive.workbench.classes import Array
from derive.workbench.dataset import Dataset, dataset_of
from derive.workbench.estimates import scores
from derive.workbench.files import PathLike
from derive.workbench.roles import Choices
from derive.workbench.tables import ReadOptions
from derive.workbench.wording import as_input_errors, counted, reworded

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from derive.emit.loading import Trainer
    from derive.language import Problem, Source

MOST_ENTRIES = 1_000_000  # Each is named, printed and saved as text.


def train(
    spec: Source,
    data: PathLike,
    choices: Choices | None = None,
    read: ReadOptions | None = None,
    constants: Mapping[str, float] | None = None,
    **options: Any,
) -> Trained:
    """Fit a model to a data file.

    Args:
        spec: A built-in's name, the path of a TOML file, or a dict of a spec's keys.
        constants: Other values for the spec's constants.
        **options: Those of a trainer's `fit`.

    Raises:
        InputError: The spec, the file or an option is wrong.
        CheckError: No minimum was found. Its cause is the trainer's `FitError`.
    """
    return prepare(spec, data, choices, read, constants).fit(**options)


def prepare(
    spec: Source,
    data: PathLike,
    choices: Choices | None = None,
    read: ReadOptions | None = None,
    constants: Mapping[str, float] | None = None,
    **keys: Any,
) -> Job:
    """Do all that `train` does before it fits. `keys` replace those of the spec."""
    problem, trainer, table = build_and_read(spec, keys, data, read)
    dataset = dataset_of(problem, table, choices or Choices())
    sources = [data, spec] if isinstance(spec, str | os.PathLike) else [data]
    return Job(
        problem, trainer, dataset, constants_of(problem, constants or {}), sources
    )


@dataclass(frozen=True)
class Job:
    """A checked trainer with its data. `sources` are the data file and the spec's."""

    problem: Problem
    trainer: Trainer
    dataset: Dataset
    constants: Mapping[str, float]
    sources: Sequence[PathLike]

    @property
    def defaults(self) -> dict[str, Any]:
        """The spec's own options for `fit`."""
        return dict(self.problem.spec.table.get("fit", {}))

    @property
    def data(self) -> dict[str, Array]:
        """The data, as keywords of the trainer."""
        return {v.identifier: self.dataset.arrays[v.name] for v in self.problem.data}

    @cached_property
    def layout(self) -> runtime.Layout[Any]:
        """The sizes of the parameters, and the names of their entries."""
        model = self.trainer._MODEL
        constants = [*{**model.constants, **self.constants}.values()]
        with as_input_errors(self.reworded):
            problem = runtime.read(model, [*self.data.values()], constants, lazily=True)
        if problem.layout.size > MOST_ENTRIES:
            raise InputError(
                f"The model has over {MOST_ENTRIES:,} parameters. Make it smaller, or "
                "call the trainer's fit from Python."
            )
        return problem.layout

    @cached_property
    def names(self) -> dict[str, str]:
        """Each entry by number and by name, in order: {"w[2]": "w[age]", "b": "b"}."""
        numbered = runtime.layout_of(self.layout.model, self.layout.sizes)
        return dict(zip(numbered.entry_names(), self.layout.entry_names(), strict=True))

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options for `fit`: those given, the spec's, and the columns'."""
        options = {name: value for name, value in given.items() if value is not None}
        for name in ("start", "bounds", "fixed"):
            ours, theirs = options.get(name), self.defaults.get(name)
            if isinstance(ours, dict) and isinstance(theirs, dict):
                options[name] = theirs | ours
        options.setdefault("stderr", self.defaults.get("stderr", True))
        if self.dataset.weights is not None:
            options["sample_weight"] = self.dataset.weights
        return options

    def fit(self, **options: Any) -> Trained:
        """Fit, with standard errors unless they are declined or out of reach."""
        options, absent = self.options(options), None
        if not options["stderr"]:
            absent = "none were asked for"
        elif self.layout.size > runtime.MOST_FOR_NEWTON:
            options["stderr"] = False
            absent = (
                f"none, since there are more than {runtime.MOST_FOR_NEWTON} parameters"
            )
        try:
            with as_input_errors(self.reworded):
                fit = self.trainer.fit(**self.data, **self.constants, **options)
        except runtime.FitError as error:
            raise CheckError(self.reworded(str(error))) from error
        fixed = (self.defaults | options).get("fixed") or ()
        fixed = [fixed] if isinstance(fixed, str) else list(fixed)
        return Trained(self, fit, fixed, absent or fit.stderr_kind)

    def predict(self, params: Any) -> Array:
        """Return the prediction for each row of the data."""
        data = {v.identifier: self.dataset.arrays[v.name] for v in self.problem.inputs}
        yhat = self.trainer.predict(params, **data, **self.constants)
        rows = self.dataset.selection.rows
        return np.asarray(yhat if data else np.broadcast_to(yhat, (rows, *yhat.shape)))

    def scores(self, params: Any) -> dict[str, float]:
        """Return the accuracy or R² of some parameters on the data."""
        y, classes = self.dataset.arrays.get("y"), self.dataset.classes.get("y")
        return scores(y, self.predict(params), classes, self.dataset.weights)

    def reworded(self, message: str) -> str:
        return reworded(message, self.dataset.selection.where)

    def __str__(self) -> str:
        return summary.describe_data(str(self.sources[0]), self.dataset)


@dataclass(frozen=True)
class Trained:
    """The outcome of `train`. `fit` is the trainer's own."""

    job: Job
    fit: runtime.Fit[Any]
    fixed: Sequence[str]
    stderr_kind: str

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.job.scores(self.fit.params)

    @property
    def notes(self) -> list[str]:
        """What there is to know about the fit besides its message."""
        fit, notes = self.fit, []
        if weightless := self.job.dataset.selection.rows - fit.rows:
            notes.append(f"{counted(weightless, 'row')} of weight 0 did not count.")
        rises = int((np.diff(fit.history.loss) > 0).sum())
        if fit.learning_rate is not None and rises:
            notes.append(f"The loss rose in {rises} of {fit.iterations} epochs.")
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Return what `train --json` prints. A figure that does not exist is None."""
        job, fit, dataset = self.job, self.fit, self.job.dataset
        weights = dataset.roles.weights
        return {
            "params": self._by_name(fit.params),
            "stderr": self._by_name(fit.stderr),
            "loss": fit.loss,
            "rows": fit.rows,
            **self.scores,
            "objective": fit.objective,
            "converged": fit.converged,
            "message": job.reworded(fit.message),
            "method": fit.method,
            "iterations": fit.iterations,
            "learning_rate": fit.learning_rate,
            "stderr_kind": self.stderr_kind,
            "model": job.problem.name,
            "constants": {
                c.name: fit.constants[c.identifier] for c in job.problem.constants
            },
            "columns": dataset.columns,
            "classes": {name: asdict(each) for name, each in dataset.classes.items()},
            "weights": weights.name if weights else None,
            "left_out": dict(dataset.roles.left_out),
            "dropped_rows": dataset.selection.table.rows - dataset.selection.rows,
            "notes": [*dataset.selection.notes, *self.notes],
            "history": {"loss": _finite(fit.history.loss)},
        }

    def json(self) -> str:
        return json.dumps(self.as_dict(), indent=2, ensure_ascii=False)

    def save(self, path: PathLike) -> None:
        """Write the fit for `predict`."""
        job, results = self.job, self.as_dict()
        del results["history"]
        fit = saved.SavedFit(
            model=job.problem.name,
            spec=job.problem.spec.table,
            constants=results["constants"],
            **vars(job.dataset.fitted),
            params=results["params"],
        )
        saved.save(path, fit, results, keep=job.sources)

    def plot(
        self,
        file: PathLike | None = None,
        panels: Sequence[str] = (),
        over: Sequence[str] = (),
    ) -> Figure:
        """Draw the fit with the file's own names. See `derive.workbench.plot`."""
        job, dataset = self.job, self.job.dataset
        prefix = "" if dataset.selection.table.has_header else "column "
        scene = plots.Scene(
            job.problem,
            job.trainer,
            self.fit,
            dataset.arrays,
            dataset.weights,
            {
                name: [prefix + str(c) for c in dataset.features(name)]
                for name in dataset.columns
            },
            dataset.classes.get("y"),
            job.names,
        )
        return plots.draw(scene, file, panels, over, keep=job.sources)

    def results(self) -> str:
        """Return the part of the report that follows the fit."""
        job, fit = self.job, self.fit
        figures = summary.describe_scores(fit.loss, self.scores)
        if fit.objective != fit.loss:
            figures += f"; {fit.objective:.10g} with the penalty"
        constants = [f"{name} = {value:g}" for name, value in fit.constants.items()]
        formulas = summary.formulas(job.problem.spec.table)
        lines = [f"{job.problem.name}: {', '.join([*formulas, *constants])}"]
        lines += [job.reworded(fit.message), *self.notes, ""]
        lines += [summary.describe_estimates(fit, job.names, self.fixed), ""]
        return "\n".join([*lines, figures, f"standard errors: {self.stderr_kind}"])

    def __str__(self) -> str:
        return f"{self.job}\n\n{self.results()}"

    def _by_name(self, params: Any) -> dict[str, Any]:
        """Return parameters as lists, or None for every entry if there are none."""
        return {
            p.name: _finite(
                params[p.name] if params else self.fit.params[p.name] * np.nan
            )
            for p in self.job.problem.parameters
        }


def _finite(values: Any) -> Any:
    """Return numbers as JSON can hold them."""
    return np.where(
        np.isfinite(values), np.array(values, object), np.array(None)
    ).tolist()
