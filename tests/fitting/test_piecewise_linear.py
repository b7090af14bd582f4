"""Piecewise linear losses on many rows reach their exact minimum, in few passes."""

import numpy as np
import pytest
from scipy import optimize, sparse

ROWS = 2500


def least_pinball(design, y, above, below, weight):
    """Solve the dual linear programme."""
    limits = np.c_[-below * weight, above * weight]
    dual = optimize.linprog(-y, A_eq=design.T, b_eq=0 * design[0], bounds=limits)
    return -dual.fun / weight.sum()


def features(kind, rng):
    x = rng.standard_t(1.5 if kind == "leverage" else 30, (ROWS, 4))
    if kind == "rare":
        x[:, 3] = np.arange(ROWS) % 1001 == 7
    if kind in ("redundant", "sparse"):
        x = np.c_[x, np.eye(4)[rng.integers(4, size=ROWS)]]
    return x


@pytest.mark.parametrize("q", [0.5, 0.97])
@pytest.mark.parametrize(
    "kind", ["weighted", "leverage", "rare", "redundant", "sparse"]
)
def test_a_quantile_of_many_rows_is_exact(build, rng, kind, q):
    x = features(kind, rng)
    y = x[:, 0] + rng.standard_t(2, ROWS)
    weight = rng.poisson(1.0, ROWS) * 1.0 if kind == "weighted" else np.ones(ROWS)
    given = sparse.csr_array(x) if kind == "sparse" else x
    fit = build("quantile").fit(given, y, q=q, sample_weight=weight)
    best = least_pinball(np.c_[x, np.ones(ROWS)], y, q, 1 - q, weight)
    assert fit.loss == pytest.approx(best, rel=1e-9)
    assert abs(fit.params.w).max() < 100
    assert [each.method for each in fit.attempts] == ["Newton on rounded kinks"]


def test_a_hinge_on_many_rows_is_exact(build, rng):
    x = rng.normal(size=(ROWS, 4))
    y, ones = np.sign(x[:, 0] + rng.normal(size=ROWS)), np.ones(ROWS)
    fit = build(model="w @ x", loss="max(0, 1 - y*yhat)", params="w").fit(x, y)
    best = least_pinball(x * y[:, None], ones, 1, 0, ones)
    assert fit.loss == pytest.approx(best, rel=1e-9)
    assert fit.passes < 30
    assert fit.history.loss[-1] == pytest.approx(fit.loss)


def test_a_callback_does_not_change_the_way(build, rng):
    x = rng.normal(size=(ROWS, 2))
    y, seen = x[:, 0] + rng.normal(size=ROWS), []
    watched = build("quantile").fit(x, y, callback=seen.append)
    assert watched.params == build("quantile").fit(x, y).params
    assert len(seen) == watched.iterations > 0


def test_a_hinge_with_more_features_than_rows_ends(build, rng):
    x, y = rng.normal(size=(30, 1100)), rng.choice([-1.0, 1.0], 30)
    hinge = build(model="w @ x", loss="max(0, 1 - y*yhat)", params="w")
    fit = hinge.fit(x, y, l2=0.01)
    # Every row rests on its margin, so this is the shortest w that puts it there.
    w = np.linalg.lstsq(x, y)[0]
    assert fit.objective == pytest.approx(0.01 * (w @ w) / 2, rel=1e-4)
    assert fit.passes < 3000
