"""Arithmetic on long arrays that hold few distinct numbers, once for each of those.

mpmath takes microseconds over an entry, so a check fills a long array with a short
pattern. Results are then shared, and equal entries are one object.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

LONG = 2_500  # entries; a matrix up to 50 by 50 gets no pattern, so has an inverse


def _keys(arrays: Any) -> list[tuple[Any, ...]]:
    keys = ([x if type(x) is float else id(x) for x in array] for array in arrays)
    return list(zip(*keys, strict=True))


def each_distinct(operation: Callable[..., Any], *args: Any) -> Any:
    """Apply an operation to each entry of arrays that broadcast together."""
    arrays = np.broadcast_arrays(*(np.asarray(arg, dtype=object) for arg in args))
    if arrays[0].size <= LONG:
        with np.errstate(all="ignore"):
            return np.frompyfunc(operation, len(args), 1)(*arrays)
    columns = [array.ravel().tolist() for array in arrays]
    keys = _keys(columns)
    distinct = dict(zip(keys, zip(*columns, strict=True), strict=True))
    results = {key: operation(*entries) for key, entries in distinct.items()}
    return np.fromiter(map(results.get, keys), object).reshape(arrays[0].shape)


def counted(*vectors: Any) -> Iterator[tuple[Any, ...]]:
    """Yield how often each combination of entries occurs, followed by the entries."""
    keys = _keys(vectors)
    entries = dict(zip(keys, zip(*vectors, strict=True), strict=True))
    return ((count, *entries[key]) for key, count in Counter(keys).items())
