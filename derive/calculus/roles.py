"""What each parameter does in a formula: the facts behind the search for a start."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import sympy

from derive.calculus.clues import Clue, Clues
from derive.language import Problem
from derive.language import functions as f
from derive.language.quantities import (
    Expr,
    Quantity,
    Tensor,
    has_rows,
    is_active,
    quantities,
    subexpressions,
)

# From the clue that says most about a value to the one that says least.
_KINDS = ("weight", "frequency", "phase", "threshold", "location", "rate")
_KINDS += ("fraction", "offset", "level")  # type: ignore[assignment]
_WITHOUT_ROWS = ("phase", "fraction")


@dataclass(frozen=True)
class Role:
    """The runtime's `Role`, with its input as an expression."""

    parameter: Quantity
    kind: str
    input: Expr = sympy.S.One
    column: Quantity | None = None
    power: float = 1.0
    link: str = ""
    logarithmic: bool = False
    depth: int = 0


def roles_of(
    problem: Problem, solved: Collection[Quantity], regression: bool
) -> tuple[Role, ...]:
    """Give each parameter that is not `solved` outright a role, the surest first."""
    unknown = [each.symbol for each in problem.parameters]
    one_hot = [each.symbol for each in problem.data if each.one_hot]
    roles: dict[Quantity, Role] = {}
    while wanted := [p for p in unknown if p not in solved]:
        clues = _clues(problem, Clues(unknown, one_hot), regression)
        useful = [
            clue
            for clue in clues
            if clue.parameter in wanted
            and has_rows(clue.input) != (clue.kind in _WITHOUT_ROWS)
        ]
        best = min(map(_rank, useful), default=None)
        # Those that wait for nothing are placed together.
        for parameter in wanted:
            clue = next(
                (c for c in useful if c.parameter == parameter and _rank(c) == best),
                None,
            )
            if clue or best is None:
                roles[parameter] = _role(problem, parameter, clue, roles)
                unknown.remove(parameter)
                if clue is None or clue.doubt:
                    break
    return tuple(sorted(roles.values(), key=lambda role: role.depth))


def _rank(clue: Clue) -> tuple[int, int]:
    return clue.doubt, _KINDS.index(clue.kind)


def _clues(problem: Problem, clues: Clues, regression: bool) -> Iterator[Clue]:
    error, yhat = problem.error.inlined, problem.yhat.inlined
    if regression:
        yield from clues.within(yhat, Clue("level", problem.symbols["y"]))
    # A likelihood's terms are of order 1, which gives the scale of its noise.
    for clue in clues.within(error, Clue("rate", sympy.S.One)):
        if clue.parameter not in quantities(yhat):
            yield replace(clue, doubt=2 * clue.doubt)  # it can wait for the prediction
    yield from clues.within(error)


def ascending(problem: Problem) -> tuple[tuple[Quantity, Quantity], ...]:
    """Return the pairs of parameters (a, b) for which b - a is a factor or a divisor.

    Either may stand within a function that rises, as in exp(b) - exp(a).
    """

    def parameter(term: Expr) -> Quantity | None:
        inner = term.args[0] if isinstance(term, f.exp) else term
        return inner if getattr(inner, "role", "") == "parameter" else None

    pairs = []
    for product in subexpressions(problem.yhat.inlined):
        for factor in product.args if product.is_Mul else ():
            gap, power = factor.as_base_exp()
            if gap.is_Add and len(gap.args) == 2 and abs(power) == 1:
                for first, second in (gap.args, gap.args[::-1]):
                    low, high = parameter(-first), parameter(second)
                    pairs += [(low, high)] if low and high else []
    return tuple(dict.fromkeys(pairs))


def _role(
    problem: Problem,
    parameter: Quantity,
    clue: Clue | None,
    earlier: dict[Quantity, Role],
) -> Role:
    if clue is None:
        return Role(parameter, "number")
    read = quantities(clue.input)
    columns = [c.symbol for c in problem.data if c.symbol in read and not c.symbol.axes]
    # A factor of an exponential must make up for it over many orders of magnitude.
    steep = any(
        isinstance(part, f.exp) or (part.is_Pow and is_active(part.exp))
        for part in subexpressions(clue.input)
        if is_active(part)
    )
    factor = clue.power != 1 or clue.kind == "frequency" or steep
    return Role(
        parameter,
        "width" if clue.kind == "rate" and clue.power < 0 else clue.kind,
        clue.input,
        column=columns[0] if columns else None,
        power=float(clue.power),
        link=clue.link,
        logarithmic=clue.link == "log"
        or (not clue.link and factor and clue.kind != "level")
        or (not clue.link and clue.power != 1),
        depth=max((earlier[q].depth + 1 for q in read if q in earlier), default=0),
    )


def terms_of(
    problem: Problem, linear: Collection[Quantity], regression: bool
) -> tuple[tuple[Quantity, ...], ...]:
    """Return the parameters that only one term of a sum of curves has, for each."""
    whole = (problem.yhat if regression else problem.error).inlined
    shapes: dict[frozenset[Quantity], set[Quantity]] = {}
    for summand in _summands(whole, linear):
        own = {q for q in quantities(summand) if q.role == "parameter"}
        # The sine and the cosine of one frequency are one term.
        shapes.setdefault(frozenset(own.difference(linear)), set()).update(own)
    terms = []
    for shape, own in shapes.items():
        own = own.difference(*(o for s, o in shapes.items() if s != shape))
        if own.difference(linear):
            terms.append(tuple(p.symbol for p in problem.parameters if p.symbol in own))
    declared = [p.symbol for p in problem.parameters]
    return tuple(sorted(terms, key=lambda term: declared.index(term[0])))


def _summands(expr: Expr, linear: Collection[Quantity]) -> Iterator[Expr]:
    """Multiply out a sum of curves, but not a product of them."""

    def is_curve(part: Expr) -> bool:
        active = {q for q in quantities(part) if q.role == "parameter"}
        return has_rows(part) and bool(active.difference(linear))

    if expr.is_Add:
        for term in expr.args:
            yield from _summands(term, linear)
    elif isinstance(expr, f.log) or (expr.is_Pow and expr.exp == 2):
        yield from _summands(expr.args[0], linear)
    elif (expr.is_Mul or isinstance(expr, Tensor)) and (
        len(curves := list(filter(is_curve, expr.args))) == 1
    ):
        others = sympy.Mul(*(arg for arg in expr.args if arg != curves[0]))
        for summand in _summands(curves[0], linear):
            yield others * summand
    else:
        yield expr
