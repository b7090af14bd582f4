import numpy as np
import pytest

import derive
from derive.language import load, problem_of
from derive.user_code import check_code

RIDGE = {
    "model": "w @ x + b",
    "loss": "(yhat - y)^2 + lam*sum(w^2)",
    "params": "w,b",
    "constants": {"lam": 0.1},
}
SQUARES = {"model": "sigmoid(w @ x + b)", "loss": "half_mse", "params": "w,b"}
DECAY = {"model": "a*exp(-k*t) + c", "loss": "mse", "params": "a,k,c"}
QUADRATIC = {
    "model": "x @ (A @ x)",
    "loss": "yhat",
    "params": "x[n]",
    "data": {"A": {"shape": ["n", "n"]}},
}


def checked(spec, function):
    checks = check_code(problem_of(load(spec)), function)
    return all(check.ok for check in checks), "\n".join(c.detail for c in checks)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def softmax(z):
    powers = np.exp(z - z.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def logistic(by_margin=lambda p, y: p - y, total=np.mean):
    def gradient(w, b, x, y):
        r = by_margin(sigmoid(x @ w + b), y)
        return total(r[:, None] * x, axis=0), total(r)

    return gradient


def ridge(penalty):
    def gradient(w, b, X, y, lam):
        r = 2 * (X @ w + b - y)
        return {"dw": X.T @ r / len(y) + penalty(lam * w, len(y)), "db": r.mean()}

    return gradient


def network(
    back=lambda r, W2: r @ W2, slope=lambda h: 1 - h**2, out=lambda p, y: p - y
):
    def gradient(W1, b1, W2, b2, x, y):
        h = np.tanh(x @ W1.T + b1)
        r = out(softmax(h @ W2.T + b2), y) / len(y)
        inner = back(r, W2) * slope(h)
        return inner.T @ x, inner.sum(axis=0), r.T @ h, r.sum(axis=0)

    return gradient


def decay(order):
    def gradient(a, k, c, t, y):
        fall = np.exp(-k * t)
        r = 2 * (a * fall + c - y)
        return np.array([r * fall, -r * a * t * fall, r])[order].mean(axis=1)

    return gradient


def huber(clip):
    def gradient(params, x, y, delta):
        r = clip(x @ params["w"] + params["b"] - y, delta)
        return {"w": r @ x / len(y), "b": r.mean()}

    return gradient


def changed(function, change):
    return lambda w, b, x, y: change(*function(w, b, x, y))


RIGHT = {
    "a tuple": ("logistic", logistic()),
    "columns": ("logistic", changed(logistic(), lambda w, b: (w[:, None], [b]))),
    "float32": ("logistic", changed(logistic(), lambda *g: tuple(map(np.float32, g)))),
    "a step": (
        "logistic",
        lambda x, y, yhat: ((yhat - y) @ x / len(y), np.mean(yhat - y)),
    ),
    "keywords": ("logistic", lambda **all: logistic()(**all)),
    "a dict": (RIDGE, ridge(lambda pull, n: 2 * pull)),
    "a fixed constant": (
        RIDGE,
        lambda w, b, x, y: ridge(lambda p, n: 2 * p)(w, b, x, y, 0.1),
    ),
    "a network": ("mlp", network()),
    "an array": (DECAY, decay([0, 1, 2])),
    "branches": ("huber", huber(lambda r, delta: np.clip(r, -delta, delta))),
    "one matrix": (QUADRATIC, lambda x, A: (A + A.T) @ x),
}
WRONG = {
    "The sign is wrong.": ("logistic", logistic(lambda p, y: y - p)),
    "too large by a factor of 2": ("logistic", logistic(lambda p, y: 2 * (p - y))),
    "summed over the rows": ("logistic", logistic(total=np.sum)),
    "once too often": ("logistic", logistic(lambda p, y: (p - y) / len(y))),
    "only the last row": ("logistic", logistic(total=lambda a, axis=0: a[-1])),
    "still has an axis of rows": ("logistic", logistic(total=lambda a, axis=0: a)),
    "extra factor ŷ·(1 - ŷ)": (
        "logistic",
        logistic(lambda p, y: (p - y) * p * (1 - p)),
    ),
    "holds if y is 0 or 1": (
        "logistic",
        logistic(lambda p, y: np.where(y == 1, p - 1, p)),
    ),
    "It is close": ("logistic", logistic(lambda p, y: (p - y) * p / (p + 1e-5))),
    "returned 3 values": ("logistic", changed(logistic(), lambda *g: (0.0, *g))),
    "returned None": ("logistic", lambda w, b: None),
    "no key 'b'": ("logistic", lambda w: {"w": w}),
    "factor ∂ŷ/∂z = ŷ·(1 - ŷ)": (SQUARES, logistic()),
    "lacks the term 2·lam·w": (RIDGE, ridge(lambda pull, n: 0)),
    "term 2·lam·w, it is too small by a factor of 2": (
        RIDGE,
        ridge(lambda pull, n: pull),
    ),
    "term 2·lam·w, it is divided": (RIDGE, ridge(lambda pull, n: 2 * pull / n)),
    "It is the derivative by k": (DECAY, decay([1, 0, 2])),
    "factor ∂h/∂z1 = 1 - h²": ("mlp", network(slope=lambda h: 1)),
    "output, not its input": ("mlp", network(slope=lambda h: 1 - np.tanh(h) ** 2)),
    "W2 should be W2ᵀ": ("mlp", network(back=lambda r, W2: r @ W2.T)),
    "only the diagonal": ("mlp", network(out=lambda p, y: -y * (1 - p))),
    "length of the axis classes": (
        "mlp",
        network(out=lambda p, y: (p - y) / y.shape[1]),
    ),
    "and the code gives": ("huber", huber(lambda r, delta: r)),
    "A should be Aᵀ": (QUADRATIC, lambda x, A: 2 * A @ x),
}


@pytest.mark.parametrize("form", RIGHT)
def test_right_code_passes_in_each_usual_form(form):
    ok, said = checked(*RIGHT[form])
    assert ok, said


@pytest.mark.parametrize("slip", WRONG)
def test_wrong_code_fails_and_its_slip_is_named(slip):
    ok, said = checked(*WRONG[slip])
    assert not ok
    assert slip in said


def test_code_that_overflows_is_right_but_is_told_where():
    naive = logistic(lambda p, y: (-y / p + (1 - y) / (1 - p)) * p * (1 - p))
    ok, said = checked("logistic", naive)
    assert ok
    assert "40" in said
    assert "the code gives nan" in said


def test_stable_code_and_a_choice_at_a_kink_get_no_warning():
    def absolute(w, b, x, y):
        side = np.where(x @ w + b >= y, 1.0, -1.0)
        return side @ x / len(y), side.mean()

    def stable(w, b, x, y):
        r = (1 + np.tanh((x @ w + b) / 2)) / 2 - y
        return r @ x / len(y), r.mean()

    assert "no overflow" in checked("logistic", stable)[1]
    assert (
        "no overflow"
        in checked({**SQUARES, "model": "w @ x + b", "loss": "mae"}, absolute)[1]
    )


def test_code_that_changes_its_arguments_does_not_change_the_check():
    def gradient(w, b, x, y):
        result = logistic()(w, b, x, y)
        w *= 0
        x += 1
        return result

    assert checked("logistic", gradient)[0]


def test_the_verdict_is_among_the_checks_and_comes_first():
    report = derive.verify("logistic", code=logistic(total=np.sum))
    assert [c.check for c in report.checks if not c.ok] == ["code dE/dw", "code dE/db"]
    assert (report.ok, report.status) == (False, 1)
    assert str(report).splitlines()[1].startswith("  FAILED   code dE/dw")


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("def grad(w): ...", "gradient", "no function 'gradient'; it has grad"),
        ("def gradient(weights): ...", "gradient", "call its arguments w, b, x, y"),
        ("\nimport nothing_of_the_kind", "gradient", "ModuleNotFoundError at line 2"),
        ("def gradient(:", "gradient", "SyntaxError"),
        ("raise SystemExit(0)", "gradient", "SystemExit"),
    ],
)
def test_a_file_that_cannot_be_used_is_bad_input(tmp_path, source, name, cause):
    (tmp_path / "homework.py").write_text(source)
    with pytest.raises(derive.InputError, match=cause):
        derive.verify("logistic", code=f"{tmp_path}/homework.py:{name}")


def test_labels_may_be_taken_as_numbers():
    def by_group(m, g, y):
        return np.bincount(g, 2 * (m[g] - y), len(m)) / len(y)

    def by_class(W, b, x, y):
        p = np.exp(x @ W.T + b)
        p /= p.sum(axis=1, keepdims=True)
        p[range(len(y)), y] -= 1
        return p.T @ x / len(y), p.mean(axis=0)

    indexed = {"model": "m[g]", "loss": "mse", "params": "m[g]"}
    assert checked(indexed, by_group)[0]
    assert "summed" in checked(indexed, lambda m, g, y: by_group(m, g, y) * len(y))[1]
    assert checked("softmax", by_class)[0]


def test_code_may_spell_a_greek_name_out_and_return_the_loss_too():
    def gradient(theta, X, y_true):
        r = X @ theta - y_true
        return np.mean(r**2), {"dtheta": 2 * X.T @ r / len(r)}

    assert checked({"model": "θ^T x", "loss": "mse", "params": "θ"}, gradient)[0]


def test_code_for_a_function_with_no_data_is_checked():
    spec = {"loss": "u^2 v", "params": "u,v"}
    assert checked(spec, lambda u, v: (2 * u * v, u**2))[0]
    assert not checked(spec, lambda u, v: (u * v, u**2))[0]


def test_code_is_given_a_symmetric_matrix_where_one_is_declared():
    spec = {"loss": "x^T A x", "params": "x[n]", "given": "A[n,n] symmetric"}
    assert checked(spec, lambda x, A: (A + A.T) @ x)[0]
    assert checked(spec, lambda x, A: A.T @ x + A.T @ x)[0]
