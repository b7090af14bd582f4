"""Trainers on the data of pandas and SciPy, and on memory maps."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from derive.integrations.trainers import trainer_for

TARGETS = {"linear": "number", "logistic": "flag", "softmax": "label"}


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix]
)
@pytest.mark.parametrize("spec", TARGETS)
@pytest.mark.parametrize("options", [{}, {"l1": 0.01}, {"method": "lbfgs", "l2": 0.01}])
def test_sparse_fit_equals_the_dense_fit(rows, kind, spec, options):
    trainer, y = trainer_for(spec), getattr(rows, TARGETS[spec])
    x = rows.x * (abs(rows.x) > 0.8)
    dense = trainer.fit(x, y, sample_weight=rows.weight, **options)
    fit = trainer.fit(kind(x), y, sample_weight=rows.weight, **options)
    assert fit.objective == pytest.approx(dense.objective, abs=1e-10)
    assert fit.loss == pytest.approx(dense.loss, abs=1e-8)
    assert fit.predict(kind(x)) == pytest.approx(dense.predict(x), abs=1e-5)


def test_wide_sparse_matrix_is_never_made_dense():
    random, count = np.random.default_rng(0), 10_000
    places = np.repeat(np.arange(count), 10), random.integers(count, size=10 * count)
    x = sparse.csr_array((random.normal(size=10 * count), places), shape=(count, count))
    y = random.random(count) < expit(x @ random.normal(size=count))
    logistic = trainer_for("logistic")
    fit, peak = peak_bytes(lambda: logistic.fit(x, y, l2=1 / count))
    assert peak < 8 * count**2 / 20
    peer = LogisticRegression(solver="newton-cg", tol=1e-10).fit(x, y)
    assert fit.params.w == pytest.approx(peer.coef_[0], abs=1e-4)


def test_memory_map_is_fitted_without_being_loaded(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(300_000, 20)).astype(np.float32)
    y = (random.random(len(x)) < expit(x[:, 0])).astype(np.int8)
    mapped = []
    for name, array in (("x.npy", x), ("y.npy", y)):
        np.save(tmp_path / name, array)
        mapped.append(np.load(tmp_path / name, mmap_mode="r"))
    logistic = trainer_for("logistic")
    fit, peak = peak_bytes(lambda: logistic.fit(*mapped))
    assert peak < x.nbytes
    assert fit.loss == pytest.approx(logistic.fit(x.astype(float), y).loss, abs=1e-10)


@pytest.mark.parametrize("dtype", ["float64", "Float64", "float64[pyarrow]"])
def test_frames_equal_arrays(rows, dtype):
    softmax = trainer_for("softmax")
    frame = pd.DataFrame(rows.x, columns=list("abcd")).astype(dtype)
    labels = pd.Series(rows.label, dtype="category")
    fit = softmax.fit(frame, labels, sample_weight=pd.Series(rows.weight, dtype=dtype))
    expected = softmax.fit(rows.x, rows.label, sample_weight=rows.weight)
    assert fit.loss == pytest.approx(expected.loss, abs=1e-12)
    assert fit.classes == ("ant", "bee", "cat")
    assert fit.predict(frame[list("dcba")]) == pytest.approx(fit.predict(rows.x))
    frame.loc[7, "c"] = None
    with pytest.raises(ValueError, match="row 7, column 'c'"):
        softmax.fit(frame, labels)


def test_no_library_is_imported_before_it_is_needed(generated_logistic):
    script = """
import sys
from off_the_path import logistic
logistic.fit([0.0, 1, 2, 3], [0, 1, 0, 1])
assert not {"scipy", "pandas"} & set(sys.modules)
from derive.integrations import boosting, dask, optimize
assert not {"pandas", "sklearn", "xgboost", "lightgbm", "dask"} & set(sys.modules)
"""
    project = Path(generated_logistic.__file__).parents[1]
    subprocess.run([sys.executable, "-c", script], cwd=project, check=True, timeout=120)
