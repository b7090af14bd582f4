"""Standard errors against the spread of refits, and how often intervals cover.

    python -m benchmarks.coverage [--refits N] [--rows N] [--units 1e-6,1] [CASE ...]

Each case keeps its inputs, draws its targets again and again, and refits. The features
and any quantity are multiplied by each of the units. A case passes if every parameter's
typical standard error is within 20% of the spread of its estimates and, without a
penalty, its 95% intervals cover 92 to 98% of the time. Coverage is pooled over the
parameters; with 400 refits, chance moves it by up to 1%.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats

import derive

W, B = np.array([0.8, -0.5]), 0.3
LINE = {"model": "w @ x + b", "params": "w,b"}
RATE = {"model": "exp(w @ x + b)", "params": "w,b"}
DECAY = {"model": "a*exp(-k*t)", "params": "a,k"}
CLUSTER_ROWS = 5


@dataclass(frozen=True)
class Case:
    """`draw(rng, x, unit)` returns the arguments of `fit`.

    The true parameters are those that fit 250 copies of the inputs.
    """

    spec: str | dict
    draw: Callable
    options: dict = field(default_factory=dict)


def quantity(noise, **more):
    def draw(rng, x, unit):
        y = x @ W + B + noise(rng, x)
        extra = {name: value(x, unit) for name, value in more.items()}
        return {"x": x * unit, "y": y * unit, **extra}

    return draw


def outcome(sample, scaled=False):
    def draw(rng, x, unit):
        return {"x": x * unit, "y": sample(rng, x @ W + B) * (unit if scaled else 1)}

    return draw


def curve(shape, name):
    def draw(rng, x, unit):
        at = np.exp(x[:, 0])
        return {name: at * unit, "y": (shape(at) + 0.1 * normal(rng, x)) * unit}

    return draw


def normal(rng, x):
    return rng.normal(size=len(x))


def heavy(rng, x):
    return rng.standard_t(3, len(x))


def spread(x, unit=1):
    return (0.3 + abs(x[:, 0])) * unit


def uneven(rng, x):
    return spread(x) * normal(rng, x)


def clusters(x, unit=1):
    return np.argsort(np.argsort(x[:, 0])) // CLUSTER_ROWS


def shared(rng, x):
    return normal(rng, x)[clusters(x)] + normal(rng, x)


def coin(rng, z):
    return 1.0 * (z + rng.logistic(size=len(z)) > 0)


def three_classes(rng, z):
    return (np.outer(z, [0, 1, -1]) + rng.gumbel(size=(len(z), 3))).argmax(axis=1)


def successes(rng, x, unit):
    trials = 5 + np.arange(len(x)) % 10
    y = rng.binomial(trials, special.expit(x @ W + B))
    return {"x": x * unit, "trials": trials, "y": y}


def claims(rng, z):
    """Draw a Poisson number of gamma amounts: Tweedie's power 1.5."""
    root = np.exp(z / 2)
    return rng.gamma(rng.poisson(root), root)


def overdispersed(rng, z):
    return rng.poisson(np.exp(z + 1) * rng.gamma(2, 0.5, len(z)))


CASES = {
    "line": Case("line", curve(lambda x: 2 * x, "x")),
    "linear": Case("linear", quantity(normal)),
    "logistic": Case("logistic", outcome(coin)),
    "probit": Case("probit", outcome(lambda rng, z: 1.0 * (z > normal(rng, z)))),
    "focal": Case("focal", outcome(coin)),
    "poisson": Case("poisson", outcome(lambda rng, z: rng.poisson(np.exp(z)))),
    "negative_binomial": Case("negative_binomial", outcome(overdispersed)),
    "huber": Case("huber", quantity(heavy)),
    "median": Case("quantile", quantity(heavy)),
    "median, uneven": Case("quantile", quantity(uneven)),
    "quantile 0.9": Case("quantile", quantity(normal), {"q": 0.9}),
    "dose_response": Case("dose_response", curve(lambda x: 1 + 4 / (1 + x**2), "x")),
    "log_cosh": Case(LINE | {"loss": "log_cosh"}, quantity(normal)),
    "huber, own scale": Case(LINE | {"loss": "huber"}, quantity(heavy)),
    "mae, curve": Case(DECAY | {"loss": "mae"}, curve(lambda t: 3 / np.exp(t), "t")),
    "hinge": Case(
        LINE | {"loss": "hinge"}, outcome(lambda rng, z: 2 * coin(rng, 2 * z) - 1)
    ),
    "binomial": Case(
        LINE | {"model": "sigmoid(w @ x + b)", "loss": "binomial"}, successes
    ),
    "gamma": Case(
        RATE | {"loss": "gamma"},
        outcome(lambda rng, z: np.exp(z) * rng.gamma(3, 1 / 3, len(z)), scaled=True),
    ),
    "tweedie": Case(RATE | {"loss": "tweedie"}, outcome(claims, scaled=True)),
    "sigma": Case("linear", quantity(uneven, sigma=spread)),
    "weights": Case(
        "linear", quantity(uneven, sample_weight=lambda x, unit: spread(x) ** -2)
    ),
    "robust": Case("linear", quantity(uneven), {"stderr": "robust"}),
    "cluster": Case("linear", quantity(shared, cluster=clusters)),
    "linear, l2": Case("linear", quantity(normal), {"l2": 1.0}),
    "logistic, l2": Case("logistic", outcome(coin), {"l2": 0.3}),
    "softmax, l2": Case("softmax", outcome(three_classes), {"l2": 1e-4}),
}
# The perceptron's rule has no minimum to stop at, and a network's weights are not
# determined by its data, so those two built-ins have no standard errors to check.


def flat(params):
    return np.concatenate([np.ravel(value) for value in params.values()])


def simulate(case, unit=1.0, rows=400, refits=400):
    """Return each parameter's standard error over its spread, and the coverage."""
    trainer = derive.build(case.spec)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 2))
    options = {"stderr": True, **case.options}
    if "l2" in options:
        options["l2"] *= unit**2
    fits = [trainer.fit(**case.draw(rng, x, unit), **options) for _ in range(refits)]
    estimates, errors = (
        np.array([flat(getattr(fit, part)) for fit in fits])
        for part in ("params", "stderr")
    )
    known = np.isfinite(errors).any(axis=0)
    estimates, errors = estimates[:, known], errors[:, known]
    ratios = np.median(errors, axis=0) / estimates.std(axis=0, ddof=1)
    if "l2" in options:
        return ratios, None
    many = case.draw(rng, np.tile(x, (250, 1)), unit)
    truth = flat(trainer.fit(**many, **options | {"stderr": False}).params)[known]
    reach = stats.t.ppf(0.975, fits[0]._record.uncertainty.df) * errors
    return ratios, float(np.mean(abs(estimates - truth) <= reach))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES))
    parser.add_argument("--refits", type=int, default=400)
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--units", default="1e-6,1,1e6")
    asked, missed = parser.parse_args(), 0
    print("| Case | Unit | Standard error / spread | Coverage | |\n" + "|---" * 5 + "|")
    for name in asked.cases:
        for unit in map(float, asked.units.split(",")):
            try:
                ratios, covered = simulate(CASES[name], unit, asked.rows, asked.refits)
            except RuntimeError as error:
                missed += 1
                print(f"| {name} | {unit:g} | | | a fit failed: {error} |")
                continue
            good = (abs(ratios - 1) <= 0.2).all() and 0.92 <= (covered or 0.95) <= 0.98
            missed += not good
            span = f"{ratios.min():.2f} to {ratios.max():.2f}"
            share = "" if covered is None else f"{covered:.1%}"
            verdict = "" if good else "outside"
            print(f"| {name} | {unit:g} | {span} | {share} | {verdict} |", flush=True)
    raise SystemExit(missed > 0)


if __name__ == "__main__":
    main()
