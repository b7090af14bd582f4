"""Parameters given as a list, such as "w,b" → the tables that a spec would have."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

from derive.errors import InputError
from derive.language.reader.parser import is_transposed
from derive.language.reader.specs import typed_trees, without_left_side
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


def ranks_of(table: Mapping[str, Any]) -> dict[str, int]:
    """Count the axes of each declared name, in tables that are not yet checked."""
    ranks = dict.fromkeys(map(normal_name, table.get("constants", {})), 0)
    for name, entry in {**table.get("data", {}), **table["parameters"]}.items():
        entry = entry if isinstance(entry, dict) else {}
        shape = entry.get("shape", [0] * bool(entry.get("one_hot")))
        ranks[normal_name(name)] = len(shape) if isinstance(shape, list) else 0
    return ranks


def declarations_of(table: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a list such as "W[classes,features], b[classes]" into tables.

    A list cannot declare data, so the names in `parameter @ data` are taken for
    vectors, as are those in `w^T x` and `Σ_i w_i x_i`.
    """
    parameters = tables_of(table["parameters"], "parameters")
    data, steps = dict(table.get("data", {})), table.get("define", {})
    texts = [*steps.values(), *(table[k] for k in ("model", "loss") if k in table)]
    ranks = ranks_of({**table, "parameters": parameters})
    others = {*parameters, *map(normal_name, [*steps, *table.get("constants", {})])}
    trees = []
    for text in texts:
        with suppress(InputError):  # Reading the spec reports it.
            formula, _ = without_left_side(Formula("", str(text)))
            trees += typed_trees([formula], ranks, needed=parameters)[0]
    for weights, column, axis in _products(trees):
        if weights in parameters and column not in (*others, "yhat", "pi"):
            entry = data.get(column)
            known = entry.get("shape") if isinstance(entry, dict) else None
            size = known[-1 - axis] if isinstance(known, list) and known else "features"
            shape = parameters[weights].setdefault("shape", [size])
            data.setdefault(column, {"shape": [shape[axis]]})
    return {"parameters": parameters, **({"data": data} if data else {})}


def _products(trees: list[Node]) -> Iterator[tuple[str, str, int]]:
    """List the pairs of names that a product joins, with the first's shared axis."""
    nodes = [node for tree in trees for node in tree.walk()]
    uses = Counter(node.text for node in nodes if node.kind == "name")
    dotted = [arg for node in nodes if node.kind == "·" for arg in _pair(node)]
    uses -= Counter(_operand(arg)[0] for arg in dotted)
    for node in nodes:
        for pair in _joined(node):
            a, b = map(_operand, pair)
            for (name, turned), (other, _), axis in ((a, b, -1), (b, a, 0)):
                # In V·s/(K + s) the dot only multiplies, as the bare s shows.
                plain = all(arg.kind != "call" for arg in pair) and not uses[other]
                if other and (node.kind != "·" or plain):
                    yield name, other, -1 - axis if turned else axis


def _joined(node: Node) -> list[tuple[Node, Node]]:
    if node.kind == "beside":
        pairs = pairwise(node.args)
        return [(a, b) for a, b in pairs if a.kind != "call" and _operand(a)[1]]
    if node.kind == "sum":
        parts = (part for part in node.args[0].walk() if part.kind == "index")
        letters = {(each.args or [each])[0].text for each in node.args[1:]}
        names = [p.args[0] for p in parts if p.args[-1].text in letters or not letters]
        return list(pairwise(names))
    is_product = node.kind in ("@", "·") or node.text in ("dot", "matmul")
    return [_pair(node)] if is_product and len(node.args) == 2 else []


def _pair(node: Node) -> tuple[Node, Node]:
    """Return the two factors that meet at a sign, as w and x do in `y w·x`."""
    a, b = node.args
    return (
        a.args[-1] if a.kind == "beside" else a,
        b.args[0] if b.kind == "beside" else b,
    )


def _operand(node: Node) -> tuple[str, bool]:
    """Return the name in `w`, `w.T` or `log(x)`, and whether it is transposed."""
    turned = False
    while is_transposed(node) or (node.kind == "call" and len(node.args) == 1):
        turned ^= is_transposed(node)
        node = node.args[0]
    return node.text if node.kind == "name" else "", turned
