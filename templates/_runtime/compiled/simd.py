"""A Numba type that holds one number for each row of a tile, and its arithmetic.

Code on such vectors reads as it does for one row, and is SIMD code whether or not
LLVM would have thought so. A float is taken for the same number in every lane.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from typing import Any, TypeAlias

# Imported by name, so that a folder has the same types with and without Numba.
numba: Any = import_module("numba")
extending: Any = import_module("numba.extending")
cgutils: Any = import_module("numba.core.cgutils")
ir: Any = import_module("llvmlite.ir")
types = numba.types

# Four of the widest registers: enough independent work to hide an operation's latency.
ROWS, REGISTER = 32, 8
DOUBLE, WHOLE, INDEX = ir.DoubleType(), ir.IntType(64), ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc, name-defined, unused-ignore]
    """The type of `width` floats."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Vector{width}")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return numba.core.typeconv.Conversion.safe if _is_number(other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if _is_number(other) else None


TILE, PARTIAL = Vector(ROWS), Vector(REGISTER)


def _is_number(kind: Any) -> bool:
    return isinstance(kind, types.Float | types.Integer | types.Boolean)


def _model(manager: Any, kind: Vector) -> Any:
    return extending.models.PrimitiveModel(
        manager, kind, ir.VectorType(DOUBLE, kind.width)
    )


extending.register_model(Vector)(_model)


def shuffled(builder: Any, a: Any, b: Any, places: Sequence[int]) -> Any:
    """Pick lanes from `a` followed by `b`."""
    picks = ir.Constant(ir.VectorType(INDEX, len(places)), list(places))
    return builder.shuffle_vector(a, b, picks)


def broadcast(builder: Any, number: Any, width: int) -> Any:
    """Put a number in every lane."""
    empty = ir.Constant(ir.VectorType(number.type, width), None)
    first = builder.insert_element(empty, number, INDEX(0))
    return shuffled(builder, first, empty, [0] * width)


def _cast(context: Any, builder: Any, source: Any, kind: Vector, number: Any) -> Any:
    number = context.cast(builder, number, source, types.float64)
    return broadcast(builder, number, kind.width)


for _source in (types.Float, types.Integer, types.Boolean):
    extending.lower_cast(_source, Vector)(_cast)

Operand: TypeAlias = "Value | float"


def _operator(
    of_floats: str, of_integers: str = "", *, flipped: bool = False
) -> Callable[["Value", Operand], "Value"]:
    def method(self: "Value", other: Operand) -> "Value":
        pair = (self.code, self.like(other).code)[:: -1 if flipped else 1]
        name = of_floats if self.element == DOUBLE else of_integers
        return self.holding(getattr(self.builder, name)(*pair))

    return method


class Value:
    """A float or a vector while code is generated: its operators emit instructions."""

    def __init__(self, context: Any, builder: Any, code: Any) -> None:
        self.context, self.builder, self.code = context, builder, code
        self.width: int = getattr(code.type, "count", 0)
        self.element = getattr(code.type, "element", code.type)

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul")
    __sub__ = _operator("fsub", "sub")
    __rsub__ = _operator("fsub", "sub", flipped=True)
    __truediv__ = _operator("fdiv")
    __rtruediv__ = _operator("fdiv", flipped=True)
    __and__, __or__ = _operator("", "and_"), _operator("", "or_")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")

    def __neg__(self) -> "Value":
        return self.holding(self.builder.fneg(self.code))

    def __abs__(self) -> "Value":
        return self.call("fabs")

    def holding(self, code: Any) -> "Value":
        return Value(self.context, self.builder, code)

    def like(self, other: Operand) -> "Value":
        if isinstance(other, Value):
            return other
        number = float(other) if self.element == DOUBLE else other
        held = [number] * self.width if self.width else number
        return self.holding(ir.Constant(self.code.type, held))

    def test(self, sign: str, other: Operand) -> "Value":
        """Compare as NumPy does: of all comparisons with NaN, only `!=` holds."""
        builder = self.builder
        compare = builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered
        return self.holding(compare(sign, self.code, self.like(other).code))

    def unless(self, condition: "Value", other: Operand) -> "Value":
        """Return `other` where the condition holds, and this value elsewhere."""
        choices = self.like(other).code, self.code
        return self.holding(self.builder.select(condition.code, *choices))

    def call(self, name: str, *more: Operand) -> "Value":
        """Apply one of LLVM's own functions."""
        args = [self.code, *(self.like(each).code for each in more)]
        kind = ir.FunctionType(self.code.type, [arg.type for arg in args])
        name = f"llvm.{name}.{f'v{self.width}' if self.width else ''}f64"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.holding(self.builder.call(function, args))

    def muladd(self, factor: Operand, term: Operand) -> "Value":
        return self.call("fmuladd", factor, term)

    def reinterpreted(self) -> "Value":
        """Take the bits of floats for integers, or those of integers for floats."""
        element = WHOLE if self.element == DOUBLE else DOUBLE
        kind = ir.VectorType(element, self.width)
        return self.holding(self.builder.bitcast(self.code, kind))

    def horizontal_sum(self) -> "Value":
        """Return the sum of the lanes."""
        total = self
        while half := total.width // 2:
            total = total.part(0, half) + total.part(half, half)
        return self.holding(self.builder.extract_element(total.code, INDEX(0)))

    def part(self, first: int, width: int) -> "Value":
        places = range(first, first + width)
        return self.holding(shuffled(self.builder, self.code, self.code, places))


Rule: TypeAlias = Callable[..., Value]


def lowering(rule: Rule) -> Callable[..., Any]:
    """Make Numba's code generator from a rule on values of the result's type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = (
            context.cast(builder, arg, kind, signature.return_type)
            for arg, kind in zip(args, signature.args, strict=True)
        )
        return rule(*(Value(context, builder, value) for value in values)).code

    return generate


def widest(*kinds: Any) -> Any:
    """Return the type of a result: a vector if any operand is one."""
    return next((kind for kind in kinds if isinstance(kind, Vector)), types.float64)


def pointwise(rule: Rule, arity: int = 1) -> Any:
    """Make a function of floats or vectors that compiled code can call."""

    def typed(*kinds: Any) -> Any:
        return widest(*kinds)(*kinds), lowering(rule)

    forms = (
        lambda context, a: typed(a),
        lambda context, a, b: typed(a, b),
        lambda context, a, b, c: typed(a, b, c),
    )
    return extending.intrinsic(forms[arity - 1])


def by_lane(rule: Callable[..., Any], *args: Value) -> Value:
    """Apply to each lane a rule that makes an instruction from floats."""
    first, builder = args[0], args[0].builder
    if not first.width:
        return first.holding(rule(*(arg.code for arg in args)))
    places = [cgutils.alloca_once_value(builder, arg.code) for arg in args]
    starts = [builder.bitcast(place, DOUBLE.as_pointer()) for place in places]
    with cgutils.for_range(builder, WHOLE(first.width)) as loop:
        lanes = [builder.gep(start, [loop.index]) for start in starts]
        builder.store(rule(*map(builder.load, lanes)), lanes[0])
    return first.holding(builder.load(places[0]))


def _comparison(sign: str) -> Rule:
    return lambda a, b: a.like(0).unless(a.test(sign, b), 1)


def _typer(context: Any) -> Callable[..., Any]:
    def result(a: Any, b: Any) -> Any:
        fits = all(_is_number(kind) or kind == widest(a, b) for kind in (a, b))
        return widest(a, b) if fits and isinstance(widest(a, b), Vector) else None

    return result


def _define_operators() -> None:
    rules: dict[Any, Rule] = {operator.iadd: operator.add}
    rules |= {op: op for op in (operator.add, operator.sub, operator.mul)}
    rules[operator.truediv] = operator.truediv
    signs = {">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    rules |= {getattr(operator, op): _comparison(sign) for sign, op in signs.items()}
    for op, rule in rules.items():
        extending.type_callable(op)(_typer)
        extending.lower_builtin(op, Vector, Vector)(lowering(rule))
        for number in (types.Float, types.Integer, types.Boolean):
            extending.lower_builtin(op, Vector, number)(lowering(rule))
            extending.lower_builtin(op, number, Vector)(lowering(rule))
    extending.type_callable(operator.neg)(
        lambda context: lambda a: a if isinstance(a, Vector) else None
    )
    extending.lower_builtin(operator.neg, Vector)(lowering(operator.neg))


def polynomial(t: Value, coefficients: Sequence[Operand]) -> Value:
    """Evaluate c0 + c1·t + c2·t² + ... by Horner's rule."""
    *rest, last = coefficients
    return reduce(lambda total, c: total.muladd(t, c), rest[::-1], t.like(last))


_define_operators()
