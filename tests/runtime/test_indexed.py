"""Parameters that a column of labels indexes, as in `Vm[state]`."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import derive
from derive.templates._runtime.data import labels

LEVELS, ROWS = 5, 60
MODELS = {
    "a[g]*x/(K + x)": "a[g],K",
    "a[g] + c[h]*x + K*x^2": "a[g],c[h],K",
    "r[g] - r[h] + r[g]*log(x)": "r[team]",
    "P[g] @ Q[h] + a[g]": "P[g,2],Q[h,2],a[g]",
    "w @ v + a[g] + c[h]": "w[features],a[g],c[h]",
    "where(x > 1, a[g]/x, exp(a[h]))": "a[team]",
}


def flat(params):
    return np.concatenate([np.ravel(value) for value in params.values()])


@pytest.fixture(scope="module")
def michaelis():
    return derive.build(model="a[g]*x/(K + x)", loss="mse", params="a[g],K")


@pytest.fixture
def kinetics(rng):
    g, x = np.resize(["wild", "mutant", "treated"], 30), rng.uniform(0.1, 3, 30)
    top = pd.Series({"wild": 3.0, "mutant": 1.0, "treated": 2.0})[g].to_numpy()
    return {"g": g, "x": x, "y": top * x / (0.5 + x)}


@pytest.mark.parametrize("formula", MODELS)
def test_a_gather_equals_the_product_with_one_hot_rows(formula, rng, monkeypatch):
    trainer = derive.build(model=formula, loss="mse", params=MODELS[formula])
    model, g = trainer._MODEL, np.arange(ROWS) % LEVELS
    data = {"g": g, "h": rng.permutation(g), "x": rng.uniform(0.2, 2, ROWS)}
    data |= {"v": rng.normal(size=(ROWS, LEVELS)), "y": rng.normal(size=ROWS)}
    data = {column.name: data[column.name] for column in model.data}
    params = {
        p.name: rng.uniform(1, 2, [n if n == 2 else LEVELS for n in p.shape])
        for p in model.parameters
    }

    def readings(**changes):
        given = data | changes | {"sample_weight": np.arange(ROWS) / 9}
        loss, gradient = trainer.loss_and_gradient(params, **given)
        inputs = {k: v for k, v in (data | changes).items() if k != "y"}
        parts = trainer.hessian(params, **given), trainer.predict(params, **inputs)
        return np.concatenate([[loss], flat(gradient), *parts], axis=None)

    dense = readings(**{k: np.eye(LEVELS)[data[k]] for k in "gh" if k in data})
    assert readings() == pytest.approx(dense)
    monkeypatch.setattr(labels, "DENSE_LEVELS", 1)
    assert readings() == pytest.approx(dense)
    assert all(column.sparse for column in model.data if column.one_hot)
    if "v" in data:
        assert readings(v=sparse.csr_array(data["v"])) == pytest.approx(dense)


def test_nothing_of_size_rows_by_levels_is_made(michaelis, rng):
    g, x = np.arange(200_000) % 100_000, rng.uniform(0.1, 3, 200_000)
    tracemalloc.start()
    gradient = michaelis.gradient({"a": np.ones(100_000), "K": 1.0}, g=g, x=x, y=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    share = x / (1 + x)
    assert gradient.a == pytest.approx(np.bincount(g, 2 * (share - x) * share) / len(x))
    assert peak < 40 * x.nbytes


def test_a_factor_with_no_value_in_a_branch_not_taken_adds_nothing():
    formula = "where(x > 0, a[g]*log(x), 0) + c[g]*sqrt(x^2)"
    trainer = derive.build(model=formula, loss="mse", params="a[g],c[g]")
    g, x = np.arange(120) % 40, np.repeat([-1.0, 0.0, np.e], 40)
    gradient = trainer.gradient(
        {"a": np.ones(40), "c": np.zeros(40)}, g=g, x=x, y=0 * x
    )
    assert gradient.a == pytest.approx(np.full(40, 2 / 120))


def test_estimates_follow_the_sorted_labels_and_bear_their_names(michaelis, kinetics):
    fit = michaelis.fit(**kinetics)
    assert fit.params.a == pytest.approx([1, 2, 3])
    assert "a[mutant]" in str(fit) and "a[0]" not in str(fit)
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        assert each.predict(g=["wild"], x=[0.5]) == pytest.approx([1.5])
        assert each.predict(g="treated", x=[0.5, 1.5]) == pytest.approx([1, 1.5])


@pytest.mark.parametrize(
    ("target", "options"),
    [("numba", {}), ("numpy", {"method": "sgd", "batch_size": 8, "epochs": 150})],
)
def test_many_levels_are_fitted_on_numba_and_by_descent(target, options):
    trainer = derive.build(model="m[g]", loss="mse", params="m[g]", target=target)
    g = np.arange(80) % 40
    fit = trainer.fit(g=g, y=g / 40, **options)
    assert fit.params.m == pytest.approx(np.arange(40) / 40, abs=0.01)


def test_an_unseen_label_is_named(michaelis, kinetics):
    fit = michaelis.fit(**kinetics)
    with pytest.raises(ValueError, match="label 'feral' in row 1"):
        michaelis.predict(fit.params, g=["wild", "feral"], x=[1, 1])


def test_values_may_be_given_by_label(michaelis, kinetics):
    by_label = {"wild": 3, "treated": 2, "mutant": 1}
    for a in (by_label, pd.Series(by_label)):
        assert michaelis.loss({"a": a, "K": 0.5}, **kinetics) == pytest.approx(0)
    with pytest.raises(ValueError, match=r"lacks a value for a\[mutant\]"):
        michaelis.loss({"a": {"wild": 3, "treated": 2}, "K": 0.5}, **kinetics)


@pytest.mark.parametrize(
    "bad", [None, np.nan, pd.NA, pd.NaT], ids=["None", "NaN", "NA", "NaT"]
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_missing_label_is_refused(michaelis, dtype, bad):
    g = pd.Series(["a", "b", bad], dtype=dtype)
    with pytest.raises(ValueError, match="g is missing in row 2"):
        michaelis.fit(g=g, x=[1, 2, 3], y=[1, 2, 3])


def test_columns_along_one_axis_share_their_labels():
    trainer = derive.build(model="r[home] - r[away]", loss="mse", params="r[team]")
    fit = trainer.fit(home=["b", "c"], away=["a", "b"], y=[1, 2])
    assert np.diff(fit.params.r) == pytest.approx([1, 2])
    assert fit.predict(home=["a"], away=["c"]) == pytest.approx([-3])


def test_each_one_hot_input_has_its_own_labels(rng):
    trainer = derive.build(
        {
            "model": "a @ g + c @ h",
            "loss": "mse",
            "parameters": {"a": {"shape": ["m"]}, "c": {"shape": ["n"]}},
            "data": {
                "g": {"shape": ["m"], "one_hot": True},
                "h": {"shape": ["n"], "one_hot": True},
            },
        }
    )
    rows = np.arange(12)
    for g, h in (
        (rows % 3, rows % 2),
        (np.resize([*"pqr"], 12), np.resize([*"uv"], 12)),
    ):
        params = trainer.fit(g, h, rng.normal(size=12)).params
        assert (len(params.a), len(params.c)) == (3, 2)


@pytest.mark.parametrize(
    ("claim", "holds"),
    [
        ("dE/dK = -2*(yhat - y)*a[g]*x/(K + x)^2", True),
        ("dE/da[g] = 2*(yhat - y)*x/(K + x)", True),
        ("dE/da[g] = 2*(yhat - y)*a[g]*x/(K + x)", False),
    ],
)
def test_a_claim_may_index_a_parameter(claim, holds):
    spec = {"model": "a[g]*x/(K + x)", "loss": "mse", "params": "a[g],K"}
    (verdict,) = derive.verify(**spec, claim=[claim]).claims
    assert verdict.verdict == ("proved" if holds else "refuted")
