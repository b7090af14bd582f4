"""Threads over blocks of rows, in place of the threads of BLAS within each block.

A block's products are too small for BLAS to share out. Its threads spin while they
wait, which on a busy machine has made a fit a hundred times slower.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

T = TypeVar("T")


def cores() -> int:
    """Return how many threads may run: the cores, or `OMP_NUM_THREADS` if fewer."""
    affinity = getattr(os, "sched_getaffinity", None)
    found = len(affinity(0)) if affinity else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(found, int(asked)) if asked.isdigit() else found


class _Process:
    """What the threads of one process share. `_lock` guards it."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.helpers = 0
        self.holders = 0  # of BLAS to one thread
        self.blas_limit = ExitStack()

    def start_helpers(self, wanted: int) -> int:
        """Return how many helpers run, after starting as many as the platform lets.

        A `ThreadPoolExecutor` queues its job first, and keeps it if no thread starts.
        """
        with _lock, suppress(RuntimeError):
            while self.helpers < wanted:
                Thread(target=self._serve, name="derive-gd", daemon=True).start()
                self.helpers += 1
        return min(self.helpers, wanted)

    def _serve(self) -> None:
        while True:
            self.jobs.get()()


_lock, _process = Lock(), _Process()


def _start_afresh() -> None:
    """Forget the parent's threads in a forked child, and give BLAS back its own."""
    global _process
    _process.blas_limit.close()
    _process = _Process()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_start_afresh,
    )


def map_in_threads(work: Callable[[int], T], items: range, threads: int) -> list[T]:
    """Return the results in order, with BLAS held to one thread meanwhile.

    The caller works too, so it never waits for a helper that has not yet begun.
    """
    left, results = deque(items), {}
    errors: list[BaseException] = []

    def take_turns(busy: Lock) -> None:
        with busy:
            try:
                while (item := _next(left)) is not None:
                    results[item] = work(item)
            except BaseException as error:  # raised again in the caller's thread
                errors.append(error)
                left.clear()

    with one_blas_thread():
        helpers = [Lock() for _ in range(_process.start_helpers(threads - 1))]
        for busy in helpers:
            _process.jobs.put(partial(take_turns, busy))
        take_turns(Lock())
        for busy in helpers:
            with busy:
                pass
    if errors:
        raise errors.pop(0)
    return [results[item] for item in items]


def _next(left: deque[int]) -> int | None:
    try:
        return left.popleft()
    except IndexError:
        return None


@cache
def _blas() -> Any:
    """Return threadpoolctl's hold on BLAS. A trainer runs without it too."""
    try:
        from threadpoolctl import (  # type: ignore[import-untyped, import-not-found, unused-ignore]
            ThreadpoolController,
        )
    except ImportError:
        return None
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, in the whole process, while anyone asks."""
    process = _process
    with _lock:
        if not process.holders and _blas() is not None:
            process.blas_limit.enter_context(_blas().limit(limits=1))
        process.holders += 1
    try:
        yield
    finally:
        with _lock:
            process.holders -= 1
            if not process.holders:
                process.blas_limit.close()
