"""A computation as a list of stages, each pointwise or one linear or reducing step."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

from derive.language import Problem
from derive.language import operations as op
from derive.language.quantities import (
    Expr,
    Quantity,
    Shape,
    Tensor,
    axes_of,
    has_rows,
    is_active,
    quantities,
)


@dataclass(frozen=True)
class Stage:
    """`symbol = expr`, where `expr` broadcasts to the symbol's shape.

    Attributes:
        name: What a reader would call it, if anything. Several may have one name.
        chained: It only applies the chain rule, so it has no other form worth trying.
    """

    symbol: Quantity
    expr: Expr
    name: str = ""
    chained: bool = False


class Program:
    """Collects stages in the order of their use. An expression gets one stage."""

    def __init__(self, problem: Problem) -> None:
        self.stages: dict[Quantity, Stage] = {}
        self.hints: dict[Expr, str] = {}  # Names to use, should these get a stage.
        self._taken = {each.name for each in problem.variables}
        self._known: dict[tuple[Expr, Shape], Quantity] = {}
        self._one_hot = {each.symbol for each in problem.data if each.one_hot}

    def fresh(self, stem: str) -> str:
        return unused(stem, self._taken)

    def name_of(self, symbol: Quantity) -> str:
        """Return what a reader calls a symbol; its own name may only keep it apart."""
        stage = self.stages.get(symbol)
        return symbol.name if stage is None or symbol.role == "error" else stage.name

    def add(self, stage: Stage) -> Quantity:
        self._taken.add(stage.symbol.name)
        self.stages[stage.symbol] = stage
        return stage.symbol

    def let(
        self, name: str, expr: Expr, axes: Shape | None = None, *, chained: bool = False
    ) -> Expr:
        """Give an expression a stage, and return its symbol.

        A number, or a multiple of a symbol, is returned as it is.
        """
        axes = axes_of(expr) if axes is None else axes
        if isinstance(expr.as_coeff_Mul()[1], Quantity):
            return expr
        return self._symbol(name, expr, axes, chained)

    def cut(self, expr: Expr, *, chained: bool = False) -> Expr:
        """Make an expression pointwise, by giving its other operations stages."""
        if isinstance(expr, Tensor):
            return self._symbol("", expr, expr.axes, chained)
        args = tuple(self.cut(arg, chained=chained) for arg in expr.args)
        return expr if args == expr.args else expr.func(*args)

    def needed(
        self, outputs: Iterable[Expr], given: Iterable[Quantity] = ()
    ) -> list[Stage]:
        """List the stages that lead from `given` and the variables to the outputs."""
        return needed(self.stages, outputs, given)

    def _symbol(self, name: str, expr: Expr, axes: Shape, chained: bool) -> Expr:
        name = self.hints.get(expr, name)
        if isinstance(expr, Tensor):
            scale, rest = expr.args[0].as_coeff_Mul()
            whole = rest in self._one_hot and rest.axes == expr.shapes[0]
            if whole and isinstance(expr, op.sum):
                return scale
            operands = zip(expr.args, expr.shapes, strict=True)
            role = "scores" if isinstance(expr, op.logsumexp | op.log_softmax) else ""
            expr = expr.func(*(self._symbol(role, a, s, chained) for a, s in operands))
        else:
            expr = self.cut(expr, chained=chained)
        if not quantities(expr) and not isinstance(expr, Tensor):
            return expr
        if isinstance(expr, Quantity) and expr.axes == axes:
            return expr
        if (expr, axes) not in self._known:
            summed = isinstance(expr, op.total)
            symbol = Quantity(
                self.fresh(name or "u"),
                axes=axes,
                rows=has_rows(expr) and not summed,
                active=is_active(expr),
            )
            self._known[expr, axes] = self.add(Stage(symbol, expr, name, chained))
        return self._known[expr, axes]


def unused(stem: str, taken: set[str]) -> str:
    """Take the first of `stem`, `stem_2`, ... that is free."""
    names = (f"{stem}_{i}" if i > 1 else stem for i in count(1))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name


def needed(
    stages: Mapping[Quantity, Stage],
    outputs: Iterable[Expr],
    given: Iterable[Quantity] = (),
) -> list[Stage]:
    wanted = {symbol for output in outputs for symbol in quantities(output)}
    stops, found = set(given), []
    for symbol, stage in reversed(list(stages.items())):
        if symbol in wanted and symbol not in stops:
            wanted.update(quantities(stage.expr))
            found.append(stage)
    return found[::-1]
