"""How costs grow with the rows, and what generating and importing cost.

Usage: python -m benchmarks.overheads PYTHON

That times one small call here and in the interpreter PYTHON, which has another version
installed. `python -m benchmarks --parts overheads` runs the rest.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import problems
from benchmarks.timing import duration, fastest, heading, once, peak_megabytes, row


def scaling():
    heading("Ten times the rows", "Logistic fit, 20 features", "Time", "Peak MB")
    trainer, problem = (
        problems.trainer("logistic", "numpy"),
        problems.problem("logistic", 10**7, 20),
    )
    for rows, kind in (
        (10**5, "float64"),
        (10**6, "float64"),
        (10**7, "float64"),
        (10**7, "float32"),
    ):
        work = partial(
            trainer.fit, problem.x[:rows].astype(kind, copy=False), problem.y[:rows]
        )
        row(
            f"{rows:,} rows, {kind}",
            duration(fastest(work)),
            f"{peak_megabytes(work):.0f}",
        )


def _peaks(count):
    model = " + ".join(f"a{i}*exp(-(x - m{i})^2/(2*s{i}^2))" for i in range(count))
    names = ",".join(f"{letter}{i}" for i in range(count) for letter in "ams")
    return ["--model", model, "--loss", "mse", "--params", names]


def _waves(count):
    """No two terms have one shape, so no work is shared among them."""
    terms = (
        f"a{i}*sin({i + 1}*m{i}*x)/(1 + exp(s{i}*x/{i + 2}))" for i in range(count)
    )
    return ["--model", " + ".join(terms), *_peaks(count)[2:]]


def generating():
    heading("derive-gd generate, with start-up, proofs and checks", "Spec", "Time")
    specs = {name: [name] for name in ("line", "logistic", "softmax", "mlp", "probit")}
    specs |= {name: [name] for name in ("dose_response", "negative_binomial")}
    specs |= {f"peaks, {3 * n} parameters": _peaks(n) for n in (5, 10, 20)}
    specs |= {f"damped waves, {3 * n} parameters": _waves(n) for n in (5, 10, 20)}
    for name, arguments in specs.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [
                sys.executable,
                "-m",
                "derive",
                "generate",
                "--out",
                folder,
                *arguments,
            ]
            time, _ = once(
                partial(subprocess.run, command, check=True, capture_output=True)
            )
        row(name, duration(time))


def importing():
    code = (
        "import time; a = time.perf_counter(); import numpy; b = time.perf_counter(); "
        "from generated import logistic; print(b - a, time.perf_counter() - b)"
    )
    command, root = [sys.executable, "-c", code], Path(__file__).parents[1]
    heading("Import", "Bytecode", "NumPy", "A trainer, on top", "Share")
    with tempfile.TemporaryDirectory() as folder:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(root / "generated", Path(folder, "generated"), ignore=ignored)
        for title, forbidden in (("not cached", "1"), ("cached", "")):
            variables = os.environ | {"PYTHONDONTWRITEBYTECODE": forbidden}
            run = partial(subprocess.check_output, command, cwd=folder, env=variables)
            runs = np.array([run().split() for _ in range(15)], dtype=float)
            numpy, trainer = runs.min(axis=0)
            row(title, duration(numpy), duration(trainer), f"{trainer / numpy:.2f}")


def run(*_):
    scaling()
    generating()
    importing()


_SMALL_CALLS = """
import timeit, numpy as np, derive
logistic, random = derive.build("logistic"), np.random.default_rng(0)
x, y = random.normal(size=(100, 2)), random.integers(2, size=100) * 1.0
plain = {"w": np.ones(2), "b": 0.5}
for params in (plain, logistic.fit(x, y).params):
    call = lambda: logistic.loss_and_gradient(params, x, y)
    print(min(timeit.repeat(call, number=20, repeat=500)) / 20)
"""


def small_calls(other):
    """Time `loss_and_gradient` on 100 rows, where the input checks are most of it."""
    heading("A repeated call", "Parameters", "Here", "The other", "Times as long")
    with tempfile.TemporaryDirectory() as folder:  # so that each imports its own
        run = partial(subprocess.check_output, cwd=folder)
        runs = [
            [
                run([python, "-c", _SMALL_CALLS]).split()
                for python in (sys.executable, other)
            ]
            for _ in range(3)
        ]
    least = np.array(runs, dtype=float).min(axis=0)
    for kind, (here, there) in zip(("a dict", "Params"), least.T, strict=True):
        row(
            kind, f"{here * 1e6:.1f} µs", f"{there * 1e6:.1f} µs", f"{here / there:.2f}"
        )


if __name__ == "__main__":
    small_calls(sys.argv[1])
