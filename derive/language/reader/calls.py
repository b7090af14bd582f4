"""The functions that a formula may call, and what to say of any other."""

import difflib

import numpy as np
import sympy

from derive.language import functions as f
from derive.language import limits
from derive.language import operations as op
from derive.language.syntax import Formula, Node

# Other spellings, each written out at once in terms of its arguments u and v.
WRITTEN_OUT = {
    "factorial": "exp(lgamma(u + 1))",
    "binom": "exp(lgamma(u + 1) - lgamma(v + 1) - lgamma(u - v + 1))",
    "csc": "1/sin(u)",
    "csch": "1/sinh(u)",
    "sech": "1/cosh(u)",
    "coth": "1/tanh(u)",
    "sec": "1/cos(u)",
    "cot": "1/tan(u)",
    "hypot": "sqrt(u^2 + v^2)",
    "logaddexp": "log(exp(u) + exp(v))",
    "float": "u",
    "sigm": "sigmoid(u)",
    "multiply": "u*v",
    "divide": "u/v",
    "subtract": "u - v",
    "clip": "min(max(u, v), w)",
}
OF_ARRAYS = {
    "rowsum": "sum(u, axis=1, keepdims=True)",
    "colsum": "sum(u, axis=0)",
    "average": "mean(u)",
    "var": "mean((u - mean(u))^2)",
    "std": "sqrt(mean((u - mean(u))^2))",
}
SLOPES = {
    "sigmoid'": "sigmoid(u)*(1 - sigmoid(u))",
    "sigmoid''": "sigmoid(u)*(1 - sigmoid(u))*(1 - 2*sigmoid(u))",
    "tanh'": "1 - tanh(u)^2",
    "tanh''": "-2*tanh(u)*(1 - tanh(u)^2)",
    "relu'": "u > 0",
    "softplus'": "sigmoid(u)",
    "exp'": "exp(u)",
    "log'": "1/u",
    "sin'": "cos(u)",
    "cos'": "-sin(u)",
}
WRITTEN_OUT |= {
    f"{name}_prime": SLOPES[f"{name}'"] for name in ("sigmoid", "tanh", "relu")
}
_TABLES = (
    f.BY_SPELLING,
    f.SHORTHANDS,
    f.OPERATOR_SPELLINGS,
    op.BY_SPELLING,
    WRITTEN_OUT,
    OF_ARRAYS,
)
# The table has T and @ for the signs, and T(1 - T) is no call.
CALLABLE = tuple(word for table in _TABLES for word in table if word not in ("T", "@"))


def written_out(template: str, at: Node, *args: Node) -> Node:
    def filled(node: Node) -> Node:
        if node.kind == "name" and node.text in ("u", "v", "w"):
            return args["uvw".index(node.text)]
        text = node.text if node.kind in ("call", "number", "keyword", "name") else ""
        return at.becomes(node.kind, *map(filled, node.args), text=text)

    return filled(Formula("", template).tree)


def check_call(formula: Formula, node: Node, count: int) -> None:
    """Refuse a call of no function, or with the wrong number of arguments."""
    name, function = node.text, f.BY_SPELLING.get(node.text)
    if name not in CALLABLE:
        raise formula.error(f"unknown function {name!r}; {_fix(name)}", node)
    counts = [function.entry.arity if function else 1 + (name in f.OPERATOR_SPELLINGS)]
    if name in op.BY_SPELLING:
        counts = list(op.BY_SPELLING[name].entry.arity)
    elif name in WRITTEN_OUT and not function:
        tree = Formula("", WRITTEN_OUT[name]).tree
        counts = [len({part.text for part in tree.walk() if part.kind == "name"})]
    folds = function in (f.maximum, f.minimum) and 2 < count <= limits.DEPTH
    if count not in counts and not folds:
        takes = " or ".join(map(str, counts)) + " argument" + "s" * (counts[-1] > 1)
        raise formula.error(f"{name} takes {takes}, not {count}", node)


def _fix(unknown: str) -> str:
    """Suggest a function only for a slip of the keys: cbrt is no slip for sqrt."""
    from scipy import special

    multiply = f"to multiply, write {unknown}*("
    if any(callable(getattr(m, unknown, None)) for m in (np, special, sympy.functions)):
        return f"write it with the functions in docs/functions.md; or, {multiply}"
    close = difflib.get_close_matches(unknown.lower(), CALLABLE, 1, cutoff=0.8)
    return f"did you mean {close[0]}?" if close else multiply
