"""A spec that the first release stored → one that means the same today.

That release read `X^-1` entry by entry, `u @ v.T` as a number, and every name that
was not declared as a data column, even `e`, `T` or the name of an axis.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from derive.language.losses import NAMES
from derive.language.reader.calls import CALLABLE
from derive.language.reader.parser import parse
from derive.language.reader.vocabulary import Vocabulary
from derive.language.spec import load
from derive.language.syntax import Formula, Node, normal_name

Edit = tuple[int, int, str]  # Replace the text from a start to an end.


def upgraded(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the spec of an old saved fit or module, rewritten only if it must be."""
    table, upgrade = load(stored).table, dict(stored)
    variables = {**table["parameters"], **table.get("data", {})}
    shapes = {normal_name(k): v.get("shape", []) for k, v in variables.items()}
    ranks = {name: len(shape) for name, shape in shapes.items()}
    ranks |= {normal_name(k): 1 for k, v in variables.items() if v.get("one_hot")}
    ranks |= dict.fromkeys([*map(normal_name, table.get("constants", {})), "pi"], 0)

    steps = {normal_name(k): _tree(v) for k, v in table.get("define", {}).items()}
    order = list(steps)
    users = (i for i, name in enumerate(order) if "yhat" in _names(steps[name]))
    order.insert(next(users, len(order)), "yhat")
    steps["yhat"] = _tree(table["model"])
    for name in order:
        ranks[name] = _rank(steps[name], ranks)

    trees = [steps[name] for name in order]
    trees += [] if table["loss"].strip() in NAMES else [_tree(table["loss"])]
    columns = [name for tree in trees for name in _names(tree) if name not in ranks]
    axes = [axis for shape in shapes.values() for axis in shape]
    taken = {"e", "y_hat", *(normal_name(str(axis)) for axis in axes)}
    if any(name in taken or name.startswith("T") for name in columns):
        # All are declared, so that they keep their order.
        upgrade["data"] = {**table.get("data", {}), **{name: {} for name in columns}}
    for key in ("model", "loss"):
        upgrade[key] = _rewritten(table[key], ranks)
    for key in {"define", "claims"} & table.keys():
        upgrade[key] = {k: _rewritten(v, ranks) for k, v in table[key].items()}
    return upgrade


def _tree(text: object) -> Node:
    formula = Formula("the stored spec", str(text))
    return parse(formula, Vocabulary(functions=CALLABLE))


def _names(tree: Node) -> list[str]:
    return [node.text for node in tree.walk() if node.kind == "name"]


def _is_product(node: Node) -> bool:
    calls = node.kind == "call" and node.text in ("dot", "matmul")
    return calls or node.kind in ("@", "·")


def _rank(node: Node, ranks: Mapping[str, int]) -> int:
    """Count the axes of a value, as the release did."""
    if node.kind == "name":
        return ranks.get(node.text, 0)
    inner = [_rank(arg, ranks) for arg in node.args]
    if _is_product(node) and all(inner):
        return sum(inner) - 2
    return {"sum": 0, "logsumexp": 0, "outer": 2}.get(node.text, max(inner, default=0))


def _rewritten(text: Any, ranks: Mapping[str, int]) -> Any:
    if not isinstance(text, str) or text.lstrip().startswith(("≈", "~")):
        return text
    for start, end, new in sorted(_edits(text, ranks), reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _edits(text: str, ranks: Mapping[str, int]) -> Iterator[Edit]:
    marks = set()
    for node in {id(node): node for node in _tree(text).walk()}.values():
        if node.kind == "**" and _rank(node.args[0], ranks) == 2:
            base, exponent = node.args
            raised = exponent.kind == "number" and exponent.text.startswith("-")
            if raised or exponent.kind == "neg":
                yield base.start, base.start, "pow("
                yield base.end, exponent.start, ", "
                start = exponent.start if raised else exponent.end
                yield start, exponent.end, f"{exponent.text if raised else ''})"
        elif _is_product(node) and [_rank(a, ranks) for a in node.args] == [1, 1]:
            for part in node.args[1].walk():
                if part.kind == "T" and _rank(part, ranks) < 2:
                    after = text[part.args[0].end :]
                    start = len(text) - len(after.lstrip())
                    marks.add((start, start + (1 if text[start] == "ᵀ" else 2), ""))
    yield from marks
