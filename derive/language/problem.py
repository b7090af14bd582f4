"""A spec → a Problem: its variables, and its formulas as SymPy expressions."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from derive.errors import InputError
from derive.language import declarations, limits, losses
from derive.language.declarations import Variable, checked_name, identifier
from derive.language.expressions import Value, describe, read
from derive.language.labels import with_label_axes
from derive.language.quantities import Expr, Quantity, quantities, standing_for
from derive.language.spec import Spec, check_keys, expect
from derive.language.syntax import Formula, Node, normal_name
from derive.runtime import runtime


@dataclass(frozen=True)
class Step:
    """A named step, `yhat` or the error.

    Attributes:
        expr: In terms of the variables and of earlier steps.
        inlined: In terms of the variables alone.
    """

    symbol: Quantity
    formula: Formula
    expr: Expr
    inlined: Expr


@dataclass(frozen=True)
class Problem:
    """A model and its error.

    Attributes:
        data: The inputs, declared ones first, and then `y` if a formula uses it.
        steps: The named steps and `yhat`, each after those it uses; the error last.
    """

    spec: Spec
    parameters: tuple[Variable, ...]
    data: tuple[Variable, ...]
    constants: tuple[Variable, ...]
    steps: tuple[Step, ...]
    likelihood: bool
    remarks: tuple[str, ...] = ()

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

    def read(self, formula: Formula, *extra: Quantity) -> Value:
        """Read a further formula, such as a claim, in the names of this problem."""
        scope = _Scope(self.symbols | {symbol.name: symbol for symbol in extra})
        for step in self.steps[:-1]:
            scope.add(step)
        return scope.read(formula)[0]

    def value(self, node: Node, *extra: Quantity) -> Value:
        """Read a part of a tree that a step or a claim holds."""
        return self.read(Formula("", "", node), *extra)


def problem_of(spec: Spec) -> Problem:
    table = losses.completed(spec.table)
    formulas = _named_formulas(table)
    trees = [formula.tree for _, formula in formulas]
    shaped = with_label_axes(table, [*trees, Formula("loss", table["loss"]).tree])
    parameters = [declarations.parameter(*item) for item in shaped.items()]
    data = [declarations.column(*item) for item in table.get("data", {}).items()]
    sizes = {size for each in parameters + data for size in each.symbol.axes}
    constants = [
        declarations.constant(name, value, is_size=normal_name(name) in sizes)
        for name, value in table.get("constants", {}).items()
    ]
    declared = [each.name for each in parameters + data + constants]
    _check_distinct([*declared, *(name for name, _ in formulas)])

    scope = _Scope({each.name: each.symbol for each in parameters + data + constants})
    later = {name for name, _ in formulas}
    for name, formula in formulas:
        formula = _gathered(formula, scope, data, table)
        data += scope.adopt_columns(formula, later)
        scope.add(scope.step(name, formula))
        later.remove(name)

    loss, likelihood = Formula("loss", table["loss"]), False
    name = loss.text.strip()
    if name in losses.NAMES and name not in scope.symbols:
        axes = scope.symbols["yhat"].axes
        named = losses.named_loss(name, several=bool(axes))
        loss, likelihood = Formula("loss", named.formula), named.likelihood
        y = {"shape": list(axes), **named.y, **table.get("data", {}).get("y", {})}
        if "y" not in scope.used:
            data = [column for column in data if column.name != "y"]
            data.append(declarations.column("y", y))
            scope.symbols["y"] = data[-1].symbol
    elif loss.tree.kind == "name" and loss.tree.text not in scope.symbols:
        message = f"unknown loss; write a formula, or one of {', '.join(losses.NAMES)}"
        raise loss.error(message, loss.tree)
    loss = _gathered(loss, scope, data, table)
    data += scope.adopt_columns(loss, set())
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
    )
    _check(problem, scope.used)
    return problem


def _gathered(
    formula: Formula, scope: "_Scope", data: list[Variable], table: Mapping[str, Any]
) -> Formula:
    """Write `p[g]` as a product with the one-hot column g, and declare that."""

    def settled(node: Node) -> Node:
        if node.kind != "index":
            return replace(node, args=tuple(map(settled, node.args)))
        value, *columns = node.args
        axes = scope.symbols[value.text].axes if value.text in scope.symbols else ()
        if len(columns) > len(axes):
            raise formula.error(f"{value.text} has too few axes for this", node)
        for position, (column, axis) in enumerate(zip(columns, axes, strict=False)):
            name = column.text
            known = [each for each in data if each.name == name]
            if name in scope.symbols and not known:
                raise formula.error("an index must be a data column of labels", column)
            if not any(each.index for each in known):
                label = declarations.labels(name, table.get("data", {}).get(name), axis)
                at = data.index(known[0]) if known else len(data)
                data[at : at + 1], scope.symbols[name] = [label], label.symbol
            pair = (value, column) if position == len(axes) - 1 else (column, value)
            value = Node("@", "", pair, node.start, node.end)
        return value

    return replace(formula, settled=settled(formula.tree))


class _Scope:
    """The names that a formula may use."""

    def __init__(self, symbols: dict[str, Quantity]) -> None:
        self.symbols = symbols
        self.steps: dict[str, Step] = {}
        self.used: set[str] = set()
        self.extents: dict[str, tuple[int, int]] = {}

    def add(self, step: Step) -> None:
        name = step.symbol.name
        self.symbols[name], self.steps[name] = step.symbol, step
        self.extents[name] = self.extent(step.formula.tree)

    def extent(self, node: Node) -> tuple[int, int]:
        """Count the operations and the depth of a tree, with its steps written out."""
        if node.kind == "name":
            return self.extents.get(node.text, (1, 1))
        parts = [self.extent(arg) for arg in node.args]
        return 1 + sum(n for n, _ in parts), 1 + max((d for _, d in parts), default=0)

    def adopt_columns(self, formula: Formula, later: set[str]) -> list[Variable]:
        """Take each name that is not declared for a data column."""
        columns = []
        for node in formula.tree.walk():
            base = node.args[0] if node.kind == "**" else None
            if base and base.text == "e" and "e" not in self.symbols:
                message = "write exp(...) for a power of e, or declare e under [data]"
                raise formula.error(message, node)
            if node.kind != "name" or node.text in (*self.symbols, "pi"):
                continue
            if node.text in later:
                raise formula.error(f"{node.text} is used before it is defined", node)
            columns.append(declarations.column(node.text, {}, declared=False))
            self.symbols[node.text] = columns[-1].symbol
            _check_count(len(self.symbols))
        return columns

    def read(self, formula: Formula) -> tuple[Value, Expr]:
        """Return a formula's value, and its expression with the steps written out."""
        operations, depth = self.extent(formula.tree)
        if operations > limits.OPERATIONS or depth > limits.DEPTH:
            raise InputError(
                f"{formula.where}: with its steps written out, a formula may have "
                f"{limits.OPERATIONS} operations, {limits.DEPTH} deep, at most"
            )

        def named(node: Node) -> Value:
            if node.text not in self.symbols:
                close = difflib.get_close_matches(node.text, self.symbols, 1)
                known = f"the names are {', '.join(self.symbols)}"
                fix = f"did you mean {close[0]}?" if close else known
                raise formula.error(f"unknown name {node.text!r}; {fix}", node)
            self.used.add(node.text)
            return Value(self.symbols[node.text], self.symbols[node.text].axes)

        def inlined(node: Node) -> Value:
            step = self.steps.get(node.text)
            return Value(step.inlined, step.symbol.axes) if step else named(node)

        return read(formula, named), read(formula, inlined).expr

    def step(self, name: str, formula: Formula) -> Step:
        value, inlined = self.read(formula)
        symbol = standing_for(value.expr, name, value.axes)
        return Step(symbol, formula, value.expr, inlined)


def _names_in(formula: Formula) -> set[str]:
    return {node.text for node in formula.tree.walk() if node.kind == "name"}


def _names_behind(last: Step, steps: tuple[Step, ...]) -> set[str]:
    names = _names_in(last.formula)
    for step in reversed(steps[:-1]):
        if step.symbol.name in names:
            names |= _names_in(step.formula)
    return names


def _named_formulas(table: Mapping[str, Any]) -> list[tuple[str, Formula]]:
    """List the named steps, with `yhat` before the first one that uses it."""
    formulas = []
    for key, text in table.get("define", {}).items():
        where = f"define.{checked_name(key, 'define')}"
        expect(text, str | int | float, where, "a formula in quotes")
        formulas.append((normal_name(key), Formula(where, str(text))))
    _check_count(len(formulas))
    users = (
        i for i, (_, formula) in enumerate(formulas) if "yhat" in _names_in(formula)
    )
    key = "model" if "model" in table else "loss"
    model = Formula(key, table[key])
    if key == "loss" and (
        model.text.strip() in losses.NAMES or "yhat" in _names_in(model)
    ):
        raise InputError("the spec needs 'model': its loss is about a prediction, yhat")
    formulas.insert(next(users, len(formulas)), ("yhat", model))
    return formulas


def _check_count(names: int) -> None:
    if names > limits.NAMES:
        raise InputError(f"a spec may have {limits.NAMES} names at most; use vectors")


def _check_distinct(names: list[str]) -> None:
    _check_count(len(names))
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
