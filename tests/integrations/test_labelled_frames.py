"""Labels and categories pass through the adapters as they do through `fit`."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.model_selection import cross_val_score

from derive.integrations.optimize import Objective
from derive.integrations.sklearn import Classifier, Regressor
from derive.integrations.trainers import trainer_for

INDEXED = {"model": "m[g] + c[h]*a", "loss": "mse", "params": "m[g],c[h]"}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    g, h = np.resize(["p", "q", "r"], 90), rng.integers(5, 7, 90)
    return pd.DataFrame({"a": rng.normal(size=90), "g": g, "h": h})


@pytest.fixture
def y(frame):
    return 2.0 * (frame.g == "q") + frame.h * frame.a


def test_an_estimator_indexes_parameters_by_columns_of_labels(frame, y):
    estimator = Regressor(**INDEXED).fit(frame, y)
    assert estimator.params_.m == pytest.approx([0, 2, 0], abs=1e-9)
    assert cross_val_score(estimator, frame, y, cv=3) == pytest.approx([1, 1, 1])
    placed = Regressor(**INDEXED, columns={"a": 0, "g": 1, "h": 2})
    assert placed.fit(frame.to_numpy(), y).params_.c == pytest.approx([5, 6])


def test_an_estimator_takes_text_and_categories_as_features(frame, y):
    x = frame.astype({"h": "category"})
    estimator = Regressor().fit(x, y)
    assert "w[h=6]" in str(estimator.fit_)
    wanted = trainer_for("linear").fit(x, y).predict(x[:2])
    assert estimator.predict(x[:2]) == pytest.approx(wanted)


def test_an_ordinal_classifier_gives_the_probability_of_each_class(frame):
    grades = np.digitize(frame.a + np.sin(np.arange(90)), [-0.5, 0.5]) * 10
    estimator = Classifier("ordinal").fit(frame[["a"]], grades)
    shares = estimator.predict_proba(frame[["a"]]).mean(axis=0)
    assert shares == pytest.approx(np.bincount(grades // 10) / 90, abs=0.02)
    assert list(estimator.predict(pd.DataFrame({"a": [-9, 0, 9]}))) == [0, 10, 20]


def test_an_objective_gives_parameters_that_know_their_labels(frame, y):
    trainer = trainer_for(None, **INDEXED)
    objective = Objective(trainer, **frame, y=y)
    params = objective.params(minimize(objective.fun_and_jac, objective.x0, jac=True).x)
    found = trainer.predict(params, g=["q"], h=[6], a=[1])
    assert found == pytest.approx([8], abs=1e-3)
