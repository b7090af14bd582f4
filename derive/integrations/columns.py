"""Which columns of scikit-learn's one matrix X each input of a model takes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from derive.errors import InputError
from derive.runtime import runtime

Places: TypeAlias = dict[str, int | list[int]]


def places_of(
    inputs: Sequence["runtime.Column"],
    width: int,
    headings: Sequence[str],
    given: Mapping[str, Any],
) -> Places:
    """Place inputs as `given`, or under their own heading. One may take the rest."""
    identifier = runtime.identifier
    asked = {identifier(name): where for name, where in given.items()}
    names = [column.spoken for column in inputs]
    for name in asked.keys() - {column.name for column in inputs}:
        raise InputError(f"columns names {name!r}; the inputs are {', '.join(names)}")
    own = {identifier(heading): heading for heading in headings}
    single = [c.name for c in inputs if c.one_hot or not c.shape]
    asked = {name: own[name] for name in single if name in own} | asked
    found = {
        name: [_position(one, width, headings) for one in np.array(where, object).flat]
        for name, where in asked.items()
    }
    left = [column for column in inputs if column.name not in found]
    if len(left) > 1:
        raise InputError(
            f"the model has the inputs {', '.join(names)}; give X as a frame with "
            f"those headings, or place them, as in columns={{{names[-1]!r}: 0}}"
        )
    used = {position for positions in found.values() for position in positions}
    found |= {c.name: [i for i in range(width) if i not in used] for c in left}
    places: Places = {}
    for column in inputs:
        positions = found[column.name]
        if not column.shape and len(positions) != 1:
            raise InputError(
                f"{column.spoken} is one number a row, and X has {len(positions)} "
                f"columns for it; choose one, as in columns={{{column.spoken!r}: 0}}"
            )
        flat = column.name in single and len(positions) == 1
        places[column.name] = positions[0] if flat else positions
    return places


def taken(matrix: Any, places: Places) -> dict[str, Any]:
    """Return each input's data. One that takes every column takes no copy."""
    every, data = list(range(matrix.shape[1])), {}
    cells = getattr(matrix, "iloc", matrix)
    for name, where in places.items():
        if isinstance(where, list):
            data[name] = matrix if where == every else cells[:, where]
        elif runtime.is_sparse(matrix):
            data[name] = matrix[:, [where]].toarray().ravel()
        else:
            data[name] = cells[:, where]
    return data


def holds_labels(inputs: Sequence["runtime.Column"], matrix: Any) -> bool:
    """Tell an X with labels or categories, which must not be turned into floats."""
    if hasattr(matrix, "iloc") and matrix.ndim == 2:
        return any(dtype.kind not in "fiub" for dtype in matrix.dtypes)
    text = isinstance(matrix, np.ndarray) and matrix.dtype.kind in "OU"
    return text and matrix.ndim == 2 and any(column.one_hot for column in inputs)


def _position(column: Any, width: int, headings: Sequence[str]) -> int:
    if column in headings:
        return headings.index(column)
    if isinstance(column, int | np.integer) and -width <= column < width:
        return int(column) % width
    raise InputError(
        f"X has no column {column!r}; give one of its headings, or a position "
        f"below {width}"
    )
