import json
import re

import numpy as np
import pytest

from derive.runtime import runtime

X, Y = [2, 3, 5], [1, 5, 6]


def by_hand(x, y, w, rate, epochs, batch=1, weight=None):
    weight = np.ones(len(y)) if weight is None else weight / weight.mean()
    w, b = np.array(w, float), 0.0
    for _ in range(epochs):
        for first in range(0, len(y), batch):
            rows = slice(first, first + batch)
            miss = (y[rows] - 1 / (1 + np.exp(-(x[rows] @ w + b)))) * weight[rows]
            w, b = w + rate * miss @ x[rows] / len(miss), b + rate * miss.mean()
    return w


def test_gd_takes_the_textbook_steps(build):
    fit = build("line").fit(
        X, Y, method="gd", learning_rate=0.01, epochs=3, start={"theta": 4}
    )
    steps = [params.theta for params in fit.history.params]
    assert steps == pytest.approx([33 / 10, 2083 / 750, 134273 / 56250], rel=1e-14)
    assert fit.history.loss[0] == pytest.approx((38 * 3.3**2 - 94 * 3.3 + 62) / 3)
    assert not fit.converged and fit.history.start.theta == 4


def test_sgd_reproduces_the_published_losses(build, shared_data):
    table = np.loadtxt(shared_data / "udacity/data.csv", delimiter=",")
    published = json.loads((shared_data / "udacity/expected.json").read_text())
    x, y = table[:, :2], table[:, 2]
    start = {"w": np.random.RandomState(44).normal(scale=2**-0.5, size=2), "b": 0}
    logistic = build("logistic")
    history = logistic.fit(
        x, y, method="sgd", learning_rate=0.01, epochs=100, shuffle=False, start=start
    ).history
    for line in published["published"]:
        epoch = line["epoch"]
        assert history.loss[epoch] == pytest.approx(line["train_loss"], abs=1e-12)
        right = (logistic.predict(history.params[epoch], x) > 0.5) == y
        assert right.mean() == line["accuracy"]


@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize("weighted", [False, True])
def test_sgd_is_the_plain_loop(build, overlapping, rng, batch, weighted):
    x, y = overlapping
    weight = rng.random(len(y)) if weighted else None
    fit = build("logistic").fit(
        x,
        y,
        method="sgd",
        learning_rate=0.05,
        epochs=3,
        batch_size=batch,
        shuffle=False,
        sample_weight=weight,
    )
    expected = by_hand(x, y, [0, 0, 0], 0.05, 3, batch, weight)
    np.testing.assert_allclose(fit.params.w, expected, rtol=1e-11)


def test_shuffling_is_seeded(build, overlapping):
    first, again, other = (
        build("logistic").fit(*overlapping, method="sgd", epochs=2, seed=seed).params
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    "options",
    [
        {"method": "gd"},
        {"method": "gd", "momentum": 0.9},
        {"method": "sgd", "epochs": 60},
        {"method": "sgd", "epochs": 60, "batch_size": 16, "momentum": 0.5},
        {"method": "adam"},
    ],
)
@pytest.mark.parametrize("extra", [{}, {"l1": 0.05, "l2": 0.1, "fixed": {"b": 0.3}}])
def test_descent_without_a_rate_nears_the_optimum(build, overlapping, options, extra):
    best = build("logistic").fit(*overlapping, **extra)
    fit = build("logistic").fit(*overlapping, **options, **extra)
    exact = options["method"] != "sgd"
    assert fit.objective == pytest.approx(best.objective, rel=1e-9 if exact else 1e-2)
    assert fit.converged == exact


def test_a_crawl_is_not_convergence(build):
    x, y = [650, 900, 1200, 1800], [150, 205, 260, 395]
    fit = build("linear").fit(x, y, method="gd", epochs=300)
    assert not fit.converged and (np.diff(fit.history.loss) <= 1e-9).all()
    with pytest.raises(runtime.FitError, match="not converged"):
        build("linear").fit(x, y, method="gd", epochs=300, tolerance=1e-9)


@pytest.mark.parametrize("method, rate", [("gd", 0.08), ("gd", 10.0), ("sgd", 1.0)])
def test_divergence_gives_the_epoch_and_a_rate_that_works(build, method, rate):
    line = build("line")
    with pytest.raises(runtime.FitError, match=r"diverged by epoch \d+") as caught:
        line.fit(X, Y, method=method, learning_rate=rate, epochs=50)
    assert np.isfinite(caught.value.fit.loss)
    safe = float(re.search(r"learning_rate=([^,]+),", str(caught.value))[1])
    assert line.fit(X, Y, method=method, learning_rate=safe, epochs=50).loss < 3


def test_oscillation_is_not_divergence(build):
    fit = build("line").fit(X, Y, method="gd", learning_rate=0.07, epochs=200)
    assert fit.converged and fit.params.theta == pytest.approx(47 / 38)


def test_gd_on_a_quadratic_matches_the_loop_over_all_rows(build, rng):
    x = rng.normal(size=(3000, 2))
    y, w, b, losses = x @ [1, 2] + 1e-5 * rng.normal(size=3000), np.zeros(2), 0, []
    for _ in range(60):
        miss = x @ w + b - y
        w, b = w - 0.3 * miss @ x / 3000, b - 0.3 * miss.mean()
        losses.append(np.mean((x @ w + b - y) ** 2) / 2)
    fit = build("linear").fit(x, y, method="gd", learning_rate=0.3, epochs=60)
    np.testing.assert_allclose(fit.history.loss, losses, rtol=1e-9)


def test_the_perceptron_learns_though_its_loss_starts_at_zero(build, overlapping):
    x = overlapping[0][abs(overlapping[0][:, 0] - 0.5) > 0.1]
    fit = build("perceptron").fit(x, x[:, 0] > 0.5)
    assert fit.method == "sgd" and fit.converged
    np.testing.assert_array_equal(fit.predict(x), x[:, 0] > 0.5)


def test_descent_stops_early_on_an_exact_fit(build, rng):
    x = rng.normal(size=(30, 2))
    fit = build("linear").fit(x, x @ [1.0, 2.1] + 2.1, method="gd")
    assert fit.converged and fit.iterations < 1000


def test_a_loss_that_blows_up_is_not_followed_until_it_overflows(build, rng):
    x = rng.normal(size=30)
    with pytest.raises(runtime.FitError, match=r"diverged by epoch \d;"):
        build("line").fit(x, 2 * x, method="gd", learning_rate=10, epochs=500)
