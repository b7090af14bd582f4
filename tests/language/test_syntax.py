"""How text is read: precedence, spellings, names and numbers."""

import math

import pytest
import sympy

from derive.language import load, problem_of
from derive.language.precision import Arithmetic
from derive.language.reference import Evaluation

POINT = {"a": 0.7, "x": 1.3, "y": 0.4}


def problem(model, parameters="a", **keys):
    return problem_of(load(model=model, loss="mse", parameters=parameters, **keys))


def value(model):
    return float(Evaluation(problem(model), POINT, Arithmetic(100)).named("yhat"))


@pytest.mark.parametrize(
    "text",
    [
        "2*x**2 + a",
        "-a**2",
        "a**-x*3",
        "a*2**3**2",
        "a/x/2",
        "a/x*2",
        "a - x - 1",
        "a - -x",
        "+a * +x",
        "a*(a + 1 > x)",
        "a*(1 < x < 2)",
        "a*(2 < x < 3)",
        "a*(x > 2 or a < 1 and x > 1)",
        "a*(not x > 2)",
        "a*.5e1 + 1.",
        "max(a, x, 1) - min(a, x, 1)",
    ],
)
def test_precedence_is_that_of_python(text):
    expected = eval(text, {}, dict(POINT))
    assert value(text) == pytest.approx(expected, rel=1e-15)
    assert value(text.replace("**", "^")) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("a*x²", "a*x**2"),
        ("a*x⁻¹", "a/x"),
        ("a − x", "a - x"),
        ("a × x ÷ 2", "a*x/2"),
        ("2·a·x", "2*a*x"),
        ("a*(x ≤ 1)", "a*(x <= 1)"),
        ("a*((x > 1) & (x < 2))", "a*(1 < x < 2)"),
        ("σ(a*x)", "sigmoid(a*x)"),
        ("ln(a*x)", "log(a*x)"),
        ("np.exp(a*x)", "exp(a*x)"),
        ("scipy.special.gammaln(a*x)", "lgamma(a*x)"),
        ("loggamma(a*x)", "lgamma(a*x)"),
        ("maximum(a, x)", "max(a, x)"),
        ("arctan(a*x)", "atan(a*x)"),
        ("pow(x, a)", "x**a"),
        ("relu(a*x)", "max(a*x, 0)"),
        ("π*a*x", "np.pi*a*x"),
        ("a*x\n  + 1", "a*x + 1"),
    ],
)
def test_usual_spellings_mean_the_same(text, plain):
    assert problem(text).yhat.expr == problem(plain).yhat.expr
    assert value(text) == value(plain)


@pytest.mark.parametrize(
    "name", ["E", "I", "S", "N", "gamma", "beta", "lambda", "θ", "가중치", "exp"]
)
def test_names_that_sympy_or_python_reserve_are_ordinary(name):
    (parameter,) = problem(f"{name}*x", name).parameters
    assert parameter.name == name
    assert parameter.identifier == ("lambda_" if name == "lambda" else name)


def test_look_alike_letters_are_one_name():
    read = problem("\N{MICRO SIGN}*x + ϕ", "\N{GREEK SMALL LETTER MU}, φ")
    assert [column.name for column in read.data] == ["x", "y"]


def test_y_hat_may_be_typed_with_its_hat():
    read = problem_of(load(model="a*x", loss="(ŷ - y)^2", parameters="a"))
    assert read.error.expr == problem("a*x").error.expr


def test_decimals_are_exact():
    assert problem("a*(0.1 + 0.2)").yhat.expr == problem("a*3/10").yhat.expr


def test_pi_is_the_number():
    assert value("a*pi") == pytest.approx(0.7 * math.pi, rel=1e-15)


def test_equality_is_a_comparison_and_keeps_its_branch():
    read = problem("where(x == 0, a, 2*a)", data={"x": {"min": 0}})
    at_zero = read.yhat.expr.subs(read.symbols["x"], 0)
    assert at_zero == read.symbols["a"] != read.yhat.expr


def test_sympy_expressions_are_read_like_text():
    a, x = sympy.symbols("a x")
    model = sympy.Piecewise((a * sympy.Abs(x), x < 1), (sympy.exp(a) * 0.1, True))
    text = "where(x < 1, a*abs(x), 0.1*exp(a))"
    assert problem(model).yhat.expr == problem(text).yhat.expr
