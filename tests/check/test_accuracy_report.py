"""The accuracy report says where digits are lost, and blames only the module."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from derive.check import check_module
from derive.driver import trainer_of
from derive.language import load, problem_of

FAULTS = json.loads((Path(__file__).parents[1] / "cases" / "faults.json").read_text())
LOGISTIC = load(model="sigmoid(w*x)", loss="cross_entropy", params="w")


def report(spec, **replaced):
    module = SimpleNamespace(**vars(trainer_of(spec)) | replaced)
    checks = check_module(problem_of(spec), module, edges=True)
    assert [check.check for check in checks if not check.ok] in ([], ["accuracy"])
    assert checks[-1].check == "accuracy"
    return checks[-1]


def test_a_stable_module_keeps_its_digits():
    check = report(LOGISTIC)
    assert check.ok and check.error < 1e-12
    assert int(re.match(r"12 digits or more at (\d+) edge", check.detail)[1]) > 40


def test_the_textbook_form_is_reported_without_failing():
    def loss(params, x, y, sample_weight):
        yhat = 1 / (1 + np.exp(-params["w"] * x))
        errors = -y * np.log(yhat) - (1 - y) * np.log(1 - yhat)
        return np.average(errors, weights=sample_weight)

    check = report(LOGISTIC, loss=loss)
    assert check.ok and check.error == 1
    assert re.search(r"the loss loses 16 of 16 digits at w = -?(40|1000)", check.detail)


def test_the_poisson_limit_of_the_negative_binomial_shows_as_lost_digits():
    (case,) = (c for c in FAULTS["cases"] if c["id"] == "negbin-poisson-limit")
    check = report(load(model=case["model"], loss=case["loss"], params="b, alpha"))
    assert check.ok
    assert re.search(r"loses 1\d of 16 digits at alpha = 1e-(05|10)", check.detail)


def test_an_ill_conditioned_point_is_not_the_modules_loss():
    # Near a tie the residual cancels, and so does the angle's rounding at 1e8.
    check = report(load(model="sin(a*x)", loss="mse", params="a"))
    assert check.detail.startswith("12 digits or more")


def test_a_tie_that_rounding_decides_is_not_the_modules_loss():
    check = report(load(model="cosh(a)", loss="mae", params="a"))
    assert check.detail.startswith("12 digits or more")


def test_a_kink_has_no_slope_to_get_wrong():
    check = report(load(model="a*x", loss="max(yhat - y, 0) + (yhat > y)", params="a"))
    assert check.detail.startswith("12 digits or more")


def test_a_wrong_slope_at_a_tie_of_a_smooth_formula_is_reported():
    smooth = "max(yhat, 0) - yhat*y + log(1 + exp(-abs(yhat)))"
    spec = load(model="w*x", loss=smooth, params="w")
    right = trainer_of(spec).loss_and_gradient

    def loss_and_gradient(params, **data):
        loss, gradient = right(params, **data)
        return loss, {"w": gradient.w + (params["w"] == 0)}

    check = report(spec, loss_and_gradient=loss_and_gradient)
    assert "dE/dw loses 16 of 16 digits at w = 0" in check.detail


def test_an_edit_that_only_overflows_is_reported():
    spec = load(model="softmax(z)", loss="cross_entropy", params="z[2]")

    def predict(params):
        return np.exp(params["z"]) / np.exp(params["z"]).sum()

    check = report(spec, predict=predict)
    assert "yhat loses 16 of 16 digits at z = [1000, " in check.detail


def test_an_exception_at_an_edge_fails():
    right = trainer_of(LOGISTIC).loss

    def loss(params, **data):
        return right(params, **data) * (params["w"] / params["w"])

    check = report(LOGISTIC, loss=loss)
    assert not check.ok
    assert "ZeroDivisionError" in check.detail and "at w = 0" in check.detail
