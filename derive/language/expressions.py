"""A settled tree → a SymPy expression with a shape."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import sympy

from derive.language import functions as f
from derive.language import limits
from derive.language import operations as op
from derive.language.quantities import Expr, Value, describe, widest
from derive.language.reader.calls import check_call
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
_ARITHMETIC = ("+", "neg", "*", "/", "**", "·")
_KINDS = {*_ARITHMETIC, *_LOGIC, *f.BY_SPELLING, *f.SHORTHANDS, *op.BY_SPELLING}


def read(formula: Formula, lookup: Callable[[Node], Value]) -> Value:
    """Build a formula's expression; `lookup` gives the value of each name."""
    return _Reader(formula, lookup).value(formula.tree)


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
            check_call(self.formula, node, len(node.args))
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

    def apply(self, node: Node, args: list[Value]) -> Value:
        kind = node.kind
        if kind == "call":
            kind = f.OPERATOR_SPELLINGS.get(node.text, node.text)
        if kind not in _KINDS:
            raise self.formula.error("write this with + - * / and functions", node)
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
        for arg, domain in zip(args, function.entry.domains, strict=False):
            if arg.is_Rational and arg not in domain:
                raise self.formula.error(f"{kind} is not defined at {arg}", node)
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
