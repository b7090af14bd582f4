import gc
import os
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from derive.templates._runtime.data import threads

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")


def run(code):
    prelude = "import os, threading\nfrom derive.templates._runtime.data import threads"
    command = [sys.executable, "-W", "ignore", "-c", f"{prelude}\n{code}"]
    return subprocess.check_output(command, timeout=60, text=True).strip()


def test_blas_has_one_thread_during_a_pass_and_its_own_after():
    def counts(_=None):
        return {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}

    threads._blas.cache_clear()  # SciPy's BLAS may have loaded since
    with threadpool_limits(2):
        before = counts()
        assert all(c <= {1} for c in threads.map_in_threads(counts, range(2), 2))
        assert counts() == before


def test_without_threadpoolctl_blas_is_left_alone():
    code = """
import sys
from threadpoolctl import threadpool_info, threadpool_limits
threadpool_limits(2)
before, sys.modules["threadpoolctl"] = threadpool_info(), None
print(threads.map_in_threads(lambda _: threadpool_info() == before, range(2), 2))
"""
    assert run(code) == "[True, True]"


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.map_in_threads(lambda item: 1 / (item - 5), range(9), 3)
    assert threads.map_in_threads(str, range(3), 3) == ["0", "1", "2"]


@forks
def test_a_child_forked_during_a_pass_has_its_own_threads_and_all_of_blas():
    code = """
import signal
from threadpoolctl import ThreadpoolController
blas = ThreadpoolController()
blas.limit(limits=2)
before, begun = blas.info(), threading.Event()
def passes():
    while True:
        threads.map_in_threads(lambda _: begun.set(), range(4), 2)
threading.Thread(target=passes, daemon=True).start()
begun.wait()
statuses = set()
for _ in range(25):
    if not os.fork():
        signal.alarm(20)
        meet = threading.Barrier(2)
        threads.map_in_threads(lambda _: meet.wait(), range(2), 2)
        os._exit(blas.info() != before)
    statuses.add(os.wait()[1])
print(statuses)
"""
    assert run(code) == "{0}"


@forks
def test_a_child_forked_while_a_value_is_being_cached_computes_its_own():
    code = """
import signal
from derive.templates._runtime.data.caching import cached_property
begun, parent = threading.Event(), os.getpid()
class Slow:
    @cached_property
    def value(self):
        begun.set()
        return os.getpid() == parent and threading.Event().wait()
threading.Thread(target=lambda: Slow().value, daemon=True).start()
begun.wait()
if not os.fork():
    signal.alarm(20)
    os._exit(Slow().value)
print(os.wait()[1])
"""
    assert run(code) == "0"


def test_a_pass_may_outlive_the_main_thread():
    code = """
def late():
    threading.main_thread().join()
    print(threads.map_in_threads(abs, range(3), 2))
threading.Thread(target=late).start()
"""
    assert run(code) == "[0, 1, 2]"


def test_where_no_thread_can_start_the_work_is_done_and_its_data_freed(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "_process", threads._Process())
    monkeypatch.setattr(threading.Thread, "start", refuse)
    data = np.arange(4)
    alive = weakref.ref(data)
    assert threads.map_in_threads(data.item, range(4), 3) == [0, 1, 2, 3]
    del data
    gc.collect()
    assert alive() is None
