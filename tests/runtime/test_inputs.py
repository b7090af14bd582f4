import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import derive

X = np.array([[1, 2], [3, 0], [0, 4], [2, 2], [1, 1], [2, 3]])
Y = np.array([0, 1, 1, 0, 1, 0])
PARAMS = {"w": [0.5, -0.25], "b": 0.1}
Z = X @ PARAMS["w"] + PARAMS["b"]
ERRORS = np.logaddexp(0, Z) - Y * Z


@pytest.mark.parametrize(
    "x, y",
    [
        (X.tolist(), Y.tolist()),
        (X.astype(np.uint8), Y.astype(bool)),
        (X.astype(np.float32), Y[:, None]),
        (np.asfortranarray(X, float), Y.astype(object)),
        (pd.DataFrame(X).astype({0: "Int64", 1: float}), pd.Series(Y)),
        (sparse.csr_matrix(X), pd.DataFrame(Y)),
        (sparse.coo_array(X), Y),
    ],
)
def test_every_form_of_data_gives_the_same_answer(logistic, x, y):
    loss, gradient = logistic.loss_and_gradient(PARAMS, x, y)
    yhat = 1 / (1 + np.exp(-Z))
    assert loss == pytest.approx(ERRORS.mean(), rel=1e-14)
    np.testing.assert_allclose(gradient.w, (yhat - Y) @ X / 6, rtol=1e-13)
    np.testing.assert_allclose(logistic.predict(PARAMS, x), yhat, rtol=1e-14)
    assert logistic.fit(x, y).loss == pytest.approx(logistic.fit(X, Y).loss)


def test_a_flat_x_is_one_feature_or_one_row(logistic):
    assert logistic.fit(X[:, 0], Y).params.w.shape == (1,)
    assert logistic.predict({"w": 2, "b": 0}, [1, 2, 3]).shape == (3,)
    assert logistic.predict(PARAMS, X[1]) == logistic.predict(PARAMS, X)[1:2]


def spoiled(array, index, value):
    copy = array.astype(float)
    copy[index] = value
    return copy


@pytest.mark.parametrize(
    "x, y, words",
    [
        (X, Y[:5], "x has 6, y has 5"),
        (X[:0], Y[:0], "no rows"),
        (spoiled(X, (2, 1), np.nan), Y, "x is NaN in row 2, column 1"),
        (sparse.csr_array(spoiled(X, (2, 1), np.inf)), Y, "row 2, column 1"),
        (pd.DataFrame(spoiled(X, (3, 0), np.inf), columns=["p", "q"]), Y, "column 'p'"),
        (X, spoiled(Y, 4, np.nan), "y is NaN in row 4"),
        (X, 2 * Y - 1, "y is -1 in row 0, and must be between 0 and 1"),
        (X, np.ma.masked_equal(Y, 1), "masked in row 1"),
        (X, ["a"] * 6, "y holds text"),
        (X * 1j, Y, "complex"),
        ([[1, 2], [3]], [0, 1], "unequal"),
        (X, np.c_[Y, Y], "one number"),
        (np.c_[X, X], Y, "x has 4 features"),
    ],
)
def test_bad_data_is_named(logistic, x, y, words):
    for function in (logistic.loss, logistic.gradient, logistic.hessian):
        with pytest.raises(ValueError, match=words):
            function(PARAMS, x, y)
    with pytest.raises(ValueError, match=words):
        logistic.fit(x, y, start=PARAMS)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_in_a_large_matrix_is_found_at_zero_weights(logistic, rng, value):
    x, y = spoiled(rng.normal(size=(20_000, 3)), (12_345, 1), value), np.ones(20_000)
    for weight in (None, spoiled(y, 12_345, 0)):
        with pytest.raises(ValueError, match="row 12345, column 1"):
            logistic.gradient({"w": [0, 0, 0], "b": 800}, x, y, sample_weight=weight)


@pytest.mark.parametrize("weight", [[1] * 5, [-1] * 6, [0] * 6, [np.nan] * 6])
def test_bad_weights_are_refused(logistic, weight):
    with pytest.raises(ValueError, match="sample_weight"):
        logistic.loss(PARAMS, X, Y, sample_weight=weight)


def test_a_row_of_weight_zero_may_lie_outside_the_domain():
    model = derive.build(model="a*log(x - a)", loss="mse", params="a")
    loss = model.loss({"a": 1}, [0, 2, 2], [0, 1, 2], sample_weight=[0, 1, 3])
    assert loss == pytest.approx(13 / 4)


@pytest.mark.parametrize(
    "params, words",
    [
        ({"w": [1, 2]}, "lacks a value for b"),
        ({"w": [1, 2], "b": 0, "c": 1}, "no parameter"),
        ({"w": [1, 2], "b": [0, 1]}, "shape"),
        ({"w": [1, np.nan], "b": 0}, "not finite"),
        ([1, 2, 0], "Params or a dict"),
    ],
)
def test_bad_parameters_are_named(logistic, params, words):
    with pytest.raises(ValueError, match=words):
        logistic.predict(params, X)


def test_the_callers_arrays_are_never_changed(logistic):
    x, y, w, weight = X * 1.0, Y * 1.0, np.ones(2), np.arange(1.0, 7)
    for array in (x, y, w, weight):
        array.flags.writeable = False
    for method in ("auto", "lbfgs", "gd", "sgd", "adam"):
        epochs = None if method in ("auto", "lbfgs") else 2
        fit = logistic.fit(
            x, y, method=method, epochs=epochs, start={"w": w}, sample_weight=weight
        )
        assert not np.shares_memory(fit.params.w, w)


@pytest.mark.parametrize("names", [[0, 1, 2], [1, 2, 3], [-5, 0, 9], ["a", "b", "c"]])
def test_labels_keep_their_meaning_on_rows_that_lack_a_class(softmax, rng, names):
    x, codes = rng.normal(size=(60, 2)), rng.integers(0, 3, 60)
    labels, one_hot, some = np.array(names)[codes], np.eye(3)[codes], codes < 2
    fit = softmax.fit(x, labels)
    assert fit.classes == tuple(names)
    assert fit.loss == pytest.approx(softmax.fit(x, one_hot).loss)
    expected = softmax.loss(fit.params, x[some], one_hot[some])
    assert softmax.loss(fit.params, x[some], labels[some]) == expected
    assert softmax.loss(dict(fit.params), x[some], codes[some]) == expected
    with pytest.raises(ValueError, match="none of the known"):
        softmax.loss(fit.params, x[:1], [77])


@pytest.mark.parametrize(
    "y, words",
    [
        ([0.5, 1], "whole numbers"),
        ([[1, 1], [0, 0]], "not one-hot in row 0"),
        (["a", None], "missing"),
    ],
)
def test_bad_classes_are_refused(softmax, y, words):
    with pytest.raises(ValueError, match=words):
        softmax.fit([1, 2], y)
