"""A syntax tree → a SymPy expression with a shape."""

import difflib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import numpy as np
import sympy

from derive.language import functions as f
from derive.language import limits
from derive.language import operations as op
from derive.language.quantities import Expr, Value, describe, widest
from derive.language.syntax import Formula, Node

_LOGIC: dict[str, Callable[..., Expr]] = {
    ">": f.greater,
    ">=": f.greater_equal,
    "<": lambda a, b: f.greater(b, a),
    "<=": lambda a, b: f.greater_equal(b, a),
    "==": f.equal,
    "!=": f.unequal,
    "and": lambda a, b: _truth(a) * _truth(b),
    "or": lambda a, b: f.maximum(_truth(a), _truth(b)),
    "not": lambda a: f.equal(a, 0),
}
_CALLABLE = [*f.BY_SPELLING, *f.SHORTHANDS, *f.OPERATOR_SPELLINGS, *op.BY_SPELLING]
_TYPED = [*dict.fromkeys(x.__name__ for x in f.BY_SPELLING.values()), *f.SHORTHANDS]
_INSTEAD = {
    "gamma": "write exp(lgamma(...))",
    "factorial": "log(n!) is lgamma(n + 1)",
    "asin": "asin(u) is 2*atan(u/(1 + sqrt(1 - u^2)))",
    "acos": "acos(u) is 2*atan(sqrt((1 - u)/(1 + u)))",
    "asinh": "asinh(u) is log(u + sqrt(u^2 + 1))",
    "acosh": "acosh(u) is log(u + sqrt(u^2 - 1))",
    "atanh": "atanh(u) is log((1 + u)/(1 - u))/2",
    "logit": "logit(p) is log(p/(1 - p))",
    "clip": "clip(u, low, high) is min(max(u, low), high)",
    **dict.fromkeys(("Phi", "Φ", "ndtr"), "the normal CDF is (1 + erf(u/sqrt(2)))/2"),
}


def read(formula: Formula, lookup: Callable[[Node], Value]) -> Value:
    """Build a formula's expression; `lookup` gives the value of each name."""
    return _Reader(formula, lookup).value(formula.tree)


def _fix(unknown: str) -> str:
    """Say what to write for a call of something that is not in the table."""
    if instead := _INSTEAD.get(unknown.replace("arc", "a", 1)):
        return instead
    # A function that exists elsewhere is no slip: coth must not be taken for cosh.
    exists = any(callable(getattr(m, unknown, None)) for m in (np, sympy.functions))
    if exists:
        return f"write it with {', '.join(_TYPED)}; or, to multiply, write {unknown}*("
    close = difflib.get_close_matches(unknown.lower(), _CALLABLE, 1)
    return f"did you mean {close[0]}?" if close else f"to multiply, write {unknown}*("


def _truth(expr: Expr) -> Expr:
    return expr if isinstance(expr, f.CONDITIONS) else f.unequal(expr, 0)


def _bits(expr: Expr) -> int:
    """Measure the exact numbers that SymPy would raise to a power."""
    numbers = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(expr))
    sizes = [max(abs(n.p), n.q).bit_length() for n in numbers if n.is_Rational]
    return sum(sizes)


@dataclass(frozen=True)
class _Reader:
    formula: Formula
    lookup: Callable[[Node], Value]

    def value(self, node: Node) -> Value:
        if node.kind == "name":
            return Value(sympy.pi) if node.text == "pi" else self.lookup(node)
        if node.kind == "number":
            return Value(self.number(node))
        if node.kind == "call":
            self.check_call(node)
        args = [self.value(arg) for arg in node.args]
        result = self.apply(node, args)
        self.check_numbers(result.expr, node)
        return result

    def number(self, node: Node) -> Expr:
        digits, _, exponent = node.text.lower().partition("e")
        if len(digits) <= limits.DIGITS and len(exponent) <= 4:
            number = Decimal(node.text)
            if not number or sys.float_info.min <= abs(number) <= sys.float_info.max:
                return sympy.Rational(*Fraction(number).as_integer_ratio())
        message = f"a number must fit a float and have {limits.DIGITS} digits at most"
        raise self.formula.error(message, node)

    def check_numbers(self, expr: Expr, node: Node) -> None:
        for term in sympy.Add.make_args(expr):
            for factor in sympy.Mul.make_args(term):
                base, exponent = factor.as_base_exp()
                if factor in (sympy.zoo, sympy.nan):
                    raise self.formula.error("this divides by zero", node)
                if base.is_Rational and base < 0 and exponent.is_Rational:
                    if not exponent.is_Integer:
                        raise self.formula.error("this is not a real number", node)
                elif exponent.is_Rational:
                    self.check_exponent(exponent, node)
                if factor.is_Rational and (
                    abs(factor) > int(sys.float_info.max)
                    or _bits(factor) > limits.NUMBER_BITS
                ):
                    raise self.formula.error("this does not fit a float", node)

    def check_exponent(self, exponent: Expr, node: Node) -> None:
        if abs(exponent) > limits.EXPONENT:
            message = f"an exponent may be {limits.EXPONENT} at most"
            raise self.formula.error(message, node)

    def check_call(self, node: Node) -> None:
        name, count = node.text, len(node.args)
        if name not in _CALLABLE:
            raise self.formula.error(f"unknown function {name!r}; {_fix(name)}", node)
        function = f.BY_SPELLING.get(name)
        arity = function.entry.arity if function else 1 + (name in f.OPERATOR_SPELLINGS)
        counts = op.BY_SPELLING[name].entry.arity if name in op.BY_SPELLING else [arity]
        folds = function in (f.maximum, f.minimum) and arity < count <= limits.DEPTH
        if count not in counts and not folds:
            takes = " or ".join(map(str, counts)) + " argument" + "s" * (counts[-1] > 1)
            raise self.formula.error(f"{name} takes {takes}, not {count}", node)

    def apply(self, node: Node, args: list[Value]) -> Value:
        kind = node.kind
        if kind == "call":
            kind = f.OPERATOR_SPELLINGS.get(node.text, node.text)
        if kind == "·":
            kind = "@" if all(arg.axes for arg in args) else "*"
        if kind in op.BY_SPELLING:
            try:
                return op.build(kind, *args)
            except op.ShapeError as error:
                raise self.formula.error(str(error), node) from None
        axes = widest(arg.axes for arg in args)
        for arg in args:
            if arg.axes != axes[len(axes) - len(arg.axes) :]:
                raise self.formula.error(
                    f"shape mismatch: {describe(axes)} meets {describe(arg.axes)}; "
                    "give them the same axes, or use @ or outer()",
                    node,
                )
        return Value(self.pointwise(kind, [arg.expr for arg in args], node), axes)

    def pointwise(self, kind: str, args: list[Expr], node: Node) -> Expr:
        if kind == "+":
            return sympy.Add(*args)
        if kind == "*":
            return args[0] * args[1]
        if kind == "/":
            return args[0] / args[1]
        if kind == "neg":
            return -args[0]
        if kind == "**":
            return self.power(args[0], args[1], node)
        if kind in _LOGIC:
            return _LOGIC[kind](*args)
        if kind in f.SHORTHANDS:
            return f.SHORTHANDS[kind][0](*args)
        function = f.BY_SPELLING[kind]
        if args[0].is_Rational and args[0] <= function.entry.domain[0]:
            raise self.formula.error(f"{kind} is not defined at {args[0]}", node)
        return function(*args) if function.entry.arity != 2 else reduce(function, args)

    def power(self, base: Expr, exponent: Expr, node: Node) -> Expr:
        # SymPy multiplies nested exponents, and then computes the power exactly.
        for factor in sympy.Mul.make_args(base):
            if (product := factor.as_base_exp()[1] * exponent).is_Rational:
                self.check_exponent(product, node)
        if exponent.is_Rational:
            if _bits(base) * abs(exponent) > limits.NUMBER_BITS:
                raise self.formula.error("this does not fit a float", node)
            if exponent.q > limits.EXPONENT:
                exponent = f.decimal(exponent)
        return base**exponent
