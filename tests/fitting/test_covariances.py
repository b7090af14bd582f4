"""Fits whose formulas invert matrices, against their closed forms."""

import numpy as np
import pytest

from derive import build, summary

FACTOR = np.array([[2, 0, 0], [0.5, 1, 0], [-1, 0.3, 0.5]])
X = np.random.default_rng(0).normal(size=(300, 3)) @ FACTOR.T + [1, 2, 3]
SAMPLE = np.cov(X.T, bias=True)
GAUSSIAN = {
    "loss": "logdet(S)/2 + (x - mu) @ solve(S, x - mu)/2",
    "params": "mu[n], S[n,n] symmetric",
    "given": "x[n]",
    "likelihood": True,
}


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_gaussian_is_fitted_by_the_sample_covariance(target):
    if target == "numba":
        pytest.importorskip("numba")
    fit = build(GAUSSIAN, target=target).fit(x=X)
    assert fit.params.mu == pytest.approx(X.mean(axis=0))
    assert pytest.approx(SAMPLE) == fit.params.S
    assert not fit.redundant


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_the_units_of_a_gaussian_do_not_matter(unit):
    fit = build(GAUSSIAN).fit(x=X * unit)
    assert fit.params.S / unit**2 == pytest.approx(SAMPLE, rel=1e-5)


def test_the_errors_of_a_covariance_are_those_of_wishart():
    fit = build(GAUSSIAN).fit(x=X, stderr=True)
    variances = SAMPLE**2 + np.outer(SAMPLE.diagonal(), SAMPLE.diagonal())
    assert pytest.approx(np.sqrt(variances / len(X)), rel=1e-5) == fit.stderr.S


def test_a_gaussian_may_be_typed_as_its_density():
    model = "exp(-(x - mu) @ inv(S) @ (x - mu)/2)/sqrt(det(2*pi*S))"
    fit = build(GAUSSIAN, model=model, loss="-log(yhat)").fit(x=X)
    assert pytest.approx(SAMPLE) == fit.params.S


def test_a_gaussian_may_be_fitted_by_a_factor_of_its_covariance():
    loss = "logdet(L @ L.T)/2 + norm(solve(L, x - mu))^2/2"
    factor = build(GAUSSIAN, loss=loss, params="mu[n], L[n,n]").fit(x=X).params.L
    assert factor @ factor.T == pytest.approx(SAMPLE)


def test_a_covariance_with_two_negative_eigenvalues_has_no_loss():
    params = {"mu": np.zeros(3), "S": np.diag([1.0, -1.0, -1.0])}
    assert np.isnan(build(GAUSSIAN).loss(params, x=X))


def test_each_row_may_bring_its_own_covariance():
    random = np.random.default_rng(1)
    roots = random.normal(size=(len(X), 3, 3))
    noise = roots @ roots.swapaxes(1, 2) + np.eye(3)
    spec = {"loss": "(x - mu) @ solve(C, x - mu)", "params": "mu[n]"}
    fit = build(spec, given="x[n], C[n,n]").fit(x=X, C=noise)
    weights = np.linalg.inv(noise)
    mean = np.linalg.solve(weights.sum(0), np.einsum("rij,rj->i", weights, X))
    assert fit.params.mu == pytest.approx(mean)


def test_fixing_an_entry_of_a_covariance_fixes_its_mirror_image():
    fixed = {"S[0, 1]": 0.0, "S[2, 0]": 0.0}
    found = build(GAUSSIAN).fit(x=X, fixed=fixed).params.S
    assert found == pytest.approx(SAMPLE * [[1, 0, 0], [0, 1, 1], [0, 1, 1]])


def test_a_covariance_that_is_not_declared_symmetric_is_refused_with_the_remedy():
    with pytest.raises(Exception, match="declare it symmetric"):
        build(GAUSSIAN, params="mu[n], S[n,n]").fit(x=X)


def test_at_the_end_of_a_profile_interval_the_loss_has_risen_by_the_quantile():
    gaussian = build(GAUSSIAN)
    fit = gaussian.fit(x=X)
    table = summary(fit, x=X, interval="profile").table
    [row] = (row for row in table if row["name"] == "S[1, 0]")
    for end in (row["low"], row["high"]):
        held = gaussian.fit(x=X, start={"S[0, 0]": 4}, fixed={"S[0, 1]": end})
        assert 2 * len(X) * (held.loss - fit.loss) == pytest.approx(3.8415, rel=1e-3)
