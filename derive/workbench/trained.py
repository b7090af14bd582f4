"""The outcome of `train`: its report, its JSON, its saved fit and its picture."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from derive.errors import CheckError
from derive.results.summaries import Interval, Summary
from derive.runtime import runtime
from derive.workbench import plots, saved
from derive.workbench.describing import formulas
from derive.workbench.files import PathLike
from derive.workbench.scores import describe_scores
from derive.workbench.tables import Data
from derive.workbench.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from derive.workbench.training import Job


@dataclass(frozen=True)
class Request:
    """What to report. The first three are as for `derive.summary`.

    Attributes:
        test: A file of held-out rows to score.
    """

    level: float = 0.95
    interval: Interval = "wald"
    derived: Mapping[str, str] = field(default_factory=dict)
    test: Data | None = None


class FailedFit(CheckError):
    """No minimum was found. `trained` has the last estimates, if there are any."""

    def __init__(self, message: str, trained: Trained | None = None) -> None:
        super().__init__(message)
        self.trained = trained


@dataclass(frozen=True)
class Trained:
    """The outcome of `train`. `test` is the same job on the held-out rows."""

    job: Job
    summary: Summary
    test: Job | None
    failed: bool

    @property
    def fit(self) -> runtime.Fit[Any]:
        """The trainer's own."""
        return self.summary.evidence.fit

    @property
    def stderr_kind(self) -> str:
        return self.summary.stderr_kind

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.job.scores(self.fit.params)

    @cached_property
    def test_scores(self) -> dict[str, float] | None:
        """The rows, the loss and the scores of the held-out file."""
        if self.test is None:
            return None
        rows, params = self.test.dataset.selection.rows, self.fit.params
        return {
            "rows": rows,
            "loss": self.test.loss(params),
            **self.test.scores(params),
        }

    @property
    def notes(self) -> list[str]:
        """What there is to know about the fit besides its message."""
        fit, notes = self.fit, []
        if weightless := self.job.dataset.selection.rows - fit.rows:
            notes.append(f"{counted(weightless, 'row')} of weight 0 did not count.")
        losses = fit.history.loss
        rises = int((losses[1:] > losses[:-1]).sum())
        if fit.learning_rate is not None and rises:
            notes.append(f"The loss rose in {rises} of {fit.iterations} epochs.")
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Return what `train --json` prints. A figure that does not exist is None."""
        job, fit, dataset = self.job, self.fit, self.job.dataset
        test = self.test_scores and {k: _finite(v) for k, v in self.test_scores.items()}
        return {
            "params": self._by_name(fit.params),
            "stderr": self._by_name(fit.stderr),
            "loss": _finite(fit.loss),
            "rows": fit.rows,
            **self.scores,
            "test": test,
            "objective": _finite(fit.objective),
            "converged": fit.converged,
            "failed": self.failed,
            "message": job.reworded(fit.message),
            "method": fit.method,
            "iterations": fit.iterations,
            "learning_rate": fit.learning_rate,
            "stderr_kind": self.stderr_kind,
            **self.summary.as_dict(),
            "model": job.problem.name,
            "constants": {
                c.name: fit.constants[c.identifier] for c in job.problem.constants
            },
            "columns": dataset.columns,
            "classes": {name: asdict(each) for name, each in dataset.classes.items()},
            "weights": job.weighing.texts.get("weights"),
            "sigma": job.weighing.texts.get("sigma"),
            "left_out": dict(dataset.roles.left_out),
            "dropped_rows": dataset.selection.table.rows - dataset.selection.rows,
            "notes": [*dataset.selection.notes, *self.notes],
            "history": {"loss": _finite(fit.history.loss)},
        }

    def json(self) -> str:
        return json.dumps(self.as_dict(), indent=2, ensure_ascii=False)

    def save(self, path: PathLike) -> None:
        """Write the fit for `predict` and `compare`."""
        job, results = self.job, self.as_dict()
        del results["history"]
        anchored = self.summary.evidence.anchored
        if anchored.flat is not None and anchored.has_all_errors:
            results["flat_directions"] = anchored.flat.tolist()
        if "flat_directions" in results or anchored.root is not None:
            results["covariance_root"] = self.summary.bands.root.tolist()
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
        look: plots.Look | None = None,
    ) -> Figure:
        """Draw the fit with the file's own names. See `derive.workbench.plot`."""
        dataset = self.job.dataset
        prefix = "" if dataset.selection.table.has_header else "column "
        titles = {
            v.identifier: prefix + ", ".join(dataset.columns[v.name])
            for v in self.job.problem.data
        }
        classes, look = dataset.classes.get("y"), look or plots.Look()
        scene = plots.Scene(self.summary, titles, classes, look, self.failed)
        return plots.draw(scene, file, panels, over, keep=self.job.sources)

    def results(self) -> str:
        """Return the part of the report that follows the fit."""
        job, fit = self.job, self.fit
        constants = [f"{name} = {value:g}" for name, value in fit.constants.items()]
        steps = [*formulas(job.problem.spec.table), *constants]
        outcome = job.reworded(fit.message)
        if self.failed:  # The error gives the message.
            outcome = "FAILED: these are the last estimates, and no minimum"
        figures = [describe_scores(fit.loss, self._telling(self.scores))]
        if fit.objective != fit.loss:
            figures[0] += f"; {fit.objective:.10g} with the penalty"
        if self.test and self.test_scores:
            found = dict(self._telling(self.test_scores))
            rows, loss = int(found.pop("rows")), found.pop("loss")
            where = f"{self.test.dataset.selection.table.name}, {counted(rows, 'row')}"
            figures.append(f"held out ({where}): {describe_scores(loss, found)}")
        head = [f"{job.problem.name}: {', '.join(steps)}", outcome, *self.notes]
        return "\n".join([*head, "", self.summary.report(figures)])

    def __str__(self) -> str:
        return f"{self.job}\n\n{self.results()}"

    def _telling(self, found: Mapping[str, float]) -> Mapping[str, float]:
        """Leave R² out unless the loss is a sum of squares of unknown scale."""
        evidence = self.summary.evidence
        squares = evidence.model.residuals and evidence.settings.sigma is None
        return {name: v for name, v in found.items() if squares or name != "r2"}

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
