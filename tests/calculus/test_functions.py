"""Each function of the table, from a formula through to a module."""

import json
import os
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from derive.check import check_module
from derive.driver import trainer_of
from derive.language import functions as f
from derive.language import load, problem_of
from derive.language.precision import context
from templates._runtime import functions as runtime

X = np.array([0.1, 0.45, 0.9])
PEERS = {
    "asin(a*x) + 2*acos(b*x)": lambda a, b: np.arcsin(a * X) + 2 * np.arccos(b * X),
    "atan2(a*x, -b)": lambda a, b: np.arctan2(a * X, -b),
    "asinh(a*x) + acosh(1 + b) + atanh(a*x)": lambda a, b: (
        np.arcsinh(a * X) + np.arccosh(1 + b) + np.arctanh(a * X)
    ),
    "sinc(a*x)*logit(b)": lambda a, b: np.sinc(a * X) * special.logit(b),
    "ndtr(a*x) + norm_pdf(b)": lambda a, b: stats.norm.cdf(a * X) + stats.norm.pdf(b),
    "voigt_profile(x - a, b, a)": lambda a, b: special.voigt_profile(X - a, b, a),
    "lambertw(a*x - b/9)": lambda a, b: special.lambertw(a * X - b / 9).real,
    "gammainc(a, b*x)": lambda a, b: special.gammainc(a, b * X),
    "j1(a*x) + y1(b)": lambda a, b: special.j1(a * X) + special.y1(b),
    "i1(a*x) + k1(b)": lambda a, b: special.i1(a * X) + special.k1(b),
}


def trainer(model, params="a,b"):
    return trainer_of(load(model=model, loss="mse", params=params))


@pytest.mark.parametrize("model", PEERS)
def test_a_function_is_scipys_and_has_the_derivatives_of_its_reference(model):
    module = trainer(model)
    found = module.predict({"a": 0.7, "b": 0.4}, X)
    np.testing.assert_allclose(found, PEERS[model](0.7, 0.4), rtol=1e-13)
    problem = problem_of(load(model=model, loss="mse", params="a,b"))
    assert [check for check in check_module(problem, module) if not check.ok] == []


@pytest.mark.parametrize(
    ("model", "second"),
    [("sinc(a)", -(np.pi**2) / 3), ("j0(a)", -0.5), ("log(i0(a))", 0.5)],
)
def test_a_function_that_is_smooth_at_zero_has_its_curvature_there(model, second):
    module = trainer_of(load(model=model, loss="yhat*y", params="a"))
    assert module.gradient({"a": 0}, [1]).a == 0
    assert module.hessian({"a": 0}, [1])[0, 0] == pytest.approx(second, rel=1e-14)


@pytest.mark.parametrize(
    ("model", "a", "value"),
    [
        ("log(ndtr(a))", -50, special.log_ndtr(-50)),
        ("log(1 - ndtr(a))", 50, special.log_ndtr(-50)),
        ("log(norm_pdf(a))", 50, stats.norm.logpdf(50)),
        ("log(gamma(a))", 500, special.gammaln(500)),
        ("log(i0(a))", 900, 900 + np.log(special.i0e(900))),
        ("1 - gammainc(2, a)", 90, special.gammaincc(2, 90)),
        ("lambertw(exp(a))", 900, special.wrightomega(900.0)),
    ],
)
def test_a_function_keeps_its_digits_in_the_tail(model, a, value):
    module = trainer_of(load(model=model, loss="yhat*y", params="a"))
    loss, gradient = module.loss_and_gradient({"a": a}, [1])
    assert loss == pytest.approx(value, rel=1e-13, abs=0)
    assert np.isfinite(gradient.a)


@pytest.mark.parametrize(
    ("name", "orders", "points"),
    [
        ("gammainc_slope", [(1,), (2,)], [(0.05, 0.9), (0.5, 1e-9), (3, 40), (90, 91)]),
        (
            "pochhammer_excess",
            [(0,), (1,), (2,)],
            [(0.1, 3), (31, 0.5), (1e3, 5e3), (1e12, 7)],
        ),
        (
            "voigt_slope",
            [(1, 0), (0, 1), (2, 0), (2, 1)],
            [(0.1, 1, 0.5), (9, 1, 0.01), (1e4, 1, 2), (2, 0, 1)],
        ),
    ],
)
def test_a_derivative_that_scipy_lacks_matches_mpmath(name, orders, points):
    mp = context(100)
    for order, point in product(orders, points):
        args = np.array(order + point, float)
        true = f.TABLE[name].entry.reference(mp, *map(mp.mpf, args))
        with np.errstate(all="ignore"):
            found = getattr(runtime, name)(*args)
        assert found == pytest.approx(float(true), rel=1e-9, abs=0)


@pytest.mark.skipif("DERIVE_GD_DATA" not in os.environ, reason="needs the studies")
def test_a_voigt_peak_matches_its_published_fit():
    studies = Path(os.environ["DERIVE_GD_DATA"]) / "studies"
    study = json.loads((studies / "expected.json").read_text())["voigt_single"]
    x, y = np.loadtxt(studies / study["data"], delimiter=",", skiprows=1, unpack=True)
    model = "amplitude*voigt_profile(x - center, sigma, sigma)"
    fit = trainer(model, "amplitude,center,sigma").fit(x, y, stderr=True)
    published = study["references"][0]
    assert fit.converged
    assert dict(fit.params.items()) == pytest.approx(published["estimates"], rel=1e-5)
    assert dict(fit.stderr.items()) == pytest.approx(published["stderr"], rel=0.02)
