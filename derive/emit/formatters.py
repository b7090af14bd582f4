"""One operation → the expression for it, given those for its operands.

There is one formatter for each way in which a target holds its values.
"""

import ast
import math

from derive.emit.nodes import Node
from derive.emit.statements import Expression, call, code, several
from derive.language import functions as f

_ARITHMETIC = {sign: f"{{}} {sign} {{}}" for sign in ("+", "-", "*", "/", "**")}
_ARITHMETIC |= {"neg": "-{}", "sqrt": "np.sqrt({})"}


def for_arrays(node: Node, *args: Expression) -> Expression:
    """NumPy arrays, with any rows on the last axis."""
    op = node.op
    if op == "number":
        return code("np.nan") if math.isnan(node.value) else ast.Constant(node.value)
    if op == "**" and node.args[1].is_number(2):
        return code("{} ** 2", args[0])
    if op in f.TABLE or op in _ARITHMETIC:
        return code(_ARITHMETIC.get(op) or str(f.TABLE[op].entry.array), *args)
    if op in ("@", "outer", "total"):
        return code(_product(node), *args)
    if op == "ones":
        return call("np.ones", several(args))
    if op == "stacked":
        return _stacked(node, args)
    template = {
        "column": "{}[..., None]",
        "size": "int({})" if node.value is None else f"{{}}.shape[{node.value}]",
        "count": "{}.sum()",
        "sum": "{}.sum((0, 1))" if len(node.args[0].axes) == 2 else "{}.sum(0)",
        "T": "{}.swapaxes(0, 1)" if node.rows else "{}.T",
        "largest": "{}.max(0)",
        "excess": "excess({})",
    }[op]
    return code(template, *args)


def for_floats(node: Node, *args: Expression) -> Expression:
    """One row, in Python's floats, with NumPy for vectors."""
    op = node.op
    if node.axes or op == "size":
        return for_arrays(node, *args)
    if op == "@":
        return code("float({}.dot({}))", *args)
    if any(arg.axes for arg in node.args):
        return call("float", for_arrays(node, *args))
    if op == "where":
        return code("{1} if {0} else {2}", *args)
    if op == "sqrt" or (op == "**" and not _whole_exponent(node)):
        # With `**`, a negative number would have a complex power.
        return call("math.sqrt" if op == "sqrt" else "math.pow", *args)
    if op in f.TABLE and (scalar := f.TABLE[op].entry.scalar):
        return code(scalar, *args)
    return for_arrays(node, *args)


def for_lanes(node: Node, *args: Expression) -> Expression:
    """Numba's loops, in which a variable is one number or one SIMD vector of rows."""
    op = node.op
    if op in ("ones", "size"):
        return ast.Constant(1.0)
    if op == "outer":
        return code("{} * {}", *args)
    if op == "**" and (exponent := _whole_exponent(node)):
        return call("lanes.power", args[0], ast.Constant(exponent))
    if op in ("**", "sqrt", "excess"):
        return call("lanes.pow" if op == "**" else f"lanes.{op}", *args)
    if op in f.TABLE and not node.is_boolean:
        return call(f"lanes.{lanes_name(f.TABLE[op].entry)}", *args)
    return for_arrays(node, *args)


def lanes_name(entry: f.Entry) -> str:
    """Return what `lanes` calls the function that an entry has for one float."""
    function = (entry.scalar or entry.array or "").partition("(")[0]
    module, _, name = function.rpartition(".")
    return f"special_{name}" if module == "special" else name


def _whole_exponent(node: Node) -> int | None:
    """Return the exponent of a power, if it is a small whole number."""
    return next((n for n in range(-4, 5) if n and node.args[1].is_number(n)), None)


def _product(node: Node) -> str:
    """Use BLAS wherever one matrix product does the job."""
    first, second = node.args
    if node.op == "total" and not node.axes:
        return "{1}.dot({0})"  # Half the overhead of `@`.
    if node.op == "total":
        return "{} @ {}.T" if first.axes else "{1} @ {0}"
    if node.op == "@" and not first.rows and len(second.axes) + second.rows <= 2:
        return "{} @ {}"
    if node.op == "@" and not second.rows and len(first.axes) == 1:
        return "{1}.T @ {0}" if len(second.axes) == 2 else "{1} @ {0}"
    return 'np.einsum("{}...,{}...->{}...", {{}}, {{}})'.format(*subscripts(node))


def subscripts(node: Node) -> tuple[str, str, str]:
    """Return the indices of a product's operands and of its result."""
    first, second = node.args
    left, right = "ij"[-len(first.axes) :], "jk"[: len(second.axes)]
    left, right = (left, right) if node.op == "@" else ("i", "k")
    return left, right, (left + right).replace("j", "")


def _stacked(node: Node, args: tuple[Expression, ...]) -> Expression:
    """NumPy's linear algebra wants a stack of matrices to have its rows first."""
    turned = (
        code("np.moveaxis({}, -1, 0)", arg) if source.rows else arg
        for source, arg in zip(node.args, args, strict=True)
    )
    result = code(node.value.code, *turned)
    return code("np.moveaxis({}, 0, -1)", result) if node.rows and node.axes else result
