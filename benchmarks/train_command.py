"""Time a repeated `derive-gd train` against scripts on pandas, as whole processes.

    python -m benchmarks.train_command [--rows 1000000] [--columns 20] [--repeats 5]

The two are run in turn. Each reads a file, fits an unpenalised model and prints its
estimates. `curve` is a decay on 30 rows against `curve_fit`, which is given a start,
and both find standard errors. The others are large files against scikit-learn, which
keeps its default tolerance, the looser one, and finds no standard errors.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

SCRIPT = """
import json, sys
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression

x = pd.read_csv(sys.argv[2])
y = x.pop("y")
model = LinearRegression() if sys.argv[1] == "linear" else LogisticRegression(C=1e300)
model.fit(x, y)
params = {"w": model.coef_.ravel().tolist(), "b": model.intercept_.item()}
print(json.dumps({"params": params, "score": model.score(x, y)}))
"""
CURVE_SCRIPT = """
import json, sys
import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

table = pd.read_csv(sys.argv[2])
decay = lambda t, a, k, c: a * np.exp(-k * t) + c
found, covariance = curve_fit(decay, table["t"], table["y"], p0=[50, 0.1, 20])
stderr = np.sqrt(np.diag(covariance)).tolist()
print(json.dumps({"params": dict(zip("akc", found.tolist())), "stderr": stderr}))
"""
CURVE = ["--model", "a*exp(-k*t) + c", "--loss", "mse", "--params", "a,k,c"]


def write_data(path: Path, model: str, rows: int, columns: int, digits: int) -> None:
    rng = np.random.default_rng(0)
    if model == "curve":
        t = np.arange(0.0, 60, 2)
        y = 67 * np.exp(-0.06 * t) + 21 + rng.normal(size=len(t))
        csv.write_csv(pa.table({"t": t, "y": y.round(digits)}), path)
        return
    x = rng.normal(size=(columns, rows)).round(digits)
    z = rng.normal(size=columns) @ x / np.sqrt(columns) + 0.3
    y = z + rng.logistic(size=rows)
    y = y.round(digits) if model == "linear" else (y > 0).astype(int)
    names = [f"x{i}" for i in range(columns)]
    csv.write_csv(pa.table([*x, y], [*names, "y"]), path)


def run(command: list[str]) -> tuple[float, float, list[float]]:
    """Return the wall time, the CPU time and the estimates of one run."""
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    begun = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    wall = time.perf_counter() - begun
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
    return wall, cpu, list(np.hstack(list(json.loads(output)["params"].values())))


def compare(model: str, path: Path, repeats: int) -> None:
    spec, peer, script = [model], "scikit-learn", SCRIPT
    if model == "curve":
        spec, peer, script = CURVE, "curve_fit", CURVE_SCRIPT
    commands = {
        "derive-gd": ["-m", "derive", "train", *spec, str(path), "--json"],
        f"pandas + {peer}": ["-c", script, model, str(path)],
    }
    rounds = [
        [run([sys.executable, *command]) for command in commands.values()]
        for _ in range(1 + repeats)  # The first warms the caches.
    ][1:]
    print(f"{model}, {path.stat().st_size / 1e6:.0f} MB, median of {repeats}")
    walls = []
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        wall, cpu = (statistics.median(each[i] for each in runs) for i in (0, 1))
        walls.append(wall)
        print(f"  {name:<22} {wall:6.2f} s   ({cpu:.2f} s of CPU)")
    gap = np.abs(np.subtract(rounds[0][0][2], rounds[0][1][2])).max()
    print(f"  ratio {walls[1] / walls[0]:.2f}; estimates differ by at most {gap:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--digits", type=int, default=6, help="decimals in the file")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--models", nargs="+", default=["curve", "logistic", "linear"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for model in given.models:
            write_data(path, model, given.rows, given.columns, given.digits)
            compare(model, path, given.repeats)


if __name__ == "__main__":
    main()
