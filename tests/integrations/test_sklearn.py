import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from derive import InputError
from derive.integrations.sklearn import Classifier, Regressor
from derive.integrations.trainers import trainer_for

RATE = {"model": "exposure*exp(w @ x + b)", "loss": "poisson", "params": "w,b"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("default::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        Regressor(),
        Regressor("poisson"),
        Regressor("huber", delta=2.0),
        Classifier(),
        Classifier("logistic"),
        Classifier("focal", gamma=1.0),
    ],
    ids=repr,
)
def test_passes_check_estimator(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] == "failed"
    }
    assert not failed
    assert sum(r["status"] == "passed" for r in results) > 50


@pytest.mark.parametrize("spec, target", [("logistic", "flag"), ("softmax", "label")])
def test_classifier_agrees_with_logistic_regression(rows, spec, target):
    y = getattr(rows, target)
    ours = Classifier(spec, l2=1 / rows.weight.sum()).fit(rows.x, y, rows.weight)
    theirs = linear_model.LogisticRegression(tol=1e-10).fit(rows.x, y, rows.weight)
    assert ours.predict_proba(rows.x) == pytest.approx(
        theirs.predict_proba(rows.x), abs=1e-6
    )
    assert np.ravel(ours.coef_) == pytest.approx(theirs.coef_.ravel(), abs=1e-5)
    assert (ours.predict(rows.x) == theirs.predict(rows.x)).all()


def test_regressor_agrees_with_linear_regression(rows):
    ours = Regressor().fit(sparse.csc_array(rows.x), rows.number)
    theirs = linear_model.LinearRegression().fit(rows.x, rows.number)
    assert ours.coef_ == pytest.approx(theirs.coef_)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)


def test_grid_search_tunes_a_constant_in_two_processes(rows):
    y = rows.number + 200 * (np.arange(len(rows.x)) % 10 == 0)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Regressor("huber")),
        {"regressor__delta": [1000.0, 1.0]},
        scoring="neg_median_absolute_error",
        cv=2,
        n_jobs=2,
        error_score="raise",
    ).fit(rows.x, y)
    assert search.best_params_ == {"regressor__delta": 1.0}
    assert search.best_estimator_[-1].fit_.constants == {"delta": 1.0}


def test_generated_module_reaches_processes_that_cannot_import_it(
    rows, generated_logistic
):
    search = GridSearchCV(
        Classifier(generated_logistic),
        {"l2": [100.0, 0.0]},
        scoring="neg_log_loss",
        cv=2,
        n_jobs=2,
        error_score="raise",
    ).fit(rows.x, rows.flag)
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    expected = generated_logistic.fit(rows.x, rows.flag).predict(rows.x)
    assert restored.predict_proba(rows.x)[:, 1] == pytest.approx(expected)


def test_a_fitted_estimator_outlives_its_spec_file(rows, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('model = "sigmoid(w @ x + b)"\nloss = "mse"\nparams = "w,b"')
    fitted = Classifier(path).fit(rows.x, rows.flag)
    expected, saved = fitted.predict_proba(rows.x), pickle.dumps(fitted)
    path.unlink()
    assert (pickle.loads(saved).predict_proba(rows.x) == expected).all()
    refitted = fitted.set_params(spec="softmax").fit(rows.x, rows.label)
    assert refitted.predict_proba(rows.x).shape == (len(rows.x), 3)


def test_a_spec_is_built_once_whatever_its_constants():
    assert trainer_for("huber") is trainer_for("huber")
    first = Regressor("huber", delta=3.0)
    assert clone(first).set_params(delta=4.0).get_params()["delta"] == 4.0
    assert first.get_params()["delta"] == 3.0


def test_inputs_are_found_by_heading_or_placed(rows):
    exposure = 1 + rows.weight
    frame = pd.DataFrame(rows.x, columns=list("abcd"))
    frame.insert(1, "exposure", exposure)
    expected = trainer_for(RATE).fit(x=rows.x, exposure=exposure, y=rows.count)
    by_heading = Regressor(**RATE).fit(frame, rows.count)
    placed = Regressor(RATE, columns={"exposure": 1}).fit(frame.to_numpy(), rows.count)
    for fitted in (by_heading, placed):
        assert fitted.params_.w == pytest.approx(expected.params.w)
    assert by_heading.predict(frame) == pytest.approx(
        expected.predict(x=rows.x, exposure=exposure)
    )
    with pytest.raises(InputError, match="frame with those headings"):
        Regressor(RATE).fit(frame.to_numpy(), rows.count)


def test_scores_are_not_passed_off_as_probabilities(rows):
    labels = np.where(rows.flag, "yes", "no")
    machine = Classifier(model="w @ x + b", loss="squared_hinge", params="w,b")
    machine.fit(rows.x, labels)
    assert not hasattr(machine, "predict_proba")
    positive = machine.decision_function(rows.x) > 0
    assert (positive == (machine.predict(rows.x) == "yes")).all()
    assert machine.score(rows.x, labels) > 0.7


def test_separable_classes_warn_and_get_the_usual_penalty(rows):
    y = rows.x[:, 0] > 0
    with pytest.warns(ConvergenceWarning, match="(?s)separable.*C=1"):
        fitted = Classifier("logistic").fit(rows.x, y)
    peer = linear_model.LogisticRegression(tol=1e-10).fit(rows.x, y)
    assert fitted.coef_ == pytest.approx(peer.coef_[0], abs=1e-4)
    with pytest.warns(ConvergenceWarning, match="separable"):
        unpenalised = Classifier("logistic", l2=0).fit(rows.x, y)
    assert not unpenalised.fit_.converged


def test_a_descent_that_diverges_raises(rows):
    with pytest.raises(RuntimeError, match="iverged"):
        Regressor(method="gd", learning_rate=50.0).fit(rows.x, rows.number)


@pytest.mark.parametrize(
    "estimator, message",
    [
        (Regressor("huber", detla=1.0), "detla is neither an option"),
        (Classifier("linear"), "how classes are coded"),
        (Regressor("line"), "x is one number a row"),
        (Regressor(columns={"x": ["age"]}), "no column 'age'"),
        (Regressor(columns={"t": 0}), "the inputs are x"),
    ],
)
def test_misuse_is_named(rows, estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(rows.x, rows.flag)


def test_a_keyword_is_an_attribute_like_any_argument(rows):
    expected = Classifier("focal", gamma=5.0).fit(rows.x, rows.flag).coef_
    for estimator in (Classifier("focal", gamma=1.0), Classifier("focal")):
        estimator.gamma = 5.0
        assert estimator.gamma == estimator.get_params()["gamma"] == 5.0
        assert clone(estimator).fit(rows.x, rows.flag).coef_ == pytest.approx(expected)
    with pytest.raises(AttributeError, match="fit_"):
        Classifier().coef_  # noqa: B018


@pytest.mark.parametrize("estimator", [Regressor(), Regressor("linear")], ids=repr)
def test_a_grid_may_run_over_losses(rows, estimator):
    y = rows.number + 200 * (np.arange(len(rows.x)) % 10 == 0)
    grid, scoring = {"loss": ["mse", "log_cosh"]}, "neg_median_absolute_error"
    search = GridSearchCV(estimator, grid, scoring=scoring, cv=2, error_score="raise")
    assert search.fit(rows.x, y).best_params_ == {"loss": "log_cosh"}


def test_a_column_of_labels_indexes_a_parameter(rows):
    frame = pd.DataFrame({"a": rows.x[:, 0], "kind": rows.label, "b": rows.x[:, 1]})
    ours = Regressor(model="w @ x + u[kind]", loss="mse", params="w,u[kind]")
    dummies = pd.get_dummies(frame)
    peer = linear_model.LinearRegression(fit_intercept=False).fit(dummies, rows.number)
    ours.fit(frame, rows.number)
    assert [*ours.params_.w, *ours.params_.u] == pytest.approx(peer.coef_)
    assert ours.predict(frame[:1]) == pytest.approx(peer.predict(dummies[:1]))
