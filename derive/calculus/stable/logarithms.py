"""A logarithm pushed inside its argument, until nothing in it overflows or rounds."""

from functools import reduce

import sympy

from derive.calculus.ordering import is_constant
from derive.calculus.stable.algebra import (
    common_factor,
    grouped,
    is_positive,
    powers_of,
)
from derive.calculus.stable.exponentials import (
    factored,
    is_exponential,
    log_of_number,
    log_of_power,
    merged,
)
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Tensor,
    axes_of,
    is_active,
    quantities,
)

_ROOT_2 = sympy.sqrt(2)


def log_of(expr: Expr) -> Expr:
    """Return log(expr), for an expression in canonical form."""
    if is_constant(expr):
        return log_of_number(expr) if is_positive(expr) else f.log(expr)
    if expr.is_Add:
        return _of_sum(expr)
    if expr.is_Mul or expr.is_Pow:
        return _of_product(expr)
    if isinstance(expr, op.det):
        return op.logdet.over(*expr.shapes)(*expr.args)
    if isinstance(expr, Tensor):
        return as_logsumexp(expr) or _of_vector_mixture(expr) or f.log(expr)
    u = expr.args[0] if expr.args else expr
    if isinstance(expr, f.exp):
        return u
    if isinstance(expr, f.sigmoid):
        return -f.softplus(-u)
    if isinstance(expr, f.cosh):
        return f.logaddexp(u, -u) - f.log(2)
    if isinstance(expr, f.sinh):
        return u + f.log1mexp(2 * u) - f.log(2)
    if isinstance(expr, f.expm1):
        return u + f.log1mexp(u)
    if isinstance(expr, f.i0):
        return f.log_i0(u)
    if isinstance(expr, f.erfc):
        return f.log_ndtr(-_ROOT_2 * u) + f.log(2)
    return f.log(expr)


def as_logsumexp(expr: Expr) -> Expr | None:
    """Return the log of sum(exp(v)), if that is what the expression is."""
    summed = isinstance(expr, op.sum)
    if summed and isinstance(expr.args[0], f.exp) and len(expr.shapes[0]) == 1:
        return op.logsumexp.over(*expr.shapes)(*expr.args[0].args)
    return None


def _of_product(product: Expr) -> Expr:
    """Take out the factors that are positive. The rest must then be positive too."""
    powers = powers_of(product)
    real = [b for b, n in powers.items() if is_active(n) and not is_positive(b)]
    total = sympy.Add(*(log_of_power(base, powers.pop(base)) for base in real))
    unknown = [base for base in powers if quantities(base) and not is_positive(base)]
    rest = sympy.S.One
    for base, exponent in powers.items():
        sign = 1 if is_positive(base) and quantities(base) else 0
        if isinstance(base, f.expm1) and exponent.is_Integer:
            sign = is_positive(*base.args) - is_positive(-base.args[0])
        if not sign and unknown == [base] and _has_own_log(base) and exponent.is_odd:
            sign = -1 if product.as_coeff_Mul()[0] < 0 else 1
        if not sign:
            rest *= base**exponent
        elif sign < 0 and isinstance(base, f.expm1):
            total += exponent * f.log1mexp(-base.args[0])
            rest *= sign**exponent
        else:
            total += exponent * log_of(sign * base)
            rest *= sign**exponent
    return total + (log_of(rest) if is_constant(rest) else f.log(rest))


def _has_own_log(base: Expr) -> bool:
    return isinstance(base, f.expm1 | f.sinh) or (base.is_Add and _has_exp(base))


def _has_exp(expr: Expr) -> bool:
    return bool(expr.has(f.exp, f.sigmoid, f.erf, f.erfc, f.cosh))


def _of_sum(total: Expr) -> Expr:
    constant, varying = total.as_coeff_Add()
    groups = grouped(total, is_exponential)
    terms = total.args
    # A factor that may be 0 has no log to differentiate, unless it is data.
    positive = all(
        is_positive(x, or_zero=not is_active(x))
        for t in terms
        for x in sympy.Mul.make_args(t)
    )
    if len(groups) == 1 and (constant or not positive):
        [(outside, inside)] = groups.items()
        product = factored(inside)
        if product is not None and not product.is_Add:
            return log_of(outside * product)
    if positive and any(is_exponential(x) for t in terms for x in powers_of(t)):
        logs = [log_of(term) for term in sympy.Add.make_args(varying)]
        rest = reduce(f.logaddexp, logs)
        level = log_of(constant)
        return level + f.softplus(rest - level) if constant else rest
    if (between := _of_normal_interval(total)) is not None:
        return between
    if (mixture := _of_mixture(total)) is not None:
        return mixture
    if constant and varying.is_Mul and _is_quotient(share := common_factor(total)):
        return log_of(share)
    return f.log1p(varying) if constant == 1 else f.log(total)


def _is_quotient(product: Expr) -> bool:
    """Say whether its only sums are divisors, as when 1 - a/(a + b) is b/(a + b)."""
    sums = [n for base, n in powers_of(product).items() if base.is_Add]
    return bool(sums) and all(n == -1 for n in sums)


def growth(term: Expr) -> Expr | None:
    """Return u, for a term c*exp(u)."""
    factors = sympy.Mul.make_args(term)
    return next((x.args[0] for x in factors if isinstance(x, f.exp)), None)


def _of_mixture(total: Expr) -> Expr | None:
    """log(a*exp(u) + b*exp(v)) for weights of any sign, by the largest exponent."""
    exponents = [growth(term) for term in total.args]
    if None in exponents or total.has(f.larger) or not is_active(total):
        return None
    top: Expr = reduce(f.larger, dict.fromkeys(exponents))
    return top + f.log(sympy.Add(*(merged(t * f.exp(-top)) for t in total.args)))


def _of_vector_mixture(total: Tensor) -> Expr | None:
    """log(sum(c*exp(v))) or log(c @ exp(v)), with exp(v) scaled to a softmax."""
    if not isinstance(total, op.sum | op.matmul) or set(map(len, total.shapes)) != {1}:
        return None
    shape = total.shapes[0]
    for i, operand in enumerate(total.args):
        v = growth(operand)
        scaled = isinstance(v, op.log_softmax)
        if v is not None and axes_of(v) == shape and not scaled:
            shares = operand / f.exp(v) * f.exp(op.log_softmax.over(shape)(v))
            rest = total.func(*total.args[:i], shares, *total.args[i + 1 :])
            return op.logsumexp.over(shape)(v) + f.log(rest)
    return None


def _of_normal_interval(total: Expr) -> Expr | None:
    """log(Φ(b) - Φ(a)), from the tail in which both are small."""
    ends = []
    for term in total.args:
        scale, function = term.as_coeff_Mul()
        if isinstance(function, f.erf | f.erfc):
            flip = 1 if isinstance(function, f.erf) else -1
            ends.append(
                (scale * flip, _ROOT_2 * function.args[0], scale * int(flip < 0))
            )
        elif not term.is_Number:
            return None
    if len(ends) != 2 or total.as_coeff_Add()[0] + ends[0][2] + ends[1][2] != 0:
        return None
    (first, b, _), (second, a, _) = ends
    if abs(first) != abs(second):
        return None
    b, a = b * sympy.sign(first), -a * sympy.sign(second)

    def from_below(low: Expr, high: Expr) -> Expr:
        return f.log_ndtr(high) + f.log1mexp(f.log_ndtr(high) - f.log_ndtr(low))

    either = f.where(f.greater(a + b, 0), from_below(-b, -a), from_below(a, b))
    return log_of(2 * abs(first)) + either
