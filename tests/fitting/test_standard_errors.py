import sys

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import derive
from benchmarks.coverage import CASES, simulate
from derive.runtime import runtime

UNCERTAINTY = "derive.templates._runtime.uncertainty"


def test_squared_errors_match_curve_fit_with_weights_as_precisions(decay, decaying):
    t, y = decaying
    weight = 1 + t
    fit = decay.fit(t, y, sample_weight=weight, stderr=True)
    _, expected = curve_fit(
        lambda t, a, k, c: a * np.exp(-k * t) + c,
        t,
        y,
        list(fit.params.values()),
        sigma=weight**-0.5,
    )
    np.testing.assert_allclose(fit.covariance, expected, rtol=1e-5)
    assert "RSS" in fit.stderr_kind and "precisions" in fit.stderr_kind


def test_a_likelihood_uses_the_inverse_hessian_with_weights_as_counts(
    build, overlapping
):
    logistic, twice = build("logistic"), np.full(200, 2)
    fit = logistic.fit(*overlapping, sample_weight=twice, stderr=True)
    expected = np.linalg.inv(400 * logistic.hessian(fit.params, *overlapping))
    np.testing.assert_allclose(fit.covariance, expected, rtol=1e-9)
    assert "inverse Hessian" in fit.stderr_kind and "counts" in fit.stderr_kind


def test_other_smooth_losses_use_the_sandwich(build, rng):
    x, weight = rng.normal(size=(100, 2)), rng.random(100)
    y = x[:, 0] + rng.standard_t(3, 100)
    fit = build("huber").fit(x, y, sample_weight=weight, stderr=True)
    design, residual = np.c_[x, np.ones(100)], fit.predict(x) - y
    bread = np.linalg.inv(design.T * (weight * (abs(residual) < 1)) @ design)
    meat = design.T * (weight * residual.clip(-1, 1)) ** 2 @ design
    np.testing.assert_allclose(fit.covariance, bread @ meat @ bread, rtol=1e-8)
    assert "sandwich" in fit.stderr_kind


@pytest.mark.parametrize(
    "name, options, why",
    [
        ("linear", {"l1": 0.01}, "l1"),
        ("logistic", {"method": "gd", "epochs": 1}, "not at a minimum"),
    ],
)
def test_no_figure_is_given_where_none_is_right(build, overlapping, name, options, why):
    fit = build(name).fit(*overlapping, stderr=True, **options)
    assert np.isnan(fit.covariance).all() and why in fit.stderr_kind


def test_a_parameter_on_a_bound_has_no_figure_and_the_table_says_so(decay, decaying):
    fit = decay.fit(*decaying, bounds={"c": (2, None)}, stderr=True)
    assert np.isnan(fit.stderr.c)
    lines = {line.split()[0]: line.split()[1:] for line in str(fit).splitlines()}
    assert lines["c"] == ["2", "-", "on", "a", "bound"]
    assert list(map(float, lines["k"])) == pytest.approx([fit.params.k, fit.stderr.k])


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("huber", 1e4),
        ("huber, own scale", 1e-6),
        ("quantile 0.9", 1e6),
        ("softmax, l2", 1),
        ("linear, l2", 1),
        ("gamma", 1),
        ("tweedie", 1e3),
        ("cluster", 1),
    ],
)
def test_standard_errors_match_the_spread_of_refits(name, unit):
    # Sixty refits measure a spread to 9%. The benchmark runs enough to hold 20%.
    ratios, _ = simulate(CASES[name], unit, rows=200, refits=60)
    assert ratios.size and ratios == pytest.approx(1, abs=0.35)


def test_rows_that_the_formula_weighs_by_zero_do_not_count(build, rng):
    x, v = rng.normal(size=(30, 2)), np.arange(30) % 2
    y = x[:, 0] + rng.normal(size=30)
    inside = build(model="w @ x + b", loss="(v*(y - yhat))^2", params="w,b")
    expected = build("linear").fit(x, y, sample_weight=v, stderr=True).covariance
    np.testing.assert_allclose(inside.fit(x, y, v=v, stderr=True).covariance, expected)


def test_no_hessian_is_formed_for_errors_that_a_wide_softmax_cannot_have(
    build, rng, monkeypatch
):
    x, y = rng.normal(size=(400, 2)), np.arange(400) % 40
    fit = build("softmax").fit(x, y)
    for method in ("mean", "taylor"):
        monkeypatch.delattr(runtime.Objective, method)
    assert "no parameter by itself" in derive.summary(fit, x, y).stderr_kind


@pytest.mark.parametrize(
    ("loss", "options"),
    [
        ("mse", {}),
        ("mse", {"stderr": "robust", "fixed": {"a[3]": 0.0}}),
        ("mse", {"l2": 0.01}),
        ("gamma", {}),
        ("mse", {"cluster": np.arange(900) // 12}),
    ],
)
def test_errors_level_by_level_are_those_of_the_whole_hessian(
    build, rng, monkeypatch, loss, options
):
    g, h, (t, x) = (
        np.arange(900) % 70,
        rng.integers(3, size=900),
        rng.normal(size=(2, 900)),
    )
    y = np.exp(g / 70 + 0.2 * t + 0.3 * x) * rng.gamma(9, 1 / 9, 900)
    model = "exp(a[g] + s[g]*t + w*x + c[h]*x^2)"
    trainer = build(model=model, loss=loss, params="a[g],s[g],w,c[h]")
    given = {
        "g": g,
        "h": h,
        "t": t,
        "x": x,
        "y": y,
        "sample_weight": 1 + rng.random(900),
    }
    whole = trainer.fit(**given, **{"stderr": True, **options})
    covariance, levels = (
        sys.modules[f"{UNCERTAINTY}.{n}"] for n in ("covariance", "levels")
    )
    monkeypatch.setattr(covariance, "FEW", 0)
    monkeypatch.delattr(covariance, "Dense")
    for largest in (4000, 10)["cluster" in options :]:
        for module in (covariance, levels):
            monkeypatch.setattr(module, "LARGEST_COVARIANCE", largest)
        fit = trainer.fit(**given, **{"stderr": True, **options})
        for name in ("w", "c") if "cluster" in options else fit.stderr:
            np.testing.assert_allclose(fit.stderr[name], whole.stderr[name], rtol=1e-6)
        if largest == 4000:
            np.testing.assert_allclose(fit.covariance, whole.covariance, atol=1e-9)
    assert fit.covariance is None


def test_levels_within_clusters_cost_no_degrees_of_freedom(build, rng):
    g, (x, noise) = np.arange(120) // 2, rng.normal(size=(2, 120))
    y = g + 2 * x + noise
    trainer = build(model="a[g] + w*x", loss="mse", params="a[g],w")
    fit = trainer.fit(g=g, x=x, y=y, cluster=g, stderr=True)
    dx, dy = x[::2] - x[1::2], y[::2] - y[1::2]  # Differences take the levels out.
    plain = np.linalg.norm(dx * (dy - fit.params.w * dx)) / (dx @ dx)
    assert fit.stderr.w == pytest.approx(plain * np.sqrt(60 / 59 * 119 / 118))
    assert np.isnan(fit.stderr.a).all()


@pytest.mark.parametrize("option", ["sigma", "cluster"])
def test_a_series_in_another_order_is_not_paired_by_position(build, rng, option):
    rows = pd.DataFrame(rng.uniform(1, 2, size=(9, 3)), columns=["a", "y", option])
    with pytest.raises(ValueError, match="different indexes"):
        build("linear").fit(rows[["a"]], rows.y, **{option: rows[option][::-1]})
