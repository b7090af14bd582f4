import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from derive import InputError
from derive.integrations.optimize import Objective
from derive.integrations.trainers import trainer_for


@pytest.mark.parametrize("method", ["trust-exact", "Newton-CG", "L-BFGS-B"])
def test_minimize_reaches_the_trainers_own_minimum(rows, method):
    options = {"sample_weight": rows.weight, "l2": 0.01, "gamma": 1.0}
    flat = Objective("focal", rows.x, rows.flag, **options)
    hess = None if method == "L-BFGS-B" else flat.hess
    found = minimize(
        flat.fun_and_jac, flat.x0, jac=True, hess=hess, method=method, tol=1e-12
    )
    fit = trainer_for("focal").fit(rows.x, rows.flag, **options)
    assert found.fun == pytest.approx(fit.objective, abs=1e-10)
    assert flat.params(found.x).w == pytest.approx(fit.params.w, abs=1e-4)


def test_derivatives_match_differences_for_matrix_parameters(rows):
    flat = Objective("softmax", rows.x, rows.label, l2=0.1)
    x = np.random.default_rng(0).normal(size=len(flat.x0))
    assert flat.jac(x) == pytest.approx(approx_fprime(x, flat.fun), abs=1e-6)
    assert flat.hess(x) == pytest.approx(approx_fprime(x, flat.jac), abs=1e-6)
    assert (flat.flatten(flat.params(x)) == x).all()


def test_bounds_and_start_are_flat_too(rows, generated_logistic):
    limits = {"w": (0, None)}
    flat = Objective(
        generated_logistic, rows.x, rows.flag, bounds=limits, start={"b": 2}
    )
    assert flat.x0[-1] == 2
    found = minimize(flat.fun, flat.x0, jac=flat.jac, bounds=flat.bounds, tol=1e-13)
    fit = generated_logistic.fit(rows.x, rows.flag, bounds=limits)
    assert found.x[1] == 0
    assert found.x == pytest.approx(flat.flatten(fit.params), abs=1e-5)


def test_misuse_is_named(rows):
    with pytest.raises(InputError, match="l1 is an option of the trainer's own"):
        Objective("logistic", rows.x, rows.flag, l1=0.1)
    with pytest.raises(InputError, match="the model has 5 parameters"):
        Objective("logistic", rows.x, rows.flag).fun(np.zeros(6))
    with pytest.raises(InputError, match="not a module that derive-gd generated"):
        Objective(np, rows.x, rows.flag)
