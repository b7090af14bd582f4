"""Rational functions of exponentials → products of sigmoids, `expm1` and one `exp`.

Each distinct exponential becomes a variable of a polynomial, which is factored. So
the structure is found whatever the spelling: 1/(1 + exp(-z)), exp(z)/(1 + exp(z)) and
(1 + tanh(z/2))/2 are the same rational function.
"""

from functools import lru_cache, reduce

import sympy
from sympy.polys.fields import field

from derive.calculus.stable.algebra import is_positive, powers_of, product_of, size
from derive.language import functions as f
from derive.language.quantities import MEMO, Expr, Quantity, is_active, quantities

_FAMILY = (f.sigmoid, f.expm1, f.tanh, f.sinh, f.cosh)
# Factoring is quick only for small polynomials, and only small ones have such factors.
_MOST_PARTS, _MOST_VARIABLES, _HIGHEST_DEGREE = 80, 5, 16


def is_exponential(factor: Expr) -> bool:
    """Say whether a factor is a rational function of exponentials, and of no more."""
    if factor.is_Add or factor.is_Mul:
        return all(arg.is_Rational or is_exponential(arg) for arg in factor.args)
    if factor.is_Pow:
        whole = factor.exp.is_Integer and is_exponential(factor.base)
        return whole or is_active(factor.exp)
    return isinstance(factor, (f.exp, *_FAMILY)) and bool(quantities(factor))


def log_of_power(base: Expr, exponent: Expr) -> Expr:
    """A parameter in the exponent needs a base that is not negative anyway."""
    scale, power = exponent.as_coeff_Mul()
    log = f.log(base)
    return scale * (power * log if is_positive(base) else f.times(power, log))


def _in_exp(expr: Expr, exponents: list[Expr]) -> Expr:
    if isinstance(expr, f.exp):
        exponents.append(expr.args[0])
        return expr
    if isinstance(expr, _FAMILY):
        return _in_exp(expr.entry.definition(*expr.args), exponents)
    if expr.is_Pow and not expr.exp.is_Integer:
        return _in_exp(f.exp(log_of_power(*expr.args)), exponents)
    return (
        expr.func(*(_in_exp(arg, exponents) for arg in expr.args))
        if expr.args
        else expr
    )


@lru_cache(MEMO)
def factored(expr: Expr) -> Expr | None:
    """Factor an expression that `is_exponential`, if no factor has over two terms."""
    if size(expr) > _MOST_PARTS:
        return None
    exponents: list[Expr] = []
    plain = _in_exp(expr, exponents)
    rates = {u: dict(map(_rate, sympy.Add.make_args(u))) for u in exponents}
    units: dict[Expr, Expr] = {}
    for each in rates.values():
        for part, rate in each.items():
            if not _is_number_log(part, rate):
                units[part] = sympy.gcd(units.get(part, rate), rate)
    if not 0 < len(units) <= _MOST_VARIABLES:
        return None
    names = sympy.symbols(f"t:{len(units)}")
    variable = dict(zip(units, names, strict=True))
    monomials = {
        f.exp(u): sympy.Mul(
            *(
                part.args[0] ** rate
                if _is_number_log(part, rate)
                else variable[part] ** (rate / abs(units[part]))
                for part, rate in each.items()
            )
        )
        for u, each in rates.items()
    }
    rational = plain.xreplace(monomials)
    if _degree(rational) > _HIGHEST_DEGREE:
        return None
    try:
        fraction = field(names, sympy.QQ)[0](rational)
    except (ValueError, ZeroDivisionError, NotImplementedError):
        return None
    if not fraction:
        return sympy.S.Zero

    def exponent(monomial: tuple[int, ...]) -> Expr:
        pairs = zip(monomial, units.items(), strict=True)
        return sympy.Add(*(n * abs(unit) * part for n, (part, unit) in pairs))

    result = sympy.S.One
    for polynomial, sign in ((fraction.numer, 1), (fraction.denom, -1)):
        scale, factors = polynomial.factor_list()
        result *= sympy.QQ.to_sympy(scale) ** sign
        for factor, repeats in factors:
            terms = [(sympy.QQ.to_sympy(c), exponent(m)) for m, c in factor.terms()]
            if len(terms) > 2:
                return None
            result *= _binomial(terms) ** (sign * repeats)
    return absorbed(merged(result))


def _rate(term: Expr) -> tuple[Expr, Expr]:
    rate, part = term.as_coeff_Mul()
    return part, rate


def _is_number_log(part: Expr, rate: Expr) -> bool:
    small = rate.is_Integer and abs(rate) <= _HIGHEST_DEGREE
    return bool(isinstance(part, f.log) and part.args[0].is_Rational and small)


def _degree(expr: Expr) -> int:
    """Bound the degree of a rational function's numerator plus its denominator's."""
    if expr.is_Pow:
        return abs(int(expr.exp)) * _degree(expr.base)
    parts = [_degree(arg) for arg in expr.args]
    return (
        int(expr.is_Symbol) if not parts else max(parts) if expr.is_Add else sum(parts)
    )


def log_of_number(number: Expr) -> Expr:
    """Write the log of a positive constant so that log(1/2) cancels log(2)."""
    scale, rest = number.as_coeff_Mul()
    return f.log(scale.p) - f.log(scale.q) + f.log(rest)


def _binomial(terms: list[tuple[Expr, Expr]]) -> Expr:
    """Write a*exp(u) + b*exp(v) as a product."""
    b, v = terms[-1]
    if len(terms) == 1:
        return b * f.exp(v)
    a, u = terms[0]
    gap = u - v + log_of_number(abs(a / b))
    return b * f.exp(v) * (1 / f.sigmoid(-gap) if a * b > 0 else -f.expm1(gap))


def merged(product: Expr) -> Expr:
    """Give a product one power of each base, and one `exp`."""
    powers = powers_of(product)
    growth = [(b.args[0], powers.pop(b)) for b in list(powers) if isinstance(b, f.exp)]
    total = sympy.Add(*(u * n for u, n in growth))
    for base, n in list(powers.items()) if quantities(total) else ():
        if is_active(n) and isinstance(base, Quantity) and not base.active:
            total += log_of_power(base, powers.pop(base))
    exact = [
        term
        for term in sympy.Add.make_args(total)
        if _is_number_log(*_rate(term)) or (term == total and _is_log(term))
    ]
    scale = reduce(
        lambda p, t: p * _rate(t)[0].args[0] ** _rate(t)[1], exact, sympy.S.One
    )
    return scale * product_of(powers) * f.exp(total - sympy.Add(*exact))


def _is_log(term: Expr) -> bool:
    return isinstance(term, f.log) or isinstance(-term, f.log)


def absorbed(product: Expr) -> Expr:
    """Cancel exp(u) against sigmoid(-u) or expm1(u), and find tanh."""
    powers = powers_of(product)
    growth = next((base for base in powers if isinstance(base, f.exp)), None)
    for base in list(powers):
        if growth is None or not isinstance(base, f.sigmoid | f.expm1):
            continue
        # exp(u) = sigmoid(u)/sigmoid(-u) = -expm1(u)/expm1(-u)
        [u], mirror = base.args, base.func(-base.args[0])
        own, other = powers[base], powers.get(mirror, sympy.S.Zero)
        if not (own.is_Integer and other.is_Integer and powers[growth] == 1):
            continue
        for k in (k * sympy.sign(-own) for k in range(1, abs(own) + 1)):
            left = growth.args[0] - k * u
            if not quantities(left):
                powers |= {base: own + k, mirror: other - k, growth: sympy.S.Zero}
                sign = (-1) ** k if isinstance(base, f.expm1) else 1
                return absorbed(merged(sign * f.exp(left) * product_of(powers)))
    for base in list(powers):
        if isinstance(base, f.expm1):
            # tanh(u/2) = expm1(u)*sigmoid(-u)
            [u], n = base.args, powers[base]
            share = powers.get(f.sigmoid(-u), sympy.S.Zero)
            if n.is_Integer and share.is_Integer and share / n >= 1:
                powers |= {base: sympy.S.Zero, f.sigmoid(-u): share - n}
                return absorbed(f.tanh(u / 2) ** n * product_of(powers))
    return product
