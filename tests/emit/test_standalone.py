"""`generate --standalone`: one file, which trains with NumPy alone."""

import runpy
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from typer.testing import CliRunner

import derive
from derive.check import check_module
from derive.cli import app
from derive.driver import trainer_of
from derive.language import builtin_names, load, problem_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 2))
SCORE = X @ [1.0, -0.5] + RANDOM.logistic(size=60)
CLASSES = np.digitize(SCORE, [-1, 1])
GROUPS = np.array(["treated", "control", "other"])[np.arange(60) % 3]


@cache
def built_in(name):
    return trainer_of(load(name), "standalone")


def standalone(**keys):
    spec = load(**keys)
    module = trainer_of(spec, "standalone")
    assert [c for c in check_module(problem_of(spec), module) if not c.ok] == []
    return module


@pytest.mark.parametrize("name", builtin_names())
def test_a_built_in_passes_the_checks(name):
    checks = check_module(problem_of(load(name)), built_in(name))
    assert [check for check in checks if not check.ok] == []


def test_logistic_regression_is_one_short_file_that_needs_only_numpy(tmp_path):
    arguments = ["generate", "logistic", "--standalone", "--out", str(tmp_path)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    [path] = tmp_path.iterdir()
    lines = path.read_text("utf-8").splitlines()
    assert (path.name, len(lines) < 100) == ("logistic.py", True)
    assert [line for line in lines if "import" in line] == [
        "from typing import Any",
        "import numpy as np",
    ]
    assert 'w -= learning_rate * dE["w"]' in map(str.strip, lines)
    params = runpy.run_path(path)["train"]([[0], [1]], [0, 1], 1, epochs=1)
    assert params == {"w": [0.25], "b": 0}


def test_the_built_ins_pass_ruff_and_strict_mypy(tmp_path):
    pytest.importorskip("mypy")
    for name in builtin_names():
        (tmp_path / f"{name}.py").write_text(built_in(name)._recipe[1], "utf-8")
    for command in ("ruff check --isolated", "ruff format --check", "mypy --strict"):
        arguments = [sys.executable, "-m", *command.split(), "."]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_check_and_verify_read_the_file(tmp_path):
    derive.generate("line", out=tmp_path, standalone=True)
    path = tmp_path / "line.py"
    assert derive.generate("line", out=tmp_path, check=True).changed == ()
    assert derive.verify(path).ok
    path.write_text(path.read_text("utf-8").replace(": 2 * (", ": 3 * ("), "utf-8")
    assert not derive.verify("line", out=tmp_path).ok
    stale = derive.generate("line", out=tmp_path, standalone=True, check=True)
    assert stale.changed == (path,)


def test_it_stands_beside_full_trainers(tmp_path):
    derive.generate("line", out=tmp_path, standalone=True)
    before = (tmp_path / "line.py").read_bytes()
    derive.generate("linear", out=tmp_path)
    assert (tmp_path / "line.py").read_bytes() == before
    derive.generate("line", out=tmp_path, target="numpy")
    assert "def fit(" in (tmp_path / "line.py").read_text("utf-8")
    with pytest.raises(derive.InputError, match="only NumPy"):
        derive.generate("line", out=tmp_path, standalone=True, target="numba")


@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("logistic", SCORE > 0),
        ("softmax", np.array(list("abc"))[CLASSES]),
        ("ordinal", CLASSES),
        ("huber", SCORE),
    ],
)
def test_descent_reaches_the_loss_of_the_full_trainer(name, y):
    module = built_in(name)
    params = module.train(X, y, learning_rate=0.5, epochs=400)
    least = derive.build(name).fit(X, y).loss
    assert module.loss(params, X, y) == pytest.approx(least, rel=1e-6)


def test_the_steps_are_those_of_the_textbook():
    start = {"theta": 4}
    params = built_in("line").train([2, 3, 5], [1, 5, 6], 0.01, 3, start=start)
    assert params == {"theta": pytest.approx(134273 / 56250)}
    assert start == {"theta": 4}


def test_batches_are_taken_in_order():
    y, options = SCORE > 0, {"learning_rate": 0.1, "epochs": 2, "batch_size": 7}
    full = derive.build("logistic").fit(X, y, method="sgd", shuffle=False, **options)
    found = built_in("logistic").train(X, y, **options)
    np.testing.assert_allclose(found["w"], full.params.w)


def test_a_network_learns_what_no_line_can():
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    params = built_in("mlp").train(x, y, learning_rate=0.5, epochs=300, hidden=5)
    assert list(built_in("mlp").predict(params, x).argmax(1)) == y


def test_extreme_scores_keep_their_digits_without_a_warning():
    module, params = built_in("logistic"), {"w": [1.0], "b": 0.0}
    assert module.loss(params, [[-800.0]], [1]) == 800
    slope = module.gradient(params, [[40.0]], [1])["b"]
    assert slope == pytest.approx(-np.exp(-40), rel=1e-14, abs=0)
    assert list(module.predict(params, [[-800.0], [800.0]])) == [0, 1]


def test_indexed_parameters_follow_the_sorted_labels():
    module = standalone(model="m[g] + k*t", loss="mse", params="m[g],k")
    y = X[:, 0] + (GROUPS == "other") + 3 * (GROUPS == "treated")
    params = module.train(y, 0.3, 200, g=GROUPS, t=X[:, 0])
    np.testing.assert_allclose(params["m"], [0, 1, 3], atol=1e-9)
    assert module.predict(params, g=[2], t=[1]) == pytest.approx([4])
    for labels in (["other"], [3], [-1], [0.5]):
        with pytest.raises(ValueError, match="labels"):
            module.predict(params, g=labels, t=[1])


def test_columns_that_share_an_axis_share_their_labels():
    module = standalone(model="r[home] - r[away]", loss="mse", params="r[team]")
    params = module.train([1, 2], 0.2, 200, home=["a", "b"], away=["b", "c"])
    np.testing.assert_allclose(np.diff(params["r"]), [-1, -2])


def test_a_gaussian_with_a_full_covariance_is_fitted():
    module = standalone(
        loss="(x - m) @ solve(S, x - m) + logdet(S)",
        params="m[n], S[n,n] symmetric",
        data={"x": {"shape": ["n"]}},
    )
    params = module.train(X, learning_rate=0.1, epochs=300)
    np.testing.assert_allclose(params["S"], np.cov(X.T, bias=True), atol=1e-6)


def test_data_may_have_the_name_of_anything_that_the_code_uses():
    model = "a*sigmoid(np*size) + loss*len + start*float + lambda"
    module = standalone(model=model, loss="mse", params="a,start,size,lambda")
    data = dict.fromkeys(["np", "loss", "len", "float"], X[:, 0])
    params = module.train(SCORE, epochs=2, **data)
    assert list(params) == ["a", "start", "size", "lambda"]


def test_a_step_stays_inside_a_bound():
    module = standalone(model="sqrt(a)*x", loss="mse", parameters={"a": {"min": 0}})
    assert 0 < module.train([1, 2], [-1, -2], epochs=50)["a"] < 1


def test_mistakes_are_named():
    module = built_in("linear")
    with pytest.raises(ValueError, match=r"1-D data, not the shape \(60, 1\)"):
        module.train(X, SCORE[:, None])
    with (
        pytest.raises(ArithmeticError, match="lower the rate"),
        np.errstate(all="ignore"),
    ):
        module.train(X, SCORE, learning_rate=10)


def test_train_refuses_a_start_for_no_parameter():
    with pytest.raises(ValueError, match="no parameter's name"):
        built_in("line").train([2, 3], [1, 5], start={"thetta": 4})


def test_like_parts_of_a_model_start_apart():
    module = standalone(model="exp(-j*t) + exp(-k*t)", loss="mse", params="j,k")
    t = np.linspace(0, 3, 20)
    params = module.train(t, np.exp(-0.5 * t) + np.exp(-2 * t), 2.0, 2000)
    assert sorted(params.values()) == pytest.approx([0.5, 2], rel=1e-3)
