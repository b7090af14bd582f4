import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from derive import InputError
from derive.integrations.boosting import Objective

pytestmark = pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")

ROUNDS = 20
XGBOOST = {"max_depth": 3, "learning_rate": 0.3, "n_jobs": 1}
LIGHTGBM = {"num_leaves": 8, "learning_rate": 0.3, "n_jobs": 1, "verbose": -1}


# Each returns the margins, and the metric if the objective is ours.


def xgboost_native(objective, x, y, weight, start):
    data = xgboost.DMatrix(x, y, weight=weight, base_margin=np.full(len(y), start))
    if isinstance(objective, str):
        booster = xgboost.train({**XGBOOST, "objective": objective}, data, ROUNDS)
        return booster.predict(data, output_margin=True), None
    log = {}
    booster = xgboost.train(
        {**XGBOOST, "base_score": start},
        xgboost.DMatrix(x, y, weight=weight),
        ROUNDS,
        obj=objective,
        custom_metric=objective.xgboost_metric,
        evals=[(xgboost.DMatrix(x, y, weight=weight), "rows")],
        evals_result=log,
        verbose_eval=False,
    )
    return booster.predict(xgboost.DMatrix(x)), log["rows"]["loss"][-1]


def xgboost_sklearn(objective, x, y, weight, start):
    if isinstance(objective, str):
        return xgboost_native(objective, x, y, weight, start)
    model = xgboost.XGBRegressor(
        objective=objective,
        eval_metric=objective.xgboost_metric,
        base_score=start,
        n_estimators=ROUNDS,
        **XGBOOST,
    )
    model.fit(
        x,
        y,
        sample_weight=weight,
        eval_set=[(x, y)],
        sample_weight_eval_set=[weight],
        verbose=False,
    )
    log = model.evals_result()["validation_0"]
    return pickle.loads(pickle.dumps(model)).predict(x), log["xgboost_metric"][-1]


def lightgbm_native(objective, x, y, weight, start):
    data = lightgbm.Dataset(x, y, weight=weight, init_score=np.full(len(y), start))
    ours, log = not isinstance(objective, str), {}
    booster = lightgbm.train(
        {**LIGHTGBM, "objective": objective},
        data,
        ROUNDS,
        valid_sets=[data],
        feval=objective.lightgbm_metric if ours else None,
        callbacks=[lightgbm.record_evaluation(log)],
    )
    margin = booster.predict(x, raw_score=True) + start
    return margin, log["training"]["loss"][-1] if ours else None


def lightgbm_sklearn(objective, x, y, weight, start):
    if isinstance(objective, str):
        return lightgbm_native(objective, x, y, weight, start)
    model = lightgbm.LGBMRegressor(objective=objective, n_estimators=ROUNDS, **LIGHTGBM)
    model.fit(
        x,
        y,
        sample_weight=weight,
        init_score=np.full(len(y), start),
        eval_set=[(x, y)],
        eval_metric=objective.lightgbm_metric,
    )
    margin = pickle.loads(pickle.dumps(model)).predict(x) + start
    return margin, model.evals_result_["training"]["loss"][-1]


every_interface = pytest.mark.parametrize(
    "boost", [xgboost_native, xgboost_sklearn, lightgbm_native, lightgbm_sklearn]
)


@every_interface
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "spec, target, in_xgboost, in_lightgbm",
    [
        ("logistic", "flag", "binary:logistic", "binary"),
        ("linear", "number", "reg:squarederror", "regression"),
    ],
)
def test_reproduces_the_built_in_objective(
    rows, boost, weighted, spec, target, in_xgboost, in_lightgbm
):
    y, weight = getattr(rows, target), rows.weight if weighted else None
    objective = Objective(spec)
    start = objective.start(y, weight)
    built_in = in_xgboost if "xgboost" in boost.__name__ else in_lightgbm
    margin, metric = boost(objective, rows.x, y, weight, start)
    expected, _ = boost(built_in, rows.x, y, weight, start)
    assert margin == pytest.approx(expected, abs=1e-5)
    assert metric == pytest.approx(objective.loss(y, margin, weight), abs=1e-5)


@every_interface
def test_focal_loss_learns_from_where_it_curves_down(rows, boost):
    focal = Objective("focal")
    assert focal.derivatives([1], [-4])[1] < 0
    margin, loss = boost(focal, rows.x, rows.rare, None, -4.0)
    assert loss < focal.loss(rows.rare, focal.start(rows.rare)) / 2
    assert roc_auc_score(rows.rare, margin) > 0.97


@pytest.mark.parametrize("boost", [xgboost_native, lightgbm_native])
def test_a_loss_without_curvature_learns_its_quantile(rows, boost):
    pinball = Objective("quantile", q=0.8)
    start = pinball.start(rows.number)
    assert start == pytest.approx(np.quantile(rows.number, 0.8), abs=0.02)
    margin, loss = boost(pinball, rows.x, rows.number, None, start)
    assert np.mean(rows.number < margin) == pytest.approx(0.8, abs=0.03)
    assert loss < 0.7 * pinball.loss(rows.number, start)


@pytest.mark.parametrize("boost", [xgboost_native, lightgbm_native])
def test_learning_begins_with_most_rows_on_a_kink(rows, boost):
    hinge, y = Objective(loss="hinge"), 2 * rows.rare - 1
    start = hinge.start(y)
    assert start == pytest.approx(-1)
    _, loss = boost(hinge, rows.x, y, None, start)
    assert loss < 0.6 * hinge.loss(y, start)


def test_steps_without_curvature_follow_the_units_of_y(rows):
    pinball, zero = Objective("quantile"), np.zeros(len(rows.x))
    small, large = (np.divide(*pinball(rows.number * s, zero)) for s in (1, 2.0**20))
    assert large == pytest.approx(small * 2.0**20)


@pytest.mark.parametrize(
    "spec, keys",
    [
        ("logistic", {}),
        ("focal", {"alpha": 0.5, "gamma": 0}),
        (None, {"loss": "log(1 + exp(z)) - y*z"}),
        (None, {"loss": "k*(log(1 + exp(z)) - y*z)", "k": 0.5}),
        (None, {"model": "sigmoid(w @ x)", "loss": "bce", "params": "w"}),
        (None, {"model": "sigmoid(a*t + c)", "loss": "bce", "params": "a,c"}),
    ],
)
def test_the_margin_replaces_any_linear_predictor(spec, keys):
    y, z = np.array([0, 1, 1, 0.0]), np.array([-30, -2, 0.5, 30])
    factor = 0.5 if keys.keys() & {"alpha", "k"} else 1
    slope, curvature = Objective(spec, **keys).derivatives(y, z)
    assert slope == pytest.approx(factor * (expit(z) - y), rel=1e-12, abs=0)
    assert curvature == pytest.approx(factor * expit(z) * expit(-z), rel=1e-12, abs=0)


def test_a_formula_is_checked_at_the_constants_given():
    tweedie = "yhat^(2 - p)/(2 - p) - y*yhat^(1 - p)/(1 - p)"  # undefined at p = 1
    objective = Objective(model="exp(z)", loss=tweedie, p=np.float32(1.5))
    y, z = np.array([0.0, 3.0]), np.array([0.4, -1.0])
    slope, _ = objective.derivatives(y, z)
    assert slope == pytest.approx(np.exp(z / 2) - y * np.exp(-z / 2))


def test_derivatives_are_by_the_margin_that_predict_takes():
    halved = Objective(model="exp(-(w @ x + b)/2)", loss="poisson", params="w,b")
    y, z = np.array([0.0, 3.0]), np.array([0.4, -1.0])
    assert halved.predict(z) == pytest.approx(np.exp(-z / 2))
    slope, curvature = halved.derivatives(y, z)
    assert slope == pytest.approx((y - np.exp(-z / 2)) / 2)
    assert curvature == pytest.approx(np.exp(-z / 2) / 4)


def test_start_is_the_best_constant(rows, generated_logistic):
    mean = np.average(rows.flag, weights=rows.weight)
    logistic = Objective(generated_logistic)
    assert logistic.start(rows.flag, rows.weight) == pytest.approx(logit(mean))
    counts = rows.count * 1e6
    assert Objective("poisson").start(counts) == pytest.approx(np.log(counts.mean()))
    assert Objective(loss="poisson").start(counts) == pytest.approx(counts.mean())
    with pytest.raises(InputError, match="one class"):
        logistic.start(np.zeros(5))


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"model": "a*exp(z)", "loss": "mse", "params": "a,z"}, "one number a row"),
        ({"model": "w @ x + b + t", "loss": "mse", "params": "w,b"}, r"margin \(t\)"),
        ({"loss": "(z - y)^2/sigma"}, r"margin \(sigma\)"),
    ],
)
def test_a_loss_of_more_than_the_margin_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Objective(**keys)


def test_what_a_booster_would_swallow_is_refused():
    with pytest.raises(InputError, match="no finite derivatives in row 1"):
        Objective("poisson")([1.0, 1.0], [0.0, 100.0])
    with pytest.raises(ValueError, match="y is -1 in row 0"):
        Objective("logistic")([-1.0, 1.0], [0.0, 0.0])
    with pytest.raises(InputError, match="gama is no constant"):
        Objective("focal", gama=1)
    with pytest.raises(InputError, match="p is no constant"):
        Objective(loss="(z - y)^2", p=2)
    with pytest.raises(InputError, match="one output or two classes"):
        Objective("linear")([0.0, 1.0], np.zeros((2, 3)))


def test_lightgbm_stops_early_on_our_loss(rows):
    objective, y = Objective("logistic"), rows.flag
    start = objective.start(y)
    model = lightgbm.LGBMRegressor(objective=objective, metric="None", **LIGHTGBM)
    model.fit(
        rows.x[:1000],
        y[:1000],
        init_score=np.full(1000, start),
        eval_set=[(rows.x[1000:], y[1000:])],
        eval_init_score=[np.full(500, start)],
        eval_metric=objective.lightgbm_metric,
        callbacks=[lightgbm.early_stopping(5, verbose=False)],
    )
    losses = model.evals_result_["valid_0"]["loss"]
    assert 5 < model.best_iteration_ == np.argmin(losses) + 1 == len(losses) - 5


@pytest.mark.parametrize("native", [True, False])
def test_xgboost_stops_early_at_any_scale(rows, native):
    objective = Objective("linear")

    def best_round(y):
        fitted, held = (rows.x[:1000], y[:1000]), (rows.x[1000:], y[1000:])
        options = {**XGBOOST, "base_score": objective.start(y)}
        if native:
            return xgboost.train(
                options,
                xgboost.DMatrix(*fitted),
                99,
                evals=[(xgboost.DMatrix(*held), "held")],
                obj=objective,
                custom_metric=objective.xgboost_metric,
                early_stopping_rounds=5,
                verbose_eval=False,
            ).best_iteration
        options |= {"eval_metric": objective.xgboost_metric, "objective": objective}
        model = xgboost.XGBRegressor(early_stopping_rounds=5, **options)
        return model.fit(*fitted, eval_set=[held], verbose=False).best_iteration

    assert best_round(rows.number / 1024) == best_round(rows.number) > 5


@pytest.mark.parametrize("model", ["u[g]", "w @ x + u[g]", "b + u[g]"])
def test_the_margin_replaces_an_indexed_predictor_too(rows, model):
    params = ",".join(p for p in ("w", "b", "u[g]") if p in model)
    objective = Objective(model=f"exp({model})", loss="poisson", params=params)
    margin = rows.x[:, 0]
    expected = Objective("poisson").derivatives(rows.count, margin)
    np.testing.assert_allclose(objective.derivatives(rows.count, margin), expected)
