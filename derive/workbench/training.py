"""`train`: a spec and a data file → a fit that knows its columns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import InputError
from derive.language import load
from derive.results.evidence import evidence_of
from derive.results.summaries import check_request, summarise
from derive.runtime import runtime
from derive.workbench.building import build_and_read, constants_of
from derive.workbench.classes import Array
from derive.workbench.dataset import Dataset, dataset_of
from derive.workbench.describing import describe_data
from derive.workbench.events import idle_references
from derive.workbench.files import PathLike
from derive.workbench.matching import dataset_like
from derive.workbench.roles import Choices
from derive.workbench.scores import scores
from derive.workbench.tables import Data, ReadOptions, paths_of, read_table
from derive.workbench.tables.parts import to_stream
from derive.workbench.trained import FailedFit, Request, Trained
from derive.workbench.weighing import Weighing, weighing_of
from derive.workbench.wording import as_input_errors, reworded

if TYPE_CHECKING:
    from derive.emit.loading import Trainer
    from derive.language import Problem, Source

MOST_ENTRIES = 1_000_000  # Each is named, printed and saved as text.


def train(
    spec: Source,
    data: Data,
    choices: Choices | None = None,
    read: ReadOptions | None = None,
    constants: Mapping[str, float] | None = None,
    request: Request | None = None,
    **options: Any,
) -> Trained:
    """Fit a model to a data file.

    Args:
        spec: A built-in's name, the path of a TOML file, or a dict of a spec's keys.
        constants: Other values for the spec's constants.
        request: What to report, if not 95% Wald intervals alone.
        **options: Those of a trainer's `fit`.

    Raises:
        InputError: The spec, the file or an option is wrong.
        CheckError: No minimum was found. Its cause is the trainer's `FitError`, and it
            is a `FailedFit` if there are last estimates.
    """
    return prepare(spec, data, choices, read, constants).fit(request, **options)


def prepare(
    spec: Source,
    data: Data,
    choices: Choices | None = None,
    read: ReadOptions | None = None,
    constants: Mapping[str, float] | None = None,
    **keys: Any,
) -> Job:
    """Do all that `train` does before it fits. `keys` replace those of the spec."""
    choices, read = choices or Choices(), read or ReadOptions()
    if pieces := to_stream(data, read):
        from derive.workbench.streaming import prepare_streamed

        return prepare_streamed(spec, data, pieces, choices, read, constants, **keys)
    sources: list[PathLike] = [*paths_of(data)]
    sources += [spec] if isinstance(spec, str | os.PathLike) else []
    extra, columns = dict(choices.extra), dict(choices.columns)
    if "exposure" in extra:
        columns["exposure"] = extra.pop("exposure")
        spec, keys = _exposed(load(spec, **keys)), {}
    problem, trainer, table = build_and_read(spec, keys, data, read)
    own = [variable.name for variable in problem.data]
    for name in extra.keys() & own:
        raise InputError(
            f"The formula has data named {name}; rename it to use --{name}."
        )
    texts = {"weights": choices.weights, "sigma": extra.pop("sigma", None)}
    weighing = weighing_of(texts, table)
    extra |= weighing.columns(own)
    choices = replace(choices, columns=columns, weights=weighing.weights, extra=extra)
    dataset, known = dataset_of(problem, table, choices), constants or {}
    return Job(
        problem, trainer, dataset, constants_of(problem, known), sources, weighing, read
    )


def _exposed(spec: Any) -> dict[str, Any]:
    """Return a spec whose prediction, a rate, is multiplied by each row's exposure."""
    table = {k: v for k, v in spec.table.items() if k not in ("claims", "example")}
    if "model" not in table:
        raise InputError("--exposure multiplies the model, and this spec has none.")
    table["data"] = {**table.get("data", {}), "exposure": {"min": 0}}
    return table | {"name": spec.name, "model": f"exposure*({table['model']})"}


@dataclass(frozen=True)
class Job:
    """A checked trainer with its data. `sources` are the data files and the spec's."""

    problem: Problem
    trainer: Trainer
    dataset: Dataset
    constants: Mapping[str, float]
    sources: Sequence[PathLike]
    weighing: Weighing
    read: ReadOptions | None = None

    @property
    def defaults(self) -> dict[str, Any]:
        """The spec's own options for `fit`."""
        return dict(self.problem.spec.table.get("fit", {}))

    @property
    def data(self) -> dict[str, Array]:
        """The data, as keywords of the trainer."""
        return {v.identifier: self.dataset.arrays[v.name] for v in self.problem.data}

    @cached_property
    def by_row(self) -> dict[str, Array]:
        """The options of `fit` that columns give."""
        clusters = {n: v for n, v in self.dataset.extra.items() if n == "cluster"}
        return self.weighing.options(self.dataset) | clusters

    @cached_property
    def weights(self) -> Array | None:
        """The weight of each row in the loss."""
        if "sigma" in self.by_row:
            return self.by_row["sigma"] ** -2.0
        return self.by_row.get("sample_weight")

    @property
    def layout(self) -> runtime.Layout[Any]:
        """The sizes of the parameters, and the names of their entries."""
        return self._objective.layout

    @property
    def errors_within_reach(self) -> bool:
        return runtime.within_reach(self._objective)

    @cached_property
    def _objective(self) -> runtime.Objective:
        model = self.trainer._MODEL
        constants = [*{**model.constants, **self.constants}.values()]
        with as_input_errors(self.reworded):
            problem = runtime.read(model, [*self.data.values()], constants, lazily=True)
        if problem.layout.size > MOST_ENTRIES:
            raise InputError(
                f"The model has over {MOST_ENTRIES:,} parameters. Make it smaller, or "
                "call the trainer's fit from Python."
            )
        return runtime.Objective(problem.layout, problem.rows, problem.constants)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options for `fit`: those given, the spec's, and the columns'."""
        options = {name: value for name, value in given.items() if value is not None}
        for name in ("start", "bounds", "fixed"):
            ours, theirs = options.get(name), self.defaults.get(name)
            if isinstance(ours, dict) and isinstance(theirs, dict):
                options[name] = theirs | ours
        options.setdefault("stderr", self.defaults.get("stderr", True))
        return options | self.by_row

    def fit(self, request: Request | None = None, **options: Any) -> Trained:
        """Fit, with standard errors unless they are declined or out of reach."""
        if self.dataset.roles.by:
            raise InputError("`by` is for the command; call a trainer's fit_each.")
        request, options = request or Request(), self.options(options)
        check_request(request.level, request.interval)
        test = self.on(request.test) if request.test else None
        if not self.errors_within_reach:
            options["stderr"] = False
        try:
            with as_input_errors(self.reworded):
                fit = self.trainer.fit(**self.data, **self.constants, **options)
        except runtime.FitError as error:
            last = None
            if error.fit is not None:
                last = self._trained(error.fit, request, test, failed=True)
            message = self.reworded(str(error)) + idle_references(self.dataset)
            raise FailedFit(message, last) from error
        return self._trained(fit, request, test, failed=False)

    def predict(self, params: Any) -> Array:
        """Return the prediction for each row of the data."""
        data = {v.identifier: self.dataset.arrays[v.name] for v in self.problem.inputs}
        yhat = self.trainer.predict(params, **data, **self.constants)
        rows = self.dataset.selection.rows
        return np.asarray(yhat if data else np.broadcast_to(yhat, (rows, *yhat.shape)))

    def loss(self, params: Any) -> float:
        """Return the mean error of some parameters on the data."""
        given = {**self.data, **self.constants, "sample_weight": self.weights}
        with as_input_errors(self.reworded):
            return float(self.trainer.loss(params, **given))

    def scores(self, params: Any) -> dict[str, float]:
        """Return the accuracy, R² and so on of some parameters on the data."""
        y, classes = self.dataset.arrays.get("y"), self.dataset.classes.get("y")
        model = self.layout.model
        if y is None or model.family == "binomial":
            return {}
        probability = model.probability or model.family == "cross_entropy"
        yhat = self.predict(params)
        return scores(y, yhat, classes, self.weights, probability=probability)

    def reworded(self, message: str) -> str:
        return reworded(message, self.dataset.selection.where)

    def __str__(self) -> str:
        return describe_data(self.dataset, self.weighing)

    def on(self, data: Data, *, drop: bool = False) -> Job:
        """Return the same job with the rows of another file."""
        dataset = dataset_like(
            self.problem,
            read_table(data, self.read),
            self.dataset.fitted,
            drop=drop or self.dataset.selection.kept is not None,
            target=True,
            weights=self.weighing.weights,
            extra=self.weighing.columns(self.dataset.columns),
        )
        return replace(self, dataset=dataset)

    def _trained(
        self, fit: runtime.Fit[Any], request: Request, test: Job | None, *, failed: bool
    ) -> Trained:
        evidence = evidence_of(fit, (), self.data | self.by_row, stderr=False)
        summary = summarise(evidence, request.level, request.interval, request.derived)
        return Trained(self, summary, test, failed)
