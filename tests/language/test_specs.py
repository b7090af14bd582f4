"""From a file or keywords to a problem."""

import pytest
import sympy

from derive.errors import InputError
from derive.language import builtin_names, load, problem_of

LINE = 'model = "a*x"\nloss = "mse"\n[parameters]\na = {}\n'


def names(variables):
    return [each.name for each in variables]


@pytest.mark.parametrize("name", builtin_names())
def test_built_in_specs_read(name):
    problem = problem_of(load(name))
    assert problem.name == name
    assert problem.data[-1].name == "y"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_gives_its_name_to_the_model(tmp_path, encoding):
    path = tmp_path / "slope.toml"
    path.write_text(LINE, encoding)
    assert load(path).name == load(str(path)).name == "slope"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"model = ", "slope.toml: Invalid value"),
        (LINE.encode("utf-16"), "saved as UTF-8"),
        (b"#" * 300_000, "200000 bytes at most"),
        (b"a = " + b"[" * 50_000, "slope.toml"),
    ],
    ids=["syntax", "encoding", "size", "depth"],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    path = tmp_path / "slope.toml"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_missing_file_lists_the_built_ins():
    with pytest.raises(InputError, match="neither a file nor a built-in.*logistic"):
        load("logistik")


def test_keywords_replace_the_keys_of_a_source():
    assert load("line", loss="mae").table["loss"] == "mae"
    assert load("line").table["loss"] == "mse"


def test_undeclared_names_are_columns_after_the_declared_and_before_y():
    problem = problem_of(
        load(
            model="exposure*exp(a*x)",
            loss="(y - yhat)^2/spread",
            parameters="a",
            data={"y": {}, "x": {}},
        )
    )
    assert names(problem.data) == ["x", "exposure", "spread", "y"]
    assert [column.declared for column in problem.data] == [True, False, False, True]
    assert names(problem.inputs) == ["x", "exposure"]


def test_a_model_may_have_no_input():
    problem = problem_of(load(model="mu", loss="mse", parameters="mu"))
    assert (names(problem.data), problem.inputs) == (["y"], ())


def test_a_named_loss_brings_its_range_and_likelihood():
    keys = {"model": "sigmoid(a*x)", "parameters": "a"}
    problem = problem_of(load(loss="cross_entropy", **keys))
    y = problem.data[-1].symbol
    assert (y.low, y.high, problem.likelihood) == (0, 1, True)
    assert not problem_of(load(loss="mse", **keys)).likelihood


def test_cross_entropy_of_a_vector_takes_a_one_hot_target():
    listed = "W[classes,features], b[classes]"
    spec = load(model="softmax(W @ x + b)", loss="cross_entropy", parameters=listed)
    x, y = problem_of(spec).data
    assert (x.symbol.axes, y.symbol.axes) == (("features",), ("classes",))
    assert y.one_hot


@pytest.mark.parametrize(
    ("keys", "axes"),
    [
        ({"model": "w @ x + b"}, ("features",)),
        ({"model": "w·x + b"}, ("features",)),
        ({"model": "w.T @ x + b"}, ("features",)),
        ({"model": "np.dot(x, w) + b"}, ("features",)),
        ({"model": "w @ log(x) + b"}, ("features",)),
        ({"model": "z + b", "define": {"z": "w @ x"}}, ("features",)),
        ({"model": "w @ x + b", "data": {"x": {"shape": ["d"]}}}, ("d",)),
        ({"model": "w·x/(b + x)"}, ()),
        ({"model": "w·c + b·pi*x", "constants": {"c": 2}}, ()),
    ],
)
def test_a_listed_parameter_is_a_vector_where_a_product_needs_one(keys, axes):
    problem = problem_of(load(loss="mse", parameters="w, b", **keys))
    assert [p.symbol.axes for p in problem.parameters] == [axes, ()]


def test_a_named_number_of_sympy_is_not_data():
    model = sympy.EulerGamma * sympy.Symbol("a")
    assert load(model=model, loss="mse", params="a").table["model"].startswith("0.577")


def test_a_list_is_not_a_spec():
    with pytest.raises(InputError, match="a name, a path or a dict"):
        load(["line"])


def test_steps_may_come_before_and_after_the_prediction():
    define = {"z": "a*x", "r": "yhat - y"}
    problem = problem_of(load(model="z + 1", loss="r^2", parameters="a", define=define))
    assert [step.symbol.name for step in problem.steps] == ["z", "yhat", "r", "E"]
    a, x, y = (problem.symbols[name] for name in "axy")
    assert problem.error.inlined == (a * x + 1 - y) ** 2


@pytest.mark.parametrize(
    ("model", "axes"),
    [
        ("W @ x", ("k",)),
        ("W.T @ (W @ x)", ("n",)),
        ("W @ W.T @ (W @ x)", ("k",)),
        ("outer(W @ x, x)", ("k", "n")),
        ("W*x", ("k", "n")),
        ("sum(W*x)", ()),
        ("logsumexp(W @ x)", ()),
        ("softmax(W @ x)", ("k",)),
    ],
)
def test_shapes_follow_numpy(model, axes):
    spec = load(
        model=model,
        loss="mse",
        parameters={"W": {"shape": ["k", "n"]}},
        data={"x": {"shape": ["n"]}},
    )
    assert problem_of(spec).yhat.symbol.axes == axes
