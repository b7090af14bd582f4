"""Eliminating the levels of a label gives the same fit as forming the Hessian."""

import numpy as np
import pytest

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
