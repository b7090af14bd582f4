"""`loss_and_gradient` again, on a few rows shaped as in the last call.

Optimisers and loops over batches call it so, and working out the sizes would take
longer than the kernel does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from ..derivatives.tasks import Point
from ..layout import Layout
from ..model import Array
from ..parameters import CLASSES
from .blocks import FLOAT, for_kernel, ones
from .columns import check_values, encode


def ready(value: Any, shape: tuple[int, ...]) -> Any:
    """Return a parameter as kernels take it, or None if it needs a closer look."""
    if not shape:
        plain = isinstance(value, float) and isfinite(value)
        return np.float64(value) if plain else None
    plain = type(value) is np.ndarray and value.shape == shape and value.dtype is FLOAT
    return value if plain and isfinite(np.vdot(value, value)) else None


@dataclass(frozen=True, slots=True)
class Shortcut:
    """What a call on one block of rows without weights has found out."""

    layout: Layout[Any]
    constants: Sequence[Any]  # as they were given
    parameters: list[tuple[str, tuple[int, ...]]]
    columns: list[tuple[Any, ...]]
    last: tuple[Any, ...]  # the kernel's arguments after the data
    rows: float

    def sums(
        self, named: Mapping[str, Any], data: Sequence[Any], constants: Sequence[Any]
    ) -> Array | None:
        """Return what `tasks.sums` does, or None unless the arguments are alike."""
        layout, args = self.layout, []
        for name, shape in self.parameters:
            if (value := ready(named.get(name), shape)) is None:
                return None
            args.append(value)
        for place, column, shape, kind in self.columns:
            array = data[place]
            if type(array) is not np.ndarray or array.shape != shape:
                return None
            if array.dtype is not kind:
                return None
            if column.one_hot:
                (count,) = layout.shape(column.shape)
                array, _ = encode(array, column.spoken, named.get(CLASSES), count)
            elif not column.shows:
                check_values(array, column)
            args.append(for_kernel(array))
        if constants and any(map(_differs, constants, self.constants)):
            return None
        return layout.pack(layout.model.sums(*args, *self.last))


def _differs(given: Any, before: Any) -> bool:
    return type(given) is not type(before) or bool(given != before)


def shortcut_of(
    point: Point, data: Sequence[Any], constants: Sequence[Any]
) -> Shortcut | None:
    """Return the shortcut for arguments like these, which have passed every check."""
    layout, columns = point.layout, []
    for place, (column, array) in enumerate(zip(layout.model.data, data, strict=True)):
        if type(array) is not np.ndarray or array.ndim > 2:
            return None
        axes, kinds = (0, "iu") if column.one_hot else (len(column.shape), "fiub")
        if array.ndim != 1 + axes or array.dtype.kind not in kinds:
            return None
        columns.append((place, column, array.shape, array.dtype))
    rows = len(data[0]) if data else 1
    if rows > min(layout.pace.rows, layout.pace.loop_rows):
        return None
    parameters = list(zip(layout.names, layout.shapes, strict=True))
    last = (*point.constants, ones(rows))
    return Shortcut(layout, constants, parameters, columns, last, float(rows))
