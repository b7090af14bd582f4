"""A second call finds its layout in a cache, and must skip no check."""

import numpy as np
import pytest

import derive


@pytest.fixture
def again(logistic, rng):
    params = {"w": rng.normal(size=2), "b": 0.5}
    x, y = rng.normal(size=(6, 2)), rng.random(6)
    first = logistic.loss_and_gradient(params, x, y)
    return first, params, x, y


def test_the_second_call_gives_the_very_same_numbers(logistic, again):
    first, params, x, y = again
    assert logistic.loss_and_gradient(params, x, y) == first
    assert logistic.loss_and_gradient(logistic.Params(**params), x, y) == first
    assert not logistic.gradient(params, x, y).w.flags.writeable


@pytest.mark.parametrize(
    ("which", "value", "message"),
    [
        ("x", np.nan, "x is NaN in row 1"),
        ("x", np.inf, "x is infinite in row 1"),
        ("y", 2.0, "y is 2 in row 1"),
        ("y", np.nan, "y is NaN in row 1"),
        ("w", np.inf, "w is not finite"),
    ],
)
def test_bad_values_in_the_same_arrays_are_refused(
    logistic, again, which, value, message
):
    _, params, x, y = again
    {"x": x, "y": y, "w": params["w"]}[which][1] = value
    with pytest.raises(ValueError, match=message):
        logistic.loss_and_gradient(params, x, y)


def test_other_shapes_types_and_weights_are_read_afresh(logistic, again):
    _, params, x, y = again
    for rows, weight in ((x[:3], None), (x.astype("f"), None), (x, np.arange(6))):
        data = rows, y[: len(rows)]
        found, _ = logistic.loss_and_gradient(params, *data, sample_weight=weight)
        assert found == pytest.approx(
            logistic.loss(params, *data, sample_weight=weight)
        )
    with pytest.raises(ValueError, match="no parameter"):
        logistic.loss_and_gradient(params | {"c": 1.0}, x, y)


def test_a_changed_constant_is_used(rng):
    huber, params = derive.build("huber"), {"w": np.ones(2), "b": 0.0}
    x, y = rng.normal(size=(6, 2)), 9 * rng.normal(size=6)
    for delta in (1.0, 1.0, 2.0):
        found, _ = huber.loss_and_gradient(params, x, y, delta=delta)
        assert found == pytest.approx(huber.loss(params, x, y, delta=delta))


def test_labels_keep_their_fitted_meaning(rng):
    softmax, x = derive.build("softmax"), rng.normal(size=(30, 2))
    labels = np.arange(30) % 3 + 1
    params = softmax.fit(x, labels).params
    for y in (labels, labels, labels % 2 + 1):
        found, _ = softmax.loss_and_gradient(params, x, y)
        assert found == pytest.approx(softmax.loss(params, x, y))
    with pytest.raises(ValueError, match="label 0"):
        softmax.loss_and_gradient(params, x, labels - 1)
