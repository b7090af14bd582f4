"""Exponentials, logarithms, powers and the other smooth functions, in normal form.

Each rule is an equation between real numbers that holds wherever its left side is
defined. The logarithm's generator is log|factor|, so that a product can be taken apart
whatever the signs of its factors.
"""

from fractions import Fraction
from math import factorial, floor, inf

import sympy

from derive.language import functions as f
from derive.language.precision import Undefined
from derive.proof import polynomials as p
from derive.proof.cases import Case, exact
from derive.proof.polynomials import Factor, Number
from derive.proof.ratios import Field, Ratio

_TRIAL_DIVISION = 1000
_MULTIPLE = 6  # The largest n for which sin(n·u) is expanded, or ψ(u + n) shifted.


def exp(case: Case, u: Ratio) -> Ratio:
    result = case.field.number(1)
    for coefficient, term in u.terms():
        logs = [generator for generator in term.generators if generator.kind == "log"]
        if logs and term == u.field.power(logs[0]):
            result *= _magnitude(case, logs[0].args[0], coefficient)
        elif coefficient.denominator == 1 and (inner := _lambert_argument(term)):
            # W(x)·exp(W(x)) = x, and W(0) = 0.
            if case.sign(inner):
                result *= (inner * term**-1) ** int(coefficient)
        else:
            generator = u.field.generator(
                "exp", term, parts=term.generators, low=0, strict=True
            )
            result *= u.field.power(generator, coefficient)
    return result


def _lambert_argument(term: Ratio) -> Ratio | None:
    for generator in term.generators:
        if generator.kind == f.lambertw.__name__ and term == term.field.power(
            generator
        ):
            argument: Ratio = generator.args[0]
            return argument
    return None


def _magnitude(case: Case, factor: Factor, power: Number) -> Ratio:
    """Return |factor|**power, for a factor that is not 0."""
    size = case.field.of(factor)
    if power % 2:
        size *= case.factor_sign(factor, nonzero=True)
    if power.denominator == 1:
        return size ** int(power)
    root = case.field.generator(
        "root",
        factor,
        size,
        parts=p.generators(factor),
        low=0,
        strict=True,
        relation=(1, size),
    )
    return case.field.power(root, power)


def log_magnitude(u: Ratio) -> Ratio:
    """Return log|u|, for u that is not 0."""
    field = u.field
    content, factors = u.factors()
    for whole, way in ((abs(content.numerator), 1), (content.denominator, -1)):
        small = whole < _TRIAL_DIVISION**3
        primes = sympy.factorint(whole) if small else {whole: 1}
        factors += [((((), int(n)),), way * int(k)) for n, k in primes.items()]
    total = field.number(0)
    for factor, power in factors:
        parts = p.generators(factor)
        kind = parts[0].kind if len(factor) == len(parts) == 1 else ""
        if kind == "exp":
            total += parts[0].args[0] * power
        else:
            inner = parts[0].args[0] if kind == "root" else factor
            low = -inf if p.generators(inner) else Fraction(1, 2)  # Under log 2.
            log = field.generator("log", inner, parts=parts, low=low)
            total += field.power(log) * power
    return total


def power(case: Case, base: Ratio, sign: int, exponent: Ratio) -> Ratio:
    """Raise a base of a known sign to a power that may not be whole."""
    if sign == 0:
        way = case.sign(exponent)
        if way < 0:
            raise Undefined
        return case.field.number(1 - way)
    if sign < 0 and exponent.constant is not None:
        raise Undefined
    size = exp(case, exponent * log_magnitude(base))
    if sign > 0:
        return size
    # The power is real only where the exponent is whole, and there it has a sign.
    case.thin = True
    shift = _whole_part(exponent)
    rest = exponent - shift
    parity = case.field.generator(
        "parity", rest, parts=rest.generators, relation=(2, case.field.number(1))
    )
    return size * case.field.power(parity) * (-1 if shift % 2 else 1)


def side(field: Field, factor: Factor) -> Ratio:
    """Return the sign of a factor that is not 0, as an unknown whose square is 1."""
    square = (2, field.number(1))
    parts = p.generators(factor)
    return field.power(field.generator("sign", factor, parts=parts, relation=square))


def _whole_part(u: Ratio) -> int:
    return floor(sum(c for c, term in u.terms() if term.constant is not None))


def sin_and_cos(u: Ratio) -> tuple[Ratio, Ratio]:
    field = u.field
    sin, cos = field.number(0), field.number(1)
    for coefficient, term in u.terms():
        count = abs(coefficient.numerator)
        count = count if count <= _MULTIPLE else 1
        s, c = _of_angle(term * abs(Fraction(coefficient, count)))
        s *= 1 if coefficient > 0 else -1
        for _ in range(count):
            sin, cos = sin * c + cos * s, cos * c - sin * s
    return sin, cos


def _of_angle(angle: Ratio) -> tuple[Ratio, Ratio]:
    field = angle.field
    if angle == pi(angle):
        return field.number(0), field.number(-1)
    if angle * 2 == pi(angle):
        return field.number(1), field.number(0)
    parts = angle.generators
    sin = field.power(field.generator("sin", angle, parts=parts, low=-1, high=1))
    square = (2, field.number(1) - sin * sin)
    cos = field.generator("cos", angle, parts=parts, low=-1, high=1, relation=square)
    return sin, field.power(cos)


def pi(like: Ratio) -> Ratio:
    return like.field.power(like.field.generator("pi", low=3, high=4))


def gamma_family(order: int, u: Ratio) -> Ratio:
    """Return a derivative of lgamma at u > 0, by way of the same at u + 1 and on.

    Only upward shifts are safe: ψ(y + 1) is defined at y = 0, and ψ(y) is not.
    """
    field, total = u.field, u.field.number(0)
    for _ in range(min(1 - _whole_part(u), _MULTIPLE)):
        if order == 0:
            total -= log_magnitude(u)
        else:
            total += u**-order * ((-1) ** order * factorial(order - 1))
        u += 1
    return total + field.power(field.generator("gamma", order, u, parts=u.generators))


def opaque(function: type[f.Pointwise], *args: Ratio) -> Ratio:
    """Return a function of which only its known values, parity and range are used."""
    entry, first, field = function.entry, args[0], args[0].field
    if dict(entry.known).get(0) == 0 and not first:
        return first
    if entry.parity and first and p.primitive(first.top)[0] < 0:
        return opaque(function, first * -1, *args[1:]) * entry.parity
    low, high = (exact(end) for end in entry.range)
    generator = field.generator(
        function.__name__,
        *args,
        parts=[generator for arg in args for generator in arg.generators],
        low=low,
        high=high,
        strict=function is f.erf,
    )
    return field.power(generator)
