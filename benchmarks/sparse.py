"""Time a sparse logistic fit with `l2` beside scikit-learn's solvers, at equal loss.

Usage: python -m benchmarks.sparse [--rows N] [--features N] [--repeats N]

Each solver gets the loosest tolerance that brings it within GAP of the best objective
that anyone found. Our fit runs with its defaults, and must be as close.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

import derive

GAP = 1e-8
ENTRIES = 30  # in a row
SOLVERS = ("newton-cg", "liblinear", "lbfgs", "sag")
TOLERANCES = [10 ** (-half / 2) for half in range(6, 21)]
HOPELESS = 2  # times the quickest solver's time, before reaching the gap
# liblinear penalises the intercept, unless its column is made large.
INTERCEPT_SCALING = 100.0

Solve = Callable[[], tuple[Any, float]]


def problem(kind: str, rows: int, features: int) -> tuple[Any, Any]:
    """Return columns that are equally common, or as unequal as the words of a text."""
    random = np.random.default_rng(0)
    count = rows * ENTRIES
    if kind == "uniform":
        columns, values = (
            random.integers(features, size=count),
            random.normal(size=count),
        )
    else:
        columns = (features ** random.random(count)).astype(int) - 1
        values = np.ones(count)
    starts = np.arange(0, count + 1, ENTRIES)
    x = sparse.csr_matrix((values, columns, starts), shape=(rows, features))
    x.sum_duplicates()
    score = x @ random.normal(size=features)
    chance = special.expit(2 * (score - score.mean()) / score.std() - 0.5)
    return x, (random.random(rows) < chance).astype(float)


def timed(solve: Solve) -> tuple[float, tuple[Any, float]]:
    began = time.perf_counter()
    found = solve()
    return time.perf_counter() - began, found


def compare(x: Any, y: Any, repeats: int) -> None:
    logistic, l2 = derive.build("logistic"), 1 / len(y)  # scikit-learn's C = 1

    def objective(w: Any, b: float) -> float:
        z = x @ w + b
        return float(np.mean(np.logaddexp(0, z) - y * z) + l2 * (w @ w) / 2)

    def ours() -> tuple[Any, float]:
        params = logistic.fit(x, y, l2=l2).params
        return params.w, params.b

    def theirs(solver: str, tolerance: float) -> tuple[Any, float]:
        fitted = LogisticRegression(
            solver=solver,
            tol=tolerance,
            max_iter=2000,
            intercept_scaling=INTERCEPT_SCALING,
            random_state=0,
        ).fit(x, y)
        return fitted.coef_[0], fitted.intercept_[0]

    best = min(objective(*ours()), objective(*theirs("newton-cg", 1e-8)))
    if objective(*ours()) - best > GAP:
        raise SystemExit("derive-gd did not reach the minimum")
    entrants: dict[str, Solve] = {"derive-gd": ours}
    quickest = np.inf
    for solver in SOLVERS:
        for tolerance in TOLERANCES:
            solve = partial(theirs, solver, tolerance)
            seconds, found = timed(solve)
            if (gap := objective(*found) - best) <= GAP:
                entrants[f"{solver}, tol {tolerance:.0e}"] = solve
                quickest = min(quickest, seconds)
            if gap <= GAP or seconds > HOPELESS * quickest:
                break
        if gap > GAP:
            print(f"  {solver} left out: {gap:.0e} short after {seconds:.2f} s")

    # The entrants take turns, so that a busy moment harms them alike.
    runs = [{name: timed(s) for name, s in entrants.items()} for _ in range(repeats)]
    times = {name: min(run[name][0] for run in runs) for name in entrants}
    for name, seconds in times.items():
        gap = objective(*runs[0][name][1]) - best
        print(f"  {name:<24}{seconds:7.2f} s   {gap:.0e} above the least objective")
    own = times.pop("derive-gd")
    print(f"  scikit-learn's best time over ours: {min(times.values()) / own:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--features", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    for kind in ("uniform", "text"):
        x, y = problem(kind, asked.rows, asked.features)
        print(f"{kind}: {asked.rows} x {asked.features}, {x.nnz} entries", flush=True)
        compare(x, y, asked.repeats)


if __name__ == "__main__":
    main()
