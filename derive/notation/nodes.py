"""Syntax trees that are made for printing, and so have no place in any text."""

from dataclasses import dataclass, replace

from derive.language import Problem
from derive.language.syntax import Node


def node(kind: str, *args: Node, text: str = "") -> Node:
    return Node(kind, text, args, 0, 0)


def name(text: str) -> Node:
    return node("name", text=text)


def number(value: object) -> Node:
    return node("number", text=str(value))


def call(function: str, *args: Node) -> Node:
    return node("call", *args, text=function)


@dataclass(frozen=True)
class Labels:
    """The names of a problem's columns of labels, and those of its vectors."""

    columns: frozenset[str]
    vectors: frozenset[str]

    @classmethod
    def of(cls, problem: Problem) -> "Labels":
        columns = (each.name for each in problem.data if each.index)
        vectors = (q.name for q in problem.symbols.values() if len(q.axes) == 1)
        return cls(frozenset(columns), frozenset(vectors))

    def indexed(self, tree: Node) -> Node:
        """Write each product that picks an entry or a row by its label as p[g]."""
        if not self.columns:
            return tree
        tree = replace(tree, args=tuple(map(self.indexed, tree.args)))
        if tree.kind != "@":
            return tree
        a, b = tree.args
        if b.text in self.columns and (a.kind == "T" or a.text in self.vectors):
            a, b = b, a.args[0] if a.kind == "T" else a
        picks = a.text in self.columns and a.kind == b.kind == "name"
        return node("index", b, a) if picks else tree
