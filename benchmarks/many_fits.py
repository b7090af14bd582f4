"""Time `fit_each` with standard errors beside a `curve_fit` loop and Optimistix.

python -m benchmarks.many_fits [--groups 10000] [--points 10 24 200]

All set out from the same start. The peers have exact Jacobians, and Optimistix's
compilation is not timed. The loop is timed on the first 500 groups, and its time is
scaled up to all. A ratio is the peer's time over ours. The last column is the least
share of estimates and standard errors on which we and a peer agree to 0.1%.
"""

import argparse
import warnings
from statistics import geometric_mean

import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optimistix
from scipy.optimize import curve_fit

import derive
from benchmarks.timing import duration, heading, row, side_by_side

LOOPED = 500


def decay(xp, t, a, k, c):
    tail = xp.exp(-k * t)
    return a * tail + c, lambda: [tail, -a * t * tail, np.ones_like(t)]


def saturation(xp, t, v, k):
    share = t / (k + t)
    return v * share, lambda: [share, -v * share / (k + t)]


def peak(xp, t, a, m, s, c):
    z = (t - m) / s
    bell = xp.exp(-(z**2))
    slope = lambda: 2 * a * bell * z / s  # noqa: E731
    return a * bell + c, lambda: [bell, slope(), slope() * z, np.ones_like(t)]


def sigmoid(xp, t, a, m, s, c):
    share = 1 / (1 + xp.exp((m - t) / s))
    slope = lambda: -a * share * (1 - share) / s  # noqa: E731
    return a * share + c, lambda: [share, slope(), slope() * (t - m) / s, t * 0 + 1]


MODELS = {
    decay: ("a*exp(-k*t) + c", {"a": 5, "k": 0.5, "c": 1}),
    saturation: ("v*t/(k + t)", {"v": 5, "k": 2}),
    peak: ("a*exp(-((t - m)/s)^2) + c", {"a": 5, "m": 5, "s": 2, "c": 1}),
    sigmoid: ("a/(1 + exp((m - t)/s)) + c", {"a": 5, "m": 5, "s": 1, "c": 1}),
}


def by_curve_fit(curve, t, y, start):
    def value(t, *p):
        return curve(np, t, *p)[0]

    def jacobian(t, *p):
        return np.column_stack(curve(np, t, *p)[1]())

    fits = [curve_fit(value, t, each, start, jac=jacobian) for each in y]
    return np.array([(p, np.sqrt(covariance.diagonal())) for p, covariance in fits])


def by_optimistix(curve, t, start):
    def residuals(p, y):
        return curve(jnp, t, *p)[0] - y

    def one(y):
        normal = lineax.Normal(lineax.Cholesky())  # quicker here than the default, QR
        solver = optimistix.LevenbergMarquardt(1e-6, 1e-8, linear_solver=normal)
        p = optimistix.least_squares(residuals, solver, start, y, throw=False).value
        jacobian, r = jax.jacfwd(residuals)(p, y), residuals(p, y)
        covariance = jnp.linalg.inv(jacobian.T @ jacobian) * (r @ r) / (len(t) - len(p))
        return jnp.stack([p, jnp.sqrt(covariance.diagonal())])

    return jax.jit(jax.vmap(one))


def compare(curve, points, groups):
    """Print one row, and return its ratios."""
    formula, start = MODELS[curve]
    trainer = derive.build(model=formula, loss="mse", params=",".join(start))
    rng, first = np.random.default_rng(0), np.array(list(start.values()), float)
    t = np.linspace(0.2, 10, points)
    truth = first[:, None, None] * rng.uniform(0.8, 1.2, (len(first), groups, 1))
    y = curve(np, t, *truth)[0] + 0.05 * rng.normal(size=(groups, points))
    mapped, on_device = by_optimistix(curve, t, jnp.array(first)), jnp.array(y)
    works = [
        lambda: trainer.fit_each(None, t, y, start=start, stderr=True),
        lambda: trainer.fit_each(None, t, y, stderr=True),
        lambda: by_curve_fit(curve, t, y[:LOOPED], first),
        lambda: mapped(on_device).block_until_ready(),
    ]
    *ours, looped, vmapped = (work() for work in works)
    agreed = []
    for fits in ours:
        found = np.array([list(fits.params.values()), list(fits.stderr.values())])
        found[..., ~fits.converged] = np.nan
        for theirs in (looped, vmapped):
            some = found.transpose(2, 0, 1)[: len(theirs)]
            agreed.append(np.isclose(some, theirs, rtol=1e-3).mean())
    given, searched, loop, vmap = side_by_side(works, rounds=2)
    loop *= groups / len(looped)
    ratios = loop / given, vmap / given, loop / searched
    shown = (f"{ratio:.1f}×" for ratio in ratios)
    row(curve.__name__, points, duration(given), *shown, f"{min(agreed):.2%}")
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=10_000)
    parser.add_argument("--points", type=int, nargs="+", default=[10, 24, 60, 200])
    args = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    warnings.simplefilter("ignore")
    peers = ("`curve_fit` loop", "Optimistix", "The loop, against no start")
    heading(f"{args.groups:,} fits", "Model", "Points", "Time", *peers, "Agree")
    ratios = [compare(c, n, args.groups) for c in MODELS for n in args.points]
    means = (f"{geometric_mean(each):.1f}×" for each in zip(*ratios, strict=True))
    row("Geometric mean", "", "", *means, "")


if __name__ == "__main__":
    main()
