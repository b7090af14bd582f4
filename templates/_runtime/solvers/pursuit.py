"""A solver's proposals, put to the certificate until one stands or it is hopeless."""

from collections.abc import Callable
from math import inf
from typing import TypeAlias

from ..certificate.certify import certify
from ..certificate.regular import OFFSET
from ..certificate.verdict import End, Verdict
from ..derivatives.objective import Objective
from ..derivatives.rounding import noise_of
from ..model import Array
from .monitor import Report
from .stopping import Proposal, Stopping

Solver: TypeAlias = Callable[[Objective, Array, Stopping, Report], Proposal]

ROUNDS = 5
SLACK = 100  # times its tolerance, by which a solver may misjudge what is left to gain
# Of the gain left: a tail is followed so much further before it is called endless.
FURTHER = 1e-8
POLISHED = 1e-16  # of the unit: a gain that leaves the estimates eight digits
UNSEEN = 1e-9  # of the unit: at a regular minimum, a gain so small is not measured
MANY_ROWS = 100_000  # with more, a certified point has digits enough


def pursue(
    solver: Solver, report: Report, objective: Objective, x: Array, stopping: Stopping
) -> Verdict:
    """Solve, certify, and add the digits that the certificate's own step gives."""
    verdict = _certified(solver, report, objective, x, stopping)
    if not verdict.converged or verdict.step is None:
        return verdict
    x = verdict.x + verdict.step
    x = x if objective.region is None else objective.region.clip(x)
    if verdict.regular and verdict.gain <= UNSEEN * verdict.unit:
        verdict.x, verdict.value = x, verdict.value - verdict.gain
    elif objective.rows.count < MANY_ROWS and verdict.gain > POLISHED * verdict.unit:
        value = objective.value(x)
        if value <= verdict.value + noise_of(verdict.value, 0):
            verdict.x, verdict.value = x, value
    return verdict


def _certified(
    solver: Solver, report: Report, objective: Objective, x: Array, stopping: Stopping
) -> Verdict:
    """Alternate the two. A refusal tells the solver the loss's unit, and it goes on."""
    tolerance, last = stopping.tolerance, None
    for _ in range(ROUNDS):
        proposal = solver(objective, x, stopping, report)
        verdict = _verdict(objective, proposal, stopping)
        if last is not None and last.converged:
            return verdict if verdict.converged else last
        if last and last.end is End.RUNAWAY and verdict.end is End.UNFINISHED:
            further = certify(objective, verdict.x)  # No solver finishes such a tail.
            return further if further.end is End.RUNAWAY else verdict
        if verdict.converged and not verdict.gain > SLACK * tolerance * verdict.unit:
            break
        if (
            verdict.step is None
            or verdict.end is End.PLATEAU
            or _in_vain(last, verdict)
        ):
            break
        x, last = verdict.x, verdict
        if verdict.end is End.SADDLE:
            x = x + verdict.step
        elif verdict.unit > 0:
            stopping = Stopping(
                min(tolerance, _needed(verdict) / verdict.unit), verdict.unit
            )
    return verdict


def _verdict(objective: Objective, proposal: Proposal, stopping: Stopping) -> Verdict:
    here, finished, ahead, witnesses, step = proposal
    if here.value == inf:
        return Verdict(here.x, inf, End.UNDEFINED)
    if not finished:
        return Verdict(here.x, here.value, End.UNFINISHED)
    if ahead is not None and (verdict := certify(objective, ahead)).value < inf:
        return verdict
    known = here if objective.basis is None else None
    gain = 0.0 if step is None else abs(float(step.dot(here.gradient))) / 2
    left = gain / (stopping.scale(here.value) or 1.0)
    verdict = certify(objective, here.x, known, witnesses, left)
    if verdict.converged and step is not None:
        verdict.step = step
    return verdict


def _in_vain(last: Verdict | None, verdict: Verdict) -> bool:
    """Tell whether a further round has brought a minimum no nearer."""
    if last is None or End.SADDLE in (last.end, verdict.end) or verdict.converged:
        return False
    return (
        verdict.end is last.end is End.RUNAWAY or not verdict.offset < last.offset / 2
    )


def _needed(verdict: Verdict) -> float:
    """Return how little must be left to gain before the verdict can change."""
    if verdict.end is End.RUNAWAY or verdict.offset == inf:
        return FURTHER * verdict.gain
    return verdict.gain / SLACK * min(OFFSET / (verdict.offset or OFFSET), 1.0) ** 2
