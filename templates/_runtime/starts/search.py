"""A search for a start, among candidates whose magnitudes come from the data."""

from dataclasses import replace
from math import inf

import numpy as np

from ..derivatives.objective import Objective
from ..model import Array
from ..solvers.damped import damped_newton
from ..solvers.kinks import kink_distances
from ..solvers.linear import solve_linear
from ..solvers.progress import Monitor, Outcome
from .magnitudes import Magnitudes

SEARCHED_ROWS = 500
SEARCHED_PARAMETERS = 100  # with more, a search costs too much and finds too little
DRAWS, MOST_DRAWS = 60, 400  # for each entry that is searched, and in all
AGAIN = 4  # times as many in a second search
FINALISTS, FRESH = 10, 3
TRIAL_ITERATIONS = 60
TIED = 1e-8  # a share of the loss by which two trials do not differ
ALIASED = 100  # times as sensitive to its parameters as an equally good fit
SLACK = 0.1  # a minimum is worth this share more than a loss on the way to infinity
ROUNDING = 0.1  # of the kinks during a trial, as a share of a row's distance to them


def inside(objective: Objective, x: Array) -> Array:
    """Return x with each entry that is not strictly within its bounds moved there."""
    if objective.region is None:
        return x
    low, high = objective.region.low, objective.region.high
    above = np.where(high < inf, (low + high) / 2, low + np.maximum(np.abs(low), 1))
    inner = np.where(low > -inf, above, high - np.maximum(np.abs(high), 1))
    # Zero is the natural start for a feature's weight, even on a bound.
    weight = objective.layout.spread("penalised") & (x >= low) & (x <= high)
    return np.where(weight | ((x > low) & (x < high)), x, inner)


def search(
    objective: Objective,
    x: Array,
    unset: Array,
    seed: int,
    refine: bool,
    again: bool = False,
) -> Array:
    """Return the best of many candidates, whose magnitudes come from the data.

    Searching `again`, after x has led to no minimum, takes more of them.
    """
    layout = objective.layout
    table = objective.rows.sample(max(SEARCHED_ROWS, 20 * layout.size))
    sample = replace(objective, rows=table)
    few = layout.size <= SEARCHED_PARAMETERS
    linear = unset & layout.spread("linear") & (objective.least_squares and few)
    project = bool(linear.any())
    drawn = np.flatnonzero(unset & ~linear).tolist()
    draw = Magnitudes(sample, table, x, seed + again)
    ranked: list[tuple[float, int, Array]] = []

    def consider(candidate: Array) -> None:
        candidate = np.where(unset, inside(objective, candidate), x)
        candidate, value = solve_linear(sample, candidate, linear)
        if value < inf:
            ranked.append((value, len(ranked), candidate))

    intercepts = unset & draw.constant
    for plain in (
        x,
        np.where(intercepts, 1.0, x),
        np.where(unset, 1 / draw.lengths, x),
    ):
        consider(plain)
    plainest = list(ranked)
    # A regression with several predictors seldom has valleys to choose between.
    regression = not objective.least_squares and not draw.constant.all()
    count = min(DRAWS * len(drawn), MOST_DRAWS)
    if ranked and (regression or not few):
        count = DRAWS // 2 if few else 0
    count *= AGAIN if again else 1
    for attempt in range(count):
        # Afresh at first, then one entry at a time in the best so far.
        afresh = attempt < count // 2 or not ranked
        parent = x if afresh else sorted(ranked)[draw.below(min(len(ranked), 4))][2]
        candidate = parent.copy()
        if afresh and attempt % 3 == 2:
            candidate[drawn] = draw.alike(drawn)
        else:
            for entry in drawn if afresh else [drawn[draw.below(len(drawn))]]:
                candidate[entry] = draw(entry)
        consider(candidate)
    if not ranked:
        return x
    # Before they were refined, the best candidates had less in common.
    fresh = sorted(ranked[: len(ranked) // 2])[:FRESH]
    ranked.sort()
    if not (refine and few):
        return ranked[0][2]
    # The very best tend to share a valley, so some come from further down.
    places = np.geomspace(
        1, max(len(ranked) // 3, 1), 2 if regression else FINALISTS
    ).astype(int)
    finalists = [ranked[place - 1] for place in np.unique(places)] + plainest
    taken = {found[1] for found in finalists}
    finalists += [found for found in fresh if found[1] not in taken and not regression]
    # A mixture's likelihood has no limit, as one part shrinks onto one row.
    slack = inf if again and layout.model.likelihood else SLACK
    return _best_descent(sample, [found[2] for found in finalists], project, slack)


def _best_descent(
    objective: Objective, candidates: list[Array], project: bool, slack: float
) -> Array:
    """Return where the most promising candidate leads."""
    if objective.layout.model.rounded is not None and not objective.least_squares:
        widths = ROUNDING * kink_distances(objective, candidates[0])
        objective = replace(objective, widths=tuple(widths))
    white = objective.whitened(candidates[0])
    ends, size = [], abs(objective.value(0 * candidates[0]))
    for x in candidates:
        end = damped_newton(
            white, x, Monitor(), project=project, iterations=TRIAL_ITERATIONS
        )
        if objective.least_squares and end.value <= 1e-26 * size < inf:
            return end.x  # nothing can beat a curve through every point
        ends.append(end)
    ends = [end for end in _near_lowest(ends, slack) if end.converged] or ends
    # Of aliases, such as periods below the spacing of the rows, take a gentle one. The
    # data cannot choose between fits that differ by less than one row's error.
    noise = 1 / objective.rows.count if objective.least_squares else TIED
    ends = _near_lowest(ends, noise)
    strains = [abs(objective.taylor(e.x).hessian.diagonal()) @ e.x**2 for e in ends]
    most = ALIASED * min(strains)
    ends = [end for end, strain in zip(ends, strains, strict=True) if not strain > most]
    # Of mirror images, such as a width and its negative, users expect the positive.
    return min(_near_lowest(ends, TIED), key=lambda end: np.count_nonzero(end.x < 0)).x


def _near_lowest(ends: list[Outcome], share: float) -> list[Outcome]:
    lowest = min(end.value for end in ends)
    return [end for end in ends if end.value <= lowest + share * abs(lowest)]
