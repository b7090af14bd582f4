"""Each peer's solvers for a problem, the likeliest winner first.

A solver takes a tolerance, and returns the parameters as derive-gd names them.
"""

from functools import partial

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy import optimize
from sklearn import linear_model
from sklearn.neural_network import MLPClassifier

from benchmarks.peer_kernels import jax_function
from benchmarks.problems import HIDDEN

NETWORK_ITERATIONS = 30


def _from_estimator(make, problem, tolerance):
    fit = make(tolerance).fit(problem.x, problem.y)
    if problem.model == "softmax":
        return {"W": fit.coef_, "b": fit.intercept_}
    return {"w": np.ravel(fit.coef_), "b": np.ravel(fit.intercept_)[0]}


def _statsmodels(problem, tolerance):
    x = np.column_stack([problem.x, np.ones(len(problem.x))])
    if problem.model == "linear":
        found = sm.OLS(problem.y, x, hasconst=True).fit(method="qr").params
    else:
        kind = {"logistic": sm.Logit, "poisson": sm.Poisson, "softmax": sm.MNLogit}
        model = kind[problem.model](problem.y, x, check_rank=False, hasconst=True)
        found = model.fit(disp=0, tol=tolerance, skip_hessian=True).params
    found = np.asarray(found)
    if problem.model != "softmax":
        return {"w": found[:-1], "b": found[-1]}
    found = np.column_stack([np.zeros(len(found)), found])
    return {"W": found[:-1].T, "b": found[-1]}


def _curve_fit(problem, tolerance, *, exact):
    def curve(x, a, k, c):
        return a * np.exp(-k * x) + c

    def jacobian(x, a, k, c):
        decay = np.exp(-k * x)
        return np.array([decay, -a * x * decay, np.ones_like(x)])

    options = {"jac": jacobian, "col_deriv": True} if exact else {}
    start = list(problem.params.values())
    found, _ = optimize.curve_fit(
        curve, problem.x, problem.y, start, ftol=tolerance, **options
    )
    return dict(zip(problem.params, found, strict=True))


def _lbfgs_on_jax(problem):
    both = jax_function(problem)

    def objective(flat):
        loss, (w, b) = both([flat[:-1], flat[-1]])
        return float(loss), np.append(w, b)

    start = np.zeros(problem.x.shape[1] + 1)
    objective(start)

    def solve(tolerance):
        options = {"ftol": tolerance**2, "gtol": 0, "maxiter": 10**6, "maxfun": 10**6}
        found = optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", options=options
        )
        return {"w": found.x[:-1], "b": found.x[-1]}

    return solve


def network(problem, activation):
    """Return scikit-learn's L-BFGS for a fixed number of steps, from our start."""
    peer = MLPClassifier(
        (HIDDEN,), activation, solver="lbfgs", alpha=0, max_iter=1, tol=0
    )
    peer.fit(problem.x[:1000], problem.y[:1000])
    peer.set_params(max_iter=NETWORK_ITERATIONS, warm_start=True)

    def solve():
        W1, b1, W2, b2 = (value.copy() for value in problem.params.values())
        peer.coefs_, peer.intercepts_ = [W1.T, W2.T], [b1, b2]
        peer.fit(problem.x, problem.y)
        (W1, W2), (b1, b2) = peer.coefs_, peer.intercepts_
        return {"W1": W1.T, "b1": b1, "W2": W2.T, "b2": b2}

    return solve


def solvers(problem):
    model = problem.model
    if model == "custom":
        return {"L-BFGS on JAX": _lbfgs_on_jax(problem)}
    if model == "curve":
        return {
            "curve_fit, exact Jacobian": partial(_curve_fit, problem, exact=True),
            "curve_fit": partial(_curve_fit, problem, exact=False),
        }
    if model == "linear":
        makers = {
            "scikit-learn cholesky": lambda _: linear_model.Ridge(0, solver="cholesky"),
            "scikit-learn lstsq": lambda _: linear_model.LinearRegression(),
        }
    else:
        kind = partial(linear_model.LogisticRegression, C=np.inf)
        names = ["newton-cholesky", "lbfgs", "newton-cg"]
        if model == "poisson":
            kind, names = partial(linear_model.PoissonRegressor, alpha=0), names[:2]
        makers = {
            f"scikit-learn {name}": lambda tol, name=name: kind(
                solver=name, tol=tol, max_iter=10**4
            )
            for name in names
        }
    family = {"linear": "normal", "logistic": "binomial", "poisson": "poisson"}.get(
        model
    )
    if family:
        makers["glum"] = lambda tol: GeneralizedLinearRegressor(
            family=family, alpha=0, gradient_tol=tol
        )
    found = {
        name: partial(_from_estimator, make, problem) for name, make in makers.items()
    }
    return found | {"statsmodels": partial(_statsmodels, problem)}
