"""`fit` on data and options that are not tidy, beside the fastest peer, as in `fits`.

Each cell names its peers. A peer takes a tolerance and returns the parameters.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import skglm
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy import optimize
from scipy.special import expit
from sklearn import linear_model, svm

import derive
from benchmarks import peer_fits, problems
from benchmarks.fits import race, race_to_a_loss, report
from benchmarks.timing import heading, summary

RELU = {
    "model": "softmax(W2 @ relu(W1 @ x + b1) + b2)",
    "loss": "cross_entropy",
    "params": f"W1[{problems.HIDDEN},n],b1[{problems.HIDDEN}],"
    f"W2[k,{problems.HIDDEN}],b2[k]",
    "data": {"x": {"shape": ["n"]}, "y": {"shape": ["k"], "one_hot": True}},
}
HINGE = {"model": "w @ x", "loss": "max(0, 1 - y*yhat)", "params": "w"}


@dataclass(frozen=True)
class Cell:
    spec: object
    x: object
    y: object
    peers: dict[str, Callable]
    options: dict = field(default_factory=dict)


def _glm(model, x, y):
    problem = problems.Problem(model, x, y, {})
    return Cell(model, x, y, peer_fits.solvers(problem))


def heavy_tailed_counts(rows, features, draw):
    x = draw.standard_t(5, (rows, features))
    z = np.clip(x @ draw.normal(size=features) * features**-0.5, -9, 9)
    return _glm("poisson", x, draw.poisson(np.exp(z + draw.normal(size=rows))) * 1.0)


def rare_events(rows, features, draw):
    x = draw.normal(size=(rows, features))
    x[:, -3:] = draw.random((rows, 3)) < 0.1
    z = x @ draw.normal(size=features) * features**-0.5 - 6.5
    return _glm("logistic", x, 1.0 * (draw.random(rows) < expit(z)))


def sorted_rows(rows, features, draw):
    tidy = problems.problem("logistic", rows, features, mixed=True, seed=1)
    order = np.lexsort((tidy.x[:, 0], tidy.y))
    return _glm("logistic", tidy.x[order], tidy.y[order])


def frame(rows, features, draw):
    tidy = problems.problem("logistic", rows, features, mixed=True, seed=2)
    x = pd.DataFrame(tidy.x, columns=[f"x{j}" for j in range(features)])
    x["x0"] = (10 * x.x0 / x.x0.std()).round().astype(int)
    return _glm("logistic", x, pd.Series(tidy.y))


def standard_errors(rows, features, draw):
    tidy = problems.problem("poisson", rows, features, mixed=True, seed=3)
    x, y = tidy.x, tidy.y

    def with_glum(tolerance):
        peer = GeneralizedLinearRegressor(
            family="poisson", alpha=0, gradient_tol=tolerance
        )
        peer.fit(x, y).std_errors(x, y, robust=False, expected_information=True)
        return {"w": peer.coef_, "b": peer.intercept_}

    def with_statsmodels(tolerance):
        peer = sm.Poisson(y, np.c_[x, np.ones(rows)], check_rank=False, hasconst=True)
        found = peer.fit(disp=0, tol=tolerance)
        return {"w": found.params[:-1], "b": found.params[-1], "_": found.bse}

    peers = {"glum": with_glum, "statsmodels": with_statsmodels}
    return Cell("poisson", x, y, peers, {"stderr": True})


def no_start(rows, _, draw):
    """The peer starts from its own default of all ones, from which it arrives."""
    tidy = problems.problem("curve", rows, 1, seed=4)
    tidy = replace(tidy, params={"a": 1.0, "k": 1.0, "c": 1.0})
    spec = {"model": "a*exp(-k*x) + c", "loss": "mse", "params": "a,k,c"}
    return Cell(spec, tidy.x, tidy.y, peer_fits.solvers(tidy))


def median(rows, features, draw):
    x = draw.normal(size=(rows, features))
    y = x @ draw.normal(size=features) + draw.standard_t(2, rows)
    design = np.c_[x, np.ones(rows)]

    def with_statsmodels(tolerance):
        found = sm.QuantReg(y, design).fit(p_tol=tolerance, max_iter=10**4).params
        return {"w": found[:-1], "b": found[-1]}

    def with_highs(_):
        dual = optimize.linprog(
            -y, A_eq=design.T, b_eq=0 * design[0], bounds=(-1, 1), method="highs-ipm"
        )
        found = -dual.eqlin.marginals
        return {"w": found[:-1], "b": found[-1]}

    return Cell(
        "quantile",
        x,
        y,
        {"HiGHS on the dual": with_highs, "statsmodels": with_statsmodels},
    )


def hinge(rows, features, draw):
    x = draw.normal(size=(rows, features))
    y = np.sign(
        x @ draw.normal(size=features) * features**-0.5 + draw.normal(size=rows)
    )

    def with_liblinear(tolerance):
        peer = svm.LinearSVC(
            loss="hinge",
            C=100 / rows,
            tol=tolerance,
            fit_intercept=False,
            max_iter=10**6,
        )
        return {"w": peer.fit(x, y).coef_[0]}

    return Cell(HINGE, x, y, {"scikit-learn liblinear": with_liblinear}, {"l2": 0.01})


def lasso(rows, features, draw):
    x = draw.normal(size=(rows, features))
    x[:, 1:] += 0.5 * x[:, :-1]
    y = x[:, :: features // 30] @ draw.normal(size=features)[:: features // 30]
    y += draw.normal(size=rows)
    l1 = abs((y - y.mean()) @ x).max() / rows / 20

    def solve(make, tolerance):
        peer = make(alpha=l1, tol=tolerance, max_iter=10**4).fit(x, y)
        return {"w": peer.coef_, "b": peer.intercept_}

    makers = {"skglm": skglm.Lasso, "scikit-learn": linear_model.Lasso}
    solve(skglm.Lasso, 0.1)  # It compiles at its first call.
    peers = {name: partial(solve, make) for name, make in makers.items()}
    return Cell("linear", x, y, peers, {"l1": l1})


CELLS = {
    heavy_tailed_counts: ((20_000, 10), (500_000, 20)),
    rare_events: ((50_000, 10), (1_000_000, 20)),
    sorted_rows: ((500_000, 20),),
    frame: ((500_000, 20),),
    standard_errors: ((5_000, 10), (500_000, 20)),
    no_start: ((100, 1), (200_000, 1)),
    median: ((2_000, 5), (50_000, 20)),
    hinge: ((20_000, 20),),
    lasso: ((300, 3_000), (1_000, 10_000)),
}


def objective(trainer, cell, params):
    params = {name: value for name, value in dict(params).items() if name != "_"}
    w, options = np.asarray(params.get("w", 0.0)), cell.options
    penalty = (
        options.get("l1", 0) * abs(w).sum() + options.get("l2", 0) * np.vdot(w, w) / 2
    )
    return trainer.loss(params, np.asarray(cell.x), np.asarray(cell.y)) + penalty


def run(models, sizes, targets):
    """Return each target's ratios. The cells have their own models and sizes."""
    heading("fit, awkward", "Data", "Size", "Fastest peer", *targets)
    ratios = defaultdict(list)
    for make, shapes in CELLS.items():
        for shape in shapes:
            cell = make(*shape, np.random.default_rng(0))
            trainers = [derive.build(cell.spec, target=target) for target in targets]
            works = [partial(t.fit, cell.x, cell.y, **cell.options) for t in trainers]
            peer = race(works, cell.peers, partial(objective, trainers[0], cell))
            labels = make.__name__.replace("_", " "), "{:,} × {:,}".format(*shape)
            report(labels, peer, works, targets, ratios)
    problem = problems.problem("mlp", 20_000, 20, seed=5)
    trainers = [derive.build(RELU, target=target) for target in targets]
    peer, works = race_to_a_loss(trainers, problem, "relu")
    report(("ReLU network", "20,000 × 20"), peer, works, targets, ratios)
    summary(ratios)
    return ratios
