"""The runtime's functions that the code of a table's entry may call by a bare name."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources

_MODULES = ("functions", "matrices")


@dataclass(frozen=True)
class Helper:
    """A definition in the runtime.

    Attributes:
        reads: The names in its code, among which are any other helpers that it needs.
        imports: The lines that import the rest of what it needs.
    """

    module: str
    source: str
    reads: frozenset[str]
    imports: frozenset[str]


@cache
def helpers() -> dict[str, Helper]:
    """Read the sources, so that a standalone module can hold copies of them."""
    found = {}
    for module in _MODULES:
        file = resources.files("derive.templates") / "_runtime" / f"{module}.py"
        text = file.read_text("utf-8")
        imports: dict[str, str] = {}
        for node in ast.parse(text).body:
            match node:
                case ast.Import(names) | ast.ImportFrom(names=names):
                    imports |= {n.asname or n.name: _import(node, n) for n in names}
                case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]):
                    first = [*getattr(node, "decorator_list", ()), node][0]
                    lines = text.splitlines()[first.lineno - 1 : node.end_lineno]
                    reads = {n.id for n in ast.walk(node) if isinstance(n, ast.Name)}
                    needed = frozenset(imports[n] for n in reads & imports.keys())
                    source = "\n".join(lines)
                    found[name] = Helper(module, source, frozenset(reads), needed)
    return found


def needed_by(names: Iterable[str]) -> list[Helper]:
    """List the helpers among some names, and those that they need in turn."""
    wanted = helpers().keys() & names
    while (
        more := {n for w in wanted for n in helpers().keys() & helpers()[w].reads}
        - wanted
    ):
        wanted |= more
    return [helper for name, helper in helpers().items() if name in wanted]


def _import(node: ast.stmt, name: ast.alias) -> str:
    if not isinstance(node, ast.ImportFrom):
        return ast.unparse(ast.Import([name]))
    # Of the runtime's own names, only the alias `Real` is not a helper.
    if node.level:
        return "from typing import Any as Real"
    return ast.unparse(ast.ImportFrom(node.module, [name], 0))
