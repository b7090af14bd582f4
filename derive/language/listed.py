"""Parameters given as a list, such as "w,b" → the tables that a spec would have."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from derive.errors import InputError
from derive.language.syntax import Formula, Node, normal_name

_ITEM = re.compile(r"([^\s,\[\]]+)(?:\[([^\[\]]*)\](?:[\s:]+(symmetric)\b)?)?")


def tables_of(listed: str | list[Any], kind: str) -> dict[str, Any]:
    """Turn a list such as "b, S[n,n] symmetric" into a table for each name."""
    text = listed if isinstance(listed, str) else ",".join(map(str, listed))
    if _ITEM.sub("", text).strip(", \t") or not _ITEM.search(text):
        raise InputError(f"list {kind} as a,k,c or as W[classes,features],b[classes]")
    tables: dict[str, Any] = {}
    for name, axes, symmetric in _ITEM.findall(text):
        if normal_name(name) in tables:
            raise InputError(f"{name!r} is listed twice among the {kind}")
        sizes = axes.replace(",", " ").split()
        shape = [int(s) if re.fullmatch("[0-9]{1,9}", s) else s for s in sizes]
        entry = {"shape": shape, "symmetric": bool(symmetric)}
        tables[normal_name(name)] = {k: v for k, v in entry.items() if v}
    return tables


def declarations_of(table: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a list such as "W[classes,features], b[classes]" into tables.

    A list cannot declare data, so the names in `parameter @ data` are taken for
    vectors.
    """
    parameters = tables_of(table["parameters"], "parameters")
    data, steps = dict(table.get("data", {})), table.get("define", {})
    constants = table.get("constants", {})
    formulas = [Formula(f"define.{key}", str(text)) for key, text in steps.items()]
    formulas += [Formula(key, table[key]) for key in ("model", "loss") if key in table]
    others = {*parameters, *map(normal_name, [*steps, *constants]), "yhat", "pi"}
    for weights, column, axis in _products(formulas):
        if weights in parameters and column not in others:
            entry = data.get(column)
            known = entry.get("shape") if isinstance(entry, dict) else None
            size = known[-1 - axis] if isinstance(known, list) and known else "features"
            shape = parameters[weights].setdefault("shape", [size])
            data.setdefault(column, {"shape": [shape[axis]]})
    return {"parameters": parameters, **({"data": data} if data else {})}


def _products(formulas: list[Formula]) -> Iterator[tuple[str, str, int]]:
    """List the pairs of names that `@` joins, with the first one's shared axis."""
    nodes = [node for formula in formulas for node in formula.tree.walk()]
    uses = Counter(node.text for node in nodes if node.kind == "name")
    dotted = [arg for node in nodes if node.kind == "·" for arg in node.args]
    uses -= Counter(_operand(arg)[0] for arg in dotted)
    for node in nodes:
        kind = "@" if node.text in ("dot", "matmul") else node.kind
        if kind in ("@", "·") and len(node.args) == 2:
            a, b = map(_operand, node.args)
            for (name, turned), (other, _), axis in ((a, b, -1), (b, a, 0)):
                # In V·s/(K + s) the dot only multiplies, as the bare s shows.
                plain = all(arg.kind != "call" for arg in node.args) and not uses[other]
                if other and (kind == "@" or plain):
                    yield name, other, -1 - axis if turned else axis


def _operand(node: Node) -> tuple[str, bool]:
    """Return the name in `w`, `w.T` or `log(x)`, and whether it is transposed."""
    turned = False
    while node.kind == "T" or (node.kind == "call" and len(node.args) == 1):
        turned ^= node.kind == "T"
        node = node.args[0]
    return node.text if node.kind == "name" else "", turned
