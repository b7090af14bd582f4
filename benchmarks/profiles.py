"""Profile intervals against lmfit's `conf_interval`, on the same fits.

    python -m benchmarks.profiles

Both start from a finished fit and find the 95% interval of every parameter. Ours is
the whole of `derive.summary`. The last column is the largest difference between the
two sets of ends, in standard errors.
"""

import lmfit
import numpy as np

import derive
from benchmarks import timing

# The formula, the true parameters, and the input.
CURVES = {
    "Michaelis-Menten": (
        "Vm*x/(K + x)",
        {"Vm": 200, "K": 0.1},
        np.geomspace(0.02, 1, 12),
    ),
    "decay": ("a*exp(-k*x) + c", {"a": 5, "k": 0.5, "c": 1}, np.linspace(0, 10, 40)),
    "dose-response": (
        "low + (top - low)/(1 + (x/ec50)**hill)",
        {"low": 0.5, "top": 8, "ec50": 3, "hill": 2},
        np.repeat(np.geomspace(0.2, 40, 8), 3),
    ),
    "two rates": (
        "a*exp(-k*x) + b*exp(-m*x)",
        {"a": 4, "k": 2, "b": 2, "m": 0.2},
        np.linspace(0, 10, 60),
    ),
    "peak": (
        "a*exp(-((x - m)/s)**2) + b*x + c",
        {"a": 10, "m": 4, "s": 0.7, "b": 0.3, "c": 2},
        np.linspace(0, 10, 400),
    ),
    "peak, many rows": (
        "a*exp(-((x - m)/s)**2) + c",
        {"a": 10, "m": 4, "s": 0.7, "c": 2},
        np.linspace(0, 10, 20_000),
    ),
}


def works(formula, truth, x):
    """Return our work and lmfit's, each of which gives the ends, and the errors."""
    code = compile(formula, formula, "eval")

    def curve(values):
        return eval(code, {"exp": np.exp, "x": x}, values)

    exact = curve(truth)
    y = exact + 0.02 * np.ptp(exact) * np.random.default_rng(0).normal(size=len(x))
    trainer = derive.build(model=formula, loss="mse", params=",".join(truth))
    fit = trainer.fit(x, y, start=truth, stderr=True)
    minimizer = lmfit.Minimizer(
        lambda params: curve(params.valuesdict()) - y, lmfit.create_params(**truth)
    )
    result = minimizer.leastsq()

    def ours():
        table = derive.summary(fit, x, y, interval="profile").table
        return np.array([[row["low"], row["high"]] for row in table])

    def theirs():
        found = lmfit.conf_interval(minimizer, result, sigmas=[0.95])
        return np.array([[found[name][0][1], found[name][2][1]] for name in truth])

    return ours, theirs, np.sqrt(fit.covariance.diagonal())


def main():
    columns = "Curve", "Rows", "derive-gd", "lmfit", "Ratio", "Difference"
    timing.heading("Profile intervals", *columns)
    ratios = []
    for name, (formula, truth, x) in CURVES.items():
        ours, theirs, errors = works(formula, truth, x)
        gap = (abs(ours() - theirs()) / errors[:, None]).max()
        times = timing.side_by_side([ours, theirs])
        ratios.append(times[1] / times[0])
        durations = map(timing.duration, times)
        timing.row(name, len(x), *durations, f"{ratios[-1]:.1f}×", f"{gap:.1e}")
    timing.summary({"numpy": ratios})


if __name__ == "__main__":
    main()
