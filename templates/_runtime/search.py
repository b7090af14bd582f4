"""A search for a start, among candidates whose magnitudes come from the data."""

from dataclasses import replace
from math import inf

import numpy as np

from .basis import column_moments
from .blocks import Table, is_sparse
from .model import Array
from .objective import Objective
from .solvers.damped import damped_newton
from .solvers.linear import solve_linear
from .solvers.progress import Monitor

SEARCHED_ROWS = 500
SEARCHED_PARAMETERS = 100  # with more, a search costs too much and finds too little
DRAWS, MOST_DRAWS = 60, 400  # for each entry that is searched, and in all
FINALISTS = 10
TRIAL_ITERATIONS = 60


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
    objective: Objective, x: Array, unset: Array, seed: int, refine: bool
) -> Array:
    """Return the best of many candidates, whose magnitudes come from the data."""
    layout = objective.layout
    table = objective.rows.sample(max(SEARCHED_ROWS, 20 * layout.size))
    sample = replace(objective, rows=table)
    few = layout.size <= SEARCHED_PARAMETERS
    linear = unset & layout.spread("linear") & (objective.least_squares and few)
    project = bool(linear.any())
    drawn = np.flatnonzero(unset & ~linear).tolist()
    draw = _Magnitudes(sample, table, x, seed)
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
    for attempt in range(count):
        # Afresh at first, then one entry at a time in the best so far.
        afresh = attempt < count // 2 or not ranked
        parent = x if afresh else sorted(ranked)[draw.below(min(len(ranked), 4))][2]
        candidate = parent.copy()
        for entry in drawn if afresh else [drawn[draw.below(len(drawn))]]:
            candidate[entry] = draw(entry)
        consider(candidate)
    if not ranked:
        return x
    ranked.sort()
    if not (refine and few):
        return ranked[0][2]
    # The very best tend to share a valley, so some come from further down.
    places = np.geomspace(
        1, max(len(ranked) // 3, 1), 2 if regression else FINALISTS
    ).astype(int)
    finalists = [ranked[place - 1] for place in np.unique(places)] + plainest
    return _best_descent(sample, [found[2] for found in finalists], project)


def _best_descent(
    objective: Objective, candidates: list[Array], project: bool
) -> Array:
    """Return where the most promising candidate leads."""
    if objective.layout.model.rounded is not None and not objective.least_squares:
        return candidates[0]
    white = objective.whitened(candidates[0])
    ends, size = [], abs(objective.value(0 * candidates[0]))
    for x in candidates:
        end = damped_newton(
            white, x, Monitor(), project=project, iterations=TRIAL_ITERATIONS
        )
        if objective.least_squares and end.value <= 1e-26 * size < inf:
            return end.x  # nothing can beat a curve through every point
        ends.append(end)
    # A minimum is worth more than a slightly lower loss on the way to infinity.
    lowest = min(end.value for end in ends)
    minima = [
        end for end in ends if end.converged and end.value <= lowest + abs(lowest) / 10
    ]
    best = min(end.value for end in minima or ends)
    tied = [end for end in minima or ends if end.value <= best + 1e-8 * abs(best)]
    # Of mirror images, such as a width and its negative, users expect the positive.
    return min(tied, key=lambda end: np.count_nonzero(end.x < 0)).x


class _Magnitudes:
    """Draws likely values: near 1, a datum or a spread, or the reciprocal of one."""

    def __init__(self, objective: Objective, table: Table, x: Array, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._region = objective.region
        block = table.take(table.counted())
        self._columns = [c.ravel() for c in block.data if not is_sparse(c) and c.any()]
        point, layout = objective.at(x), objective.layout
        self.lengths, self.constant = np.ones(len(x)), np.ones(len(x), bool)
        for port, places in enumerate(layout.ports):
            mean, square = column_moments(point, port, block) / table.total
            self.lengths[places] = np.sqrt(np.where(square > 0, square, 1))
            self.constant[places] = square - mean**2 <= 1e-12 * square

    def below(self, count: int) -> int:
        return int(self._random.integers(count))

    def __call__(self, entry: int) -> float:
        kind, factor, sign, place = self._random.random(4)
        value = 10 ** (2 * factor - 1.2)
        if self._columns and kind > (0.25 if self.constant[entry] else 0.7):
            column = self._columns[self.below(len(self._columns))]
            datum, other = column[[self.below(len(column)), self.below(len(column))]]
            choices = [datum, datum, abs(datum - other) * value]
            choices += [
                value / (abs(datum) or 1),
                4 * value / (abs(datum - other) or 1),
            ]
            value = choices[self.below(len(choices))]
        value *= (1 if sign < 0.75 else -1) / self.lengths[entry]
        if self._region is not None:
            low, high = self._region.low[entry], self._region.high[entry]
            if not low < value < high:
                inward = low + abs(value) if low > -inf else high - abs(value)
                value = inward if low < inward < high else low + place * (high - low)
        return float(value)
