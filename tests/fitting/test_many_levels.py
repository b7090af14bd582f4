"""Fits with too many levels or columns for the Hessian to be formed."""

import numpy as np
import pytest
from scipy import sparse

import derive
from derive.templates._runtime.certificate import certify
from derive.templates._runtime.data import blocks

LEVELS, ROWS = 60, 3000


@pytest.mark.parametrize(
    ("formula", "loss"),
    [
        ("w @ x + a[g] + c[h]", "mse"),
        ("exp(w @ x + a[g] + c[h])", "poisson"),
        ("exp(w @ x + a[g]) + c[h]", "mse"),
    ],
)
def test_eliminating_levels_gives_the_dense_fit(formula, loss, rng, monkeypatch):
    trainer = derive.build(model=formula, loss=loss, params="w,a[g],c[h]")
    g, h = np.arange(ROWS) % LEVELS, rng.integers(5, size=ROWS)
    inputs = {"g": g, "h": h, "x": rng.normal(size=(ROWS, 2))}
    y = rng.poisson(np.exp(inputs["x"] @ [0.5, -0.2] + 1 + g / LEVELS) + h)
    weight = rng.integers(4, size=ROWS)
    dense = trainer.fit(**inputs, y=y, sample_weight=weight)
    monkeypatch.setattr(certify, "FEW", 0)
    monkeypatch.setattr(blocks.Table, "_step", lambda *_, **__: ROWS // 4)
    fit = trainer.fit(**inputs, y=y, sample_weight=weight)
    assert fit.attempts[-1].method == "Newton-CG" != dense.attempts[-1].method
    assert fit.redundant == dense.redundant
    np.testing.assert_allclose(
        trainer.predict(fit.params, **inputs),
        trainer.predict(dense.params, **inputs),
        atol=1e-4,
    )


def test_a_level_with_no_events_is_named_among_many(rng):
    trainer = derive.build(model="exp(w*x + a[g])", loss="poisson", params="w,a[g]")
    g, x = np.arange(ROWS * 4) % 400, rng.normal(size=ROWS * 4)
    with pytest.raises(trainer.FitError, match=r"no minimum.*a\[7\]"):
        trainer.fit(g=g, x=x, y=rng.poisson(np.exp(x / 2 + 1)) * (g != 7))


def test_a_weak_penalty_does_not_hide_a_wide_saddle(rng):
    trainer = derive.build(model="(w @ x)^2", loss="mse", params="w[features]")
    x = sparse.random_array((2000, 400), density=0.02, rng=rng, format="csr")
    y = (x @ rng.normal(size=400)) ** 2
    start = {"w": np.zeros(400)}
    assert trainer.fit(x, y, l2=1e-3, start=start).loss < np.mean(y**2) / 2
