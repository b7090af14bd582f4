"""Typed statements → lines of Python, as `ruff format` would leave them."""

import ast
import textwrap
from collections.abc import Iterator, Sequence

from derive.emit.layout import LINE, Group, Piece, flat, laid_out, literal, prefixed
from derive.emit.statements import (
    Assign,
    Do,
    Expression,
    For,
    Function,
    If,
    Return,
    Statement,
)
from derive.language.syntax import width

CHOICE, OR, NOT, COMPARISON, BITS_OR, BITS_AND, SUM, PRODUCT, SIGN, POWER, ATOM = range(
    11
)
_OPERATORS: dict[type[ast.AST], tuple[str, int]] = {
    ast.BitOr: ("|", BITS_OR), ast.BitAnd: ("&", BITS_AND), ast.Add: ("+", SUM),
    ast.Sub: ("-", SUM), ast.Mult: ("*", PRODUCT), ast.Div: ("/", PRODUCT),
    ast.MatMult: ("@", PRODUCT), ast.Pow: ("**", POWER), ast.USub: ("-", SIGN),
    ast.Not: ("not ", NOT), ast.Gt: (">", COMPARISON), ast.GtE: (">=", COMPARISON),
    ast.Lt: ("<", COMPARISON), ast.LtE: ("<=", COMPARISON), ast.Eq: ("==", COMPARISON),
    ast.NotEq: ("!=", COMPARISON),
}  # fmt: skip


def printed(function: Function) -> str:
    return "\n".join(_lines(function, 0))


def text(expression: Expression) -> str:
    """Write an expression on one line."""
    return flat(_piece(expression))


def can_wrap(expression: Expression) -> bool:
    """Say whether each operand of an expression may take a line of its own."""
    return len(_chain(expression)) > 2 or isinstance(_piece(expression), Group)


def _lines(statement: Statement, indent: int) -> Iterator[str]:
    margin = " " * indent
    match statement:
        case Assign(target, value, operator, comment):
            lines = _wrapped(f"{_bare(target)} {operator}= ", value, indent)
            yield from _commented(lines, comment, margin)
        case Return(value, comment):
            yield from _commented(_wrapped("return ", value, indent), comment, margin)
        case Do(value, keyword):
            yield _wrapped(f"{keyword} ".lstrip(), value, indent)
        case For(target, over, body):
            rest = f" in {text(over)}:"
            line = f"{margin}for {_bare(target)}{rest}"
            broken = laid_out(prefixed("for ", _piece(target)), indent, rest)
            yield line if width(line) <= LINE else broken
            yield from _block(body, indent + 4)
        case If(test, body):
            yield _wrapped("if ", test, indent, ":")
            yield from _block(body, indent + 4)
        case Function(name, arguments, returns, body, doc, decorator):
            if decorator:
                yield f"{margin}@{text(decorator)}"
            yield laid_out(Group(f"def {name}(", arguments), indent, f" -> {returns}:")
            if doc:
                end = "\n" * ("\n" in doc)
                yield textwrap.indent(f'"""{doc}{end}"""', margin + "    ")
            yield from _block(body, indent + 4, after_doc=bool(doc))


def _block(
    body: Sequence[Statement], indent: int, *, after_doc: bool = False
) -> Iterator[str]:
    for place, statement in enumerate(body):
        inner = isinstance(statement, Function)
        yield from [""] * (inner and (place > 0 or after_doc))
        yield from _lines(statement, indent)
        yield from [""] * inner


def _commented(lines: str, comment: str, margin: str) -> list[str]:
    if not comment:
        return [lines]
    if "\n" not in lines and width(line := f"{lines}  # {comment}") <= LINE:
        return [line]
    above = textwrap.wrap(comment, LINE - len(margin) - 2, break_long_words=False)
    return [*(f"{margin}# {part}" for part in above), lines]


def _wrapped(before: str, value: Expression, indent: int, after: str = "") -> str:
    margin = " " * indent
    if width(line := f"{margin}{before}{_bare(value)}{after}") <= LINE:
        return line
    if len(parts := _chain(value)) <= 2:
        return laid_out(prefixed(before, _piece(value)), indent, after)
    if indent + 4 + width(whole := " ".join(parts)) <= LINE:
        parts = [whole]
    inside = (f"{margin}    {part}" for part in parts)
    return "\n".join([f"{margin}{before}(", *inside, f"{margin}){after}"])


def _bare(expression: Expression) -> str:
    """A tuple needs no brackets where it is all that a statement assigns or returns."""
    several = isinstance(expression, ast.Tuple) and len(expression.elts) > 1
    return text(expression)[1:-1] if several else text(expression)


def _binding(expression: Expression) -> int:
    match expression:
        case ast.BinOp(op=op) | ast.UnaryOp(op=op) | ast.Compare(ops=[op, *_]):
            return _OPERATORS[type(op)][1]
        case ast.Constant(value=int() | float() as number) if str(number)[0] == "-":
            return SIGN
        case ast.BoolOp():
            return OR
        case ast.IfExp():
            return CHOICE
    return ATOM


def _within(expression: Expression, binding: int) -> str:
    bare = _binding(expression) >= binding
    return text(expression) if bare else f"({text(expression)})"


def _chain(expression: Expression) -> list[str]:
    """Split a sum or a product before each of its operators."""
    match expression:
        case ast.BoolOp(ast.Or(), [first, *others]):
            return [_within(first, NOT), *(f"or {_within(e, NOT)}" for e in others)]
        case ast.BinOp(left, op, right) if not isinstance(op, ast.Pow):
            sign, binding = _OPERATORS[type(op)]
            last = f"{sign} {_within(right, binding + 1)}"
            # `a * b @ c` would be right, but is easily misread.
            if _binding(left) == binding and sign != "@":
                return [*_chain(left), last]
            return [_within(left, binding + 1), last]
    return []


def _is_simple(expression: Expression) -> bool:
    match expression:
        case ast.UnaryOp(operand=inner) | ast.Attribute(value=inner):
            return _is_simple(inner)
    return isinstance(expression, ast.Name | ast.Constant)


def _piece(expression: Expression) -> Piece:
    match expression:
        case ast.Name(name):
            return name
        case ast.Constant(value):
            return "..." if value is ... else literal(value)
        case ast.UnaryOp(op, operand):
            sign, binding = _OPERATORS[type(op)]
            return sign + _within(operand, ATOM if binding == SIGN else binding)
        case ast.BinOp(base, ast.Pow(), power):
            sign = "**" if _is_simple(base) and _is_simple(power) else " ** "
            return _within(base, ATOM) + sign + _within(power, SIGN)
        case ast.BinOp() | ast.BoolOp():
            return " ".join(_chain(expression))
        case ast.Compare(left, [op], [right]):
            return (
                f"{_within(left, SUM)} {_OPERATORS[type(op)][0]} {_within(right, SUM)}"
            )
        case ast.IfExp(test, yes, no):
            return "{} if {} else {}".format(*(_within(e, OR) for e in (yes, test, no)))
        case ast.Attribute(value, name):
            return f"{_within(value, ATOM)}.{name}"
        case ast.Subscript(value, index):
            return f"{_within(value, ATOM)}[{_bare(index)}]"
        case ast.Slice(None, None, None):
            return ":"
        case ast.Slice(ast.expr() as first, ast.expr() as last, None):
            return f"{text(first)} : {text(last)}"
        case ast.Tuple(items):
            return Group("(", list(map(_piece, items)), is_tuple=True)
        case ast.List(items):
            return Group("[", list(map(_piece, items)), "]")
        case ast.Dict(keys, values):
            starts = [f"{text(key)}: " if key else "**" for key in keys]
            entries = [
                _piece(v) if k else _within(v, ATOM)
                for k, v in zip(keys, values, strict=True)
            ]
            return Group("{", list(map(prefixed, starts, entries)), "}")
        case ast.Call(function, operands, keywords):
            named = (prefixed(f"{k.arg}=", _piece(k.value)) for k in keywords)
            group = Group(
                f"{_within(function, ATOM)}(", [*map(_piece, operands), *named]
            )
            return group if group.items and _is_simple(function) else flat(group)
    raise NotImplementedError(ast.dump(expression))
