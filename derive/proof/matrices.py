"""Inverses and determinants of matrices of any size, in normal form.

Each is a generator of the matrix's general entry, less its scale and up to transposing.
`sums` knows that a matrix times its inverse is the identity.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod

from derive.language import operations as op
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity, Value, axes_of
from derive.proof import elementary
from derive.proof import polynomials as p
from derive.proof.cases import Case
from derive.proof.entries import Place
from derive.proof.indices import delta, renamed
from derive.proof.polynomials import Index
from derive.proof.ratios import Ratio
from derive.proof.sums import length
from derive.proof.terms import powers, split, without


def general_place(axis: str | int) -> tuple[Index, Index]:
    return Index(axis, 0), Index(axis, 1)


def inverse_by_parts(matrix: Value, definitions: Mapping[Quantity, Expr]) -> Expr:
    """Invert a product, a transpose or an inverse by its parts; else return None."""
    scale, core = _scale_and_core(matrix, definitions)
    if isinstance(core, op.inverse):
        return core.args[0] / scale
    if not (parts := _square_parts(core)):
        return None
    return core.func(*(op.inverse.on(part).expr for part in parts[::-1])) / scale


def determinant_by_parts(matrix: Value, definitions: Mapping[Quantity, Expr]) -> Expr:
    """Likewise for the determinant."""
    scale, core = _scale_and_core(matrix, definitions)
    scaled = (
        1 if scale == 1 else op.det.over(matrix.axes)(scale * op.eye(matrix.axes[0]))
    )
    if isinstance(core, op.inverse):
        return scaled / op.det.on(*core.operands).expr
    for part in (parts := _square_parts(core)):
        scaled *= op.det.on(part).expr
    return scaled if parts else None


def _scale_and_core(
    matrix: Value, definitions: Mapping[Quantity, Expr]
) -> tuple[Expr, Expr]:
    scale, core = 1, matrix.expr
    while True:
        for factor in core.args if core.is_Mul else ():
            if not axes_of(factor):
                scale, core = scale * factor, core / factor
        vectors = [x for x in core.args if core.is_Mul and len(axes_of(x)) == 1]
        if vectors and axes_of(rest := core / prod(vectors)) == matrix.axes:
            columns = op.diag.over(matrix.axes[1:])(prod(vectors))
            return scale, op.matmul.over(matrix.axes, matrix.axes)(rest, columns)
        if core not in definitions:
            return scale, core if axes_of(core) == matrix.axes else None
        core = definitions[core]


def _square_parts(core: Expr) -> tuple[Value, ...]:
    if isinstance(core, op.matmul | op.transpose) and set(core.shapes) == {core.axes}:
        parts: tuple[Value, ...] = core.operands
        return parts
    return ()


@dataclass(frozen=True)
class Matrix:
    """A square matrix, by its entry at the general place."""

    axis: str | int
    entry: Ratio

    @cached_property
    def transposed(self) -> "Matrix":
        row, column = general_place(self.axis)
        return matrix_of(self.axis, self.at((column, row)))

    @property
    def symmetric(self) -> bool:
        return self == self.transposed

    def at(self, place: Place, value: Ratio | None = None) -> Ratio:
        names = dict(zip(general_place(self.axis), place, strict=True))
        return renamed(self.entry if value is None else value, names)

    @cached_property
    def leading(self) -> tuple[Ratio, Ratio] | None:
        """Its longest product: a scale that is never 0, and the entry it scales."""
        place, found = frozenset(general_place(self.axis)), []
        for coefficient, term in self.entry.terms():
            entry, scale = split(term * coefficient, place)
            whole = all(place <= g.free and g.kind != "delta" for g in powers(entry))
            if whole and entry.generators and all(g.positive for g in powers(scale)):
                sums = sum(len(g.args[0]) for g in powers(entry) if g.kind == "sum")
                found.append(((sums, sorted(entry.generators)), scale, entry))
        return max(found, key=lambda each: each[0])[1:] if found else None

    def parts(self, place: Place) -> tuple[Ratio, Ratio, Ratio]:
        """Return s, L and R for which an entry is s·L + R, with L the leading term."""
        assert self.leading
        scale, entry = self.leading
        remainder = self.at(place, self.entry - scale * entry)
        return scale, self.at(place, entry), remainder

    def inverse(self, place: Place) -> Ratio:
        field = self.entry.field
        if (diagonal := self._diagonal(place[0])) is not None:
            return delta(field, *place) * diagonal**-1
        chosen = self._or_transposed()
        place = place if chosen == self else place[::-1]
        generator = field.generator(
            "inverse",
            chosen,
            frozenset(place) if self.symmetric else place,
            parts=self.entry.generators,
            free=frozenset(place),
        )
        return field.power(generator)

    def determinant(self) -> Ratio:
        field, parts = self.entry.field, self.entry.generators
        if self.entry == delta(field, *general_place(self.axis)):
            return field.number(1)
        chosen = self._or_transposed()
        return field.power(
            field.generator("det", chosen, parts=parts, free=frozenset())
        )

    def _or_transposed(self) -> "Matrix":
        """Return whichever of the two was met first."""
        key = frozenset([self, self.transposed])
        first: Matrix = self.entry.field.memo.setdefault(key, self)
        return first

    def _diagonal(self, index: Index) -> Ratio | None:
        [identity] = delta(self.entry.field, *general_place(self.axis)).generators
        if not all(dict(term).get(identity, 0) > 0 for term in self.entry.top):
            return None
        if not (entry := self.at((index, index))):
            raise Undefined
        return entry


def matrix_of(axis: str | int, entry: Ratio) -> Matrix:
    """Write what stands only on the diagonal with the row's index alone."""
    field, (row, column) = entry.field, general_place(axis)
    identity, total = delta(field, row, column), field.number(0)
    [generator] = identity.generators
    for coefficient, term in entry.terms():
        if powers(term).get(generator, 0) > 0:
            term = identity * renamed(without(term, generator), {column: row})
        total += term * coefficient
    return Matrix(axis, total)


def inverse_entry(axis: str | int, entry: Ratio, place: Place) -> Ratio:
    if not entry:
        raise Undefined
    scale = _scale(axis, entry) ** -1
    return matrix_of(axis, entry * scale).inverse(place) * scale


def determinant(case: Case, axis: str | int, entry: Ratio) -> Ratio:
    """det(c·M) = cⁿ·det(M), where c is taken positive."""
    scale = _scale(axis, entry) if entry else entry
    scale *= case.sign(scale)
    if not scale:
        return scale
    grown = elementary.power(case, scale, 1, length(case.field, axis))
    return grown * matrix_of(axis, entry * scale**-1).determinant()


def _scale(axis: str | int, entry: Ratio) -> Ratio:
    """Return the factors that all entries share, for a matrix that is not 0."""
    content, common, _ = p.primitive(entry.top)
    shared = Ratio(entry.field, {common: content}, entry.bottom)
    return split(shared, frozenset(general_place(axis)))[1]
