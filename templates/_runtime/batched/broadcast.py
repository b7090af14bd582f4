"""The batch of a model whose kernels broadcast: one call serves all problems."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from ..layout import Layout
from ..model import Array
from .batch import FEW, Batch, Tally, gram, stack

THINNED = 5  # rows for each entry, and for the noise, that still show a curve's shape
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and keep step with no period


class Broadcast(Batch):
    """Data is by row and data set, after any axis of features.

    Data that all sets share has a last axis of 1.
    """

    def __init__(
        self,
        layout: Layout[Any],
        data: Sequence[Array],
        weight: Array | None,
        constants: Sequence[Any],
        limits: Array | None,
    ) -> None:
        self.layout, self.data, self.weight = layout, data, weight
        self.constants, self.limits, self.tally = constants, limits, Tally()
        self.squares = layout.model.residuals is not None
        self.length = data[0].shape[-2]
        self.sets = max(a.shape[-1] for a in (*data, weight, limits) if a is not None)
        self.count = self.total = np.array([float(self.length)])
        if weight is not None:
            self.count, self.total = (weight > 0).sum(axis=0), weight.sum(axis=0)
        self._model = layout.model
        self._vectors = any(layout.shapes)
        # For each entry, the ports that it stands in and what it multiplies there.
        self._designs: list[list[tuple[int, Any]]] = [[] for _ in range(layout.size)]
        for port, terms in enumerate(self._model.design(*data, *constants)):
            for term, places in zip(terms, layout.terms[port], strict=True):
                factors = term if getattr(term, "ndim", 0) > 2 else [term]
                for entry, factor in zip(places[0].tolist(), factors, strict=True):
                    self._designs[entry].append((port, factor))

    def take(self, problems: Array | slice) -> Self:
        if self.sets == 1:
            return self
        sets = problems if isinstance(problems, slice) else problems % self.sets

        def part(array: Any) -> Any:
            if getattr(array, "shape", ())[-1:] in ((), (1,)):
                return array
            sliced = isinstance(sets, slice)
            return array[..., sets] if sliced else array.take(sets, axis=-1)

        batch = copy(self)
        batch.data, batch.weight = list(map(part, self.data)), part(self.weight)
        batch.limits = part(self.limits)
        batch.count, batch.total = part(self.count), part(self.total)
        batch.widths = tuple(map(part, self.widths))
        batch._designs = [
            [(port, part(f)) for port, f in uses] for uses in self._designs
        ]
        batch.sets = len(range(self.sets)[sets] if isinstance(sets, slice) else sets)
        return batch

    def thinned(self) -> Self:
        count = THINNED * (self.layout.size + 1)
        if self.length < 2 * count or self.sets < FEW:
            return self
        strata = np.arange(count)
        rows = ((strata + strata * GOLDEN % 1) * self.length / count).astype(np.intp)
        data = [column[..., rows, :] for column in self.data]
        weight = None if self.weight is None else self.weight[rows]
        return type(self)(self.layout, data, weight, self.constants, self.limits)

    def column(self, name: str) -> Array:
        return self.data[[column.name for column in self._model.data].index(name)]

    def predict(self, x: Array) -> Array:
        return self.in_pieces(Broadcast._predict, x)

    def residuals(self, x: Array) -> Array:
        kernel: Any = self._model.residuals
        return self.in_pieces(lambda b, at: b._by_row(b._run(kernel, at)[0], at), x)

    def kinks(self, x: Array) -> list[Array]:
        return [self._by_row(kink, x) for kink in self._run(self._model.kinks, x)]

    def inputs(self, x: Array) -> list[Array | None]:
        data = [column[..., None, :] for column in self.data]
        found = self._run(self._model.role_inputs, x, data)
        listed = (np.array(u.tolist()) if _is_vector(u) else u for u in found)
        return [np.array(u, float, copy=None, ndmin=4) for u in listed]

    def second_order(self, x: Array, entries: Sequence[int]) -> tuple[Array, Array]:
        """Return what `local` does, exactly, and each row's gradient and error."""
        model: Any = self._model.rounded if self.widths else self._model
        errors, slopes, hessian_vector = self._run(
            model.curvature, x, None, *self.widths
        )
        size, shape = len(entries), (self.length, x.shape[1])
        packed = np.empty((size + 1, size + 1, x.shape[1]))
        by_row = stack([*self._by_entry(slopes, entries), errors], *shape)
        packed[-1] = packed[:, -1] = self._sum(by_row)
        packed[-1, -1] *= 2
        for k, entry in enumerate(entries):
            direction: list[Any] = [_Zero()] * len(slopes)
            for port, factor in self._designs[entry]:
                direction[port] = direction[port] + factor
            changes = self._by_entry(hessian_vector(*direction), entries[k:])
            for j, change in enumerate(changes, k):
                packed[k, j] = packed[j, k] = self._sum(self._by_row(change, x))
        return packed / self.total, by_row

    def _value(self, x: Array) -> Array:
        kernels: Any = self._model.broadcasting
        errors = self._by_row(self._run(kernels.errors, x), x)
        return np.asarray(self._sum(errors) / self.total)

    def _local(self, x: Array, entries: Sequence[int], exact: bool) -> Array:
        if exact or self.widths or not self.squares:
            return self.second_order(x, entries)[0]
        # From one start, on one input, all problems have the same curve and slopes.
        alike = x.shape[1] >= FEW and (x == x[:, :1]).all()
        residual, slopes = self._run(self._model.residuals, x[:, :1] if alike else x)
        columns = [*self._by_entry(slopes, entries), residual]
        packed = gram(stack(columns, self.length, x.shape[1]), self.weight)
        packed *= 2 * self._model.residual_scale / self.total
        return packed

    def _predict(self, x: Array) -> Array:
        kernels: Any = self._model.broadcasting
        pairs = zip(self._model.data, self.data, strict=True)
        inputs = [values for column, values in pairs if column.predicts]
        return self._by_row(self._run(kernels.predict, x, inputs), x)

    def _run(self, kernel: Any, x: Array, data: Any = None, *more: Any) -> Any:
        data = self.data if data is None else data
        if not self._vectors:
            return kernel(*x, *data, *self.constants, *more)
        places = zip(self.layout.slices, self.layout.shapes, strict=True)
        values = [_vector(x[at]) if shape else x[at.start] for at, shape in places]
        data = [_vector(column) if column.ndim > x.ndim else column for column in data]
        return kernel(*values, *data, *self.constants, *more)

    def _by_row(self, values: Any, x: Array) -> Array:
        shape = (self.length, x.shape[1])
        whole = getattr(values, "shape", None) == shape
        return np.asarray(values if whole else np.broadcast_to(values, shape))

    def _sum(self, by_row: Array) -> Array:
        if self.weight is None:
            return np.asarray(by_row.sum(axis=-2))
        return np.asarray(np.einsum("...rb,rb->...b", by_row, self.weight))

    def _by_entry(self, by_port: Sequence[Any], entries: Sequence[int]) -> list[Any]:
        """Turn derivatives by the ports into derivatives by some entries."""
        designs, found = self._designs, []
        for entry in entries:
            parts = [
                by_port[port] if type(f) is float and f == 1 else by_port[port] * f
                for port, f in designs[entry]
            ]
            found.append(sum(parts[1:], parts[0]) if parts else 0.0)
        return found


def _vector(entries: Array) -> Array:
    """Return a vector whose entries are arrays, so that `w @ x` broadcasts too."""
    return np.fromiter(entries, object, len(entries))


def _is_vector(value: Any) -> bool:
    return bool(getattr(value, "dtype", None) == np.dtype(object))


class _Zero(float):
    """A 0 that skips the arithmetic, which is most of a product with a unit vector."""

    __array_priority__ = 1.0  # so that an array leaves the operation to it

    def _itself(self, _: Any = None) -> Self:
        return self

    def _other(self, other: Any) -> Any:
        return other

    __mul__ = __rmul__ = __truediv__ = __neg__ = _itself
    __add__ = __radd__ = __rsub__ = _other
