"""A fit together with the rows that it was fitted to."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, isclose, nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import derive
from derive.errors import InputError
from derive.results.anchoring import anchors_of
from derive.runtime import runtime

Array: TypeAlias = NDArray[Any]
BY_ROW = ("sample_weight", "sigma", "cluster", "drop_missing")


class Rows(NamedTuple):
    """A block of a target that is one number a row, with its prediction."""

    y: Array
    yhat: Array
    weight: Array
    trials: Array | float


class _Minimum(NamedTuple):
    x: Array
    converged: bool
    involved: Array | None
    smooth: bool


@dataclass(frozen=True)
class Evidence:
    """A fit, and the objective that it minimised.

    Attributes:
        uncertainty: None where standard errors were declined or are out of reach.
        mismatch: Says so if these are not the rows of the fit.
        flat: In what `anchored` returns, the directions that the data do not
            determine. Each row is about as long as a standard error.
    """

    fit: runtime.Fit[Any]
    problem: runtime.Problem[Any]
    objective: runtime.Objective
    settings: runtime.Settings
    uncertainty: runtime.Uncertainty | None
    mismatch: str = ""
    flat: Array | None = None

    @property
    def model(self) -> runtime.Model[Any]:
        return self.problem.layout.model

    @property
    def spec(self) -> Mapping[str, Any]:
        table: Mapping[str, Any] = sys.modules[self.model.module].SPEC
        return table

    @cached_property
    def x(self) -> Array:
        """The estimates, flattened in order."""
        return flat(self.fit.params)

    @cached_property
    def covariance(self) -> Array:
        """NaN where there is none, and throughout if it would be too large."""
        if self.uncertainty is None or self.uncertainty.covariance is None:
            return np.broadcast_to(nan, (len(self.x), len(self.x)))
        return self.uncertainty.covariance

    @cached_property
    def stderr(self) -> Array:
        return np.sqrt(self.uncertainty.variances) if self.uncertainty else self.x * nan

    @property
    def has_all_errors(self) -> bool:
        """Whether every entry that can move has a standard error."""
        return not np.isnan(self.stderr[~self.held]).any()

    @cached_property
    def root(self) -> Array | None:
        """As in `Uncertainty`, with zeros for the entries that are held."""
        root = self.uncertainty.root if self.uncertainty else None
        if root is None or not self.has_all_errors:
            return None
        return np.asarray(root * ~self.held)

    @property
    def df(self) -> float:
        """The degrees of freedom of t: infinite where no scale is estimated."""
        return self.uncertainty.df if self.uncertainty else inf

    @cached_property
    def held(self) -> Array:
        """The entries that are fixed or on a bound."""
        region = self.objective.region
        return region.on_limit(self.x) if region else np.zeros(len(self.x), bool)

    @property
    def penalised(self) -> bool:
        region = self.objective.region
        return self.objective.l2 is not None or bool(region and region.l1.any())

    @property
    def rank(self) -> int | None:
        """How many parameters the data determine, if that is known."""
        if self.penalised or not self.fit.converged:
            return None
        if self.uncertainty and self.uncertainty.rank:
            return self.uncertainty.rank
        return None if self.fit.redundant else int((~self.held).sum())

    @cached_property
    @np.errstate(all="ignore")
    def anchored(self) -> Evidence:
        """The same with enough redundant entries held, where that can be done."""
        fit, objective, x = self.fit, self.objective, self.x
        if not (fit.redundant and self.uncertainty):
            return self
        involved = np.flatnonzero(np.isnan(self.stderr) & ~self.held)
        if not (found := len(involved) and anchors_of(objective, x, involved)):
            return self
        anchors, flat, curvatures = found
        held = np.isin(np.arange(len(x)), anchors)
        objective = replace(
            objective, region=runtime.holding(objective.region, held, x)
        )
        minimum = _Minimum(x, True, None, _record(fit).smooth)
        uncertainty = runtime.covariance_of(objective, minimum, self.settings)
        free = ~(held | self.held)
        known = np.isfinite(uncertainty.variances)  # Clusters may leave some unknown.
        if uncertainty.rank != free.sum() or not known.any():
            return self
        flat *= np.sqrt(np.min((uncertainty.variances * curvatures)[known]))
        return replace(self, objective=objective, uncertainty=uncertainty, flat=flat)

    @property
    def counted(self) -> Evidence:
        """The same, anchored if its parameters cannot otherwise be counted."""
        return self.anchored if self.rank is None and not self.penalised else self

    @property
    def rows(self) -> int:
        """How many rows count."""
        return (self.uncertainty and self.uncertainty.rows) or self.fit.rows

    @cached_property
    @np.errstate(all="ignore")
    def has_plain_target(self) -> bool:
        """Whether the target is one number a row, as the prediction is."""
        last, point = self.model.data[-1], self.objective.at(self.x)
        if last.name != "y" or last.shape or last.predicts:
            return False
        row = self.objective.rows.sample(1)
        return np.ndim(row.reduce(partial(runtime.by_row.predicted, point))) <= 1

    def total(self, by_block: Callable[[Rows], Any]) -> Any:
        """Add up a function of the blocks of a plain target."""
        task = partial(_of_rows, by_block, self.objective.at(self.x))
        return self.objective.rows.reduce(task)


def _here(given: Any) -> Any:
    """Bring a Dask collection's rows into this process."""
    return given.compute() if hasattr(type(given), "__dask_graph__") else given


def _record(fit: Any) -> Any:
    return getattr(fit, "_record", runtime.UNRECORDED)


def _of_rows(by_block: Callable[[Rows], Any], point: Any, block: runtime.Block) -> Any:
    return by_block(rows_of(point, block))


def rows_of(point: Any, block: runtime.Block) -> Rows:
    model = point.layout.model
    named = dict(zip((c.name for c in model.data), block.data, strict=True))
    yhat = np.broadcast_to(runtime.by_row.predicted(point, block), block.weight.shape)
    trials = named.get("trials", 1.0) if model.family == "binomial" else 1.0
    return Rows(named["y"], yhat, block.weight, trials)


def flat(params: Any) -> Array:
    """Return the entries of a trainer's `Params`, in order."""
    return np.concatenate([np.ravel(params[name]) for name in params])


def evidence_of(
    fit: Any, data: Sequence[Any], named: Mapping[str, Any], *, stderr: bool = True
) -> Evidence:
    """Read a fit's data again, given as it was to `fit`.

    Args:
        stderr: Compute standard errors, if the fit has none.
    """
    trainer: Any = sys.modules[type(fit.params).__module__]
    if not isinstance(fit, runtime.Fit):  # A generated folder has its own runtime.
        trainer = derive.build(trainer.SPEC)
    model, record = trainer._MODEL, _record(fit)
    given = inspect.signature(trainer.fit).bind(*data, **named).arguments
    again = {n: _here(v) for n, v in given.get("options", {}).items() if v is not None}
    for name in again.keys() - BY_ROW:
        raise InputError(f"give only the data of the fit, and not {name}=")
    columns: Sequence[Any] = [_here(given[column.name]) for column in model.data]
    first = {name: _here(value) for name, value in record.options.items()}
    fitting = ((), np.shape(columns[-1])[:1])  # Other rows have other weights.
    kept = {n: v for n, v in first.items() if np.shape(v)[:1] in fitting}
    settings = runtime.settings_of({}, kept | again)
    columns = runtime.observed(model, columns, settings)
    constants = [fit.constants[name] for name in model.constants]
    problem = runtime.read(
        model, columns, constants, settings.sample_weight, vars(fit.params), lazily=True
    )
    fresh = record.uncertainty is None or bool(again.keys() - record.options.keys())
    return evidence_on(fit, problem, settings, stderr=stderr and fresh)


@np.errstate(all="ignore")
def evidence_on(
    fit: Any, problem: runtime.Problem[Any], settings: runtime.Settings, *, stderr: bool
) -> Evidence:
    """Join a fit to its rows, wherever they are."""
    x, record = flat(fit.params), _record(fit)
    region = runtime.Region(*record.corners) if record.corners else None
    objective = runtime.Objective(
        problem.layout, problem.rows, problem.constants, region, record.l2
    )
    loss = objective.value(x) - objective.penalty(x)
    same = isclose(loss, fit.loss, rel_tol=1e-6, abs_tol=_rounding(objective, x))
    mismatch, uncertainty = "", record.uncertainty
    if fit.converged and not (same and problem.rows.count == fit.rows):
        problem.rows.check()
        mismatch = (
            f"these {problem.rows.count} rows have the loss {loss:.7g}, and the fit "
            f"had {fit.loss:.7g} on {fit.rows}; give the data and weights of the fit"
        )
    elif stderr and runtime.within_reach(objective):
        minimum = _Minimum(x, fit.converged, record.involved, record.smooth)
        uncertainty = runtime.covariance_of(objective, minimum, settings)
    return Evidence(fit, problem, objective, settings, uncertainty, mismatch)


def _rounding(objective: runtime.Objective, x: Array) -> float:
    """Return how far rounding may move the loss, which is all of an exact fit's."""
    near = objective.sample(1000)
    return abs(near.value(x * (1 + 1e-10) + 1e-100) - near.value(x))
