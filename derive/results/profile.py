"""Profile intervals: how far a quantity can go while the loss stays near its least.

Newton steps aim straight at each end (Venzon and Moolgavkar, 1988). Where they fail,
as when the data leave a side open, the parameter is walked outwards and the others
are refitted, as R's `profile` does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan, sqrt

import numpy as np

from derive.errors import InputError
from derive.results.derived import Derived
from derive.results.evidence import Array, Evidence
from derive.results.refitting import refit
from derive.runtime import runtime

NEWTON_STEPS, CLIMBING_STEPS = 30, 300
TOLERANCE = 1e-5  # of an interval's half width
GROWTH, STRIDES = 3.0, 14  # A side is open a million half widths away.
FAR = 1e300  # stands for infinity, which a trainer refuses
CEILING = 100.0  # rises of the loss; it stands for an undefined loss in root finding


@dataclass(frozen=True)
class Profile:
    """The parameters whose loss is within `reach` standard errors of the least."""

    evidence: Evidence
    reach: float

    @cached_property
    def rise(self) -> float:
        """How far the mean loss may rise."""
        evidence = self.evidence
        assert evidence.uncertainty is not None
        scale = evidence.uncertainty.scale
        if np.isnan(scale) or evidence.penalised:
            raise InputError(
                "profile intervals need a squared error or a likelihood, with no "
                "penalty and no robust or clustered errors; use Wald intervals"
            )
        return self.reach**2 * scale / (2 * evidence.objective.rows.total)

    def of_entry(self, entry: int) -> tuple[float, float]:
        """Return the interval of one entry. An open side is infinite."""
        unit = np.zeros(len(self.evidence.x))
        twins = runtime.twins(self.evidence.objective.layout, entry)
        unit[twins] = 1 / len(twins)

        def end(side: int) -> float:
            x = self._newton(lambda _: side * unit)
            return self._walk(entry, side) if x is None else float(unit @ x)

        return end(-1), end(1)

    def of_derived(self, derived: Derived) -> tuple[float, float]:
        """Return the interval of a derived quantity; NaN where none was found."""
        x = self.evidence.x
        entries = np.flatnonzero((derived.gradient(x) != 0) & ~self.evidence.held)
        if len(entries) == 1:  # A monotone function carries the interval over.
            first, last = np.clip(self.of_entry(int(entries[0])), -FAR, FAR)
            at = np.arange(len(x)) == entries[0]
            steps = np.sort([*np.linspace(first, last, 20), x[entries[0]]])
            values = np.array([derived.value(np.where(at, step, x)) for step in steps])
            if len({*np.sign(np.diff(values))} - {0}) == 1:
                values[abs(values) > FAR**0.5] *= inf
                values[abs(values) < FAR**-0.5] = 0
                return float(values.min()), float(values.max())

        def end(side: int) -> float:
            x = self._newton(lambda at: side * derived.gradient(at))
            return self._climb(derived, side) if x is None else derived.value(x)

        return end(-1), end(1)

    @cached_property
    def _free(self) -> Array:
        region = runtime.folded(self.evidence.objective, self.evidence.x).region
        return ~region.fixed if region else np.ones(len(self.evidence.x), bool)

    def _newton(self, slope: Callable[[Array], Array]) -> Array | None:
        """Return where a quantity with this gradient is largest, if the steps settle.

        Each step goes to the end of the Wald interval of the local quadratic.
        """
        objective, free, rise = self.evidence.objective, self._free, self.rise
        x, region = self.evidence.x.copy(), objective.region
        limit, square = self.evidence.fit.objective + rise, np.ix_(free, free)
        farthest = GROWTH**STRIDES * self.reach * self.evidence.stderr
        for _ in range(NEWTON_STEPS):
            value, gradient, hessian = objective.taylor(x, exact=False)
            gradient, hessian, along = gradient[free], hessian[square], slope(x)[free]
            try:
                np.linalg.cholesky(hessian)
                down, out = np.linalg.solve(hessian, np.array([gradient, along]).T).T
            except np.linalg.LinAlgError:
                return None
            room = max(2 * (limit - value) + gradient @ down, 0)
            step = out * np.sqrt(room / (along @ out)) - down
            size = step @ hessian @ step
            x[free] += step
            if not np.isfinite(size + value) or (
                region and (region.clip(x) != x).any()
            ):
                return None
            if (abs(x - self.evidence.x) > farthest).any():
                return (
                    None  # There the loss is level, and only rounding ends the steps.
                )
            if size <= TOLERANCE**2 * 2 * rise:
                return x if room else None
        return None

    def _climb(self, derived: Derived, side: int) -> float:
        """Return one end for a derived quantity, from a constrained optimiser."""
        from scipy.optimize import Bounds, minimize

        evidence, objective = self.evidence, self.evidence.objective
        start, region = evidence.x, objective.region
        # The first step is one unit long, so a unit must keep to a narrow valley.
        unit = np.sqrt(self.rise / abs(objective.taylor(start).hessian.diagonal()))
        unit = np.where(np.isfinite(unit), unit, 1)
        size = side * np.linalg.norm(derived.gradient(start) * unit)
        low, high = (region.low, region.high) if region else (-inf, inf)

        def room(z: Array) -> tuple[float, Array]:
            value, gradient = objective.value_and_gradient(start + z * unit)
            share = min((value - evidence.fit.objective) / self.rise, CEILING)
            return 1 - share, -gradient * unit / self.rise

        found = minimize(
            lambda z: -derived.value(start + z * unit) / size,
            np.zeros(len(start)),
            jac=lambda z: -derived.gradient(start + z * unit) * unit / size,
            method="SLSQP",
            bounds=Bounds((low - start) / unit, (high - start) / unit),
            constraints={
                "type": "ineq",
                "fun": lambda z: room(z)[0],
                "jac": lambda z: room(z)[1],
            },
            tol=TOLERANCE**1.5,
            options={"maxiter": CLIMBING_STEPS},
        )
        return derived.value(start + found.x * unit) if found.success else nan

    def _walk(self, entry: int, side: int) -> float:
        """Return one end of an entry's interval by refitting the other entries."""
        from scipy.optimize import brentq

        evidence, region = self.evidence, self.evidence.objective.region
        inside, least = evidence.x, evidence.fit.objective
        bound = side * inf
        if region:
            bound = (region.high if side > 0 else region.low)[entry]
        width = self.reach * evidence.stderr[entry]

        def excess(value: float) -> float:
            nonlocal inside
            start = np.where(np.arange(len(inside)) == entry, value, inside)
            # If another parameter runs off, its last loss is near the least.
            found = refit(evidence, start, held=entry)
            share = min(
                (found.objective - least) / self.rise if found else inf, CEILING
            )
            inside = found.x if found and share <= 1 else inside
            return sqrt(max(share, 0)) - 1

        last = evidence.x[entry]
        for stride in width / 2 * GROWTH ** np.arange(STRIDES):
            value = side * min(side * last + stride, side * bound)
            if excess(value) > 0:
                near = TOLERANCE * min(width, abs(evidence.x[entry]) or width)
                return float(brentq(excess, last, value, xtol=near))
            if value == bound:
                break
            last = value
        return float(bound)
