"""A computation as a list of stages, each pointwise or one linear or reducing step."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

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

_STEMS = {"@": "product", "T": "transposed", "log_softmax": "log_p", "sum": "summed"}


@dataclass(frozen=True)
class Stage:
    """`symbol = expr`, where `expr` broadcasts to the symbol's shape.

    Attributes:
        chained: It only applies the chain rule, so it has no other form worth trying.
    """

    symbol: Quantity
    expr: Expr
    chained: bool = False


class Program:
    """Collects stages in the order of their use. An expression gets one stage."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.stages: dict[Quantity, Stage] = {}
        self.hints: dict[Expr, str] = {}  # Names to use, should these get a stage.
        self._taken = set(taken)
        self._known: dict[tuple[Expr, Shape], Quantity] = {}

    def fresh(self, stem: str) -> str:
        names = (f"{stem}_{i}" if i > 1 else stem for i in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def add(self, stage: Stage) -> Quantity:
        self._taken.add(stage.symbol.name)
        self.stages[stage.symbol] = stage
        return stage.symbol

    def let(
        self, stem: str, expr: Expr, axes: Shape | None = None, *, chained: bool = False
    ) -> Expr:
        """Return a symbol for an expression, or the expression if it is an atom."""
        if expr in self.hints:
            stem = self.hints[expr]
        if isinstance(expr, Tensor):
            operands = zip(expr.args, expr.shapes, strict=True)
            expr = expr.func(
                *(self.let("u", a, s, chained=chained) for a, s in operands)
            )
        else:
            expr = self.cut(expr, chained=chained)
        axes = axes_of(expr) if axes is None else axes
        if not quantities(expr) and not isinstance(expr, Tensor):
            return expr
        if isinstance(expr, Quantity) and expr.axes == axes:
            return expr
        if (expr, axes) not in self._known:
            summed = isinstance(expr, Tensor) and expr.operation == "total"
            symbol = Quantity(
                self.fresh(stem),
                axes=axes,
                rows=has_rows(expr) and not summed,
                active=is_active(expr),
            )
            self._known[expr, axes] = self.add(Stage(symbol, expr, chained))
        return self._known[expr, axes]

    def cut(self, expr: Expr, *, chained: bool = False) -> Expr:
        """Make an expression pointwise, by giving its other operations stages."""
        if isinstance(expr, Tensor):
            stem = _STEMS.get(expr.operation, expr.operation)
            return self.let(stem, expr, chained=chained)
        args = tuple(self.cut(arg, chained=chained) for arg in expr.args)
        return expr if args == expr.args else expr.func(*args)

    def needed(
        self, outputs: Iterable[Expr], given: Iterable[Quantity] = ()
    ) -> list[Stage]:
        """List the stages that lead from `given` and the variables to the outputs."""
        return needed(self.stages, outputs, given)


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
