"""Where a gradient jumps, and the same error with those kinks rounded off.

Newton's method cannot follow a kink, but it can follow ever narrower roundings of one.
The edge of a support, such as x >= b in a density, gets a logarithmic barrier instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy

from derive.calculus.graph import Graph
from derive.calculus.partials import partial
from derive.calculus.program import Program
from derive.calculus.stable import differ
from derive.language import Problem
from derive.language import functions as f
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    axes_of,
    is_active,
    quantities,
    subexpressions,
)

_JUMPS = (f.greater, f.greater_equal, f.sign)
_CORNERS = (f.absolute, f.maximum, f.minimum)
_INFINITE = (sympy.oo, -sympy.oo, sympy.zoo, sympy.nan, f.log(0))
# Less than 1/2, or the two edges of a uniform density would push each other apart.
_BARRIER = sympy.Rational(1, 10)
_MOST_TO_DIVIDE = 200  # Parts of an expression that polynomial division is tried on.


@dataclass(frozen=True)
class Rounding:
    """A graph with rounded kinks. Kink i is where `switches[i]` is 0."""

    graph: Graph
    switches: tuple[Expr, ...]
    widths: tuple[Quantity, ...]


def rounding_of(problem: Problem, graph: Graph) -> Rounding | None:
    program = Program(problem)
    widths: dict[Expr, Quantity] = {}
    barrier = _barrier(graph)
    for stage in graph.program.needed([graph.error, *quantities(barrier)]):
        expr = stage.expr
        if stage.symbol == graph.error and barrier != 0:
            # Its switch is 0, since its width is a share of the loss and no distance.
            widths[sympy.S.Zero] = Quantity(program.fresh("width"), "constant")
            expr += widths[sympy.S.Zero] * barrier
        for switch in () if isinstance(expr, Tensor) else _kinks(expr):
            width = widths.get(switch) or Quantity(program.fresh("width"), "constant")
            rounded = _rounded(expr, switch, width)
            if rounded != expr:
                expr, widths[switch] = rounded, width
        program.add(replace(stage, expr=expr))
    if not widths:
        return None
    rounded_graph = replace(graph, program=program, residual=None)
    return Rounding(rounded_graph, tuple(widths), tuple(widths.values()))


def _barrier(graph: Graph) -> Expr:
    """Sum -log(u) for each condition u > 0 without which the error is infinite."""
    error, terms = graph.typed.expr, []
    for part in subexpressions(error):
        if isinstance(part, f.greater | f.greater_equal) and is_active(part):
            u = part.args[0] - part.args[1]
            for truth, inside in ((0, u), (1, -u)):
                outside = error.xreplace({part: sympy.Integer(truth)})
                if outside.has(*_INFINITE) and not axes_of(u):
                    terms.append(-f.log(inside))
    return _BARRIER * sympy.Add(*terms)


def _switch(part: Expr) -> tuple[Expr, Expr]:
    """Return (c, u), where the part changes its branch as c*u changes its sign."""
    difference = part.args[0] - sum(part.args[1:])
    scale, switch = difference.as_content_primitive()
    return (-scale, -switch) if switch.could_extract_minus_sign() else (scale, switch)


def _switching(expr: Expr, kinds: tuple[type, ...], switch: Expr) -> Iterator[Expr]:
    for part in subexpressions(expr):
        if isinstance(part, kinds) and _switch(part)[1] == switch:
            yield part


def _side(expr: Expr, switch: Expr, side: int, kinds: tuple[type, ...]) -> Expr:
    """Write an expression as it is where the switch has one sign."""
    branches = {}
    for part in _switching(expr, kinds, switch):
        scale = _switch(part)[0]
        sign = side * sympy.sign(scale)
        if isinstance(part, _JUMPS):
            branches[part] = part.func(*(sign, 0)[: len(part.args)])
        else:
            branches[part] = _with_abs(part, sign * scale * switch)
    return expr.xreplace(branches)


def _with_abs(corner: Expr, size: Expr) -> Expr:
    """Write abs, max or min by the size of the difference of its arguments."""
    if isinstance(corner, f.absolute):
        return size
    return (sum(corner.args) + (size if isinstance(corner, f.maximum) else -size)) / 2


def _kinks(expr: Expr) -> Iterator[Expr]:
    """Find the switches across which the gradient jumps; Huber's has none."""
    kinds = _JUMPS + _CORNERS
    parts = (part for part in subexpressions(expr) if isinstance(part, kinds))
    switches = dict.fromkeys(_switch(part)[1] for part in parts)
    # Outer ones first, since rounding an inner one changes the switches around it.
    for switch in sorted(switches, key=lambda each: -len(subexpressions(each))):
        if not is_active(switch):
            continue
        above, below = (_side(expr, switch, side, kinds) for side in (1, -1))
        slopes = [(partial(above, q), partial(below, q)) for q in quantities(switch)]
        for symbol in quantities(switch):
            rate = partial(switch, symbol)
            if symbol not in quantities(rate):
                root = {symbol: -switch.xreplace({symbol: sympy.S.Zero}) / rate}
                slopes = [(a.xreplace(root), b.xreplace(root)) for a, b in slopes]
                break
        if any(differ(a, b) for a, b in slopes):
            yield switch


def _rounded(expr: Expr, switch: Expr, width: Quantity) -> Expr:
    size = f.rounded(switch, width)
    if any(_switching(expr, _JUMPS, switch)) and (
        len(subexpressions(expr)) <= _MOST_TO_DIVIDE
    ):
        # Branches that meet differ by a multiple of the switch: that is a relu.
        above, below = (_side(expr, switch, s, _JUMPS + _CORNERS) for s in (1, -1))
        slope = sympy.cancel((above - below) / switch)
        if not is_active(sympy.denom(slope)):
            return below + slope * (switch + size) / 2
    corners = _switching(expr, _CORNERS, switch)
    return expr.xreplace({c: _with_abs(c, abs(_switch(c)[0]) * size) for c in corners})
