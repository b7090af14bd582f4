import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest

import derive


def test_params_are_immutable_copies(logistic):
    w = np.array([1, 2])
    params = logistic.Params(w=w, b=np.float32(3))
    w[0] = 9
    assert params.w.tolist() == [1, 2] and type(params.b) is float
    with pytest.raises(AttributeError):
        params.b = 0
    for value in (params, pickle.loads(pickle.dumps(params))):
        with pytest.raises(ValueError, match="read-only"):
            value.w[0] = 0
    assert logistic.Params(**params) == params != logistic.Params(w=w, b=3)


def test_params_from_another_copy_of_the_runtime_are_accepted(logistic):
    other = dataclasses.make_dataclass("Params", ["w", "b"])(w=[1.0], b=0.0)
    assert logistic.predict(other, [0]).tolist() == [0.5]


def test_any_name_can_be_a_parameter():
    model = derive.build(
        model="keys + items*x + lambda*x^2 + ϕ*x^3",
        loss="mse",
        params="keys,items,lambda,ϕ",
    )
    x = np.arange(6.0)
    fit = model.fit(x, 1 + 2 * x + 3 * x**2, fixed={"ϕ": 0}, bounds={"lambda": (0, 9)})
    params = fit.params
    assert (params.keys, params.items, params.lambda_) == pytest.approx((1, 2, 3))
    assert params["lambda"] == getattr(params, "lambda") == params.lambda_
    assert params["ϕ"] == 0 and "lambda " in str(fit)


def test_a_fit_is_used_in_another_process(softmax):
    fit = softmax.fit([1, 2, 3, 4], ["a", "b", "a", "b"], stderr=True)
    script = (
        "import pickle, sys; fit = pickle.load(sys.stdin.buffer);"
        "pickle.dump((fit.predict([5]), fit.history.params[-1]), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(fit),
        capture_output=True,
        check=True,
    )
    prediction, last = pickle.loads(done.stdout)
    assert (prediction == fit.predict([5])).all() and last == fit.params
