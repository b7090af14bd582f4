"""A SymPy expression → the text of a formula, so that a spec is always text."""

from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from derive.language.quantities import Expr


class _Printer(StrPrinter):  # type: ignore[misc]
    def _joined(self, separator: str, expr: Expr) -> str:
        return separator.join(f"({self._print(arg)})" for arg in expr.args)

    def _print_Float(self, expr: Expr) -> str:
        return repr(float(expr))

    def _print_Symbol(self, expr: Expr) -> str:
        if not expr.name.isidentifier():  # Symbol("x-1") would read as a difference.
            raise ValueError(f"rename the symbol {expr.name!r} with letters and digits")
        return str(expr.name)

    def _not_finite(self, expr: Expr) -> str:
        raise ValueError(f"a formula cannot hold {expr}")

    _print_Infinity = _print_NegativeInfinity = _not_finite
    _print_ComplexInfinity = _print_NaN = _not_finite

    def _print_Exp1(self, expr: Expr) -> str:
        return "exp(1)"

    def _print_ImaginaryUnit(self, expr: Expr) -> str:
        return "sqrt(-1)"

    def _print_Relational(self, expr: Expr) -> str:
        return f"({self._joined(f' {expr.rel_op} ', expr)})"

    def _print_And(self, expr: Expr) -> str:
        return f"({self._joined(' and ', expr)})"

    def _print_Or(self, expr: Expr) -> str:
        return f"({self._joined(' or ', expr)})"

    def _print_Not(self, expr: Expr) -> str:
        return f"(not {self._joined('', expr)})"

    def _print_MatMul(self, expr: Expr) -> str:
        scale, product = expr.as_coeff_mmul()
        return f"({self._print(scale)})*({self._joined(' @ ', product)})"

    def _print_Heaviside(self, expr: Expr) -> str:
        u, tie = (self._print(arg) for arg in expr.args)
        return f"where({u} == 0, {tie}, {u} > 0)"

    def _print_polygamma(self, expr: Expr) -> str:
        order, u = expr.args
        name = "digamma" if order == 0 else f"polygamma{order}"
        return f"{name}({self._print(u)})"

    def _print_Piecewise(self, expr: Expr) -> str:
        *guarded, (last, otherwise) = expr.args
        text = self._print(last) if otherwise == True else "0/0"  # noqa: E712
        for value, condition in reversed(guarded):
            text = f"where({self._print(condition)}, {self._print(value)}, {text})"
        return str(text)


def formula_text(expr: Any) -> str:
    if isinstance(expr, sympy.Eq):
        raise ValueError(f"a formula has no left side; give only {expr.rhs}")  # noqa: TRY004
    # Any other named number, such as EulerGamma, would read as a data column.
    named = expr.atoms(sympy.NumberSymbol) - {sympy.pi, sympy.E}
    return str(_Printer().doprint(expr.xreplace({n: n.evalf(20) for n in named})))
