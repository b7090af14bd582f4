"""Where a right gradient function breaks down: at zeros, ties, extremes and bounds."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.check import Check
from derive.check.accuracy import edge_points
from derive.check.report import counted, indexed, written
from derive.language.precision import SLOW_BITS, Arithmetic, settle
from derive.language.quantities import Expr, Quantity
from derive.language.reference import Evaluation
from derive.notation import derivative_label
from derive.user_code.batch import Batch
from derive.user_code.calling import Caller, CodeError, file_of

_MOST_EDGES, _MOST_CONFIRMED = 120, 40
_EFFORT = 20_000  # entries of the variables, over all edge points
_GROSS = 1e-3  # A smaller error may be no more than the point's own conditioning.


@dataclass(frozen=True)
class _Trouble:
    """Something amiss at a point, if the derivative exists there.

    Attributes:
        kind: One of each is reported.
        found: The code's value for an entry, if that is what is amiss.
    """

    kind: str
    symbol: Quantity
    entry: int = 0
    found: float | None = None
    cause: str = ""


def at_edges(caller: Caller, slopes: Mapping[Quantity, Expr], usual: Batch) -> Check:
    """Report the mildest point at which each kind of trouble shows. None fails it."""
    space = usual.space
    most = min(_MOST_EDGES, max(4, _EFFORT // space.entries))
    edges = edge_points(space, usual.points)[:most]
    edges.sort(key=lambda edge: max(abs(edge.point[n]).max() for n in edge.moved))
    lines: dict[str, str] = {}
    tries = 0
    for edge in edges:
        batch = replace(usual, points=[edge.point])
        trouble = next(_troubles(caller, slopes, batch), None)
        if trouble and trouble.kind not in lines and tries < _MOST_CONFIRMED:
            tries += 1
            if said := _confirmed(trouble, slopes, batch):
                at = written({name: edge.point[name] for name in edge.moved})
                lines[trouble.kind] = f"At {at}, {said}"
    points = counted(len(edges), "edge point")
    first = f"no overflow or error at {points} (zeros, ties, extremes and bounds)"
    if lines:
        first = f"{caller.name} is right, but floats let it down at some of {points}"
    detail = "\n".join([first, *lines.values()])
    return Check(caller.problem.name, "code at the edges", True, None, detail)


def _troubles(
    caller: Caller, slopes: Mapping[Quantity, Expr], batch: Batch
) -> Iterator[_Trouble]:
    """Yield what seems amiss, the worst first."""
    first = next(iter(slopes))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with np.errstate(all="warn", under="ignore"):
                result = caller(batch.argument)
        except CodeError as error:
            result, failure = {}, str(error)
    if not result:
        yield _Trouble("error", first, cause=failure)
        return
    own = file_of(caller.function)
    causes = [
        f"{each.message}" + f", at line {each.lineno}" * (each.filename == own)
        for each in caught
        if issubclass(each.category, RuntimeWarning)
    ]
    cause = causes[0] if causes else ""
    for symbol, truth in slopes.items():
        entries, true = batch.entries(symbol), batch.mean(truth, symbol)
        found = np.resize(result[symbol.name], batch.shape(symbol)).ravel()[entries]
        for kind, amiss in (
            ("not finite", ~np.isfinite(found)),
            ("wrong", abs(found - true) > _GROSS * max(1, abs(true).max())),
        ):
            for i in np.flatnonzero(amiss)[:1]:
                yield _Trouble(kind, symbol, entries[i], found[i], cause)
    if cause:
        yield _Trouble("warning", first, cause=cause)


def _confirmed(
    trouble: _Trouble, slopes: Mapping[Quantity, Expr], batch: Batch
) -> str | None:
    """Describe a trouble, unless the formula itself has no value or no slope there."""
    problem, symbol = batch.problem, trouble.symbol
    kinked = False

    def compute(arithmetic: Arithmetic) -> list[Any]:
        nonlocal kinked
        typed = Evaluation(problem, batch.points[0], arithmetic)
        [numbers] = replace(batch, arithmetic=arithmetic).exact
        value = numbers.at(slopes[symbol], batch.place(symbol, trouble.entry))
        error, kinked = typed.error(), 0 in typed.branches
        return [error, arithmetic.mp.nan if value is None else value]

    settled = settle(compute, SLOW_BITS)
    if None in settled or not np.isfinite(np.array(settled, float)).all():
        return None
    true = float(settled[1])
    if trouble.kind == "warning":
        return f"the result is right, but NumPy warns: {trouble.cause}."
    if trouble.found is None:
        return f"{trouble.cause}."
    agrees = abs(trouble.found - true) <= _GROSS * max(1, abs(true))
    if agrees or (kinked and trouble.kind == "wrong"):
        return None
    label = derivative_label("E", [symbol.name])
    what = indexed(label, trouble.entry, batch.shape(symbol))
    cause = f" ({trouble.cause})" if trouble.cause else ""
    return f"{what} is {true:.6g}, and the code gives {trouble.found:.6g}{cause}."
