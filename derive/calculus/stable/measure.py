"""How many bits a form of an expression loses, at ordinary and at edge points."""

from collections import defaultdict
from functools import lru_cache
from itertools import chain, zip_longest
from math import log2
from typing import Any

import numpy as np

from derive.calculus.ordering import is_constant, ordered
from derive.calculus.stable.algebra import size
from derive.calculus.stable.floats import HUGE, TINY, Floats
from derive.calculus.stable.points import trial_points
from derive.calculus.stable.values import true_value
from derive.language import functions as f
from derive.language.quantities import Expr, Quantity, quantities, subexpressions

# exp(700*u) loses 9 bits to the rounding of its argument, and no form can help that.
_TOLERANCE = 4e-13
ALL_BITS = 53.0
_MOST_DISPUTES = 500  # parts evaluated exactly, to settle which of two forms is right
_FEWEST_EXACT = 6  # points, however long the expression


@lru_cache(8)
def _floats(symbols: frozenset[Quantity]) -> Floats:
    """The derivatives of one stage have most of their parts in common."""
    return Floats(trial_points(symbols))


class Measure:
    """Compares forms of one expression with its exact value.

    Where floats get the expression itself right, that serves as its exact value.
    """

    def __init__(self, expr: Expr, effort: int = 10_000) -> None:
        """`effort` bounds the parts that are evaluated exactly, over all points."""
        self.expr = expr
        floats = _floats(frozenset(quantities(expr)))
        self.points, self.floats = floats.points, floats.of
        first = self.floats(expr)
        self._truths = np.where(first.doubtful | first.undefined, np.nan, first.value)
        doubtful = self._by_trouble(first.doubtful & ~first.undefined)
        for i in doubtful[: _affordable(expr, effort)]:
            self._truths[i] = true_value(expr, self.points[i])
        self._known = abs(self._truths) < HUGE

    def losses(self, form: Expr) -> dict[int, float]:
        """Return the bits lost beyond the tolerance, for each point that loses any."""
        found = self.floats(form)
        at = np.flatnonzero(found.doubtful & self._known)
        pairs = found.value[at].tolist(), self._truths[at].tolist()
        lost = zip(at.tolist(), map(_bits_lost, *pairs), strict=True)
        return {i: bits for i, bits in lost if bits}

    def _by_trouble(self, chosen: Any) -> list[int]:
        """Order points so that the first few show every kind of trouble."""
        if not chosen.any():
            return []
        results = [self.floats(part) for part in subexpressions(self.expr) if part.args]
        troubles = np.array([r.doubtful * (1 + np.isfinite(r.value)) for r in results])
        kinds: dict[bytes, list[int]] = defaultdict(list)
        for i in np.flatnonzero(chosen).tolist():
            kinds[troubles[:, i].tobytes()].append(i)
        turns = zip_longest(*sorted(kinds.values(), key=len, reverse=True))
        return [i for i in chain.from_iterable(turns) if i is not None]


def _affordable(expr: Expr, effort: int) -> int:
    """Return at how many points the exact value can be had for some effort."""
    functions = (x.entry for x in subexpressions(expr) if isinstance(x, f.Pointwise))
    work = size(expr) + sum(entry.cost for entry in functions if entry.is_slow)
    return max(effort // work, _FEWEST_EXACT)


def _bits_lost(value: float, truth: float) -> float:
    if abs(truth) < TINY and abs(value) < TINY:
        return 0.0
    error = abs(value - truth) / max(abs(truth), TINY)
    if not error < 0.1:  # A wrong number is no better than NaN.
        return ALL_BITS
    return round(log2(error / _TOLERANCE) + 2, 1) if error > _TOLERANCE else 0.0


def cost(form: Expr) -> int:
    """Estimate the time of a form, in multiplications."""
    return sum(
        part.entry.cost if isinstance(part, f.Pointwise) else 1
        for part in subexpressions(ordered(form))
        if part.args and not is_constant(part)
    )


def differ(a: Expr, b: Expr) -> bool:
    """Say whether two expressions plainly differ at some point."""
    first, second = map(_floats(frozenset(quantities(a) + quantities(b))).of, (a, b))
    close = np.isclose(first.value, second.value, 1e-9, TINY)
    return not (close | first.doubtful | second.doubtful).all()


def keeps_digits(expr: Expr, form: Expr) -> bool:
    """Say whether another form of an expression measures no less accurate."""
    floats = _floats(frozenset(quantities(expr)))
    old, new = floats.of(expr), floats.of(form)
    same = np.isclose(old.value, new.value, _TOLERANCE / 4, 0, equal_nan=True)
    gain = 0.0
    disputed = np.flatnonzero(~same & ~old.undefined & (old.doubtful | new.doubtful))
    if len(disputed) > _affordable(expr, _MOST_DISPUTES):
        return False
    for i in disputed.tolist():
        if abs(truth := true_value(expr, floats.points[i])) < HUGE:
            gain += _bits_lost(old.value[i], truth) - _bits_lost(new.value[i], truth)
    return gain >= 0
