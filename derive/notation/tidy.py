"""Simplify a derivative for a reader: in the spec's names, and factored if shorter."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import prod

import sympy

from derive.language import Problem
from derive.language import functions as f
from derive.language.quantities import (
    MEMO,
    Expr,
    Quantity,
    Tensor,
    axes_of,
    is_active,
    subexpressions,
    tensor,
)

# Past these, SymPy may take seconds to factor, and the result is too long to help.
_TERMS, _DEGREE, _UNKNOWNS, _SIZE = 120, 12, 10, 400


class Identity(Quantity):
    """The identity matrix, which a second derivative by a vector may need."""


def tidy(problem: Problem, expr: Expr) -> Expr:
    """Return an equal expression, away from kinks, that is as short as we can find."""
    if size(expr) > _SIZE:
        return expr
    one_hot = frozenset(each.symbol for each in problem.data if each.one_hot)
    steps = [(step.symbol, step.expr) for step in problem.steps[:-1]]
    plain = _rebuilt(expr, _usual_form)
    candidates = [plain, _rebuilt(plain, _whole_powers_apart)]
    for symbol, definition in steps:
        definition = _rebuilt(definition, _usual_form)
        candidates = [_named(each, symbol, definition) for each in candidates]
        for part, value in _inverse(symbol, definition):
            candidates[1] = candidates[1].xreplace({part: value})
    forms = (_factored(each, one_hot) for each in candidates)
    return min((_rebuilt(each, _powers_joined) for each in forms), key=size)


@lru_cache(MEMO)
def size(expr: Expr) -> int:
    """Count what a reader sees: names, numbers, functions and divisions."""
    if expr.is_Mul:
        return sum(size(arg) for arg in expr.args if arg != -1)
    if expr.is_Pow:
        return size(expr.base) + size(expr.exp)
    return sum(map(size, expr.args)) + (not expr.is_Add)


def _rebuilt(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    done: dict[Expr, Expr] = {}
    for part in subexpressions(expr):
        args = tuple(done[arg] for arg in part.args)
        done[part] = rule(part if args == part.args else part.func(*args))
    return done[expr]


def _usual_form(expr: Expr) -> Expr:
    """Spell alike what the chain rule and a spec spell differently."""
    if isinstance(expr, f.sigmoid | f.step):
        [u] = expr.args
        moving = filter(is_active, sympy.Add.make_args(u))
        lead = min(moving, key=lambda term: str(term.as_coeff_Mul()[1]), default=u)
        if (lead if isinstance(expr, f.step) else u).could_extract_minus_sign():
            return 1 - expr.func(-u)
    if isinstance(expr, Tensor) and expr.operation == "log_softmax":
        return expr.args[0] - tensor("logsumexp", *expr.shapes)(*expr.args)
    return expr


def _whole_powers_apart(expr: Expr) -> Expr:
    """Write u^(p - 1) as u^p/u, and exp(-2z) as a power of exp(z)."""
    if expr.is_Pow:
        whole, rest = expr.exp.as_coeff_Add()
        if whole.is_Integer and whole and rest:
            return expr.base**rest * expr.base**whole
    if isinstance(expr, f.exp):
        whole, rest = expr.args[0].as_coeff_Mul()
        if whole.is_Integer and abs(whole) <= _DEGREE:
            return f.exp(rest) ** whole
    return expr


def _named(expr: Expr, symbol: Quantity, definition: Expr) -> Expr:
    if definition.is_Atom:
        return expr
    swaps = {definition: symbol}
    if definition.is_Add:
        swaps[-definition] = -symbol
    factors = set(definition.args) if definition.is_Mul else None

    def inside(part: Expr) -> Expr:
        has_all = factors and part.is_Mul and factors <= set(part.args)
        return part / definition * symbol if has_all else part

    return _rebuilt(expr.xreplace(swaps), inside)


def _inverse(symbol: Quantity, definition: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Solve a step such as ŷ = 1/(1 + exp(-z)) for the one function in it."""
    masked, parts = _masked(_rebuilt(definition, _whole_powers_apart))
    if len(parts) != 1 or estimated_terms(masked) > _TERMS:
        return
    [(t, part)] = parts.items()
    top, bottom = (sympy.Poly(side, t) for side in sympy.fraction(sympy.cancel(masked)))
    if not part.is_Atom and max(top.degree(), bottom.degree()) == 1:
        a, b, c, d = (side.nth(n) for side in (top, bottom) for n in (1, 0))
        yield part, (d * symbol - b) / (a - c * symbol)


def _masked(expr: Expr) -> tuple[Expr, dict[Expr, Expr]]:
    """Make an expression rational, by standing a plain symbol for all else in it."""
    masks: dict[Expr, Expr] = {}

    def mask(part: Expr) -> Expr:
        if part.is_Rational:
            return part
        whole = part.is_Pow and part.exp.is_Integer and abs(part.exp) <= _DEGREE
        if part.is_Add or part.is_Mul or whole:
            return part.func(*map(mask, part.args))
        return masks.setdefault(part, sympy.Symbol(f"t{len(masks):03}"))

    return mask(expr), {symbol: part for part, symbol in masks.items()}


def estimated_terms(expr: Expr) -> int:
    """Estimate the number of terms on multiplying out."""
    if expr.is_Pow:
        return int(min(estimated_terms(expr.base), 10**6) ** int(abs(expr.exp)))
    counts = [estimated_terms(arg) for arg in expr.args]
    return sum(counts) if expr.is_Add else prod(counts)


def _factor(expr: Expr) -> Expr:
    masked, parts = _masked(expr)
    sums = [part for part in subexpressions(masked) if part.is_Add]
    if not sums or len(parts) > _UNKNOWNS or max(map(estimated_terms, sums)) > _TERMS:
        return expr
    number, factors = sympy.S.One, []
    for side, power in zip(
        sympy.fraction(sympy.together(masked)), (1, -1), strict=True
    ):
        if side.is_Number:
            number *= side**power
            continue
        content, listed = sympy.factor_list(side)
        number *= content**power
        factors += [base ** (n * power) for base, n in listed]
    return sympy.Mul(number, *factors).xreplace(parts)


@lru_cache(MEMO)
def _factored(expr: Expr, one_hot: frozenset[Quantity]) -> Expr:
    if expr.is_Atom:
        return expr
    args = [_factored(arg, one_hot) for arg in expr.args]
    if isinstance(expr, Tensor):
        return _linear(expr, args, one_hot)
    whole = expr.func(*args)
    if not (whole.is_Add or whole.is_Mul):
        return whole
    return min(_factor(whole), whole, key=size)


def _powers_joined(expr: Expr) -> Expr:
    """Join the powers of one base in a product, and its exponentials, if shorter."""
    if not (expr.is_Mul or expr.is_Pow):
        return expr
    powers: dict[Expr, Expr] = {}
    raised = sympy.S.Zero
    for factor in sympy.Mul.make_args(expr):
        base, exponent = factor.as_base_exp()
        if isinstance(base, f.exp):
            raised += base.args[0] * exponent
        else:
            powers[base] = powers.get(base, 0) + exponent
    for base in list(powers):
        below = f.cosh(*base.args) if isinstance(base, f.sinh) else None
        if below in powers and powers[below] == -powers[base]:
            tanh = f.tanh(*base.args)
            powers |= {tanh: powers.get(tanh, 0) + powers[base], base: 0, below: 0}
    joined = sympy.Mul(f.exp(raised), *(base**n for base, n in powers.items()))
    return min(joined, expr, key=size)


def _linear(expr: Tensor, args: list[Expr], one_hot: frozenset[Quantity]) -> Expr:
    """Take plain numbers out of a linear operation, and add up a one-hot vector."""
    if expr.operation not in ("@", "outer", "T", "sum"):
        return expr.func(*args)
    outside, inside = [], []
    for arg in args:
        factors = sympy.Mul.make_args(arg) if axes_of(arg) else ()
        outside += [factor for factor in factors if not axes_of(factor)]
        inside.append(sympy.Mul(*filter(axes_of, factors)) if factors else arg)
    if expr.operation == "sum" and inside[0] in one_hot:
        return sympy.Mul(*outside)
    return sympy.Mul(*outside, expr.func(*inside))
