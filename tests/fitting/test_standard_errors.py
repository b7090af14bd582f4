import numpy as np
import pytest
from scipy.optimize import curve_fit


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
