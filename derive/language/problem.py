"""A spec → a Problem: its variables, and its formulas as SymPy expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from derive.errors import InputError
from derive.language import declarations, losses
from derive.language.declarations import Variable, identifier
from derive.language.formulas import ERROR, formulas_of
from derive.language.labels import with_label_axes
from derive.language.quantities import (
    Expr,
    Quantity,
    Value,
    describe,
    quantities,
)
from derive.language.reader.context import Names
from derive.language.reader.steps import settled_alone, settled_steps
from derive.language.scope import Scope, Step
from derive.language.spec import Spec, check_keys
from derive.language.syntax import Formula, Node, normal_name
from derive.runtime import runtime

__all__ = ["Problem", "Step", "problem_of"]


@dataclass(frozen=True)
class Problem:
    """A model and its error.

    Attributes:
        data: The inputs, declared ones first, and then `y` if a formula uses it.
        steps: The named steps and `yhat`, each after those it uses; the error last.
        aliases: What the left sides of its formulas call `yhat` and the error.
        habits: The conventions of notation that its claims may follow too.
    """

    spec: Spec
    parameters: tuple[Variable, ...]
    data: tuple[Variable, ...]
    constants: tuple[Variable, ...]
    steps: tuple[Step, ...]
    likelihood: bool
    remarks: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    habits: frozenset[str] = frozenset()

    @property
    def bare(self) -> bool:
        """It has a loss and no model; `yhat` is then a copy of the loss."""
        return "model" not in self.spec.table

    def require_data(self) -> None:
        """Refuse to fit a function of the parameters alone."""
        if not self.data:
            raise InputError(
                "no formula uses any data; the loss should compare yhat with y"
            )

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.parameters + self.data + self.constants

    @property
    def error(self) -> Step:
        return self.steps[-1]

    @property
    def yhat(self) -> Step:
        return next(step for step in self.steps if step.symbol.name == "yhat")

    @cached_property
    def symbols(self) -> dict[str, Quantity]:
        """What each name of a formula stands for. The error has no name."""
        named: list[Variable | Step] = [*self.variables, *self.steps[:-1]]
        return {each.symbol.name: each.symbol for each in named}

    @cached_property
    def inputs(self) -> tuple[Variable, ...]:
        """The data that the prediction reads."""
        named = _names_behind(self.yhat, self.steps)
        return tuple(column for column in self.data if column.name in named)

    def inline(self, expr: Expr) -> Expr:
        """Write out the steps that an expression names."""
        return expr.xreplace({step.symbol: step.inlined for step in self.steps})

    def names(self, *extra: Quantity) -> Names:
        """Say what a further formula, such as a claim, may name."""
        names = _names(self.variables)
        symbols = [*self.symbols.values(), *extra]
        names.shapes |= {symbol.name: symbol.axes for symbol in symbols}
        return replace(names, habits=set(self.habits))

    def settled(self, formula: Formula, *extra: Quantity) -> Formula:
        """Return a further formula, with how it reads in the names of this problem."""
        if formula.settled:
            return formula
        return settled_alone(formula, self.names(*extra))

    def read(self, formula: Formula, *extra: Quantity) -> Value:
        scope = Scope(self.symbols | {symbol.name: symbol for symbol in extra})
        for step in self.steps[:-1]:
            scope.add(step)
        return scope.read(self.settled(formula, *extra))[0]

    def restated(self, formulas: Mapping[str, Formula]) -> "Problem":
        """Return the same problem with these settled steps, which hold `yhat`."""
        scope = Scope({each.name: each.symbol for each in self.variables})
        for name, formula in formulas.items():
            scope.add(scope.step(name, formula))
        error = replace(scope.step("E", self.error.formula), symbol=self.error.symbol)
        return replace(self, steps=(*scope.steps.values(), error))

    def value(self, node: Node, *extra: Quantity) -> Value:
        """Read a part of a tree that a step or a claim holds."""
        return self.read(Formula("", "", node), *extra)


def problem_of(spec: Spec) -> Problem:
    table = losses.completed(spec.table)
    typed = formulas_of(table)
    shaped = with_label_axes(table, [step.tree for step in typed.steps])
    parameters = [declarations.parameter(*item) for item in shaped.items()]
    data = [declarations.column(*item) for item in table.get("data", {}).items()]
    sizes = {size for each in parameters + data for size in each.symbol.axes}
    constants = [
        declarations.constant(name, value, is_size=normal_name(name) in sizes)
        for name, value in table.get("constants", {}).items()
    ]
    variables, order = parameters + data + constants, [s.name for s in typed.steps]
    _check_distinct([*(each.name for each in variables), *order])

    family = losses.family_of(table)
    declared = replace(_names(variables), books=typed.books, closed=False)
    target = declared.shapes.get("y", ()) if family else None
    formulas, names = settled_steps(typed.steps, declared, target=target)
    scope = Scope({each.name: each.symbol for each in variables})
    for place, (name, formula) in enumerate(zip(order, formulas, strict=True)):
        if name == ERROR and formula.tree.kind == "name":
            _check_named_loss(formula, scope)
        data = scope.with_columns(formula, data, names, table, later=order[place:])
        if name != ERROR:
            scope.add(scope.step(name, formula))

    loss, likelihood = formulas[-1], False
    if family:
        axes = scope.symbols["yhat"].axes
        named = losses.named_loss(table["loss"].strip(), several=bool(axes))
        loss, likelihood = Formula("loss", named.formula), named.likelihood
        y = {"shape": list(axes), **named.y, **table.get("data", {}).get("y", {})}
        if "y" not in scope.used:
            data = [column for column in data if column.name != "y"]
            data.append(declarations.column("y", y))
            scope.symbols["y"] = data[-1].symbol
        loss = replace(loss, settled=loss.tree)
        data = scope.with_columns(loss, data, names, table)
    error = scope.step("E", loss)
    if error.symbol.axes:
        message = (
            f"the loss of a row must be a number, not {describe(error.symbol.axes)}"
        )
        raise loss.error(f"{message}; add it up with sum(...)", loss.tree)
    symbol = Quantity("E", "error", rows=True, active=True)

    problem = Problem(
        spec,
        tuple(parameters),
        tuple(sorted(data, key=lambda column: column.name == "y")),
        tuple(constants),
        (*scope.steps.values(), replace(error, symbol=symbol)),
        table.get("likelihood", likelihood),
        aliases=typed.aliases,
        habits=frozenset(names.habits),
    )
    _check(problem, scope.used)
    return problem


def _names(variables: Sequence[Variable]) -> Names:
    return Names(
        {each.name: each.symbol.axes for each in variables},
        fixed={each.name for each in variables if each.symbol.role != "data"},
        labels={each.name for each in variables if each.one_hot},
    )


def _check_named_loss(loss: Formula, scope: Scope) -> None:
    if loss.tree.text not in scope.symbols:
        message = f"unknown loss; write a formula, or one of {', '.join(losses.NAMES)}"
        raise loss.error(message, loss.tree)


def _names_in(formula: Formula) -> set[str]:
    return {node.text for node in formula.tree.walk() if node.kind == "name"}


def _names_behind(last: Step, steps: tuple[Step, ...]) -> set[str]:
    names = _names_in(last.formula)
    for step in reversed(steps[:-1]):
        if step.symbol.name in names:
            names |= _names_in(step.formula)
    return names


def _check_distinct(names: list[str]) -> None:
    declarations.check_count(len(names))
    seen = set()
    for name in map(identifier, names):
        if name in seen:
            raise InputError(f"the name {name!r} is declared twice; rename one")
        seen.add(name)


def _check(problem: Problem, used: set[str]) -> None:
    """Refuse a problem that reads well but cannot be fitted as it stands."""
    _check_distinct([each.name for each in problem.variables])
    options = runtime.FitOptions.__annotations__
    check_keys(problem.spec.table.get("fit", {}), options, "[fit]")
    reserved = {*options, "params", "options"} - {"sigma", "cluster", "drop_missing"}
    for each in problem.data + problem.constants:
        if each.name in reserved:
            raise InputError(
                f"the name {each.name!r} clashes with an argument of fit; "
                f"rename it, for example to {each.name}_value"
            )
    in_loss = quantities(problem.error.inlined)
    for each in problem.parameters:
        if each.symbol not in in_loss:
            raise InputError(
                f"the loss does not depend on the parameter {each.name!r}; use it in "
                "the model, use yhat in the loss, or remove it"
            )
    for each in problem.data:
        if each.name not in used:
            raise InputError(f"no formula uses the data {each.name!r}; remove it")
