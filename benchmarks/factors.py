"""Time models with two factors beside pyfixest and glum, and check that all agree.

Usage: python -m benchmarks.factors [--levels N ...] [--families NAME ...]

Each model is `w @ x + a[g] + c[h]` under its link, with three features. All start from
the same arrays of integer labels; the peers get them in a frame made in advance.
A peer counts only if its slopes are within a hundredth of a standard error of ours.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pyfixest
from glum import GeneralizedLinearRegressor
from scipy.special import expit

import derive
from benchmarks.timing import (
    duration,
    heading,
    once,
    row,
    side_by_side,
    summary,
    time_limit,
)

PREDICTOR = "w @ x + a[g] + c[h]"
FAMILIES = {
    "linear": ("{}", "mse", "normal"),
    "poisson": ("exp({})", "poisson", "poisson"),
    "logistic": ("sigmoid({})", "cross_entropy", "binomial"),
}
# The levels of the first factor: those of the second, and the rows.
SIZES = {
    50: (10, 20_000),
    500: (50, 100_000),
    5_000: (50, 1_000_000),
    100_000: (50, 2_000_000),
}
FEATURES = ["x0", "x1", "x2"]
PATIENCE = 120  # seconds for a peer's first run
DENSE = 10_000  # levels; glum forms the whole Hessian, which above this takes gigabytes


def problem(family, levels):
    """Return rows of which no level is all zeros or all ones, so a minimum exists."""
    (others, rows), random = SIZES[levels], np.random.default_rng(0)
    g, h = random.integers(levels, size=rows), random.integers(others, size=rows)
    a, c = 0.5 * random.normal(size=levels), 0.3 * random.normal(size=others)
    x = random.normal(size=(rows, 3)) + a[g, None]
    z = x @ [0.3, -0.2, 0.1] + a[g] + c[h]
    y = {
        "linear": lambda: z + random.normal(size=rows),
        "poisson": lambda: random.poisson(np.exp(z)),
        "logistic": lambda: random.random(rows) < expit(z),
    }[family]().astype(float)
    frame = pd.DataFrame(x, columns=FEATURES).assign(g=g, h=h, y=y)
    varies = frame.groupby("g").y.transform("nunique") > 1
    return frame[varies].reset_index(drop=True)


def ours(family, frame):
    link, loss, _ = FAMILIES[family]
    trainer = derive.build(
        model=link.format(PREDICTOR), loss=loss, params="w,a[g],c[h]"
    )
    data = {name: frame[name].to_numpy() for name in "ghy"}
    data["x"] = np.ascontiguousarray(frame[FEATURES])
    return lambda: trainer.fit(**data).params.w


def with_pyfixest(family, frame):
    fit = {
        "linear": pyfixest.feols,
        "poisson": partial(pyfixest.fepois, separation_check=[]),
        "logistic": partial(pyfixest.feglm, family="logit", separation_check=[]),
    }[family]
    lean = {"copy_data": False, "store_data": False, "lean": True, "fixef_rm": "none"}
    formula = f"y ~ {' + '.join(FEATURES)} | g + h"
    return lambda: fit(formula, frame, vcov="iid", **lean).coef().to_numpy()


def with_glum(family, frame):
    x = frame[[*FEATURES, "g", "h"]].astype({"g": "category", "h": "category"})
    model = GeneralizedLinearRegressor(
        family=FAMILIES[family][2], alpha=0, drop_first=True
    )
    return lambda: model.fit(x, frame.y).coef_[:3]


def compare(family, levels):
    """Print one row, and return the faster peer's time over ours."""
    frame = problem(family, levels)
    works = {"ours": ours(family, frame)}
    slopes, remarks = works["ours"](), {}
    for name, peer in (("pyfixest", with_pyfixest), ("glum", with_glum)):
        if name == "glum" and levels > DENSE:
            remarks[name] = "too large"
            continue
        try:
            with time_limit(PATIENCE):
                _, theirs = once(work := peer(family, frame))
        except TimeoutError:
            remarks[name] = f"over {PATIENCE} s"
            continue
        # No slope's standard error is much below 1/sqrt(rows).
        if np.abs(theirs - slopes).max() < 0.01 / np.sqrt(len(frame)):
            works[name] = work
        else:
            remarks[name] = f"differs by {np.abs(theirs - slopes).max():.1g}"
    times = dict(zip(works, side_by_side([*works.values()]), strict=True))
    shown = remarks | {name: duration(time) for name, time in times.items()}
    own = times.pop("ours")
    ratio = min(times.values(), default=np.nan) / own
    size = f"{len(frame):,}", f"{levels:,} and {SIZES[levels][0]}"
    row(family, *size, shown["ours"], shown["pyfixest"], shown["glum"], f"{ratio:.2f}×")
    return ratio


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--levels", nargs="+", type=int, choices=SIZES, default=SIZES)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    columns = "Model", "Rows", "Levels", "Ours", "pyfixest", "glum", "Ratio"
    heading("Two factors", *columns)
    summary({"numpy": [compare(f, n) for f in args.families for n in args.levels]})
