"""The textbook formulas, and the training runs that go with them."""

import json
from fractions import Fraction

import numpy as np
import pytest

import derive
from derive.language import load, problem_of
from derive.proof import judge

GRADIENTS = ["dE/dw = -(y - yhat)*x", "dE/db = -(y - yhat)"]
UPDATES = [
    "next w = w + learning_rate*(y - yhat)*x",
    "next b = b + learning_rate*(y - yhat)",
]
LINE = [2, 3, 5], [1, 5, 6]


def verdicts(claims, name, **keys):
    found = judge(problem_of(load(name, claims={}, **keys)), claims)
    return [each.verdict for each in found]


@pytest.mark.parametrize("name", ["logistic", "linear", "perceptron"])
def test_gradients_and_update_rules_are_proved(name):
    assert verdicts(GRADIENTS + UPDATES, name) == ["proved"] * 4


@pytest.mark.parametrize(
    ("name", "loss"), [("linear", "(y - yhat)^2"), ("logistic", "(y - yhat)^2/2")]
)
def test_the_same_gradients_are_refuted_for_other_errors(name, loss):
    assert verdicts(GRADIENTS, name, loss=loss) == ["refuted"] * 2


def test_sgd_by_row_gives_the_published_losses_and_accuracies(shared_data):
    table = np.loadtxt(shared_data / "udacity/data.csv", delimiter=",")
    expected = json.loads((shared_data / "udacity/expected.json").read_text())
    x, y, logistic = table[:, :2], table[:, 2], derive.build("logistic")
    start = {"w": np.random.RandomState(44).normal(scale=2**-0.5, size=2), "b": 0}
    options = {"learning_rate": 0.01, "epochs": 100, "batch_size": 1, "shuffle": False}
    history = logistic.fit(x, y, method="sgd", start=start, **options).history
    assert len(expected["published"]) == 10
    for line in expected["published"]:
        assert history.loss[line["epoch"]] == pytest.approx(
            line["train_loss"], abs=1e-12
        )
        classes = logistic.predict(history.params[line["epoch"]], x) > 0.5
        assert np.mean(classes == y) == line["accuracy"]


def test_the_line_has_its_cost_slope_and_minimum():
    line = derive.build("line")
    loss, gradient = line.loss_and_gradient({"theta": 4}, *LINE)
    assert (loss, gradient.theta) == pytest.approx((98, 70), rel=1e-15)
    fit = line.fit(*LINE)
    assert (fit.params.theta, fit.loss) == pytest.approx((47 / 38, 49 / 38), rel=1e-14)


def descent(trainer, rate, epochs, start=4):
    options = {"learning_rate": rate, "epochs": epochs, "start": {"theta": start}}
    return [p.theta for p in trainer.fit(*LINE, method="gd", **options).history.params]


def test_descent_takes_the_printed_steps():
    steps = [Fraction(33, 10), Fraction(2083, 750), Fraction(134273, 56250)]
    assert descent(derive.build("line"), 0.01, 3) == pytest.approx(steps, rel=1e-14)


def test_descent_is_monotone_then_oscillates_then_diverges():
    line = derive.build("line")
    below, above = (
        np.array(descent(line, 3 / 76 * k, 4)) - 47 / 38 for k in (0.9, 1.1)
    )
    assert (below > 0).all()
    assert list(np.sign(above)) == [-1, 1, -1, 1]
    with pytest.raises(line.FitError, match="epoch"):
        descent(line, 3 / 38 * 1.1, 500)


def test_half_the_error_has_not_converged_after_500_small_steps():
    half = derive.build(model="theta*x", loss="half_mse", params="theta")
    assert descent(half, 0.001, 500, 0)[-1] == pytest.approx(
        1.2347324378526449, rel=1e-13
    )
