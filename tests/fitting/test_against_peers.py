import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import datasets, linear_model


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_softmax_with_l2_agrees_with_scikit_learn(build, name):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    fit = build("softmax").fit(x, y, l2=1 / len(y))
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    peer.fit(x, y)
    np.testing.assert_allclose(fit.params.W, peer.coef_, atol=1e-6)
    np.testing.assert_allclose(fit.predict(x), peer.predict_proba(x), atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
def test_logistic_with_l2_agrees_with_scikit_learn_in_raw_units(build, method):
    x, y = datasets.load_breast_cancer(return_X_y=True)
    fit = build("logistic").fit(x, y, l2=1 / len(y), method=method)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12)
    np.testing.assert_allclose(fit.params.w, peer.fit(x, y).coef_[0], atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "lbfgs"])
@pytest.mark.parametrize("share", [1.0, 0.9])
def test_l1_gives_the_exact_zeros_of_the_elastic_net(build, method, share):
    x, y = datasets.load_diabetes(return_X_y=True)
    fit = build("linear").fit(x, y, l1=share / 2, l2=(1 - share) / 2, method=method)
    peer = linear_model.ElasticNet(0.5, l1_ratio=share, tol=1e-14).fit(x, y)
    np.testing.assert_allclose(fit.params.w, peer.coef_, rtol=1e-7)
    assert (fit.params.w == 0).any()


@pytest.mark.parametrize("columns", [80, 1200])
def test_lasso_with_more_features_than_rows(build, rng, columns):
    x = rng.normal(size=(40, columns))
    y = x[:, :3].sum(axis=1) + rng.normal(size=40) / 2
    fit = build("linear").fit(x, y, l1=0.1)
    peer = linear_model.Lasso(0.1, tol=1e-14, max_iter=100_000).fit(x, y)
    np.testing.assert_allclose(fit.params.w, peer.coef_, atol=1e-4)
    np.testing.assert_array_equal(fit.params.w == 0, peer.coef_ == 0)


def test_logistic_with_l1_meets_the_optimality_conditions(build):
    x, y = datasets.load_breast_cancer(return_X_y=True)
    logistic, l1 = build("logistic"), 1 / len(y)
    params = logistic.fit(x, y, l1=l1).params
    slope, used = logistic.gradient(params, x, y).w, params.w != 0
    np.testing.assert_allclose(slope[used], -l1 * np.sign(params.w[used]), rtol=1e-6)
    assert (~used).any() and (abs(slope[~used]) <= l1).all()


def test_bounds_agree_with_non_negative_least_squares(build, rng):
    x, y = rng.normal(size=(50, 8)), rng.normal(size=50)
    fit = build("linear").fit(x, y, bounds={"w": (0, None)}, fixed={"b": 0})
    np.testing.assert_allclose(fit.params.w, optimize.nnls(x, y)[0], rtol=1e-9)


def least_pinball(design, y, above, below):
    rows, columns = design.shape
    cost = np.r_[np.zeros(columns), np.full(rows, above), np.full(rows, below)] / rows
    equal = sparse.hstack([design, sparse.eye(rows), -sparse.eye(rows)])
    limits = [(None, None)] * columns + [(0, None)] * 2 * rows
    return optimize.linprog(cost, A_eq=equal, b_eq=y, bounds=limits).fun


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
@pytest.mark.parametrize("tied", [False, True])
def test_pinball_loss_reaches_the_linear_programme(build, rng, unit, tied):
    x = rng.normal(size=(150, 3))
    y = x[:, 0] + rng.standard_cauchy(150)
    x, y = (x.round(), y.round()) if tied else (x, y)
    fit = build("quantile").fit(x * [1, 1e4, 1e-4] + 7, y * unit, q=0.8)
    best = least_pinball(np.c_[x, np.ones(150)], y, 0.8, 0.2)
    assert fit.loss / unit == pytest.approx(best, rel=1e-9)


def test_hinge_loss_reaches_the_linear_programme(build, overlapping):
    x, y = overlapping[0][:, 0], 2 * overlapping[1] - 1
    hinge = build(model="w*x + b", loss="max(0, 1 - y*yhat)", params="w,b")
    best = least_pinball(np.c_[x * y, y], np.ones(len(y)), 1, 0)
    assert hinge.fit(x, y).loss == pytest.approx(best, rel=1e-9)
    assert hinge.fit(x, np.sign(x)).loss == 0


def test_network_learns_xor(build):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    fit = build("mlp").fit(x, y, l2=1e-3)
    assert fit.predict(x).argmax(axis=1).tolist() == y
    assert build("mlp").fit(x, y, l2=1e-3).params == fit.params
    assert build("mlp").fit(x, y, l2=1e-3, seed=1).params != fit.params


def test_network_reads_held_out_digits(build, rng):
    x, y = datasets.load_digits(return_X_y=True)
    train, test = np.split(rng.permutation(len(y)), [1347])
    fit = build("mlp").fit(x[train], y[train], l2=1e-2)
    assert np.mean(fit.predict(x[test]).argmax(axis=1) == y[test]) >= 0.95
