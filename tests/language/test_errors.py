"""A bad spec gets one error of ours, with the place and the remedy."""

import contextlib

import pytest
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st

from derive.errors import InputError
from derive.language import limits, load, problem_of
from derive.language.reader.calls import CALLABLE

VECTORS = {
    "parameters": {"a": {"shape": ["k"]}},
    "data": {"x": {"shape": ["n"]}},
}


def read(**keys):
    return problem_of(load(**{"model": "a*x", "loss": "mse", "parameters": "a"} | keys))


def refusal(**keys):
    with pytest.raises(InputError) as caught:
        read(**keys)
    return str(caught.value)


@pytest.mark.parametrize(
    ("model", "underlined", "remedy"),
    [
        ("a*sigmod(x)", "sigmod(x)", "did you mean sigmoid?"),
        ("a*cbrt(x)", "cbrt(x)", "write it with the functions"),
        ("a*betainc(a, x)", "betainc(a, x)", "write it with the functions"),
        ("a*x + 1j", "j", "no complex numbers"),
        ("a*(x)2", "2", "a*(x)*2 or a*(x)^2"),
        ("a*x = y = 1", "=", "left side is a name"),
        ("log(y) = a*x", "=", "left side is a name"),
        ("y^2 = a*x", "=", "left side is a name"),
        ("y ~ a*x", "~", "the prediction alone"),
        (r"a \pm x", r"\pm", "cannot hold"),
        (r"a \log^{-1} x", "{-1}", "the inverse function's name"),
        ("a*x[0]", "x[0]", "too few axes"),
        ("a/2x", "a/2x", "a/(2x) or (a/2) x"),
        ("e^-ax", "-ax", "e^(-a x) or e^(-a) x"),
        (r"\alpha a \ldots", r"\ldots", "the whole vector by its name"),
        ("a*x)", ")", "check the brackets"),
        ("a*exp(x, 2)", "exp(x, 2)", "takes 1 argument, not 2"),
        ("a*sum(x)", "sum(x)", "mean over rows already"),
        ("a + x/0", "x/0", "divides by zero"),
        ("a*log(0)", "log(0)", "not defined at 0"),
        ("a*sqrt(-1)", "sqrt(-1)", "not a real number"),
        ("θ² + a + x 2", "2", "x*2"),
        ("__import__('os')", "_", "expected a number, a name"),
        ("a.__class__", ".", "the attributes are .T"),
    ],
)
def test_an_error_underlines_the_place_and_gives_the_remedy(model, underlined, remedy):
    message, shown, marks = refusal(model=model).split("\n")
    assert remedy in message
    assert message.startswith(f"model, column {marks.index('^') - 1}:")
    assert shown[marks.index("^") : len(marks)] == underlined


def test_the_underline_allows_for_wide_letters():
    marks = refusal(model="가중치*a + x 2").split("\n")[-1]
    assert marks == " " * len("  " + "xx" * 3 + "*a + x ") + "^"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "sum(a*x)", **VECTORS}, "a vector [k] meets a vector [n]"),
        ({"model": "a @ x", **VECTORS}, "@ needs a shared axis"),
        ({"model": "a*sum(x)", "loss": "yhat - y", **VECTORS}, "add it up with sum"),
        ({"parameters": "a, b"}, "does not depend on the parameter 'b'"),
        ({"model": "a - a + x"}, "does not depend on the parameter 'a'"),
        ({"loss": "y^2"}, "use yhat in the loss"),
        ({"model": "a*seed"}, "'seed' clashes with an argument of fit"),
        ({"constants": {"l2": 1}}, "rename it, for example to l2_value"),
        ({"constants": {"a": 1}}, "'a' is declared twice"),
        ({"constants": {"c": float("nan")}}, "constants.c must be a finite number"),
        ({"parameters": "a, a"}, "listed twice"),
        ({"parameters": {"pi": {}}}, "has a meaning already"),
        ({"parameters": {"a": {"strat": 1}}}, "did you mean 'start'?"),
        ({"parameters": {"a": {"start": -1, "min": 0}}}, "between its min and its max"),
        ({"parameters": {"a": {"min": 1, "max": 0}}}, "no room to vary"),
        ({"parameters": {"a": {"shape": [2], "start": [1, 2, 3]}}}, "have its shape"),
        ({"data": {"x": {"values": [0, 3], "min": 1, "max": 2}}}, "no room to vary"),
        ({"data": {"unused": {}}}, "no formula uses the data 'unused'"),
        ({"define": {"u": "v", "v": "x"}}, "v is used before it is defined"),
        ({"loss": "msee"}, "unknown loss; write a formula, or one of mse"),
        ({"loss": None}, "the spec needs 'loss'"),
        ({"lose": "mse"}, "unknown key 'lose' in the spec; did you mean 'loss'?"),
        ({"fit": {"epoch": 1}}, "did you mean 'epochs'?"),
        ({"loss": None, "data": {"loss": "mse"}}, "move it from [data] to the top"),
        ({"model": sympy.Eq(*sympy.symbols("y a"))}, "no left side; give only a"),
        ({"model": sympy.Symbol("a-1")}, "rename the symbol 'a-1'"),
        ({"model": sympy.Symbol("a") + sympy.oo}, "cannot hold oo"),
        ({"format": "latex"}, "format must be the spec's version"),
        ({"format": 2}, "upgrade derive-gd"),
    ],
)
def test_a_bad_spec_is_told_what_to_change(keys, message):
    assert message in refusal(**keys)


DOUBLING = {"s0": "x"} | {f"s{i + 1}": f"s{i}*s{i} + 1" for i in range(40)}


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({"model": "a" + " + x" * 3000}, limits.FORMULA_LENGTH),
        ({"model": "(" * 4000 + "a" + ")" * 4000}, limits.DEPTH),
        ({"model": "-" * 4000 + "a"}, limits.DEPTH),
        ({"model": "a" + "*x" * 4000}, limits.DEPTH),
        ({"model": "a*x" + ".T" * 4000}, limits.DEPTH),
        ({"model": "a*9**9**9"}, limits.EXPONENT),
        ({"model": "((a + x)**1000)**1000"}, limits.EXPONENT),
        ({"model": "a*(2**pi)**(1e15/pi)"}, limits.EXPONENT),
        ({"model": "a*1e999999999"}, limits.DIGITS),
        ({"model": "a*0." + "1" * 5000}, limits.DIGITS),
        ({"model": "a*" + "x" * 50}, limits.NAME_LENGTH),
        ({"model": "+".join(f"a*x{i}" for i in range(600))}, limits.NAMES),
        ({"model": "a*s40", "define": DOUBLING}, limits.OPERATIONS),
        ({"parameters": {"a": {"shape": [10**9]}}}, limits.AXIS_SIZE),
        ({"parameters": {"a": {"shape": [2, 2, 2]}}}, limits.AXES),
        ({"description": "long " * 50_000}, limits.SPEC_BYTES),
    ],
    ids=lambda value: str(value)[:30],
)
def test_input_past_a_limit_is_refused_with_the_limit(keys, limit):
    assert str(limit) in refusal(**keys).split("\n")[0]


def test_a_function_of_a_large_number_is_left_unevaluated():
    assert "lgamma(100000000)" in str(read(model="a*lgamma(10**8)").yhat.expr)


PROPERTY = settings(max_examples=400, derandomize=True, deadline=None, database=None)
CALLS = list(CALLABLE)
ATOMS = ["a", "w", "W", "x", "y", "yhat", "pi", "0", "1", "2", "0.5", "1e300", "1e-300"]
OPERATORS = ["+", "-", "*", "/", "^", "@", "·", "<", "==", " and ", " or "]
PIECES = [*CALLS, *ATOMS, *OPERATORS, *"(),.² \n\0", ".T", "not ", "np."]
PIECES += [*"{}[]|_'=∑Tᵢ", r"\frac", r"\hat", r"\sum_i", "^T", "w_i"]
WELL_FORMED = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds("(-{}).T".format, inner)
        | st.builds(
            lambda name, args: f"{name}({', '.join(args)})",
            st.sampled_from(CALLS),
            st.lists(inner, min_size=1, max_size=1) | st.lists(inner, max_size=3),
        )
    ),
    max_leaves=8,
)
TEXT = st.text() | st.lists(st.sampled_from(PIECES)).map("".join) | WELL_FORMED
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["a", "x", "y", "shape", "start", "min", "values", "one_hot"]
            ),
            inner,
            max_size=3,
        )
    ),
    max_leaves=6,
)


@PROPERTY
@given(TEXT, st.sampled_from(["model", "loss", "parameters"]))
@example("a*\ud800", "model")
def test_arbitrary_text_raises_only_our_own_error(text, key):
    shapes = {"a": {}, "w": {"shape": ["n"]}, "W": {"shape": ["n", "n"]}}
    keys = {"model": "a*x + sum(W @ w)", "parameters": shapes}
    with contextlib.suppress(InputError):
        assert read(**keys | {key: text}).parameters


@PROPERTY
@given(JSON, st.sampled_from(["parameters", "data", "constants", "define", "fit"]))
def test_arbitrary_tables_raise_only_our_own_error(table, key):
    with contextlib.suppress(InputError):
        assert read(**{key: table}).parameters
