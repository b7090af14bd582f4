"""Python source laid out as `ruff format` would leave it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from derive.language.syntax import width

LINE = 88


@dataclass(frozen=True)
class Group:
    """Items in brackets: on one line if they fit, and otherwise one to a line."""

    opening: str
    items: Sequence["Piece"]
    closing: str = ")"
    is_tuple: bool = False


Piece = str | Group


def tuple_of(items: Sequence[Piece], before: str = "") -> Group:
    return Group(f"{before}(", items, is_tuple=True)


def prefixed(before: str, piece: Piece) -> Piece:
    if isinstance(piece, str):
        return before + piece
    return Group(before + piece.opening, piece.items, piece.closing, piece.is_tuple)


def flat(piece: Piece) -> str:
    if isinstance(piece, str):
        return piece
    comma = "," if piece.is_tuple and len(piece.items) == 1 else ""
    return piece.opening + ", ".join(map(flat, piece.items)) + comma + piece.closing


def laid_out(piece: Piece, indent: int = 0, after: str = "") -> str:
    """Return whole lines, with their indent and without the last line break."""
    margin = " " * indent
    line = margin + flat(piece) + after
    if isinstance(piece, str) or not piece.items or width(line) <= LINE:
        return line
    items = [laid_out(item, indent + 4, ",") for item in piece.items]
    together = f"{margin}    {', '.join(map(flat, piece.items))}"
    is_call = piece.closing == ")" and not piece.is_tuple
    if is_call and len(items) > 1 and width(together) <= LINE:
        items = [together]
    return "\n".join([margin + piece.opening, *items, margin + piece.closing + after])


def filled(piece: Piece, indent: int = 0) -> str:
    """Put as many items on each line as fit, where lines count for more than ease."""
    margin, inner = " " * indent, " " * (indent + 4)
    if isinstance(piece, str) or width(margin + flat(piece)) < LINE:
        return margin + flat(piece)
    lines: list[str] = []
    for item in piece.items:
        if lines and width(longer := f"{lines[-1]} {flat(item)},") <= LINE:
            lines[-1] = longer
        else:
            lines.append(filled(item, len(inner)) + ",")
    return "\n".join([margin + piece.opening, *lines, margin + piece.closing])


def literal(value: object) -> Piece:
    """Write a plain value. Whatever a string holds, it stays a string."""
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, float):
        if math.isnan(value):
            return 'float("nan")'
        return repr(value).replace("inf", "1e999").replace("e+", "e")
    if isinstance(value, Mapping):
        pairs = [prefixed(f"{literal(k)}: ", literal(v)) for k, v in value.items()]
        return Group("{", pairs, "}")
    if isinstance(value, list):
        return Group("[", [literal(item) for item in value], "]")
    if isinstance(value, tuple):
        return tuple_of([literal(item) for item in value])
    return repr(value)


def _escaped(character: str) -> str:
    if character == '"':
        return "\\x22"  # A backslash and a quote would make ruff swap the quotes.
    if character.isprintable() and character != "\\":
        return character
    return character.encode("unicode_escape").decode()
