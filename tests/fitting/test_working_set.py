import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

from derive.templates._runtime.certificate.certify import certify
from derive.templates._runtime.data.inputs import read
from derive.templates._runtime.derivatives.objective import Objective
from derive.templates._runtime.derivatives.region import region_of

ALONE = ["Newton on a working set"]


@pytest.fixture
def wide(rng):
    """Many more features than rows, correlated, of which ten matter."""
    x = rng.normal(size=(60, 1200))
    x[:, 1:] += 0.5 * x[:, :-1]
    return x, x[:, ::120] @ rng.normal(size=10) + rng.normal(size=60) + 3


def assert_same_weights(fit, weights, atol=1e-7):
    assert [attempt.method for attempt in fit.attempts] == ALONE
    np.testing.assert_allclose(fit.params.w, weights, atol=atol)
    np.testing.assert_array_equal(fit.params.w == 0, weights == 0)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("l1", "l2"), [(100, 0), (0.5, 0), (0.03, 0), (0.1, 0.3)])
def test_a_wide_elastic_net_agrees_with_scikit_learn(build, wide, form, l1, l2):
    x, y = wide
    peer = linear_model.ElasticNet(
        l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-13, max_iter=10**5
    )
    fit = build("linear").fit(form(x), y, l1=l1, l2=l2)
    assert_same_weights(fit, peer.fit(x, y).coef_)


def test_row_weights_and_bounds_hold_on_a_working_set(build, wide, rng):
    x, y = wide
    weight = rng.integers(0, 3, len(y))
    peer = linear_model.Lasso(0.3, positive=True, tol=1e-13, max_iter=10**5)
    fit = build("linear").fit(
        x, y, l1=0.3, sample_weight=weight, bounds={"w": (0, None)}
    )
    assert_same_weights(fit, peer.fit(x, y, sample_weight=weight).coef_)


@pytest.mark.parametrize("name", ["logistic", "poisson", "softmax"])
def test_a_wide_likelihood_meets_the_conditions_for_a_minimum(build, wide, name):
    x, y = wide
    y = np.digitize(y, [3] if name == "logistic" else [2, 4])
    trainer = build(name)
    fit = trainer.fit(x, y, l1=0.05)
    weights = fit.params.W if name == "softmax" else fit.params.w
    target = np.eye(3)[y] if name == "softmax" else y
    slope = (fit.predict(x) - target).T @ x / len(y)
    used = weights != 0
    assert [attempt.method for attempt in fit.attempts] == ALONE
    assert 0 < used.sum() < 100
    np.testing.assert_allclose(slope[used], -0.05 * np.sign(weights[used]), atol=1e-7)
    assert abs(slope[~used]).max() <= 0.05


def test_many_copies_of_the_features_change_no_prediction(build, wide):
    x, y = wide[0][:, ::120], wide[1]
    copies = np.tile(x, 300)
    fit, plain = (build("linear").fit(each, y, l1=0.1) for each in (copies, x))
    assert fit.iterations < 10
    np.testing.assert_allclose(fit.predict(copies), plain.predict(x), atol=1e-6)


def test_a_formula_may_read_the_number_of_features(build, wide):
    x, y = wide
    averaged = build(model="w @ x + 100*mean(w) + b", loss="half_mse", params="w,b")
    fit = averaged.fit(x, y, l1=0.5)
    shifted = build("linear").fit(x + 100 / 1200, y, l1=0.5)
    np.testing.assert_allclose(fit.predict(x), shifted.predict(x + 1 / 12), atol=1e-5)


def test_a_missing_value_is_found_in_a_feature_that_is_never_chosen(build, wide):
    x, y = wide
    x[7, 901] = np.nan
    with pytest.raises(ValueError, match="NaN in row 7, column 901"):
        build("linear").fit(x, y, l1=100)


def test_the_minimum_without_a_needed_feature_is_refused(build, wide):
    x, y = wide
    trainer = build("linear")
    best = trainer.fit(x, y, l1=0.5).params
    without = x * (np.arange(1200) != abs(best.w).argmax())
    other = trainer.fit(without, y, l1=0.5).params
    problem = read(trainer._MODEL, (x, y), ())
    region = region_of(problem.layout, None, {}, 0.5)
    objective = Objective(problem.layout, problem.rows, (), region)
    with np.errstate(all="ignore"):
        verdicts = [certify(objective, np.r_[p.w, p.b]) for p in (best, other)]
    assert [verdict.converged for verdict in verdicts] == [True, False]
