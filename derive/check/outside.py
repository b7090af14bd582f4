"""Points outside the formula's domain, at which a module must give no number."""

from collections.abc import Iterator, Sequence
from math import isfinite

import numpy as np

from derive.check.compare import Outcome
from derive.check.readings import Kernels, Public
from derive.check.space import Point, Sample, Space
from derive.check.survey import survey
from derive.language.precision import Arithmetic
from derive.language.reference import Evaluation
from derive.language.syntax import Node

_EFFORT = 3_000  # operations, over all the points that are tried
_DRAWS = 8
_MOST_SAMPLES = 8


def outside_samples(space: Space, rows: Sequence[Point], work: int) -> list[Sample]:
    """Find a point for each set of operations that can leave their domains together."""
    found: dict[frozenset[Node], Sample] = {}
    tries = range(max(_DRAWS, _EFFORT // work))
    for _, point in zip(tries, _candidates(space, rows), strict=False):
        if causes := survey(space.problem, point).outside:
            found.setdefault(causes, Sample([point], np.ones(1)))
    # One operation alone says most, since no other can make the NaN in its place.
    return [found[causes] for causes in sorted(found, key=len)[:_MOST_SAMPLES]]


def _candidates(space: Space, rows: Sequence[Point]) -> Iterator[Point]:
    """Move one variable of a valid row at a time, and then draw all afresh."""
    problem = space.problem
    movable = [v for v in problem.parameters + problem.data if not v.symbol.values]
    for turn, factor in enumerate((-1.0, 9.0, -9.0, 0.11)):
        row = rows[turn % len(rows)]
        for each in movable:
            yield row | {each.name: space.inside(each, factor * row[each.name])}
        for _ in range(_DRAWS // 4):
            yield space.point(as_declared=False, positive=False)


def outside_outcomes(public: Public, *, kernels: bool) -> Iterator[Outcome]:
    """Ask each function for its value at one such point."""
    space, [point] = public.space, public.sample.rows
    losses = {"loss": public.loss(), "loss_and_gradient": public.loss_and_gradient()}
    if kernels:
        inner = Kernels(public)
        losses["the curvature kernel"] = inner.curvature()
        if inner.model.residuals:
            losses["the residuals kernel"] = inner.residuals()
    found = {name: reading.loss for name, reading in losses.items()}
    yhat = Evaluation(space.problem, point, Arithmetic(96)).named("yhat")
    undefined = np.isnan(np.array(yhat, float))
    for value in public.predict().reshape(undefined.shape)[undefined]:
        if isfinite(value):
            found["predict"] = value
    for name, value in found.items():
        if value is not None and isfinite(value):
            fault = f"{name} gives {value:.12g} where the formula is undefined"
            yield Outcome(None, fault)
    yield Outcome(0.0)
