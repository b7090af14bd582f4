"""The check finds points that suit the formula, so that a right module passes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from derive.calculus import Derivation
from derive.check import check_module
from derive.check.sampling import Sampler
from derive.check.space import Space
from derive.driver import trainer_of
from derive.emit.loading import in_memory
from derive.emit.module import source_of
from derive.language import load, problem_of
from derive.language.precision import Arithmetic


def spec_of(model, params="a", loss="mse", **keys):
    return load(model=model, loss=loss, params=params, **keys)


def rows_of(*args, **keys):
    samples = Sampler(Space(problem_of(spec_of(*args, **keys)))).samples()
    rows = [row for sample in samples for row in sample.rows]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def checks_of(spec):
    return check_module(problem_of(spec), trainer_of(spec))


@pytest.mark.parametrize(
    ("model", "low", "high"),
    [
        ("a*log(x - 1000)", 1000, np.inf),
        ("a*sqrt(-273.15 - x)", -np.inf, -273.15),
        ("a*(log(x - 100) + log(100.5 - x))", 100, 100.5),
        ("a*sqrt(1e-12 - x^2)", -1e-6, 1e-6),
        ("a*log(log(log(x)))", np.e, np.inf),
        ("a*sqrt(0.0001 - (x - 37)^2)", 36.99, 37.01),
    ],
)
def test_points_lie_in_a_narrow_domain(model, low, high):
    x = rows_of(model)["x"]
    assert len(set(x)) > 5
    assert ((low < x) & (x < high)).all()


def test_points_keep_away_from_an_edge_at_which_terms_cancel():
    rows = rows_of("a*x", loss="-log(erf(hi - yhat) - erf(lo - yhat))")
    assert (rows["hi"] - rows["lo"]).min() > 1e-3


def test_a_formula_that_is_defined_nowhere_says_what_to_declare():
    (check,) = checks_of(spec_of("a*log(-1 - x^2)"))
    assert not check.ok
    assert "log(-1 - x^2)" in check.detail
    assert "declare" in check.detail and check.detail.endswith(": x")


def test_points_respect_declarations():
    rows = rows_of(
        "a*x*s + sum(w*y)",
        {"a": {"min": 5, "max": 5.1}, "w": {"shape": ["k"], "start": [1, 2, 3, 4, 5]}},
        loss="yhat^2",
        data={
            "x": {"max": -1e6},
            "s": {"values": [-1, 7]},
            "y": {"shape": ["k"], "one_hot": True},
        },
    )
    assert ((rows["a"] > 5) & (rows["a"] < 5.1) & (rows["x"] < -1e6)).all()
    assert set(rows["s"]) == {-1, 7}
    assert (np.sort(rows["y"]) == [0, 0, 0, 0, 1]).all()


def test_both_sides_of_distant_and_exact_branches_are_visited():
    rows = rows_of("where(x > 5000, a, 2*a) + where(n == 12, a, 0) + abs(t + 300)")
    for side in (rows["x"] > 5000, rows["n"] == 12, rows["t"] < -300):
        assert side.any() and not side.all()


def test_a_branch_with_a_domain_of_its_own_is_visited():
    rows = rows_of("where(n == 2, log(a - b - 20), a + b)", "a, b")
    assert (rows["a"] - rows["b"])[rows["n"] == 2].min() > 20


def test_labels_are_visited_with_nothing_declared():
    assert {0, 1} < set(rows_of("a*x")["y"])


def test_points_avoid_saturation():
    rows = rows_of("tanh(1e6*a*x)")
    assert np.median(abs(1e6 * rows["a"] * rows["x"])) < 10


def test_sizes_are_small_and_distinct():
    assert sorted(Space(problem_of(load("mlp"))).sizes.values()) == [2, 3, 4]


@pytest.mark.parametrize(
    "spec",
    [
        spec_of("a*exp(-k*t/1e-9)", "a, k"),
        spec_of("1e30*a*x + 1e-30*b", "a, b"),
        spec_of("(1e12 + a*x) - 1e12"),
        spec_of("a*sqrt(1 - (x/r)^2)", "a, r"),
        spec_of("where(x > t, a*sqrt(x - t), 0)", "a, t"),
        spec_of("a*x + sin(b)^2 + cos(b)^2", "a, b"),
        spec_of("a*(0.1*x > 0.3) + a*x", data={"x": {"min": 0}}),
        spec_of("mu", "mu"),
        spec_of("a*x^n", constants={"n": 2}),
        spec_of("a*x", loss="y*log(y/yhat)", data={"y": {"values": [0, 1]}}),
        spec_of("softmax(w*x + shift)", "w[k], shift", loss="cross_entropy"),
        spec_of(
            "a*exp(b/(x + c))", {"a": {}, "b": {"start": 4e5}, "c": {"start": 2e4}}
        ),
        spec_of("sum(tanh(W @ x))", "W[4,300]"),
    ],
    ids=lambda spec: spec.table["model"],
)
def test_a_right_module_passes_at_awkward_scales_and_domains(spec):
    checks = checks_of(spec)
    assert [check for check in checks if not check.ok] == []
    names = {f"dE/d{each.name}" for each in problem_of(spec).parameters}
    assert names < {check.check for check in checks}


def test_fixed_sizes_beyond_the_limit_are_refused():
    problem = problem_of(spec_of("sum(W @ x)", "W[100000,100000]"))
    (check,) = check_module(problem, None)
    assert not check.ok and "name the sizes" in check.detail


def test_the_points_do_not_depend_on_the_hash_seed():
    script = """
from derive.check.sampling import Sampler
from derive.check.space import Space
from derive.language import load, problem_of
model = "where(x > 50, a, b*log(t - 9)) + abs(c + 70)"
problem = problem_of(load(model=model, loss="mse", params="a,b,c"))
print(Sampler(Space(problem)).samples())
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second and b"Sample" in first


def test_a_long_vector_is_checked_in_full_with_few_operations(monkeypatch):
    problem = problem_of(load(model="tanh(w @ x)", loss="mse", params="w[3000]"))
    source = source_of(Derivation(problem))
    numbers, number = [], Arithmetic.number
    monkeypatch.setattr(
        Arithmetic, "number", lambda *args: numbers.append(1) or number(*args)
    )
    assert all(check.ok for check in check_module(problem, in_memory("long", source)))
    assert len(numbers) < 6000  # One evaluation of every entry would take as many.

    edit = (
        "\n_right = gradient\n"
        "def gradient(*args, **keys):\n"
        "    return {'w': _right(*args, **keys).w * (1 + (np.arange(3000) == 2500))}\n"
    )
    checks = check_module(problem, in_memory("edited", source + edit))
    [failure] = [check for check in checks if not check.ok]
    assert "dE/dw[2500]" in failure.detail
