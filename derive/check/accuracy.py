"""The accuracy report: how many digits a module keeps at the edges of its domain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from math import inf, isfinite, log10
from types import ModuleType
from typing import Any

import numpy as np

from derive.check.readings import Public
from derive.check.report import Check, counted, indexed, raised, written
from derive.check.space import Point, Sample, Space
from derive.check.survey import is_special
from derive.language.declarations import Variable
from derive.language.differences import central_differences
from derive.language.precision import MOST_BITS, SLOW_BITS, Arithmetic, settle
from derive.language.reference import Evaluation, flatten

ACCURATE = 1e-12
_EPSILON = 2.0**-53
_DIGITS = 16
_SMALLEST = 1e-300  # below which floats themselves run out of digits
_CONDITION_MARGIN = 10
_COUNT = 1e6  # whole data below this are taken as exact
_EXTREMES = (1e-10, 40.0, -40.0, 1000.0, -1000.0, 1e-5, -1e-10, 1e8)
_EFFORT = 12_000  # operations, over the points and entries, at one precision
_MOST_ENTRIES = 3  # of the gradient, at each point
_SHOWN = 5


@dataclass(frozen=True)
class Edge:
    """A point, and the variables that make it an edge."""

    point: Point
    moved: tuple[str, ...]


@dataclass(frozen=True)
class _Loss:
    edge: Edge
    what: str
    found: float
    true: float
    error: float

    @property
    def digits(self) -> int:
        return round(min(_DIGITS, log10(self.error / _EPSILON)))


def accuracy(
    space: Space, module: ModuleType, samples: Sequence[Sample], work: int, second: bool
) -> Check:
    """Measure the loss, the prediction, the gradient, and with `second` the Hessian's
    diagonal."""
    name = space.problem.name
    entries = min(len(space.problem.parameters), _MOST_ENTRIES)
    edges = edge_points(space, samples[0].rows)[: max(4, _EFFORT // (work * entries))]
    measured, worst, losses = 0, 0.0, []
    for edge in edges:
        try:
            found = list(_measure(space, module, edge, second))
        except Exception as error:  # An edited module may raise anything.
            detail = f"{raised(error)}\nat {written(edge.point)}"
            return Check(name, "accuracy", False, None, detail)
        measured += bool(found)
        worst = max([worst, *(min(each.error, 1.0) for each in found)])
        losses += [each for each in found if each.error > ACCURATE]
    points = counted(measured, "edge point")
    lines = [f"12 digits or more at {points} (zeros, ties, extremes and bounds)"]
    if losses:
        affected = len({id(each.edge) for each in losses})
        lines = [f"digits are lost at {affected} of {points}", *_worst(losses)]
    return Check(name, "accuracy", True, worst, "\n".join(lines))


def _worst(losses: list[_Loss]) -> Iterator[str]:
    """Describe the worst loss for each variable that causes one."""
    by_cause: dict[str, _Loss] = {}
    for each in sorted(
        losses, key=lambda e: (e.error < inf, -e.digits, len(e.edge.moved))
    ):
        by_cause.setdefault(each.edge.moved[0], each)
    for each in list(by_cause.values())[:_SHOWN]:
        at = written({name: each.edge.point[name] for name in each.edge.moved})
        yield (
            f"{each.what} loses {each.digits} of {_DIGITS} digits at {at}: "
            f"{each.found:.16g} for {each.true:.16g}"
        )


def edge_points(space: Space, rows: Sequence[Point]) -> list[Edge]:
    """List edge points, so that any leading part of the list covers all variables."""
    problem, base = space.problem, rows[0]

    def edge(changes: Point) -> Edge:
        return Edge(base | changes, tuple(changes))

    targets: list[Point] = [{}]
    if problem.data and problem.data[-1].name == "y":
        y = problem.data[-1]
        labels = _allowed(space, y, y.symbol.values[:3] or (1.0, 0.0))
        targets = [{"y": label} for label in labels] + [{}] * (not y.symbol.values)
    by_variable = [
        [
            edge({each.name: value} | target)
            for value in _values(space, each, base[each.name])
            for target in (targets if each.name != "y" else [{}])
        ]
        for each in problem.parameters + problem.data
    ]
    zeros = {p.name: v for p in problem.parameters for v in _allowed(space, p, [0.0])}
    first = [edge(zeros | target) for target in targets if zeros]
    ties = [edge(changes) for changes in _ties(space, base)]
    mixed = chain.from_iterable(zip_longest(*by_variable))
    return first + ties + [each for each in mixed if each]


def _allowed(space: Space, variable: Variable, numbers: Sequence[float]) -> list[Any]:
    symbol, shape = variable.symbol, space.shape(variable)
    if variable.one_hot:
        return [np.eye(1, shape[0], k)[0] for k in (0, shape[0] - 1)]
    inside = (n for n in numbers if symbol.low <= n <= symbol.high and isfinite(n))
    return [np.full(shape, number) for number in dict.fromkeys(inside)]


def _values(space: Space, variable: Variable, usual: Any) -> Iterator[Any]:
    """Yield a variable's zero, bounds and extremes. An extreme is in one entry."""
    symbol = variable.symbol
    if symbol.values:
        return
    yield from _allowed(space, variable, [0.0, symbol.low, symbol.high])
    near = [
        b + s * 1e-10 * abs(b) for b, s in ((symbol.low, 1), (symbol.high, -1)) if b
    ]
    for value in _allowed(space, variable, [*near, *_EXTREMES]):
        value.flat[1:] = usual.flat[1:]
        yield value


def _ties(space: Space, base: Point) -> Iterator[Point]:
    """Yield targets that the prediction meets, or nearly."""
    y = next((each for each in space.problem.data if each.name == "y"), None)
    if y and y.symbol.axes == space.problem.yhat.symbol.axes and not y.symbol.values:
        evaluation = Evaluation(space.problem, base, Arithmetic(96))
        yhat = np.array(evaluation.named("yhat"), float)
        for offset in (0, 1e-3, 1e-7):
            yield {"y": space.inside(y, yhat * (1 + offset))}


def _measure(
    space: Space, module: ModuleType, edge: Edge, second: bool
) -> Iterator[_Loss]:
    """Yield the error of each quantity that exists and is well conditioned here."""
    places = space.split(np.arange(space.flat(edge.point).size))
    names = sorted(
        space.random.permutation(list(places)), key=lambda n: n not in edge.moved
    )
    chosen = {
        indexed(name, 0, places[name].shape): int(places[name].flat[0])
        for name in names[:_MOST_ENTRIES]
    }
    entries = list(chosen.values())
    truths = _truths(space, edge.point, entries)
    if truths[0] is None:
        return
    public = Public(space, module, Sample([edge.point], np.ones(1)))
    both = public.loss_and_gradient()
    hessian = public.hessian().hessian if second else None
    assert both.gradient is not None
    losses = (public.loss().loss, both.loss)
    found = {
        "the loss": max(losses, key=lambda loss: _error(loss, truths[0])),
        "yhat": public.predict().flat[0],
    }
    for place, (label, entry) in enumerate(chosen.items()):
        found[f"dE/d{label}"] = both.gradient[entry]
        if callable(hessian):
            unit = np.eye(1, both.gradient.size, entry)[0]
            found[f"d2E/d{label}2"] = hessian(unit)[entry]
        elif hessian is not None:
            found[f"d2E/d{label}2"] = hessian[entry, entry]
        else:
            found[f"d2E/d{label}2"] = truths[3 + 2 * place] = None
    errors = list(map(_error, found.values(), truths))
    conditions = [0.0] * len(errors)
    for rounded in _rounded(space, edge.point):
        if all(map(_is_explained, errors, conditions)):
            break
        nearby = _truths(space, rounded, entries)
        conditions = list(map(max, conditions, map(_error, nearby, truths)))
    for (what, value), true, error, condition in zip(
        found.items(), truths, errors, conditions, strict=True
    ):
        excused = error > ACCURATE and _is_explained(error, condition)
        if true is not None and not excused:
            yield _Loss(edge, what, value, true, error)


def _error(found: Any, true: float | None) -> float:
    """Return the relative error; the absolute one where the truth is 0."""
    if true is None:
        return 0.0
    if found is None or not isfinite(found):
        return inf
    return float(abs(found - true) / (max(abs(true), _SMALLEST) if true else 1))


def _is_explained(error: float, condition: float) -> bool:
    return error <= max(ACCURATE, _CONDITION_MARGIN * condition)


def _rounded(space: Space, point: Point) -> Iterator[Point]:
    """Move the inputs by a few last places, except for labels, counts and bounds.

    Each move is made both ways, so that one of them crosses a tie.
    """
    for _ in range(2):
        moves = {}
        for each in space.problem.parameters + space.problem.data:
            value, symbol = point[each.name], each.symbol
            exact = (value == 0) | (value == symbol.low) | (value == symbol.high)
            exact |= symbol.rows & (value == np.round(value)) & (abs(value) < _COUNT)
            places = space.random.choice([-4, -1, 1, 4], value.shape)
            moves[each.name] = np.where(exact, 0, places * np.spacing(value))
        for side in (1, -1):
            yield point | {n: np.array(point[n] + side * m) for n, m in moves.items()}


def _truths(space: Space, point: Point, entries: list[int]) -> list[float | None]:
    """Return the loss, yhat's first entry, and two derivatives by each entry.

    None stands for a value that does not exist or does not fit a float.
    """
    problem, flat = space.problem, space.flat(point)
    nodes = (node for step in problem.steps for node in step.formula.tree.walk())
    special = any(node.kind == "call" and is_special(node.text) for node in nodes)
    most_bits = SLOW_BITS if special else MOST_BITS

    def values(arithmetic: Arithmetic) -> list[Any]:
        evaluation = Evaluation(problem, point, arithmetic)
        return [evaluation.error(), flatten(evaluation.named("yhat"))[0]]

    def derivatives(entry: int) -> list[Any]:
        kinked = False

        def differences(arithmetic: Arithmetic) -> list[Any]:
            nonlocal kinked
            branches = []

            def error(step: Any) -> Any:
                moved = flat.astype(object)
                moved[entry] += step
                at = Evaluation(problem, point | space.split(moved), arithmetic)
                value = at.error()
                branches.append(at.branches)
                return value

            found = central_differences(error, arithmetic, abs(flat[entry]) or 1)
            kinked = not branches[0] == branches[1] == branches[2]
            return [found.slope, found.curvature]

        first, second = settle(differences, most_bits)
        # On a branch the slope exists only if it does not jump, and the curvature may
        # be that of either side.
        return [None if second is None else first, None] if kinked else [first, second]

    found = settle(values, most_bits)
    for entry in entries:
        found += [None, None] if found[0] is None else derivatives(entry)
    return [float(v) if v is not None and isfinite(float(v)) else None for v in found]
