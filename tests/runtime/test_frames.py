"""pandas data is matched by name and by index, or refused."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import derive


@pytest.fixture(scope="module")
def linear():
    return derive.build("linear")


@pytest.fixture
def frame(rng):
    rank = pd.Categorical(np.arange(60) % 3 + 1)
    sex = rng.choice(["m", "f"], 60)
    return pd.DataFrame({"gpa": rng.normal(size=60), "sex": sex, "rank": rank})


@pytest.fixture
def y(frame):
    return 2 * frame.gpa + (frame.sex == "m") - 5 * (frame["rank"] == 2) + 3


def test_text_and_categories_of_integers_are_categorical(linear, frame, y):
    fit = linear.fit(frame, y)
    assert fit.params.w == approx([2, 1, -5, 0], abs=1e-9)
    assert all(f"w[{name}]" in str(fit) for name in ("gpa", "sex=m", "rank=2"))


def test_entries_are_read_by_name(linear, frame, y):
    params = pickle.loads(pickle.dumps(linear.fit(frame, y).params))
    assert params["w[rank=2]"] == approx(-5)
    assert list(params.entries()) == [
        "w[gpa]",
        "w[sex=m]",
        "w[rank=2]",
        "w[rank=3]",
        "b",
    ]


@pytest.mark.parametrize("heading", ["sex", "rank"])
def test_a_series_of_categories_is_one_categorical_feature(linear, frame, y, heading):
    means = y.groupby(frame[heading], observed=True).transform("mean")
    assert linear.fit(frame[heading], y).predict(frame[heading][:1]) == approx(
        means[:1]
    )


def test_only_a_prediction_ignores_further_columns(linear, frame, y):
    fit, wider = linear.fit(frame, y), frame.assign(age=frame.gpa**2)
    assert fit.predict(wider) == approx(y)
    with pytest.raises(ValueError, match="that the parameters do not: age"):
        linear.fit(wider, y, start=fit.params)


def test_the_first_category_is_the_reference(linear, frame, y):
    frame["rank"] = frame["rank"].cat.reorder_categories([2, 1, 3])
    assert linear.fit(frame, y).params.w == approx([2, 1, 5, 5])


@pytest.mark.parametrize("columns", [["gpa", "sex", "rank"], ["gpa", "twice"]])
def test_columns_are_matched_by_name(linear, frame, y, columns):
    x = frame.assign(twice=frame.gpa**2)[columns]
    fit, turned = linear.fit(x, y), x[columns[::-1]]
    wanted = fit.predict(x)
    assert pickle.loads(pickle.dumps(fit)).predict(turned) == approx(wanted)
    assert linear.predict(fit.params, turned) == approx(wanted)
    assert linear.loss(fit.params, turned, y) == approx(fit.loss)
    assert fit.predict(turned.iloc[7]) == approx(wanted[7:8])
    with pytest.raises(ValueError, match="lacks the fitted columns gpa"):
        fit.predict(x.rename(columns={"gpa": "GPA"}))


def test_many_categories_are_written_out_only_a_block_at_a_time(linear, rng):
    town, rows = np.arange(200_000) % 200, 200_000
    x = pd.DataFrame({"a": rng.normal(size=rows), "town": pd.Categorical(town)})
    params = {"w": np.arange(200.0), "b": 0.0}
    tracemalloc.start()
    gradient = linear.gradient(params, x, town + 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert gradient.w[1:] == approx(np.full(199, gradient.b / 200)) and gradient.b < 0
    assert peak < 8 * rows * 200 / 5


def test_an_unseen_category_is_named(linear, frame, y):
    with pytest.raises(ValueError, match="'sex' has the label 'x' in row 0"):
        linear.fit(frame, y).predict(frame.assign(sex="x"))


def test_indexes_in_another_order_are_refused(linear, frame, y):
    with pytest.raises(ValueError, match="different indexes"):
        linear.fit(frame, y.sort_values())
    with pytest.raises(ValueError, match="sample_weight and x have different"):
        linear.fit(frame, y, sample_weight=y.abs().sort_values())


def test_entries_are_fixed_bounded_and_started_by_name(linear, frame, y):
    fit = linear.fit(
        frame,
        y,
        fixed={"w[rank=3]": 0.25},
        bounds={"w[gpa]": (None, 1.5)},
        start={"w[sex=m]": 1},
    )
    assert fit.params.w[[0, 3]] == approx([1.5, 0.25])
    assert fit.at_bounds == ("w[gpa]",)
    with pytest.raises(ValueError, match=r"w\[rank=1\].*rank=2, rank=3"):
        linear.fit(frame, y, fixed={"w[rank=1]": 0})


def test_a_redundant_feature_is_named(linear, frame, y):
    fit = linear.fit(frame.assign(again=frame.gpa), y + np.arange(60) % 7)
    assert fit.redundant == ("w[gpa]", "w[again]")


def test_a_column_that_names_the_rows_is_refused(linear, frame, y):
    with pytest.raises(ValueError, match="'name' only names the rows"):
        linear.fit(frame.assign(name=[f"p{row}" for row in range(60)]), y)


@pytest.mark.parametrize("name", ["filled", "self", "columns", "mask"])
def test_a_column_may_have_any_name(linear, frame, name):
    x = pd.DataFrame({name: frame.gpa})
    assert linear.fit(x, 2 * frame.gpa).predict(x) == approx(2 * frame.gpa)


def test_data_may_be_named_self():
    fit = derive.build(model="a*self", loss="mse", params="a").fit(self=[1], y=[2])
    assert fit.predict(self=[3]) == approx([6])


@pytest.mark.parametrize("time", [pd.NaT, np.datetime64("NaT")], ids=["pd", "np"])
def test_a_missing_time_is_no_number(linear, time):
    with pytest.raises(ValueError, match=r"NaT.* in row 1"):
        linear.fit(np.array([1.0, time, 3.0], object), [1, 2, 3])


def test_unpacking_a_gradient_does_not_give_its_names(linear):
    gradient = linear.gradient({"w": [1.0], "b": 0.0}, [[1.0]], [0.0])
    with pytest.raises(TypeError, match=r"w, b = params\.values"):
        _dw, _db = gradient
    assert list(gradient) == ["w", "b"]
