"""The user's function against the derived gradient, at ordinary points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from math import inf

import numpy as np

from derive.check import Check
from derive.check.report import counted, indexed
from derive.check.sampling import Sampler
from derive.check.space import Array, Space
from derive.check.suite import MOST_ENTRIES
from derive.errors import CheckError, InputError
from derive.language import Problem
from derive.language.quantities import Expr, Quantity
from derive.notation import Notation, derivative_label, with_predictors_named
from derive.proof.derivatives import slope
from derive.proof.report import glossary
from derive.user_code.batch import Batch
from derive.user_code.calling import Caller, CodeError, Function
from derive.user_code.edges import at_edges
from derive.user_code.slips import Evidence, diagnose

# All differ, and none is 2, so that a wrong factor says where it came from.
_LENGTHS, _COUNTS = (3, 4, 6, 7), (5, 11)
_TOLERANCE, _SINGLE_TOLERANCE = 1e-6, 1e-3  # relative; the second is for float32
_SMALL_SHARE = 1e-3  # of the largest entry, below which an entry may be mostly rounding


@np.errstate(all="ignore")
def check_code(problem: Problem, function: Function) -> list[Check]:
    """Compare a function with the gradient of the mean loss, and name its slips."""
    named = with_predictors_named(problem)
    caller = Caller(named, function)
    slopes = {each.symbol: slope(named, each.symbol) for each in named.parameters}
    trial = Trial(caller, slopes, _batches(problem, caller, _LENGTHS))
    if not trial.runs and any(each.one_hot for each in problem.data):
        batches = [replace(batch, numbered=True) for batch in trial.batches]
        numbered = replace(trial, batches=batches)
        trial = numbered if numbered.runs else trial
    if not trial.runs and _is_one_row(problem):
        by_row = trial.by_single_rows()
        trial = by_row if by_row.runs else trial
    if faults := list(trial.faults()):
        if not trial.runs:
            faults[0] = _with_equal_axes(problem, trial, faults[0])
        return [
            replace(each, detail=_defined(problem, named, each.detail))
            for each in faults
        ]
    points = counted(sum(len(batch.points) for batch in trial.batches), "point")
    alone = "" if trial.batches[0].count or not problem.data else ", one row at a time"
    worst = max(trial.error(symbol) for symbol in slopes)
    within = f"to {worst:.0e}" if worst else "exactly"
    detail = f"{caller.name} matches the derived gradient {within} at {points}{alone}"
    agreed = Check(problem.name, "code", True, worst, detail)
    return [agreed, at_edges(caller, slopes, trial.batches[0])]


def _batches(problem: Problem, caller: Caller, lengths: Sequence[int]) -> list[Batch]:
    space = Space(problem, lengths)
    if space.entries > MOST_ENTRIES:
        raise InputError(f"code can be checked on {MOST_ENTRIES} entries at most")
    try:
        samples = Sampler(space).samples()
    except CheckError as error:
        raise InputError(f"the code cannot be checked: {error}") from None
    batches = []
    for sample, count in zip(samples, cycle(_COUNTS), strict=False):
        batch = Batch(caller.problem, space, sample.rows, count)
        for each in problem.constants:  # What the code does not ask for, it has fixed.
            if each.name not in (*caller.wanted.values(), *space.sizes):
                batch = batch.changed(each.name, [each.value])
        if all(row.at(problem.error.symbol) is not None for row in batch.exact):
            batches.append(batch)
    return batches


def _is_one_row(problem: Problem) -> bool:
    """Tell a spec whose author may think of its data as whole, and not as a row."""
    ranks = [len(each.symbol.axes) for each in problem.data]
    return 2 in ranks or (problem.bare and 0 not in ranks)


def _with_equal_axes(problem: Problem, trial: "Trial", fault: Check) -> Check:
    """Look behind an error of shapes, which is how a missing transpose first shows."""
    if len(set(trial.batches[0].space.sizes.values())) < 2:
        return fault
    square = replace(trial, batches=_batches(problem, trial.caller, _LENGTHS[:1]))
    wrong = [s for s in trial.slopes if square.runs and square.is_wrong(s)]
    lines = [
        f"With all axes of one length it runs, and {_label(symbol)} is wrong. {slip}"
        for symbol in wrong[:1]
        if (slip := square.slip(symbol))
    ]
    return replace(fault, detail="\n".join([fault.detail, *lines]))


def _defined(problem: Problem, named: Problem, detail: str) -> str:
    return "\n".join([detail, *glossary(problem, named, [detail])])


def _label(symbol: Quantity) -> str:
    return derivative_label("E", [symbol.name])


@dataclass(frozen=True)
class Trial:
    """The function's results on some batches, beside the derived gradient."""

    caller: Caller
    slopes: Mapping[Quantity, Expr]
    batches: Sequence[Batch]

    def by_single_rows(self) -> "Trial":
        batches = [
            replace(batch, points=[point], count=None)
            for batch in self.batches
            for point in batch.points
        ]
        return replace(self, batches=batches)

    @cached_property
    def results(self) -> list[dict[str, Array]] | CodeError:
        try:
            return [self.caller(batch.argument) for batch in self.batches]
        except CodeError as error:
            return error

    @property
    def runs(self) -> bool:
        """Say whether it returns arrays of the right shapes."""
        return not isinstance(self.results, CodeError) and all(
            map(self._is_shaped, self.slopes)
        )

    def found(self, symbol: Quantity) -> list[Array]:
        assert not isinstance(self.results, CodeError)
        return [result[symbol.name] for result in self.results]

    def faults(self) -> Iterator[Check]:
        model = self.caller.problem.name
        if isinstance(self.results, CodeError):
            yield Check(model, "code", False, None, f"{self.results}\n{self._given()}")
            return
        text = Notation(self.caller.problem).text
        for symbol, truth in self.slopes.items():
            error = None
            if not self._is_shaped(symbol):
                lines = list(self._wrong_shape(symbol))
            elif self.is_wrong(symbol):
                slip = self.slip(symbol) or "It is not the derived gradient."
                lines, error = [slip, *self._witness(symbol)], self.error(symbol)
            else:
                continue
            by_rows = self.batches[0].count and self.caller.problem.data
            mean = "the mean over the rows of " if by_rows else ""
            lines.append(f"Right: {mean}{text(truth)}")
            name, finite = f"code dE/d{symbol.name}", None if error == inf else error
            yield Check(model, name, False, finite, "\n".join(lines))

    def is_wrong(self, symbol: Quantity) -> bool:
        return self.error(symbol) > self._tolerance

    def error(self, symbol: Quantity) -> float:
        return float(max(errors.max() for errors in self._errors(symbol)))

    def slip(self, symbol: Quantity) -> str | None:
        found = self.found(symbol)
        evidence = Evidence(self.slopes, symbol, self.batches, found, self._tolerance)
        return diagnose(evidence) or self._for_labels(symbol)

    @cached_property
    def _tolerance(self) -> float:
        sizes = (self.found(symbol)[0].itemsize for symbol in self.slopes)
        return _SINGLE_TOLERANCE if min(sizes) < 8 else _TOLERANCE

    def _errors(self, symbol: Quantity) -> Iterator[Array]:
        """Yield each entry's error, relative to its size before the rows cancel."""
        for batch, found in zip(self.batches, self.found(symbol), strict=True):
            rows = batch.by_row(self.slopes[symbol], symbol)
            sizes = abs(rows).mean(axis=0)
            # An entry that is exactly 0 may be a difference of numbers of about 1.
            sizes = sizes + _SMALL_SHARE * (sizes.max() or 1)
            gaps = abs(found.ravel()[batch.entries(symbol)] - rows.mean(axis=0))
            errors = np.nan_to_num(gaps / sizes, nan=inf, posinf=inf)
            yield np.where(np.isfinite(sizes), errors, 0)

    def _witness(self, symbol: Quantity) -> Iterator[str]:
        cases = zip(self.batches, self.found(symbol), self._errors(symbol), strict=True)
        batch, found, errors = next(c for c in cases if c[2].max() > self._tolerance)
        true = batch.mean(self.slopes[symbol], symbol)[errors.argmax()]
        entry = batch.entries(symbol)[errors.argmax()]
        digits = 6 if errors.max() > 1e-4 else 10
        what = indexed(_label(symbol), entry, batch.shape(symbol))
        rows = f"On {batch.count} rows, " if batch.count and batch.problem.data else ""
        yield (
            f"{rows}{what} is {true:.{digits}g}, and the code gives "
            f"{found.flat[entry]:.{digits}g}."
        )

    def _for_labels(self, symbol: Quantity) -> str | None:
        y = self.caller.problem.symbols.get("y")
        if y is None or y.role != "data" or y.values or y.low > 0 or y.high < 1:
            return None
        for batch, errors in zip(self.batches, self._errors(symbol), strict=True):
            has_labels = all(np.isin(row["y"], (0, 1)).all() for row in batch.points)
            if errors.max() <= self._tolerance and not has_labels:
                return None  # It is right for some other y, so y is not the cause.
        labels = [np.full(self.batches[0].shape(y), value) for value in (0, 1)]
        labelled = replace(self, batches=[b.changed("y", labels) for b in self.batches])
        if labelled.runs and not labelled.is_wrong(symbol):
            return "It holds if y is 0 or 1; to assume so, declare values = [0, 1]."
        return None

    def _is_shaped(self, symbol: Quantity) -> bool:
        """Axes of length 1 do not count, as code often keeps a vector as a column."""
        wanted = np.empty(self.batches[0].shape(symbol)).squeeze().shape
        return all(each.squeeze().shape == wanted for each in self.found(symbol))

    def _wrong_shape(self, symbol: Quantity) -> Iterator[str]:
        batch, found = self.batches[0], self.found(symbol)[0]
        shape = batch.shape(symbol)
        yield f"Its shape is {found.shape}, and {symbol.name} has the shape {shape}."
        squeezed = found.squeeze().shape
        if squeezed == shape[::-1]:
            yield "It is transposed."
        elif batch.count in squeezed:
            yield "It still has an axis of rows; take the mean along it."
        elif any(squeezed == batch.shape(other) for other in self.slopes):
            yield "Another parameter has that shape; check the order of the results."
        elif len(squeezed) < len(shape):
            yield "A sum or a mean has taken in an axis besides that of the rows."

    def _given(self) -> str:
        batch, symbols = self.batches[0], self.caller.problem.symbols
        shapes = [
            f"{argument} of shape {np.shape(batch.argument(name))}"
            for argument, name in self.caller.wanted.items()
            if name in symbols
        ]
        return f"It was given {', '.join(shapes)}; rows are on the first axis."
