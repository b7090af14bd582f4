"""A Numba trainer gives what the NumPy one gives, and is compiled only once."""

import os
import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy import sparse

import derive
from derive.check import check_module
from derive.driver import trainer_of
from derive.language import load, problem_of
from derive.templates._runtime.compiled import lanes

LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "backwards": lambda x: x[::-1].copy()[::-1],
    "among other columns": lambda x: np.c_[x, np.full(len(x), np.nan)][:, :-1],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "sparse": sparse.csr_array,
}


@cache
def trainer(name, target):
    return trainer_of(load(name), target)


def problem(name, rows, features):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, features))
    if name == "logistic":
        return {"w": random.normal(size=features), "b": 0.3}, x, random.random(rows)
    shapes = {"W1": (6, features), "b1": 6, "W2": (5, 6), "b2": 5}
    params = {
        name: random.normal(size=shape).T.copy().T for name, shape in shapes.items()
    }
    return params, x, np.eye(5)[random.integers(0, 5, rows)]


def run_python(code, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("rows", "features"), [(1, 1), (64, 8), (77, 3), (101, 21)])
@pytest.mark.parametrize("name", ["logistic", "mlp"])
def test_results_are_those_of_numpy_for_any_layout(name, rows, features, layout):
    params, x, y = problem(name, rows, features)
    weight = np.linspace(1, 2, rows)

    def results(module, x):
        loss, slope = module.loss_and_gradient(params, x, y, sample_weight=weight)
        parts = loss, module.loss(params, x, y), module.predict(params, x)
        return np.concatenate([np.ravel(part) for part in (*parts, *slope.values())])

    np.testing.assert_allclose(
        results(trainer(name, "numba"), LAYOUTS[layout](x)),
        results(trainer(name, "numpy"), x),
        rtol=1e-11,
        atol=1e-14,
    )


def test_a_fit_over_many_blocks_is_that_of_numpy():
    _, x, y = problem("logistic", 70_001, 3)
    compiled, plain = (trainer("logistic", t).fit(x, y) for t in ("numba", "numpy"))
    assert compiled.converged
    assert compiled.loss == pytest.approx(plain.loss, rel=1e-12)


@pytest.mark.parametrize("name", ["logistic", "mlp"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_found(name, bad):
    params, x, y = problem(name, 3001, 9)  # large enough for the check to be put off
    x[3000, 8] = bad
    with pytest.raises(ValueError, match="row 3000, column 8"):
        trainer(name, "numba").loss_and_gradient(params, x, y)


@pytest.mark.parametrize("name", ["mlp", "negative_binomial"])
def test_built_ins_pass_the_checks(name):
    checks = check_module(problem_of(load(name)), trainer(name, "numba"))
    assert [check for check in checks if not check.ok] == []


def test_loops_are_compiled_once_for_memory_pickles_and_renamed_folders(tmp_path):
    params, x, y = problem("logistic", 40, 3)
    built = derive.build("probit", target="numba")
    derive.generate("probit", out=tmp_path / "first", target="numba")
    (tmp_path / "first").rename(tmp_path / "second")
    (tmp_path / "sent").write_bytes(pickle.dumps((built, params, x, y.round())))
    printed = run_python(
        "import pickle\n"
        "from second import probit\n"
        "built, *args = pickle.load(open('sent', 'rb'))\n"
        "print('losses', probit.loss(*args), built.loss(*args))",
        tmp_path,
        NUMBA_DEBUG_CACHE="1",
    )
    assert (printed.count("data loaded"), printed.count("data saved")) == (2, 0)
    loss = built.loss(params, x, y.round())
    assert f"losses {loss} {loss}" in printed
    assert list(tmp_path.rglob("*.nbi")) == []


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DERIVE_GD_CACHE", str(tmp_path / "file" / "cache"))
    module = trainer_of(load(model="7*a*x", loss="mse", params="a"), "numba")
    assert list(module.predict({"a": 2.0}, [1.0, 2.0])) == [14, 28]


def test_a_later_loop_may_call_a_function_that_no_earlier_one_did():
    compile_anew()
    spec = load(model="asinh(a*x) + atan2(a, x) + i0(x)", loss="mse", params="a")
    compiled, plain = (trainer_of(spec, target) for target in ("numba", "numpy"))
    assert compiled._MODEL.compiled
    np.testing.assert_allclose(
        *(m.predict({"a": 2}, [1, 3]) for m in (compiled, plain))
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "lambertw(a*x)", "params": "a"},
        {"model": "a[g]*x", "params": "a[g]"},
        {"model": "logdet(diag(exp(a*x)))", "params": "a[2]"},
    ],
)
def test_what_numba_cannot_compile_is_left_to_numpy(keys):
    spec = load(loss="mse", **keys)
    checks = check_module(problem_of(spec), trainer_of(spec, "numba"))
    assert [check for check in checks if not check.ok] == []


def compile_anew():
    """Run one small loop, of which the process keeps nothing."""
    module = trainer_of(load(model="9*a*x", loss="mse", params="a"), "numba")
    loop = lanes.by_tile(module._tiled_predict, None, parameters=1)
    return list(loop(2.0, np.array([1.0, 2.0])))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda held: b""),
        ("*.nbc", lambda held: held[:999] + bytes(4096) + held[999 + 4096 :]),
    ],
)
def test_damaged_compiled_code_is_replaced(empty_cache, pattern, damage):
    compile_anew()
    [file] = empty_cache.rglob(pattern)
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert compile_anew() == [18, 36]
    assert file.read_bytes() != damaged


def test_compiled_code_that_cannot_be_saved_still_runs(empty_cache, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    trainer_of(load("line"), "numba")  # Imports, too, replace files.
    monkeypatch.setattr(os, "replace", full)
    assert compile_anew() == [18, 36]
    assert not list(empty_cache.rglob("*.nbc"))


def test_another_numba_does_not_share_compiled_code(empty_cache, monkeypatch):
    compile_anew()
    monkeypatch.setattr("numba.__version__", "0.1")
    compile_anew()
    assert len(list(empty_cache.rglob("*.nbi"))) == 2


def test_with_the_compiler_switched_off_a_trainer_uses_numpy(tmp_path):
    derive.generate("line", out=tmp_path / "generated", target="numba")
    printed = run_python(
        "from generated import line\n"
        "for method in 'auto', 'sgd':\n"
        "    print(round(line.fit([1, 2], [3, 6], method=method).params.theta, 3))",
        tmp_path,
        NUMBA_DISABLE_JIT="1",
    )
    assert printed == "3.0\n3.0\n"


def test_a_module_keeps_its_target_until_told_otherwise(tmp_path):
    derive.generate("line", out=tmp_path)
    assert not (tmp_path / "_runtime" / "compiled").exists()
    plain = (tmp_path / "line.py").read_text("utf-8")
    derive.generate("logistic", out=tmp_path, target="numba")
    compiled = (tmp_path / "logistic.py").read_text("utf-8")
    assert "lanes" in compiled
    assert derive.generate("logistic", "line", out=tmp_path, check=True).changed == ()
    assert derive.verify("logistic", out=tmp_path).ok

    (tmp_path / "_runtime" / "model.py").unlink()  # which renews every module
    derive.generate("line", out=tmp_path)
    assert (tmp_path / "logistic.py").read_text("utf-8") == compiled
    assert (tmp_path / "line.py").read_text("utf-8") == plain
    derive.generate("logistic", out=tmp_path, target="numpy")
    assert "lanes" not in (tmp_path / "logistic.py").read_text("utf-8")


def test_without_numba_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    derive.generate("logistic", out=tmp_path, target="numba")
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(derive.InputError, match=r'pip install ".\[numba\]"'):
        derive.build("line", target="numba")
    with pytest.raises(derive.InputError, match=r'pip install ".\[numba\]"'):
        derive.verify(tmp_path / "logistic.py")


def test_an_unknown_target_is_refused():
    with pytest.raises(derive.InputError, match="choose numpy or numba"):
        derive.build("line", target="cuda")
