"""Say what the slip in a wrong gradient function is, from the numbers that it gave."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np
import sympy

from derive.check.space import Array
from derive.language.quantities import Expr, Quantity, has_rows, quantities
from derive.notation import Notation, tidy
from derive.proof.diagnosis.variants import variants
from derive.proof.diagnosis.wording import off_by, simple_fraction
from derive.proof.links import link
from derive.user_code.batch import Batch

_MOST_PARTS = 7
_NEAR = 1e-3
_COUNTS = {
    1: "it is summed over the rows, where the loss takes their mean",
    -1: "it is divided by the number of rows once too often",
}


class Scale(NamedTuple):
    """A number times a power of the number of rows."""

    number: Fraction
    power: int


@dataclass(frozen=True)
class Evidence:
    """What the code gave for one parameter, on each batch.

    Attributes:
        slopes: The derived gradient of one row, by each parameter.
        found: In the parameter's shape.
        tolerance: The relative error that the code's floats excuse.
    """

    slopes: Mapping[Quantity, Expr]
    symbol: Quantity
    batches: Sequence[Batch]
    found: Sequence[Array]
    tolerance: float

    def means(self, expr: Expr) -> list[Array]:
        return [batch.mean(expr, self.symbol) for batch in self.batches]

    def scales(
        self, *columns: Sequence[Array], tolerance: float = 0
    ) -> list[Scale] | None:
        """Write what was found as a sum of simple multiples of the columns."""
        entries = self.batches[0].entries(self.symbol)
        found = np.concatenate([each.ravel()[entries] for each in self.found])
        counts = np.repeat([b.count or 1.0 for b in self.batches], len(entries))
        plain = np.column_stack([np.concatenate(column) for column in columns])
        usable = np.isfinite(plain).all() and np.isfinite(found).all()
        if not usable or len(found) <= len(columns):
            return None
        for powers in product((0, 1, -1), repeat=len(columns)):
            design = plain * counts[:, None] ** np.array(powers, float)
            numbers = list(map(simple_fraction, np.linalg.lstsq(design, found)[0]))
            terms = design * np.array(numbers, float)
            sizes = abs(terms).sum(axis=1)
            allowed = (tolerance or self.tolerance) * (sizes + _NEAR * sizes.max())
            if any(numbers) and (abs(terms.sum(axis=1) - found) <= allowed).all():
                return list(map(Scale, numbers, powers))
        return None


def diagnose(evidence: Evidence) -> str | None:
    return next(_slips(evidence), None)


def _slips(evidence: Evidence) -> Iterator[str]:
    if not any(each.any() for each in evidence.found):
        yield "It is always 0."
    for message, values in _wholes(evidence):
        if scales := evidence.scales(values):
            said = "; and ".join(filter(None, [message, *_off(evidence, scales[0])]))
            yield from [f"{said[:1].upper()}{said[1:]}."] * bool(said)
    yield from _terms(evidence)
    truth = evidence.means(evidence.slopes[evidence.symbol])
    near = evidence.scales(truth, tolerance=_NEAR)
    if near and abs(near[0].number - 1) < 2 * _NEAR and not near[0].power:
        yield "It is close. Is there a small constant in it, or a finite difference?"


def _wholes(evidence: Evidence) -> Iterator[tuple[str, Sequence[Array]]]:
    """List what the code may have computed in place of the derivative, up to scale."""
    symbol, batches = evidence.symbol, evidence.batches
    problem, truth = batches[0].problem, evidence.slopes[symbol]
    text, shape = Notation(problem).text, batches[0].shape(symbol)
    means = evidence.means(truth)
    yield "", means
    if len(shape) == 2 and shape[0] == shape[1] and means[0].size == shape[0] ** 2:
        turned = [each.reshape(shape).T.ravel() for each in means]
        yield "It is the transpose of the right gradient", turned
    for other, slope in evidence.slopes.items():
        if other != symbol and batches[0].shape(other) == shape:
            mixed = f"It is the derivative by {other.name}; check the order of results"
            yield mixed, evidence.means(slope)
    for row, which in ((0, "first"), (-1, "last")):
        alone = [batch.by_row(truth, symbol)[row] for batch in batches]
        yield f"It uses only the {which} row", alone
    shapes = (batches[0].shape(each.symbol) for each in problem.variables)
    square = len({length for each in shapes for length in each}) == 1
    for variant in variants(problem, problem.error.symbol, symbol, square=square):
        yield variant.message, evidence.means(variant.expr)
    for factor in truth.as_coeff_mul()[1][:_MOST_PARTS] if truth.is_Mul else ():
        yield f"It lacks the factor {text(factor)}", evidence.means(truth / factor)
    for step in problem.steps[:-1]:  # A link that has cancelled may be used again.
        sources = quantities(step.expr)
        if len(sources) == 1 and not (step.symbol.axes or sources[0].axes):
            extra = tidy(problem, link(step, sources[0]))
            yield f"It has an extra factor {text(extra)}", evidence.means(truth * extra)


def _terms(evidence: Evidence) -> Iterator[str]:
    truth = evidence.slopes[evidence.symbol]
    text = Notation(evidence.batches[0].problem).text
    number, rest = truth.as_coeff_Mul()
    terms = [number * term for term in rest.args] if rest.is_Add else []
    for term in sorted(terms[:_MOST_PARTS], key=has_rows):
        others = evidence.means(sympy.Add(*(t for t in terms if t != term)))
        scales = evidence.scales(others, evidence.means(term))
        if not scales or not scales[0].number:
            continue
        rest_off, own_off = (" and ".join(_off(evidence, each)) for each in scales)
        said = [f"In the term {text(term)}, {own_off}."] * bool(own_off)
        if not scales[1].number:
            said = [f"It lacks the term {text(term)}."]
        yield " ".join(said + [f"In the rest, {rest_off}."] * bool(rest_off))


def _off(evidence: Evidence, scale: Scale) -> Iterator[str]:
    if scale.power:
        yield _COUNTS[scale.power]
    if scale.number not in (0, 1):
        sizes = evidence.batches[0].space.sizes
        ratios = (abs(scale.number), 1 / abs(scale.number))
        axes = [axis for axis, size in sizes.items() if size in ratios]
        note = f", which is the length of the axis {axes[0]}" if len(axes) == 1 else ""
        yield off_by(1 / scale.number) + note
