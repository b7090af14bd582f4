"""Ordinary points: inside the formula's domain, at its scale, and on every branch."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import numpy as np

from derive.check.space import Array, Point, Sample, Space
from derive.check.survey import Flaw, Side, Survey, sign, survey
from derive.errors import CheckError
from derive.language.declarations import Variable

# Effort is counted in operations and not in time, so that all machines agree.
_EFFORT = 8_000  # for each of: better points, and branches that chance missed
_DOMAIN_EFFORT = 100_000  # for a first valid point
_OVERHEAD = 15  # of trying a point, however short the formula
_STEPS = 40  # of one climb
_ROWS = (5, 3, 1)  # of the samples, of which a costly formula gets two and fewer rows
_COSTLY = 2_000
_MOST_KINKS, _HALVINGS = 2, 6  # that are straddled, and of the distance across each


class Sampler:
    """Finds the samples of one problem."""

    def __init__(self, space: Space) -> None:
        self.space, self.random = space, space.random
        self.spent = 0
        self.work = 0
        self.surveys: list[Survey] = []
        self._data = [each.name for each in space.problem.data]
        self._free = [name for name in space.variables if name not in space.sizes]

    def samples(self) -> list[Sample]:
        first = self._first()
        self.work = first.work
        counts = _ROWS if first.work < _COSTLY else (2, 1)
        samples = []
        for index, count in enumerate(counts):
            found = first
            if index:
                point = self.space.point(as_declared=False, positive=False)
                found = self._climb(self._survey(point), self._free)
            if found.undefined or self._roughness(found) > self._roughness(first) + 1:
                found = self._near(first, self._free)
            samples.append(self._sample(self._rows(found, count)))
        others = chain(
            self._other_values(first), self._other_sides(), self._beside_kinks(first)
        )
        return samples + [self._sample([found]) for found in others]

    def _survey(self, point: Point) -> Survey:
        found = survey(self.space.problem, point)
        self.spent += found.work + _OVERHEAD
        return found

    def _sample(self, rows: list[Survey]) -> Sample:
        self.surveys += rows
        weight = self.random.uniform(0.5, 2, len(rows))
        return Sample([row.point for row in rows], weight)

    def _first(self) -> Survey:
        """Find a valid point with the constants at their defaults."""
        problem = self.space.problem
        movable = [each.name for each in problem.parameters + problem.data]
        attempt = 0
        while attempt < 4 or self.spent < _DOMAIN_EFFORT:
            point = self.space.point(as_declared=True, positive=attempt % 2 == 0)
            found = self._climb(
                self._survey(point), movable, effort=_DOMAIN_EFFORT // 8
            )
            if not found.undefined:
                return found
            attempt += 1
        raise CheckError(_no_point(self.space, found))

    def _rows(self, first: Survey, count: int) -> list[Survey]:
        """Find more rows for the same parameters, some with data of 0 and 1."""
        rows = [first]
        for index in range(1, count):
            fresh = {n: self.space.draw(self.space.variables[n]) for n in self._data}
            found = self._climb(self._survey(first.point | fresh), self._data)
            if found.undefined or self._roughness(found) > self._roughness(first) + 1:
                found = self._near(first, self._data)
            rows.append(self._labelled(found, index - 1) if index <= 2 else found)
        return rows

    def _labelled(self, row: Survey, label: int) -> Survey:
        """Set y to a label if that is harmless, since kernels treat labels apart."""
        y = self.space.variables.get("y")
        if not y or not y.symbol.rows or y.symbol.values:
            return row
        found = self._survey(row.point | {"y": self.space.inside(y, label)})
        worse = found.undefined or found.tied or found.singular > row.singular
        return row if worse else found

    def _near(self, found: Survey, names: Collection[str]) -> Survey:
        for spread in (0.3, 1e-2, 1e-4, 1e-7):
            point = dict(found.point)
            for name in names:
                variable, value = self.space.variables[name], point[name]
                if not variable.symbol.values:
                    factor = 1 + spread * self.random.uniform(-1, 1, value.shape)
                    point[name] = self.space.inside(variable, value * factor)
            if not (near := self._survey(point)).undefined:
                return near
        return found

    def _other_values(self, first: Survey) -> Iterator[Survey]:
        """Take a few of the declared values that no row has."""
        for name in self._data:
            variable = self.space.variables[name]
            seen = {value for row in self.surveys for value in row.point[name].flat}
            for value in [v for v in variable.symbol.values if v not in seen][:2]:
                point = first.point | {name: self.space.inside(variable, value)}
                if (
                    not variable.one_hot
                    and not (found := self._survey(point)).undefined
                ):
                    yield found

    def _other_sides(self) -> Iterator[Survey]:
        """Reach the sides of kinks and comparisons that no row has taken."""
        tried: set[Side] = set()
        limit = self.spent + 4 * _EFFORT
        while self.spent < limit:
            seen = tried.union(*(row.sides for row in self.surveys))
            missing = (
                (row, (node, side))
                for row in self.surveys
                for node in row.gaps
                for side in ((0, 1, -1) if node.kind in ("==", "!=") else (1, -1))
                if (node, side) not in seen
            )
            row, goal = next(missing, (None, None))
            if row is None or goal is None:
                return
            tried.add(goal)
            found = self._climb(row, self._free, goal)
            if goal in found.sides and not (found.undefined or found.tied):
                yield found

    def _beside_kinks(self, first: Survey) -> Iterator[Survey]:
        """Straddle a kink closely: a kernel may see no more of it than its side."""
        variables = self.space.variables
        smooth = [name for name in self._free if not variables[name].symbol.values]
        for node, [gap, *_] in list(first.gaps.items())[:_MOST_KINKS]:
            goal = node, -sign(gap)
            if node.kind in ("==", "!=") or goal in first.sides:
                continue
            near, far = first, self._climb(first, smooth, goal)
            if goal not in far.sides:
                continue
            for _ in range(_HALVINGS):
                ends = ((n, near.point[n], far.point[n]) for n in variables)
                middle = self._survey({n: np.array((a + b) / 2) for n, a, b in ends})
                near, far = (near, middle) if goal in middle.sides else (middle, far)
            yield from (end for end in (near, far) if not (end.undefined or end.tied))

    @staticmethod
    def _roughness(found: Survey) -> float:
        return sum(flaw.size for flaw in found.flaws)

    def _climb(
        self,
        best: Survey,
        movable: Collection[str],
        goal: Side | None = None,
        effort: int = _EFFORT // 4,
    ) -> Survey:
        """Mend one flaw at a time, by random moves and the secants that they give."""

        def flaws(found: Survey) -> list[Flaw]:
            if goal is None or goal in found.sides:
                return found.flaws
            gap = min(found.gaps.get(goal[0], [np.inf]), key=abs)
            return [Flaw(float(abs(gap)), goal[0], gap)]

        def cost(found: Survey) -> tuple[float, ...]:
            missed = goal is not None and goal not in found.sides
            # A branch may have a domain of its own, to be found once it is taken.
            return missed, found.undefined, sum(flaw.size for flaw in flaws(found))

        began = self.spent
        for step in range(_STEPS):
            allowed = effort if best.undefined else _EFFORT // 4
            if not flaws(best) or (step >= 2 and self.spent - began > allowed):
                break
            flaw = flaws(best)[self.random.integers(len(flaws(best)))]
            leaves = self.space.leaves(flaw.node)
            names = [n.text for n in leaves if n.kind == "name" and n.text in movable]
            exact = goal is not None and goal[1] == 0 and flaw.node is goal[0]
            if exact:  # At a tie in a parameter there is no derivative to check.
                names = [n for n in names if not self.space.variables[n].symbol.active]
            if not names:
                continue
            variable = self.space.variables[names[self.random.integers(len(names))]]
            numbers = [float(n.text) for n in leaves if n.kind == "number"]
            name, old = variable.name, best.point[variable.name]
            new = self._move(variable, old, numbers, exact=exact)
            tries = [self._survey(best.point | {name: new})]
            gaps = [f.gap for f in flaws(tries[0]) if f.node is flaw.node]
            if gaps and not variable.symbol.values:
                for value in self._secant(old, new, flaw.gap, gaps[0], exact=exact):
                    inside = self.space.inside(variable, value)
                    tries.append(self._survey(best.point | {name: inside}))
            best = min([*tries, best], key=cost)
        return best

    def _move(
        self, variable: Variable, old: Array, numbers: list[float], *, exact: bool
    ) -> Array:
        """Propose a value: a fresh one, a rescaled one, or a number of the formula."""
        fresh = self.space.draw(variable, positive=self.random.random() < 0.5)
        if variable.symbol.values:
            return fresh
        number = self.random.choice([*numbers, 1.0]) * self.random.choice([1, 1, -1])
        small = 10 ** self.random.uniform(-3, 0)
        with np.errstate(all="ignore"):
            moves = [
                fresh,
                old * (1 + small * fresh),
                old * 10 ** self.random.normal(0, 2),
                fresh / (number or 1),
                number * (1 + small * fresh) if number else fresh,
            ]
        if exact:
            moves = [np.asarray(number), np.zeros(()), np.round(3 * fresh)]
        new = moves[self.random.integers(len(moves))]
        return self.space.inside(variable, new) if np.isfinite(new).all() else fresh

    def _secant(
        self, old: Array, new: Array, before: Any, after: Any, *, exact: bool
    ) -> Iterator[Array]:
        """Yield the value at which a gap, if it is linear, has just passed 0."""
        if before is None or after is None or before == after or not sign(before):
            return
        beyond = 0 if exact else 10 ** self.random.uniform(-4, 0)
        with np.errstate(all="ignore"):
            value = old + (new - old) * float(before / (before - after)) * (1 + beyond)
            value = np.round(value, 9) if exact else value
        if np.isfinite(value).all():
            yield value


def _no_point(space: Space, last: Survey) -> str:
    where, names = "the formula", list(space.variables)
    for step in space.problem.steps:
        for flaw in last.flaws[:1]:
            if any(node is flaw.node for node in step.formula.tree.walk()):
                where = step.formula.text[flaw.node.start : flaw.node.end][:80]
                behind = {leaf.text for leaf in space.leaves(flaw.node)}
                names = [name for name in names if name in behind] or names
    return (
        f"found no point at which {where} has a finite, real value; declare a start "
        f"for the parameters, and min and max for the data, among: {', '.join(names)}"
    )
