"""What a fit returns, or raises."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, nan
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from .model import Array, P
from .parameters import identifier, spoken

if TYPE_CHECKING:
    from .layout import Layout

PRINTED = 60  # estimates; a longer table loses its middle


@dataclass(eq=False, repr=False)
class History(Generic[P]):
    """The loss and the parameters after each epoch or iteration."""

    _layout: "Layout[P]"
    _classes: tuple[Any, ...] | None
    _start: Array
    _losses: Sequence[float]
    _points: Sequence[Array]

    @cached_property
    def start(self) -> P:
        """The parameters before the first."""
        return self._layout.params(self._start, self._classes)

    @cached_property
    def loss(self) -> Array:
        """The loss after each."""
        return np.array(self._losses)

    @cached_property
    def params(self) -> tuple[P, ...]:
        """The parameters after each, or after the last few of a very long fit."""
        return tuple(
            self._layout.params(point, self._classes) for point in self._points
        )

    def __repr__(self) -> str:
        return f"History(loss={self.loss!r})"


@dataclass(frozen=True)
class Attempt:
    """One run of a solver.

    Attributes:
        method: The solver's name.
        iterations: Its epochs or iterations.
        passes: How often it went over the rows.
        loss: Where it ended, with the penalties.
        outcome: Why it ended.
    """

    method: str
    iterations: int
    passes: int
    loss: float
    outcome: str


@dataclass(frozen=True)
class Uncertainty:
    """How far the estimates would move if the data were drawn again.

    Attributes:
        variances, covariance: NaN where there is none. The matrix is None if it would
            be too large.
        kind: How it was found, or why it was not.
        rank: How many parameters the data determine.
        rows: How many rows count.
        df: The degrees of freedom of t; infinite if no scale is estimated.
        scale: The variance of the summed gradient over the summed curvature, where
            the loss sets that: 1 for a likelihood. Otherwise NaN.
        root: For a small model, R such that the covariance is R'R. It keeps the
            digits that the matrix loses where estimates are strongly correlated.
    """

    variances: Array
    covariance: Array | None
    kind: str
    rank: int = 0
    rows: int = 0
    df: float = inf
    scale: float = nan
    root: Array | None = None


@dataclass(frozen=True)
class Record:
    """What a summary needs of a fit, besides its estimates and its data.

    Attributes:
        options: Those that describe the rows and their errors, as they were given.
        corners: The low limit, the high limit and the weight of `l1` for each entry.
        l2: Its weight for each entry.
        involved: The entries that the data does not determine.
        smooth: The minimum is on no kink.
    """

    options: Mapping[str, Any]
    corners: tuple[Array, Array, Array] | None = None
    l2: Array | None = None
    involved: Array | None = None
    smooth: bool = True
    uncertainty: Uncertainty | None = None


UNRECORDED = Record({})


@dataclass(eq=False, repr=False)
class Fit(Generic[P]):
    """The outcome of `fit`.

    Attributes:
        params: The estimates.
        loss: The weighted mean error there, without the penalties.
        objective: What was minimised: the loss with the penalties.
        converged: Whether `params` was shown to be a minimum.
        message: Why the fit stopped, and what else there is to know.
        method: The method that ran.
        iterations: Its epochs or iterations.
        rows: How many rows counted.
        history: The loss and parameters on the way.
        constants: The constants that the fit used.
        classes: The order of the classes, if the target was given as labels.
        redundant: Estimates that the data does not determine, such as "w[2]".
        at_bounds: Estimates that ended on a bound.
        stderr: With `stderr=True`, standard errors: NaN where there is none.
        covariance: Their matrix, over the parameters flattened in order; None for
            more than 4,000.
        stderr_kind: How they were found, and what the weights were taken to mean.
        learning_rate: The rate of `gd`, `sgd` or `adam`.
        attempts: Each run of a solver, in order.
        passes: How often the whole fit went over the rows, its search included.
        rivals: Other solutions that fit as well.
    """

    _layout: "Layout[P]"
    params: P
    loss: float
    objective: float
    converged: bool
    message: str
    method: str
    iterations: int
    rows: int
    history: History[P]
    constants: Mapping[str, float]
    classes: tuple[Any, ...] | None = None
    redundant: tuple[str, ...] = ()
    at_bounds: tuple[str, ...] = ()
    stderr: P | None = None
    covariance: Array | None = None
    stderr_kind: str | None = None
    learning_rate: float | None = None
    attempts: tuple[Attempt, ...] = ()
    passes: int = 0
    rivals: tuple[P, ...] = ()
    _fixed: tuple[str, ...] = ()
    _record: Record = UNRECORDED
    _headings: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    def predict(self, /, *data: Any, **named: Any) -> Array:
        """Return the prediction for new data, with the constants of the fit."""
        model = self._layout.model
        named = {identifier(name): value for name, value in named.items()}
        inputs = [column.name for column in model.data if column.predicts]
        if self._layout.naming is None:  # Only the first release matched by place.
            for name, given in (*zip(inputs, data, strict=False), *named.items()):
                _check_headings(name, self._headings.get(name), given)
        return np.asarray(
            model.public_predict(self.params, *data, **{**self.constants, **named})
        )

    def __repr__(self) -> str:
        layout = self._layout
        columns = [("estimate", self.params), ("stderr", self.stderr)]
        flats = {
            title: layout.join([params[name] for name in layout.names])
            for title, params in columns
            if params is not None
        }
        notes = dict.fromkeys(self.redundant, "not identified")
        notes |= dict.fromkeys(self.at_bounds, "on a bound")
        notes |= dict.fromkeys(self._fixed, "fixed")
        table = [["", *flats, ""]]
        for entry in range(layout.size):
            if entry < PRINTED // 2 or entry >= layout.size - PRINTED // 2:
                label = layout.label(entry)
                note = notes.get(label) or notes.get(label.partition("[")[0], "")
                table.append([label, *(_shown(f[entry]) for f in flats.values()), note])
            elif entry == PRINTED // 2:
                table.append(["..."] * (len(flats) + 1) + [""])
        width = max(len(row[0]) for row in table)
        lines = []
        for label, *cells, note in table:
            figures = "".join(f"{cell:>15}" for cell in cells)
            lines.append(f"{label:<{width}}{figures}  {note}".rstrip())
        head = f"{self.message}\nloss {self.loss:.10g} on {self.rows} rows"
        if self.objective != self.loss:
            head += f"; {self.objective:.10g} with the penalty"
        foot = [f"standard errors: {self.stderr_kind}"] if self.stderr_kind else []
        return "\n".join([head, *lines, *foot])


class FitError(RuntimeError):
    """A fit diverged or did not converge. `fit` is its last good state, if any."""

    def __init__(self, message: str, fit: "Fit[Any] | None" = None) -> None:
        super().__init__(message)
        self.fit = fit

    @property
    def params(self) -> Any:
        """The last good parameters."""
        return None if self.fit is None else self.fit.params


def _shown(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.7g}"


def _check_headings(name: str, fitted: tuple[Any, ...] | None, given: Any) -> None:
    """Refuse a frame whose columns would meet the wrong parameters."""
    if fitted and hasattr(given, "columns") and tuple(given.columns) != fitted:
        raise ValueError(
            f"{spoken(name)} has the columns {list(given.columns)}, and the fit had "
            f"{list(fitted)}; select those, in that order"
        )
