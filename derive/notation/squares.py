"""Diagonals and inverses of chains."""

import sympy

from derive.language import operations as op
from derive.language.quantities import Value
from derive.notation import chains as c
from derive.notation.chains import Chain, Link, Terms


def peeled(chain: Chain) -> tuple[Chain, tuple[Chain, ...], Chain]:
    """Split a factor of a matrix into diagonals on either side, and what is between."""
    if chain[-1].is_column and not any(link.is_row for link in chain):
        return (), (), (c.diagonal(c.value_of(chain)),)
    if sides := _outer_sides(chain):
        return (c.diagonal(sides[0]),), (), (c.diagonal(sides[1]),)
    start = int(len(chain) > 1 and bool(chain[0].diagonal))
    end = len(chain) - (len(chain) > start + 1 and bool(chain[-1].diagonal))
    return chain[:start], (chain[start:end],), chain[end:]


def _outer_sides(chain: Chain) -> tuple[Value, Value] | None:
    for i, link in enumerate(chain):
        if link.is_row:
            return c.value_of(chain[:i]), c.value_of(c.reverse(chain[i:]))
    return None


def as_diagonal(chain: Chain) -> Terms:
    return c.alone(c.diagonal(c.value_of(chain)))


def diagonal_of(chain: Chain) -> Terms:
    left, cores, right = peeled(chain)
    entries = [link.diagonal for link in left + right]
    for core in cores:
        upright = min(core, c.reverse(core), key=lambda x: sum(y.turned for y in x))
        whole = core[0].diagonal if len(core) == 1 else None
        entries.append(whole or op.diagonal.on(c.value_of(upright)))
    values = [each for each in entries if each]
    return c.alone(Link(Value(sympy.Mul(*(x.expr for x in values)), values[0].axes)))


def inverted(chain: Chain) -> Terms:
    """Invert a product of square matrices by its parts, and any other as a whole."""
    whole = c.value_of(chain)
    if any(link.value.axes != whole.axes for link in chain):
        return c.alone(Link(op.inverse.on(whole), symmetric=chain == c.reverse(chain)))

    def of(link: Link) -> Terms:
        expr = link.value.expr
        if entries := link.diagonal:
            return c.alone(c.diagonal(Value(1 / entries.expr, entries.axes)))
        undone = isinstance(expr, op.inverse)
        value = expr.operands[0] if undone else op.inverse.on(link.value)
        return c.alone(link._replace(value=value))

    return c.times(*map(of, reversed(chain)))


def diagonals_joined(terms: Terms) -> Terms:
    """Write diag(u) + diag(v) as diag(u + v)."""
    found = {x: entries for x in terms if len(x) == 1 and (entries := x[0].diagonal)}
    if len(found) < 2:
        return terms
    total = sympy.Add(*(terms[chain] * found[chain].expr for chain in found))
    others = {chain: scale for chain, scale in terms.items() if chain not in found}
    [axes] = {entries.axes for entries in found.values()}
    return c.added([others, c.alone(c.diagonal(Value(total, axes)))])
