"""Step rules: how far to go along a direction that leads downhill."""

from collections.abc import Callable

import numpy as np

from ..derivatives.objective import Iterate, Objective
from ..model import Array

# The share of the fall that the slope promises which a step must achieve. It is large
# enough to mean something when only slopes can be trusted (Hager and Zhang, 2005).
SUFFICIENT = 0.1
STRAIGHT = 0.95  # a step that achieves this share was too short
MOST_TRIALS = 60  # each a factor of up to 20, so they span any sensible scale


def backtrack(
    objective: Objective,
    here: Iterate,
    step: Array,
    gain: float,
    noise: float,
    evaluate: Callable[[Array], Iterate],
    shortest: float,
) -> Iterate | None:
    """Shorten a Newton step until it meets Armijo's condition."""
    length = 1.0
    while length > shortest:
        x, needed = (
            objective.move(here.x, length * step),
            2 * SUFFICIENT * gain * length,
        )
        # No derivative is spent on a step that may well be too long.
        fall = needed if length == 1 else here.value - objective.value(x)
        if fall >= needed - noise:
            there = evaluate(x)
            fall = objective.decrease(here, there, length * step, noise)
            if fall >= needed:
                return there
        length /= 2 if fall > -10 * gain else 10
    return None


def projected_search(
    objective: Objective,
    here: Iterate,
    steepest: Array,
    direction: Array,
    noise: float,
    evaluate: Callable[[Array], Iterate] | None = None,
) -> tuple[Iterate, Array] | None:
    """Return a point that gains and is not far too near, and the step to it.

    Steps are in the basis, and keep to the face of the region on which they begin.
    """
    region, length, shrunk = objective.region, 1.0, False
    face = None if region is None else region.face(here.x, steepest)
    best: tuple[Iterate, Array] | None = None
    most = 0.0
    for _ in range(MOST_TRIALS):
        step = length * direction
        if face is not None:
            step = np.minimum(np.maximum(step, face[0] - here.x), face[1] - here.x)
        x, promised = objective.move(here.x, step), -float(step.dot(steepest))
        if np.array_equal(x, here.x):
            break
        there = (evaluate or objective.iterate)(x)
        fall = objective.decrease(here, there, x - here.x, noise)
        if promised > 0 and fall >= SUFFICIENT * promised and fall > most:
            best, most = (there, step), fall
            if shrunk or fall < STRAIGHT * promised:
                break
            length *= 4
        elif best:
            break
        else:
            # To the least of the parabola through what is known, within reason.
            least = promised / (2 * (promised - fall)) if promised > fall else 0.5
            length, shrunk = length * min(max(least, 0.05), 0.5), True
    return best
