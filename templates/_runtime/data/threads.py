"""Threads over blocks of rows, in place of the threads of BLAS within each block.

A block's products are too small for BLAS to share out. Its threads spin while they
wait, which on a busy machine has made a fit a hundred times slower.
"""

import ctypes
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# As NumPy's wheels name OpenBLAS's functions, and as other builds do.
OPENBLAS = ("scipy_openblas_{}_num_threads64_", "openblas_{}_num_threads")

_lock = Lock()
_held: list[int] = []  # for each pass under way, the count to restore after the last


def cores() -> int:
    """Return how many threads may run: the cores, or `OMP_NUM_THREADS` if fewer."""
    affinity = getattr(os, "sched_getaffinity", None)
    found = len(affinity(0)) if affinity else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(found, int(asked)) if asked.isdigit() else found


def map_in_threads(work: Callable[[int], T], items: range, threads: int) -> list[T]:
    """Return the results in order, with OpenBLAS held to one thread meanwhile.

    The caller works too, so it never waits for a helper that has not yet begun.
    """
    left, results = deque(items), {}

    def take_turns() -> None:
        try:
            while (item := _next(left)) is not None:
                results[item] = work(item)
        finally:
            left.clear()  # after an error, the others stop too

    with one_blas_thread():
        helpers = []
        with suppress(RuntimeError):  # none start once the main thread has ended
            for _ in range(threads - 1):
                helpers.append(_pool(os.getpid()).submit(take_turns))
        try:
            take_turns()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return [results[item] for item in items]


def _next(left: deque[int]) -> int | None:
    try:
        return left.popleft()
    except IndexError:
        return None


@cache
def _pool(process: int) -> Any:
    """Return this process's helpers. A fork has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    return ThreadPoolExecutor(thread_name_prefix="derive-gd")


@cache
def _openblas() -> tuple[Any, Any]:
    """Return the getter and setter of the thread count; idle ones for another BLAS."""
    library = ctypes.CDLL(vars(np.linalg)["_umath_linalg"].__file__)
    for name in OPENBLAS:
        if hasattr(library, name.format("get")):
            return library[name.format("get")], library[name.format("set")]
    return (lambda: 1), (lambda count: None)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold OpenBLAS to one thread, in the whole process, while anyone asks."""
    get, put = _openblas()
    with _lock:
        _held.append(_held[0] if _held else get())
        put(1)
    try:
        yield
    finally:
        with _lock:
            before = _held.pop()
            if not _held:
                put(before)
