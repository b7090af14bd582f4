"""Timers, and the tables that the benchmarks print."""

import signal
import time
import tracemalloc
from contextlib import contextmanager
from statistics import geometric_mean

SLOW = 2.0  # seconds; work that takes longer is timed once


def once(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def fastest(work, seconds=0.3):
    """Return the least time of several runs, after other thread pools fall asleep."""
    time.sleep(0.1)
    times = [once(work)[0]]
    while sum(times) < seconds:
        times.append(once(work)[0])
    return min(times)


def side_by_side(works, rounds=3):
    """Time each work in turn, and again, so that a slow spell hits all of them."""
    times = [fastest(work, 0.15) for work in works]
    for _ in range(rounds - 1):
        times = [
            least if least > SLOW else min(least, fastest(work, 0.15))
            for work, least in zip(works, times, strict=True)
        ]
    return times


def peak_megabytes(work):
    """Return the most that Python and NumPy held at once during the work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@contextmanager
def time_limit(seconds):
    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def summary(ratios):
    """Print the geometric mean and the worst cell of each target."""
    print()
    for target, each in ratios.items():
        under = sum(ratio < 1 for ratio in each)
        print(
            f"{target}: geometric mean {geometric_mean(each):.2f}×, "
            f"least {min(each):.2f}×, {under} of {len(each)} under 1×"
        )
