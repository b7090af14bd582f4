"""Simplify a derivative for a reader: in the spec's names, and factored if shorter."""

from collections.abc import Callable, Iterator

import sympy

from derive.language import Problem
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    Value,
    is_active,
    subexpressions,
)
from derive.notation.factoring import DEGREE, TERMS, estimated_terms, factored, masked
from derive.notation.products import Algebra
from derive.notation.sizes import size

_SIZE = 600  # A longer formula takes seconds to simplify, and stays too long to read.


def tidy(problem: Problem, expr: Expr) -> Expr:
    """Return an equal expression, away from kinks, that is as short as we can find."""
    if size(expr) > _SIZE:
        return expr
    axes = {axis for each in problem.variables for axis in each.symbol.axes}
    sizes = {c.symbol: op.length(c.name) for c in problem.constants if c.name in axes}
    steps = {
        step.symbol: _rebuilt(step.expr.xreplace(sizes), _usual_form)
        for step in problem.steps[:-1]
        if not (problem.bare and step is problem.yhat)
    }
    algebra = _algebra(problem, steps)
    plain = _rebuilt(expr.xreplace(sizes), _usual_form)
    solved = _rebuilt(plain, _whole_powers_apart)
    for symbol, definition in steps.items():
        plain, solved = (_named(each, symbol, definition) for each in (plain, solved))
        solved = solved.xreplace(dict(_solutions(symbol, definition)))

    def finished(form: Expr) -> Expr:
        form = factored(form)
        # The algebra brings out named steps, and a name may let it cancel more.
        for _ in range(2 * form.has(Tensor)):
            form = algebra.simplified(form)
            for symbol, definition in steps.items():
                form = _named(form, symbol, algebra.simplified(definition))
            form = factored(form)
        return _rebuilt(form, _powers_joined)

    return min(map(finished, dict.fromkeys([plain, solved])), key=size)


def _algebra(problem: Problem, steps: dict[Quantity, Expr]) -> Algebra:
    """Collect what the declarations and the steps say about vectors and matrices."""
    shares = [each.symbol for each in problem.data if each.one_hot]
    known = {op.sum.over(y.axes)(y): sympy.S.One for y in shares}
    symmetric: frozenset[Quantity] = frozenset()
    for symbol, definition in steps.items():
        if Algebra(symmetric).is_symmetric(Value(definition, symbol.axes)):
            symmetric |= {symbol}
        if len(symbol.axes) == 1:
            total = op.sum.over(symbol.axes)
            value = factored(Algebra(symmetric, known).simplified(total(definition)))
            if op.softmax.entry.recognise(definition):
                value = sympy.S.One
            if value.is_Number:
                known[total(symbol)] = value
        for total in sympy.Mul.make_args(definition):
            if (
                isinstance(total, op.sum)
                and definition == op.build("mean", *total.operands).expr
            ):
                known[total] = symbol * total / definition
    return Algebra(symmetric, known, frozenset(shares))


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
    if isinstance(expr, f.Pointwise) and not (expr.entry.spellings or expr.entry.exact):
        definition = expr.entry.definition  # What no formula can call is written out.
        return definition(*expr.args) if definition else expr
    if isinstance(expr, op.log_softmax):
        return expr.args[0] - op.logsumexp.on(*expr.operands).expr
    if expr.is_Mul:  # The slope of log|u| is sign(u)/|u|.
        for sign in (factor for factor in expr.args if isinstance(factor, f.sign)):
            if 1 / f.absolute(*sign.args) in expr.args:
                return expr * f.absolute(*sign.args) / sign / sign.args[0]
    return expr


def _whole_powers_apart(expr: Expr) -> Expr:
    """Write u^(p - 1) as u^p/u, and exp(-2z) as a power of exp(z)."""
    if expr.is_Pow:
        whole, rest = expr.exp.as_coeff_Add()
        if whole.is_Integer and whole and rest:
            return expr.base**rest * expr.base**whole
    if isinstance(expr, f.exp):
        whole, rest = expr.args[0].as_coeff_Mul()
        if whole.is_Integer and abs(whole) <= DEGREE:
            return f.exp(rest) ** whole
    return expr


def _named(expr: Expr, symbol: Quantity, definition: Expr) -> Expr:
    if definition.is_Atom:
        return expr
    swaps = {definition: symbol}
    if isinstance(definition, op.transpose):  # As a softmax by row is.
        swaps[definition.args[0]] = op.transposed(Value(symbol, symbol.axes)).expr
    if definition.is_Add:
        swaps[-definition] = -symbol
    factors = set(definition.args) if definition.is_Mul else None

    def inside(part: Expr) -> Expr:
        if definition.is_Pow and part.is_Pow and part.base == definition.base:
            times = part.exp / definition.exp
            return (
                symbol**times
                if times.is_Integer and not definition.exp.is_Integer
                else part
            )
        has_all = factors and part.is_Mul and factors <= set(part.args)
        return part / definition * symbol if has_all else part

    return _rebuilt(expr.xreplace(swaps), inside)


def _solutions(symbol: Quantity, definition: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Solve ŷ = 1/(1 + exp(-z)) for its one function, or h = (x - m)/s for x."""
    top, *below = sorted(definition.args or [definition], key=_divides)
    is_quotient = definition.is_Mul and all(map(_divides, below))
    if is_quotient and isinstance(top, f.exp) and symbol.axes:  # A softmax, typed out.
        yield from ((divisor.base, divisor.base) for divisor in below)
        yield top, symbol * top / definition
    if is_quotient and top.is_Add:
        for x in top.args:
            if isinstance(x, Quantity) and x.axes == symbol.axes != ():
                yield x, symbol * top / definition - (top - x)
    rational, parts = masked(_rebuilt(definition, _whole_powers_apart))
    if len(parts) != 1 or estimated_terms(rational) > TERMS:
        return
    [(t, part)] = parts.items()
    sides = sympy.fraction(sympy.cancel(rational))
    top, bottom = (sympy.Poly(side, t) for side in sides)
    if not part.is_Atom and max(top.degree(), bottom.degree()) == 1:
        a, b, c, d = (side.nth(n) for side in (top, bottom) for n in (1, 0))
        yield part, (d * symbol - b) / (a - c * symbol)


def _divides(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_negative)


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
