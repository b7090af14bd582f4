"""Linear predictors: the parts of a formula that are linear in parameters.

Cutting them out leaves a small function of a few numbers a row, whatever the number
of parameters, and lets BLAS do the rest.
"""

from dataclasses import dataclass

import sympy

from derive.calculus.program import Program, Stage
from derive.calculus.stable import canonical, stable_form
from derive.language import functions as f
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Tensor,
    axes_of,
    has_rows,
    is_active,
    subexpressions,
)


@dataclass(frozen=True)
class Term:
    """A parameter, and what multiplies it: a number, or a vector with `@`."""

    parameter: Quantity
    design: Expr
    transposed: bool = False


@dataclass(frozen=True)
class Port:
    """A linear predictor, or a parameter that is used directly."""

    symbol: Quantity
    terms: tuple[Term, ...]
    expr: Expr

    @classmethod
    def direct(cls, parameter: Quantity) -> "Port":
        return cls(parameter, (Term(parameter, sympy.S.One),), parameter)


class Predictors:
    """Replaces linear predictors by symbols, and gives each one a stage."""

    def __init__(self, program: Program, parameters: list[Quantity]) -> None:
        self.ports: list[Port] = []
        self._program, self._parameters = program, parameters
        self._known: dict[Expr, Expr] = {}

    def extract(self, expr: Expr, name: str = "", *, whole: bool = True) -> Expr:
        """`name` is given to a predictor that is all of the expression."""
        summands = sympy.Add.make_args(expr)
        linear = {s: term for s in summands if (term := _term(s))}
        axes = max((axes_of(s) for s in linear), key=len, default=())
        linear = {s: term for s, term in linear.items() if axes_of(s) == axes}
        alone = len(linear) == len(summands)
        several = len({term.parameter for term in linear.values()}) > 1
        if any(has_rows(term.design) for term in linear.values()) and (
            several or (whole and alone) or any(s.has(Tensor) for s in linear)
        ):
            rest = (self.extract(s, whole=False) for s in summands if s not in linear)
            return self._symbol(linear, axes, name if alone else "") + sympy.Add(*rest)
        args = tuple(self.extract(arg, whole=False) for arg in expr.args)
        return expr if args == expr.args else expr.func(*args)

    def _symbol(self, linear: dict[Expr, Term], axes: Shape, name: str) -> Expr:
        """Return a multiple of a predictor: z, -z and z/2 share one."""
        summands = sorted(
            linear, key=lambda s: self._parameters.index(linear[s].parameter)
        )
        scales = [s.as_coeff_Mul()[0] for s in summands]
        key = sympy.Add(*summands) / scales[0]
        if key not in self._known:
            scale = scales[0] if not name and len(set(map(abs, scales))) == 1 else 1
            label = self._program.fresh(name or "z")
            symbol = Quantity(label, axes=axes, rows=True, active=True)
            expr = sympy.Add(*summands) / scale
            self._program.add(Stage(symbol, self._program.cut(canonical(expr)), label))
            designs: dict[tuple[Quantity, bool], Expr] = {}
            for term in map(linear.__getitem__, summands):
                slot = term.parameter, term.transposed
                designs[slot] = designs.get(slot, 0) + term.design / scale
            terms = (
                Term(p, _safe(stable_form(canonical(d)).expr), flip)
                for (p, flip), d in designs.items()
            )
            self.ports.append(Port(symbol, tuple(terms), expr))
            self._known[key] = symbol * scale / scales[0]
        return self._known[key] * scales[0]


def _term(summand: Expr) -> Term | None:
    """Read `c*b`, `c*(w @ x)` or `c*(W @ x)`, where only w, W and b are parameters."""
    active = [factor for factor in sympy.Mul.make_args(summand) if is_active(factor)]
    if len(active) != 1 or axes_of(scale := summand / active[0]):
        return None
    [core] = active
    if _is_parameter(core):
        return Term(core, scale) if len(core.axes) < 2 else None
    if not isinstance(core, op.matmul):
        return None
    for side in (0, 1):
        weights, features = core.args[side], core.args[1 - side]
        transposed = side == 1
        if isinstance(weights, op.transpose):
            weights, transposed = weights.args[0], not transposed
        if (
            _is_parameter(weights)
            and len(weights.axes) == len(core.shapes[side])
            and len(axes_of(features)) == len(core.shapes[1 - side]) == 1
            and has_rows(features)
            and not is_active(features)
        ):
            return Term(
                weights, scale * features, transposed and len(weights.axes) == 2
            )
    return None


def _is_parameter(expr: Expr) -> bool:
    return isinstance(expr, Quantity) and expr.role == "parameter"


def _safe(design: Expr) -> Expr:
    """Keep log(0) in a design from spoiling a sum to which its row adds nothing."""
    singular = any(
        (part.is_Pow and not (part.exp.is_Integer and part.exp > 0))
        or (isinstance(part, f.Pointwise) and part.entry.domains)
        for part in subexpressions(design)
        if has_rows(part)
    )
    return f.finite(design) if singular else design


def as_products(expr: Expr) -> Expr:
    """Write sum(w*x) as w @ x, so that it is seen as a linear predictor too."""
    if not expr.has(Tensor):
        return expr
    expr = expr.func(*map(as_products, expr.args))
    if isinstance(expr, op.sum):
        shape, factors = expr.shapes[0], sympy.Mul.make_args(expr.args[0])
        for weights in filter(_is_parameter, factors):
            rest = expr.args[0] / weights
            if weights.axes == shape == axes_of(rest) and len(shape) == 1:
                return op.matmul.over(shape, shape)(weights, rest)
    return expr
