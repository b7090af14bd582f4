"""Clues to a parameter's value, from the places where it stands in a formula.

This is dimensional analysis. The argument of exp is of order 1, the terms of a sum are
alike in size, and a peak lies where a difference is 0. Each such demand on a part is
passed inwards, through products and powers, until it reaches one parameter. So the
clues do not depend on how the formula is spelled.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import sympy
from sympy import S

from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import Expr, Quantity, has_rows, quantities

WAVES = (f.sin, f.cos, f.tan)
JUMPS = (*f.CONDITIONS, f.sign)
CORNERS = (f.absolute, f.maximum, f.minimum)
_SCALES = ("frequency", "phase", "rate")
_SUBSTITUTED, _UNITLESS = 1, 2  # doubts: a term or function left out; a whole factor


@dataclass(frozen=True)
class Clue:
    """What is asked of a part g of a formula; the runtime's `Role` has the kinds.

    For a frequency, phase or rate, it is asked of `g**power * input`. For the other
    kinds, `g**power` is compared with `input`.

    Attributes:
        doubt: How much was left out of the input, for want of values.
        parameter, link: Once g is a parameter, or its "exp" or "log".
    """

    kind: str
    input: Expr
    power: Expr = S.One
    doubt: int = 0
    parameter: Quantity | None = None
    link: str = ""


class Clues:
    """Finds the clues to `unknown` parameters, in terms of the data and the others."""

    def __init__(
        self, unknown: Collection[Quantity], one_hot: Collection[Quantity]
    ) -> None:
        self._unknown, self._one_hot = set(unknown), set(one_hot)

    def within(self, expr: Expr, *asked: Clue, root: str = "") -> Iterator[Clue]:
        """`root` is the kind of place where `expr` is 0, if that is a special one."""
        if self._is_known(expr):
            return
        if alone := self._alone(expr):
            parameter, link, power = alone
            for clue in asked:
                clue = replace(clue, power=clue.power * power)
                if link == "log" and clue.power != 1:
                    clue = _unraised(clue)
                yield replace(clue, parameter=parameter, link=link)
        elif expr.is_Add:
            yield from self._sum(expr, asked, root)
        elif expr.is_Mul or isinstance(expr, op.matmul):
            yield from self._product(expr, asked, root)
        elif expr.is_Pow and expr.exp.is_Number:
            raised = (replace(clue, power=clue.power * expr.exp) for clue in asked)
            smooth = expr.exp.is_Integer and expr.exp > 0
            kind = (root or "location") if smooth else "offset"
            yield from self.within(expr.base, *raised, root=kind)
        elif expr.is_Pow:
            yield from self._exponential(expr.exp * f.log(expr.base), asked)
        elif isinstance(expr, f.exp | f.expm1):
            yield from self._exponential(expr.args[0], asked)
        elif isinstance(expr, f.log | f.log1p | f.lgamma):
            yield from self._logarithm(expr, asked)
        elif isinstance(expr, WAVES):
            for term in sympy.Add.make_args(_distributed(expr.args[0])):
                kind = "frequency" if has_rows(term) else "phase"
                yield from self.within(term, Clue(kind, S.One))
        elif isinstance(expr, JUMPS + CORNERS):
            switch = expr.args[0] - sum(expr.args[1:])
            yield from self.within(switch, root="threshold")
            for arg in expr.args if isinstance(expr, CORNERS) else ():
                yield from self.within(arg, *asked)
        elif isinstance(expr, f.Pointwise) and not isinstance(expr, f.where):
            for arg in expr.args:
                yield from self.within(arg, Clue("rate", S.One), root="location")
        else:
            for arg in expr.args:
                yield from self.within(arg, *asked)

    def _alone(self, expr: Expr) -> tuple[Quantity, str, Expr] | None:
        """Read θ, exp(c*θ), 10^θ or log(θ) as (θ, link, power). θ may be indexed."""
        if isinstance(expr, op.matmul) and self._one_hot.intersection(expr.args):
            (expr,) = set(expr.args) - self._one_hot or [S.One]
        if expr in self._unknown:
            return expr, "", S.One
        if isinstance(expr, f.log):
            inner = self._alone(expr.args[0])
            return (inner[0], "log", S.One) if inner and not inner[1] else None
        if expr.is_Pow and expr.base.is_Number and expr.base > 0:
            expr = f.exp(expr.exp * sympy.log(expr.base).evalf())
        if isinstance(expr, f.exp):
            power, rest = expr.args[0].as_coeff_Mul()
            inner = self._alone(rest)
            return (inner[0], "exp", power) if inner and not inner[1] else None
        return None

    def _sum(self, expr: Expr, asked: tuple[Clue, ...], root: str) -> Iterator[Clue]:
        if not has_rows(expr):
            for term in expr.args:
                yield from self.within(term, *asked, *_fraction(expr - term, term))
            return
        scales = [clue for clue in asked if clue.kind in _SCALES]
        targets = [_unraised(clue) for clue in asked if clue.kind not in _SCALES]
        if root:
            columns = {q.name for q in quantities(expr) if q.role == "data"}
            # A residual is 0 in every row, where a difference is 0 in one.
            targets.append(Clue("level" if columns > {"y"} else root, S.Zero))
        for term in expr.args:
            rest, doubt = self._known(expr - term, S.Zero)
            wanted = (
                replace(c, input=c.input - rest, doubt=max(c.doubt, doubt))
                for c in targets
                if c.input != rest
            )
            yield from self.within(term, *scales, *wanted)

    def _product(
        self, expr: Expr, asked: tuple[Clue, ...], root: str
    ) -> Iterator[Clue]:
        factors = expr.args
        if isinstance(expr, op.matmul):
            for weights, features in (factors, factors[::-1]):
                plain = has_rows(features) and self._is_known(features)
                if plain and weights in self._unknown and len(weights.axes) == 1:
                    if self._one_hot.isdisjoint(quantities(features)):
                        yield Clue("weight", features, parameter=weights)
                    return
        for at, factor in enumerate(factors):
            others = sympy.Mul(*factors[:at], *factors[at + 1 :])
            scale, doubt = self._known(others, S.One)
            passed = (
                replace(
                    clue,
                    input=clue.input
                    * _raised(scale, clue.power * (1 if clue.kind in _SCALES else -1)),
                    doubt=max(clue.doubt, doubt),
                )
                for clue in asked
            )
            yield from self.within(factor, *passed, root=root)

    def _exponential(self, exponent: Expr, asked: tuple[Clue, ...]) -> Iterator[Clue]:
        if not has_rows(exponent) and exponent.is_Add:
            factors = (f.exp(term) for term in exponent.args)
            yield from self.within(sympy.Mul(*factors), *asked)
            return
        targets = [
            Clue(
                "level" if clue.kind == "level" else "location",
                f.log(f.absolute(clue.input)) / clue.power,
                doubt=clue.doubt,
            )
            for clue in asked
            if clue.kind not in _SCALES and (exponent.is_Add or not has_rows(exponent))
        ]
        root = "" if targets else "location"
        yield from self.within(exponent, Clue("rate", S.One), *targets, root=root)

    def _logarithm(self, expr: Expr, asked: tuple[Clue, ...]) -> Iterator[Clue]:
        arg = expr.args[0] + int(isinstance(expr, f.log1p))
        if not has_rows(arg):  # log(1 + r) is about r
            yield from self.within(arg, *(c for c in asked if c.kind == "rate"))
        elif arg.is_Add:
            yield from self.within(arg, root="offset")
        else:
            # A ratio such as x/ec50 is 1 somewhere. A density need not be.
            ratio = [Clue("location", S.One)] * (not arg.has(f.exp))
            yield from self.within(arg, *ratio, root="offset")

    def _is_known(self, expr: Expr) -> bool:
        return self._unknown.isdisjoint(quantities(expr))

    def _known(self, expr: Expr, nothing: Expr) -> tuple[Expr, int]:
        """Leave out what is unknown: terms if `nothing` is 0, or else factors."""
        if self._is_known(expr):
            return expr, 0
        if expr.is_Add:
            terms = [term for term in expr.args if self._is_known(term)]
            return (sympy.Add(*terms), _SUBSTITUTED) if terms else (nothing, _UNITLESS)
        if nothing == 0:
            return nothing, _SUBSTITUTED
        if expr.is_Mul:
            parts, doubts = zip(
                *(self._known(a, nothing) for a in expr.args), strict=True
            )
            return sympy.Mul(*parts), max(doubts)
        if expr.is_Pow and expr.exp.is_Number:
            base, doubt = self._known(expr.base, nothing)
            return _raised(base, expr.exp), doubt
        return nothing, _UNITLESS if self._alone(expr) else _SUBSTITUTED


def _distributed(expr: Expr) -> Expr:
    """Multiply out the products at the top of an expression, and no deeper."""
    return sympy.Add(
        *(sympy.expand_mul(t, deep=False) for t in sympy.Add.make_args(expr))
    )


def _raised(base: Expr, power: Expr) -> Expr:
    return base**power if power.is_Integer else f.absolute(base) ** power


def _unraised(clue: Clue) -> Clue:
    """Return the same clue with a power of 1."""
    return replace(clue, input=_raised(clue.input, 1 / clue.power), power=S.One)


def _fraction(rest: Expr, term: Expr) -> list[Clue]:
    """Read 1 - p - q as saying that p is a share of 1 - q, or failing that of 1."""
    whole, others = rest.as_coeff_add()
    share = whole > 0 and all(t.as_coeff_Mul()[0] < 0 for t in (term, *others))
    wholes = dict.fromkeys((rest, whole)) if share else ()
    return [Clue("fraction", -each) for each in wholes]
