"""How a fit ended, in words that name the cause and the remedy."""

from collections.abc import Sequence
from math import inf

import numpy as np

from .certificate.verdict import End, Verdict
from .data.blocks import Block
from .data.labels import LISTED, listed
from .derivatives.objective import SURVEYED, Objective
from .model import Array
from .options import DESCENTS
from .parameters import spoken
from .solvers.run import Run

GROWN = 1e4  # times its start: an entry that has run off
EXTREME = 1e100  # an entry that is well on its way out of the range of a float
FAR = 20  # times its range: an input so far from 0 makes exp(rate*input) extreme
LEVEL = 1e-9  # of the loss: a change that counts as none
BESIDE = 1e-6  # of an entry: a step over which a smooth slope changes in proportion
DIFFERENT = 1e-3  # the share by which a rival's entry must differ to be named


def undefined(objective: Objective, verdict: Verdict) -> str:
    """Say where the loss is not finite at the start."""
    objective.rows.check()
    row = objective.first_bad_row(verdict.x)
    where = "overflows" if row is None else f"is not finite in row {row}"
    remedy = "check that the data lies in the formula's domain, or give another start"
    shift = _far_input(objective)
    return f"the loss or a derivative of it {where} at the start; {shift or remedy}"


def describe(
    run: Run, verdict: Verdict, searched: int, passes: int, rivals: Sequence[Array]
) -> str:
    """Return a fit's message. The search for a start took `searched` iterations."""
    layout, losses = run.objective.layout, run.monitor.losses
    unit = "epoch" if run.method in DESCENTS else "iteration"
    count = f"{_counted(len(losses), unit)} of {run.method}"
    if run.method not in DESCENTS:
        before = searched + run.monitor.aside
        count += f" (and {before:,} to find a start; " if before else " ("
        count += f"{_counted(passes, 'pass')} over the data)"
    match verdict.end:
        case End.MINIMUM:
            said = f"converged after {count}"
            if verdict.involved is not None and verdict.involved.any():
                names = listed(layout.labels(verdict.involved))
                said += f"; redundant, so that other values fit as well: {names}"
            return said + "".join(_rival(run, verdict.x, rival) for rival in rivals[:1])
        case End.STOPPED:
            return f"stopped by the callback after {count}"
        case End.EPOCHS:
            rose = len(losses) > 1 and losses[-1] > losses[-2]
            return f"not converged after {count}" + "; the loss rose in the last" * rose
        case End.DIVERGED:
            return (
                f"{run.method} diverged by epoch {run.attempts[-1].iterations}; try "
                f"learning_rate={run.safe_rate:.2g}, or method='auto', which needs none"
            )
        case End.LIMIT:
            return (
                f"not converged after {count}; raise max_iterations, give another "
                "start, or add bounds or a penalty"
            )
    return _refusal(run.objective, verdict, run.start) or (
        f"stalled on a plateau or ridge after {count}; give another start, or add "
        "bounds or a penalty"
    )


def _counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{plural * (number != 1)}"


def _rival(run: Run, x: Array, rival: Array) -> str:
    entries = np.flatnonzero(
        abs(rival - x) > DIFFERENT * np.maximum(abs(rival), abs(x))
    )
    values = [f"{run.objective.layout.label(int(i))} = {rival[i]:.4g}" for i in entries]
    return f"; another solution fits as well, with {listed(values)}"


def _refusal(objective: Objective, verdict: Verdict, start: Array) -> str | None:
    """Name the cause of there being no minimum, if one can be seen."""
    layout, x, involved = objective.layout, verdict.x, verdict.involved
    if shift := _far_input(objective):
        extreme = layout.labels(
            (abs(x) > EXTREME) | ((x != 0) & (abs(x) < 1 / EXTREME))
        )
        who = listed(extreme or layout.labels(layout.spread("linear"))) or "a parameter"
        return f"no minimum was found: {who} would exceed the range of a float; {shift}"
    grown = (abs(x) > GROWN * abs(start)) & (start != 0) & ~layout.spread("linear")
    involved = grown if involved is None else involved | grown
    if not involved.any():
        return None
    if edge := _at_open_bounds(objective, x, involved):
        return (
            f"no minimum: the loss falls towards a bound of {listed(edge)} on which it "
            "is undefined; give bounds a little further in, or use a simpler model"
        )
    if layout.model.rounded is None and (pointed := _at_cusps(objective, x, involved)):
        return (
            f"stalled where the slope by {listed(pointed)} jumps, at a kink that "
            "cannot be rounded off; this may be the minimum, so smooth the formula "
            "there, as with sqrt(u + 1e-12) for sqrt(u), or fix what lies on the kink"
        )
    names = listed(layout.labels(involved))
    endless = verdict.end in (End.RUNAWAY, End.PLATEAU)
    if layout.model.classifies and (layout.one_port or layout.random) and endless:
        if objective.l2 is not None:
            return (
                "no minimum: the loss falls for ever as parameters that l2 leaves free "
                "grow; check that the target has rows of every class, or add bounds"
            )
        return (
            "no minimum: the classes are separable, wholly or in part, so the loss "
            f"falls for ever as these grow: {names}; add a penalty such as l2=1e-4, "
            "or bounds"
        )
    for parameter, where in zip(layout.model.parameters, layout.slices, strict=True):
        if parameter.identity and not parameter.symmetric and involved[where].any():
            return (
                f"no minimum here: these run off to infinity: {names}; if "
                f"{spoken(parameter.name)} is a covariance, declare it symmetric"
            )
    return (
        "no minimum here: the loss is on a plateau, or falls for ever as these run off "
        f"to infinity: {names}; the data may not fix them, so give another start or "
        "none, bounds or a penalty, or simplify the model"
    )


def _far_input(objective: Objective) -> str | None:
    """Say to shift an input that a rate multiplies, if it lies far from zero."""
    model = objective.layout.model
    located = {
        role.column for role in model.roles if role.kind in ("location", "threshold")
    }
    rates = {role.column for role in model.roles if role.kind in ("rate", "width")}
    for place, column in enumerate(model.data):
        if column.name in rates - located:

            def values(block: Block, place: int = place) -> list[Array]:
                return [block.data[place]]

            u = np.concatenate(
                objective.rows.sample(SURVEYED).reduce(values), axis=None
            )
            if abs(u).min() > FAR * np.ptp(u) > 0:
                name = spoken(column.name)
                return (
                    f"measure {name} from its first value, by writing "
                    f"({name} - {u.min():g}) for {name}"
                )
    return None


def _at_open_bounds(objective: Objective, x: Array, involved: Array) -> list[str]:
    """Return the entries whose loss falls towards a bound outside the domain."""
    region, value, names = objective.region, objective.value(x), []
    for limit in () if region is None else (region.low, region.high):
        for entry in np.flatnonzero(involved & np.isfinite(limit))[:LISTED]:
            on, nearer, away = (
                objective.value_and_gradient(
                    np.where(np.arange(len(x)) == entry, limit + (x - limit) * share, x)
                )[0]
                for share in (0, 0.1, 1e12)
            )
            if on == inf and nearer <= value + LEVEL * abs(value) < away:
                names.append(objective.layout.label(int(entry)))
    return names


def _at_cusps(objective: Objective, x: Array, involved: Array) -> list[str]:
    """Return the entries whose slope turns upwards no less over a far shorter step."""
    names = []
    for entry in np.flatnonzero(involved)[:LISTED]:
        step = np.zeros(len(x))
        step[entry] = BESIDE * (abs(x[entry]) if abs(x[entry]) > LEVEL else 1.0)
        left, right, far_left, far_right = (
            objective.value_and_gradient(x + times * step)[1][entry]
            for times in (-1, 1, -100, 100)
        )
        if left < 0 < right and right - left > (far_right - far_left) / 2 > 0:
            names.append(objective.layout.label(int(entry)))
    return names
