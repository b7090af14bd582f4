"""What the first release stored, in `released/`, opens and predicts as it did then."""

import copy
import dataclasses
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import derive
from derive import workbench
from derive.emit.loading import unpickled
from derive.emit.stamp import stamped

RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "predictions.json").read_text("utf-8"))
ROWS = np.genfromtxt(
    RELEASED / "rows.csv", delimiter=",", names=True, dtype=None, encoding="utf-8"
)
FEATURES = np.column_stack([ROWS[name] for name in "pqr"])


def opened(name):
    return pickle.loads((RELEASED / name).read_bytes())


def assert_as_released(name, found):
    np.testing.assert_allclose(found, EXPECTED[name], rtol=1e-12)


@pytest.mark.parametrize("name", [n for n in EXPECTED if n.endswith(".json")])
def test_a_saved_fit_predicts(name):
    found = workbench.predict(RELEASED / name, RELEASED / "rows.csv")
    assert_as_released(name, found.yhat)


@pytest.mark.parametrize("name", ["decay", "names"])
def test_a_spec_fits(name):
    fit = derive.build(RELEASED / f"{name}.toml").fit(ROWS["t"], ROWS["level"])
    expected = EXPECTED[f"{name}.fit.json"]
    np.testing.assert_allclose(fit.predict(ROWS["t"]), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "method", "data"),
    [
        ("fit.pickle", "predict", ROWS["t"]),
        ("classifier.pickle", "predict_proba", FEATURES),
        ("regressor.pickle", "predict", FEATURES),
        ("objective.pickle", "predict", ROWS["p"]),
    ],
)
def test_a_pickle_predicts_and_can_be_pickled_again(name, method, data):
    stored = opened(name)
    for each in (stored, pickle.loads(pickle.dumps(stored)), copy.deepcopy(stored)):
        assert_as_released(name, getattr(each, method)(data))


@pytest.mark.parametrize("name", ["fit", "classifier", "regressor"])
def test_a_pickled_fit_is_whole(name):
    stored = opened(f"{name}.pickle")
    fit = getattr(stored, "fit_", stored)
    for record in (fit, fit.history):
        for field in dataclasses.fields(record):
            assert hasattr(record, field.name), field.name
    assert fit.converged
    assert fit.message in repr(fit)
    assert fit.history.params[-1] == fit.params
    assert fit.history.start.keys() == fit.params.keys()
    assert fit.history.loss[-1] == pytest.approx(fit.loss)


def test_a_pickled_estimator_fits_again():
    classifier = opened("classifier.pickle").fit(FEATURES, ROWS["three"])
    expected = EXPECTED["classifier.pickle"]
    np.testing.assert_allclose(classifier.predict_proba(FEATURES), expected, atol=1e-5)


def test_a_pickled_objective_serves_a_booster():
    from derive.integrations.boosting import Objective

    rows = (ROWS["two"] == "yes") * 1.0, ROWS["p"]
    np.testing.assert_allclose(
        opened("objective.pickle")(*rows),
        Objective("focal", gamma=1.5)(*rows),
        rtol=1e-12,
    )


def test_a_pickle_of_any_other_version_is_made_anew_from_its_spec():
    trainer = derive.build(RELEASED / "decay.toml")
    _, (name, source, _) = trainer.__reduce__()
    other = stamped(f"from ._runtime import withdrawn\n{source}")
    assert unpickled(name, other, "another digest") is trainer


def test_generate_brings_a_folder_up_to_date_and_its_pickles_still_open(tmp_path):
    shutil.unpack_archive(RELEASED / "folder.tar.xz", tmp_path, filter="data")
    derive.generate("line", out=tmp_path / "trainers")
    derive.generate("line", out=tmp_path / "fresh")
    old, fresh = (
        {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.py")}
        for folder in (tmp_path / "trainers/_runtime", tmp_path / "fresh/_runtime")
    )
    assert old == fresh
    script = f"""
import pickle
from trainers import typed
fit = pickle.load(open("folder_fit.pickle", "rb"))
assert fit.message in repr(fit) and fit.stderr.k > 0
assert round(typed.fit([0, 1, 2], [1, 3, 5]).params.a, 9) == 2
print(fit.predict({ROWS["t"].tolist()}).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    np.testing.assert_allclose(json.loads(printed), EXPECTED["fit.pickle"], rtol=1e-6)
