"""A spec's [example]: its cost, minimum and descent steps, in exact arithmetic."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from derive.errors import InputError
from derive.language import Problem, Spec, problem_of
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity
from derive.language.spec import check_keys, expect
from derive.notation import size
from derive.proof.example_cost import Cost, Position
from derive.proof.example_rows import Rows, by_name, exact_array, exact_number

STEP = Quantity("k", "constant", low=0, values=(0, 1, 2, 3, 4, 5))
_STEPS, _WORK = 1000, 50_000
_RUN_KEYS = ("start", "learning_rate", "steps", "claims")
_VARIANTS = 8


@dataclass(frozen=True)
class Result:
    """A left side, as a claim would name it, and its value."""

    label: str
    value: Expr
    exact: bool = True


class Example:
    """One descent on the example's rows.

    Attributes:
        name: "J" for the spec's own cost; "L" for that of a variant's other loss.
        base: The spec's own cost.
    """

    def __init__(self, rows: Rows, table: Mapping[str, Any], where: str) -> None:
        self.rows, self.table, self.where = rows, table, where
        self.problem = problem = rows.problem
        self.unknowns = [each.symbol for each in rows.scalar.parameters]
        self.base = self.cost = Cost(rows.cost(problem), self.unknowns)
        self.name = "J"
        if "loss" in table:
            loss = expect(table["loss"], str, f"{where}.loss", "text in quotes")
            self.problem = problem_of(Spec("", {**problem.spec.table, "loss": loss}))
            if {each.name for each in self.problem.data} - set(rows.columns):
                raise InputError(f"{where}.loss may use only the data of the spec")
            self.name, self.cost = "L", Cost(rows.cost(self.problem), self.unknowns)
        self.rate = exact_number(
            table.get("learning_rate", 0.01), f"{where}.learning_rate"
        )
        usual = 3 if {"start", "learning_rate"} & set(table) else 0
        self.steps = expect(
            table.get("steps", usual), int, f"{where}.steps", "a whole number"
        )
        work = 1 + sum(map(size, self.cost.slopes.values()))
        most = max(3, min(_STEPS, _WORK // work))
        if self.rate <= 0 or not 0 <= self.steps <= most:
            raise InputError(
                f"{where}: learning_rate must be above 0, and steps from 0 to {most}"
            )
        self.start = self._start()

    def _start(self) -> Position:
        where = f"{self.where}.start"
        given = by_name(self.table.get("start", {}), list(self.rows.unknowns), where)
        values: dict[Quantity, Expr] = {}
        for each in self.problem.parameters:
            entries = self.rows.unknowns[each.name]
            value = given.get(each.name, each.value or 0)
            axes = entries.ndim if isinstance(value, list) else 0
            array = exact_array(value, axes, f"{where}.{each.name}")
            if array.shape not in ((), entries.shape):
                raise InputError(
                    f"{where}.{each.name} must have shape {list(entries.shape)}"
                )
            values |= zip(
                entries.flat, np.broadcast_to(array, entries.shape).flat, strict=True
            )
        return Position(values)

    @cached_property
    def path(self) -> list[Position]:
        return list(self.cost.descent(self.start, self.rate, self.steps))

    @cached_property
    def origin(self) -> Quantity:
        """The symbol for any start of a single unknown."""
        return Quantity(f"{self.unknowns[0].name}_0", "parameter")

    def formulas(self) -> Iterator[Result]:
        yield Result(self.name, self.cost.expr)
        for unknown, slope in self.cost.slopes.items():
            yield Result(f"d{self.name}/d{unknown.name}", slope)

    def at(self, formula: Result, position: Position) -> Result:
        values = ", ".join(str(position.values[unknown]) for unknown in self.unknowns)
        return Result(
            f"{formula.label}({values})", *self.cost.value(formula.value, position)
        )

    def at_start(self) -> list[Result]:
        try:
            return [self.at(formula, self.start) for formula in self.formulas()]
        except Undefined:
            raise InputError(
                f"{self.where}: the cost has no derivative at the start; give another"
            ) from None

    def stationary(self) -> Iterator[list[Result]]:
        """Yield each point at which the gradient is 0; for a bowl, with its cost."""
        word = "stationary" if self.cost.curvature is None else "argmin"
        for point in self.cost.stationary:
            results = [Result(f"{word} {u.name}", value) for u, value in point.items()]
            if word == "argmin":
                least = self.cost.value(self.cost.expr, Position(point))
                results.append(Result(f"min {self.name}", *least))
            yield results

    def rates(self) -> list[Result]:
        """Give the rates past which descent on a bowl overshoots, and diverges.

        Along the axis of greatest curvature c, a step multiplies the distance to the
        minimum by 1 - rate·c.
        """
        if self.cost.curvature is None:
            return []
        largest, exact = self.cost.steepest
        edge = sympy.expand(sympy.radsimp(1 / largest))
        return [
            Result("oscillates above", edge, exact),
            Result("diverges from", 2 * edge, exact),
        ]

    def after(self, step: int) -> list[Result]:
        at = self.path[step]
        return [Result(f"{u.name}[{step}]", v, at.exact) for u, v in at.values.items()]

    def closed_form(self) -> list[Result]:
        """Give step k of a bowl in one unknown, from any start."""
        if (
            self.cost.curvature is None
            or len(self.unknowns) > 1
            or not self.cost.stationary
        ):
            return []
        [(unknown, best)] = self.cost.stationary[0].items()
        ratio = 1 - self.rate * self.cost.curvature[0]
        return [Result(f"{unknown.name}[k]", best + (self.origin - best) * ratio**STEP)]


def examples(problem: Problem) -> list[Example]:
    """Return the example of a spec, if it has one, and then its variants."""
    table = problem.spec.table.get("example")
    if not table:
        return []
    check_keys(table, ("data", *_RUN_KEYS, "variants"), "[example]")
    rows = Rows(problem, table.get("data", {}), "example.data")
    variants = expect(table.get("variants", []), list, "example.variants", "a list")
    if len(variants) > _VARIANTS:
        raise InputError(f"an example may have {_VARIANTS} variants at most")
    found = [Example(rows, table, "example")]
    inherited = {key: table[key] for key in _RUN_KEYS[:3] if key in table}
    for i, variant in enumerate(variants, 1):
        where = f"example.variants[{i}]"
        check_keys(expect(variant, dict, where, "a table"), ("loss", *_RUN_KEYS), where)
        found.append(Example(rows, inherited | variant, where))
    return found
