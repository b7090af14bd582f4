"""A generated loop as a kernel of the `Model`, compiled when it is first called."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.blocks import is_sparse
from ..model import Kernel
from .caching import compiled_for
from .simd import numba

# With more entries in a matrix, its partial sums leave the second-level cache, and
# BLAS does better.
LARGEST_MATRIX = 8192


def _places(args: Sequence[Any], axes: int) -> list[int]:
    return [place for place, arg in enumerate(args) if np.ndim(arg) >= axes]


class _Loop:
    """A loop whose first `packed` arguments are contiguous; others have any strides."""

    def __init__(self, function: Any, packed: int) -> None:
        self._function, self._packed = function, packed
        self._ready: tuple[Any, list[int]] | None = None

    def run(self, args: list[Any]) -> Any:
        if self._ready is None:
            # `lanes` makes its functions on demand. Numba overlooks one that is made
            # while it compiles, and code from the cache needs SciPy's to be linked.
            for name in self._function.__code__.co_names:
                getattr(self._function.__globals__["lanes"], name, None)
            compiled = compiled_for(self._function, args, self._packed)
            self._ready = compiled, _places(args[: self._packed], 1)
        compiled, arrays = self._ready
        for place in arrays:
            args[place] = np.ascontiguousarray(args[place])
        return compiled(*args)


def by_tile(function: Any, on_arrays: Kernel, parameters: int) -> Kernel:
    """Make a kernel of a loop. Sparse data and large matrices go to `on_arrays`."""
    if numba.config.DISABLE_JIT:
        return on_arrays
    loop, matrices = _Loop(function, parameters), None

    def kernel(*args: Any) -> Any:
        nonlocal matrices
        if matrices is None:
            matrices = _places(args, 2)
        for place in matrices:
            arg = args[place]
            if arg.size > LARGEST_MATRIX if place < parameters else is_sparse(arg):
                return on_arrays(*args)
        return loop.run(list(args))

    return kernel


def by_row(function: Any, parameters: int) -> Kernel | None:
    """Make a kernel of a loop that takes its data with rows first."""
    if numba.config.DISABLE_JIT:  # Python cannot run it, so `sums` takes each row.
        return None
    loop, matrices = _Loop(function, function.__code__.co_argcount), None

    def kernel(*args: Any) -> Any:
        nonlocal matrices
        if matrices is None:
            matrices = [place for place in _places(args, 2) if place >= parameters]
        turned = list(args)
        for place in matrices:
            data = args[place]
            turned[place] = data.T if data.ndim == 2 else np.moveaxis(data, -1, 0)
        return loop.run(turned)

    return kernel
