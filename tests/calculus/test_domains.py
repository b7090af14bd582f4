"""A module gives no number where its formula as typed has none."""

import inspect

import numpy as np
import pytest

from derive.calculus import Derivation
from derive.calculus.stable.domain import Domain
from derive.check import check_module
from derive.driver import trainer_of
from derive.emit.loading import in_memory
from derive.emit.module import source_of
from derive.language import load, problem_of

BERNOULLI = "-y*log(yhat) - (1 - y)*log(1 - yhat)"
OUTSIDE = [
    ("a/x^(a + 1)", "-log(yhat)", {"a": -2}, {"x": [2, 3]}),
    ("a*s^a/(x + s)^(a + 1)", "-log(yhat)", {"a": -0.5, "s": 1}, {"x": [2, 3]}),
    ("(x >= b)*a*b^a/x^(a + 1)", "-log(yhat)", {"a": 1.5, "b": 2.5}, {"x": [2, 3]}),
    ("where(x >= b, a*b^a/x^a, 0)", "-log(yhat)", {"a": -0.5, "b": 1}, {"x": [2, 3]}),
    ("sqrt(a)^2*x", "mse", {"a": -1}, {"x": [1], "y": [1]}),
    ("exp(log(a))*x", "mse", {"a": -1}, {"x": [1], "y": [1]}),
    ("a*x + log(x) - log(x)", "mse", {"a": 1}, {"x": [-1], "y": [1]}),
    ("log(a + x) - log(a)", "mse", {"a": -3}, {"x": [1], "y": [1]}),
    ("a*x", BERNOULLI, {"a": -1}, {"x": [1], "y": [0]}),
    ("a*x", BERNOULLI, {"a": 2}, {"x": [1], "y": [1]}),
    ("lgamma(a*x)", "mse", {"a": -0.5}, {"x": [1], "y": [1]}),
    ("lambertw(a*x)", "mse", {"a": -0.5}, {"x": [1], "y": [1]}),
    ("voigt_profile(x, a, 1)", "mse", {"a": -0.5}, {"x": [1], "y": [1]}),
    ("(1 + a*exp(x))^(1/a)", "mse", {"a": -0.7}, {"x": [1], "y": [1]}),
    ("a*(log(x) > 0)", "mse", {"a": 1}, {"x": [-1], "y": [1]}),
]


@pytest.mark.parametrize(("model", "loss", "params", "data"), OUTSIDE)
def test_the_loss_is_undefined_where_the_formula_is(model, loss, params, data):
    spec = load(model=model, loss=loss, params=list(params))
    module = trainer_of(spec)
    assert not np.isfinite(module.loss(params, **data))
    assert not np.isfinite(module.loss_and_gradient(params, **data)[0])
    assert [c for c in check_module(problem_of(spec), module) if not c.ok] == []


def test_a_prediction_is_undefined_in_the_rows_and_entries_that_are():
    module = trainer_of(
        load(
            model="where(x > -5, w*sqrt(x)^2, 0)",
            loss="mse",
            params="w[k]",
            data={"x": {"shape": ["k"]}},
        )
    )
    found = module.predict({"w": [1, 2]}, [[1, -1], [-9, 3]])
    np.testing.assert_equal(found, [[1, np.nan], [0, 6]])


def test_zero_times_the_log_of_zero_is_zero():
    module = trainer_of(load(model="a*x", loss=BERNOULLI, params="a"))
    assert module.loss({"a": 1}, [0], [0]) == 0


@pytest.mark.parametrize(
    "spec",
    [
        "logistic",
        "focal",
        {"model": "a/x^(a + 1)", "loss": "-log(yhat)", "params": "a"},
        {"model": "a*sqrt(x - b)", "loss": "mse", "params": "a, b"},
    ],
)
def test_a_restriction_that_the_code_keeps_by_itself_costs_no_test(spec):
    assert "nan" not in inspect.getsource(trainer_of(load(spec))._sums)


@pytest.mark.parametrize("model", ["sqrt(a)^2*x", "lgamma(a*x)", "a*exp(log(x - 1))"])
def test_the_check_finds_a_module_with_too_wide_a_domain(model, monkeypatch):
    monkeypatch.setattr(Domain, "guarded", lambda self, result, *_: result)
    problem = problem_of(load(model=model, loss="mse", params="a"))
    module = in_memory("wide", source_of(Derivation(problem)))
    [failure] = [check for check in check_module(problem, module) if not check.ok]
    assert failure.check == "domain"
    assert "where the formula is undefined" in failure.detail
