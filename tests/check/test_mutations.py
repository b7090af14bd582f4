"""A module with one thing changed fails its check, which says where."""

import ast
import copy
import json
from dataclasses import asdict
from functools import cache

import pytest

from derive.calculus import Derivation
from derive.check import check_module
from derive.emit.loading import in_memory
from derive.emit.module import source_of
from derive.language import load, problem_of

SPECS = {
    "logistic": load("logistic"),
    "layer": load(model="tanh(W @ x - b)", loss="mse", params="W[k,n], b[k]"),
    "huber": load("huber"),
    "quantile": load("quantile"),
    "decay": load(model="a*exp(-k*t) + c", loss="mse", params="a, k, c"),
    "far branch": load(
        model="where(x > 1000, a*x - b, a + b*x)", loss="mse", params="a, b"
    ),
    "huge": load(model="1e30*(a*x - b)", loss="(yhat - 1e30*y)^2", params="a, b"),
    "cancelling": load(model="(1e20 + a*x - b) - 1e20", loss="mse", params="a, b"),
    "count branch": load(
        model="a*x", loss="where(y == 3, 2 - yhat, (yhat - y)^2)", params="a"
    ),
}
OPPOSITE = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.USub: ast.UAdd}


@cache
def generated(name):
    problem = problem_of(SPECS[name])
    return problem, source_of(Derivation(problem))


def failures(problem, source):
    checks = check_module(problem, in_memory("edited", source))
    return {check.check: check for check in checks if not check.ok}


def edited(name, addition):
    problem, source = generated(name)
    return failures(problem, f"{source}\n{addition}")


def sign_changes(source):
    """Yield the source with each sign in a kernel changed, one at a time."""
    tree = ast.parse(source)
    for kernel in tree.body:
        named = kernel.name if isinstance(kernel, ast.FunctionDef) else ""
        # The inputs of a search only suggest starts, and no result depends on them.
        if named.startswith("_") and named != "_role_inputs":
            for node in ast.walk(kernel):
                op = getattr(node, "op", None)
                if type(op) in OPPOSITE:
                    before = copy.copy(node)
                    node.op = OPPOSITE[type(op)]()
                    yield f"{kernel.name}: {ast.unparse(before)}", ast.unparse(tree)
                    node.op = op


@pytest.mark.parametrize("name", SPECS)
def test_every_changed_sign_in_a_kernel_is_caught(name):
    problem, source = generated(name)
    assert failures(problem, source) == {}
    changes = list(sign_changes(source))
    assert len(changes) >= 5
    assert [what for what, text in changes if not failures(problem, text)] == []


def test_a_wrong_entry_of_the_gradient_is_named_with_both_values():
    failed = edited(
        "layer",
        """
right = gradient
def gradient(*args, **keys):
    found = right(*args, **keys)
    W = found.W.copy()
    W[2, 1] *= -1
    return Params(W=W, b=found.b)
""",
    )
    assert list(failed) == ["dE/dW"]
    first, at, data = failed["dE/dW"].detail.split("\n")
    words = first.replace(",", "").split()
    assert first.startswith("dE/dW[2, 1] is ")
    assert float(words[3]) == pytest.approx(-float(words[8]))
    assert at.startswith("at W = [[") and data.startswith("with x = [[")
    assert json.loads(json.dumps(asdict(failed["dE/dW"])))["error"] > 0.1


def test_a_wrong_entry_of_the_hessian_is_named():
    failed = edited(
        "decay",
        """
right = hessian
def hessian(*args, **keys):
    found = right(*args, **keys)
    found[1, 2] *= 1.00001
    return found
""",
    )
    assert list(failed) == ["hessian"]
    assert failed["hessian"].detail.startswith("d2E/dk dc is ")


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("return right(*args, **keys) * (1 + 1e-6)", "the loss is "),
        ("return float('nan')", "the loss is nan"),
        ("return right(*args, **keys | {'sample_weight': None})", "sample_weight = ["),
        ("return right(*args, **keys | {'q': 0.5})", "the loss is "),
        ("return 1 / 0", "the module raised ZeroDivisionError"),
    ],
)
def test_a_wrong_loss_fails_alone(body, detail):
    failed = edited("quantile", f"right = loss\ndef loss(*args, **keys):\n    {body}")
    assert list(failed) == ["loss"]
    assert detail in failed["loss"].detail
    json.dumps(asdict(failed["loss"]), allow_nan=False)


def test_a_prediction_of_the_wrong_shape_fails():
    addition = "right = predict\npredict = lambda *a, **k: right(*a, **k).T"
    assert "should have (5, 3)" in edited("layer", addition)["predict"].detail


def test_a_module_without_its_functions_fails_without_a_traceback():
    problem, _ = generated("logistic")
    assert {"predict", "loss", "dE/dw", "hessian"} <= set(failures(problem, ""))


def test_one_wrong_parameter_among_many_is_found_though_its_slope_is_small():
    names = [f"p{i}" for i in range(20)]
    model = " + ".join(f"{name}*sin({i + 1}*x)" for i, name in enumerate(names))
    spec = load(model=f"1e-9*tiny*x + {model}", loss="mse", params=["tiny", *names])
    problem = problem_of(spec)
    addition = """
right = gradient
def gradient(*args, **keys):
    found = dict(right(*args, **keys))
    return found | {"tiny": -found["tiny"]}
"""
    assert list(failures(problem, source_of(Derivation(problem)) + addition)) == [
        "dE/dtiny"
    ]


@pytest.mark.parametrize(("sign", "expected"), [("-", []), ("+", ["descend kernel"])])
def test_the_loop_over_rows_must_step_against_the_gradient(sign, expected):
    addition = f"""
import dataclasses
def by_row(a, x, y, weight, visit, rate):
    for i in visit:
        slope = -1.0 if y[i] == 3 else 2 * (a * x[i] {sign} y[i])
        a -= rate * weight[i] * slope * x[i]
    return (a,)
_MODEL = dataclasses.replace(_MODEL, descend=by_row)
"""
    assert list(edited("count branch", addition)) == expected
