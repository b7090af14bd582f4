"""A spec in the notation of books means what its plain spelling does, or is refused."""

import pytest

from derive.errors import InputError
from derive.language import limits, load, problem_of
from derive.language.upgrade import upgraded

ARRAYS = "w[n], b | x[n]"
SQUARE = "A[n,n] | x[n]"


def problem(model, names, **keys):
    params, _, given = names.partition(" | ")
    keys = {"loss": "mse", "given": given or None, **keys}
    return problem_of(load(model=model, params=params, **keys))


def columns(model, names, **keys):
    return [each.name for each in problem(model, names, **keys).inputs]


@pytest.mark.parametrize(
    ("typed", "plain", "names"),
    [
        ("ax^2 + bx + c", "a*x**2 + b*x + c", "a,b,c"),
        ("ae^(-kt)", "a*exp(-k*t)", "a,k"),
        ("L/(1 + e⁻ᵏ⁽ˣ⁻ᵐ⁾)", "L/(1 + exp(-k*(x - m)))", "L,k,m"),
        (r"A e^{-\frac{E}{RT}}", "A*exp(-E/(R*T))", "A,E,R"),
        (r"A \sin(\omega t + φ)", "A*sin(omega*t + phi)", "A,omega,phi"),
        ("β₀ + β₁x₁", "β0 + β1*x1", "β0,β1"),
        ("w_1x_1 + w_{2} x_{2}", "w_1*x_1 + w_2*x_2", "w_1,w_2"),
        ("rT(1 - T/K)", "r*T*(1 - T/K)", "r,K"),
        ("1/2 a sin x cos^2 x", "a*sin(x)*cos(x)**2/2", "a"),
        (r"a \log_{10} x + \sqrt[3]{x}", "a*log10(x) + x**(1/3)", "a"),
        ("a|x - b| + (x - b)_+", "a*abs(x - b) + relu(x - b)", "a,b"),
        (r"\frac{V[S]}{K + [S]}", "V*S/(K + S)", "V,K"),
        ("a if x > 0 else 2a", "where(x > 0, a, 2*a)", "a"),
        ("ŷ = a Q^T", "a*pow(Q, T)", "a,Q"),
        ("σ(w^T x + b)", "sigmoid(w @ x + b)", "w,b"),
        ("σ(w^Tx + b)", "sigmoid(w @ x + b)", "w,b"),
        (r"\sum_{i=1}^n w_i x_i + b", "w @ x + b", "w,b"),
        ("wx + b", "w @ x + b", ARRAYS),
        ("sum(wx) + b", "sum(w*x) + b", ARRAYS),
        ("w'*x + b", "w @ x + b", ARRAYS),
        (r"\langle w, x \rangle/(|w| ‖x‖) + b", "w@x/(norm(w)*norm(x)) + b", ARRAYS),
        ("sum(|w - x|) + b", "sum(abs(w - x)) + b", ARRAYS),
        ("mean(w - x) + b/n", "sum(w - x)/len(w) + b/len(w)", ARRAYS),
        ("x^T (A + 2I)^{-1} x", "x @ inv(A + 2*eye(n)) @ x", SQUARE),
        ("tr(A^2) + ln|A| (x^Tx)", "tr(A @ A) + log(det(A))*(x @ x)", SQUARE),
        ("tr((I - A) @ A)*(x @ x)", "tr((eye(n) - A) @ A)*(x @ x)", SQUARE),
        ("P(y=1|x) = σ(ax)", "sigmoid(a*x)", "a"),
        ("Σ_i p_i log p_i + x", "p @ log(p) + x", "p[n]"),
        ("Σ_ij A_ij x_i x_j", "x @ (A @ x)", SQUARE),
        ("Wx + b", "W @ x + b", "W[k,n], b[k]"),
        ("WX + b", "((W @ X).T + b).T", "W[k,n], b[k] | X[n,m]"),
    ],
)
def test_a_formula_means_what_its_plain_spelling_does(typed, plain, names):
    assert problem(typed, names).yhat.expr == problem(plain, names).yhat.expr


@pytest.mark.parametrize(
    ("typed", "names", "one", "other"),
    [
        ("a/bx", "a,b", "a/(bx)", "(a/b) x"),
        ("a x + b ax", "a,b", "a x for the product", "declare ax"),
        ("a cos b x", "a,b", "cos(a b)", "cos(a) b"),
        ("a*e + e^(-x)", "a", "exp(...)", "declare e"),
        ("sum(x*(wx)) + b", ARRAYS, "w @ x", "w ⊙ x"),
        ("sum(|w| x) + b", ARRAYS, "norm(w)", "abs(w)"),
        ("x^T A^2 x", SQUARE, "matrix_power(A, 2)", "pow(A, 2)"),
        ("x @ A**-1 @ x", SQUARE, "matrix_power(A, -1)", "pow(A, -1)"),
    ],
)
def test_two_readings_are_refused_and_both_are_shown(typed, names, one, other):
    with pytest.raises(InputError, match="two readings") as caught:
        problem(typed, names)
    assert one in str(caught.value)
    assert other in str(caught.value)


@pytest.mark.parametrize(
    ("model", "names", "expected"),
    [
        ("a*x + b*ax", "a,b", ["x", "ax"]),
        ("a*mean + det*sigma + I", "a", ["mean", "det", "sigma", "I"]),
        ("a*(1 - e^2)/(1 + e*cos(t))", "a", ["e", "t"]),
        ("sum(r^T)", "r[2]", ["T"]),
        ("a^Tx + x_i*xᵢ", "a", ["Tx", "x_i", "xi"]),
        ("a*((u > 0)|(v > 0)|(w > 0))", "a", ["u", "v", "w"]),
        ("2a cost + b t", "a,b", ["cost", "t"]),
    ],
)
def test_a_data_column_wins_over_a_new_meaning(model, names, expected):
    assert columns(model, names) == expected


def test_a_declared_name_wins_over_an_axis_and_over_eulers_number():
    assert columns("sum(w)/n + e^x", "w[n]") == ["x"]
    assert columns("sum(w)/n + e^x", "w[n] | n, e") == ["n", "e", "x"]


def test_a_mean_over_rows_is_one_rows_error():
    loss = r"J(θ) = \frac{1}{2m} \sum_{i=1}^m (h_θ(x^{(i)}) - y^{(i)})^2"
    typed = problem("θ^T x", "θ", loss=loss)
    assert typed.error.expr == problem("θ @ x", "θ", loss="(yhat - y)^2/2").error.expr


@pytest.mark.parametrize("loss", ["(Σ_i ŷ_i)(Σ_i y_i)", "sqrt(1/m Σ_i (ŷ_i - y_i)^2)"])
def test_a_sum_over_rows_that_no_row_can_stand_for_is_refused(loss):
    with pytest.raises(InputError, match="a formula describes one row"):
        problem("a x", "a", loss=loss)


def test_latex_that_lost_its_backslash_to_a_string_is_told_so():
    with pytest.raises(InputError, match="single quotes"):
        problem("\theta x", "theta")


@pytest.mark.parametrize(
    ("stored", "meant"),
    [
        ("sum(A^-1) + sum(x)", "sum(1/A) + sum(x)"),
        ("sum(A*(x @ x.T))", "sum(A*(x @ x))"),
        ("sum(A^T @ x)/n", "sum(pow(A, T) @ x)/n"),
    ],
)
def test_a_stored_spec_keeps_what_the_first_release_read(stored, meant):
    table = load(model=stored, loss="mse", params="A[n,n]", given="x[n]").table
    read = problem_of(load(upgraded(table)))
    names = ", ".join(["x[n]", *(name for name in "Tn" if name in meant)])
    assert read.yhat.expr == problem(meant, f"A[n,n] | {names}").yhat.expr


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("sum(" + " + ".join(["sum(x + wx)"] * 40) + " + b)", "too many ways"),
        ("σ'(" * 25 + "b" + ")" * 25, str(limits.OPERATIONS)),
        (r"\frac{" * 1000 + "b", str(limits.DEPTH)),
        ("log " * 2000 + "b", str(limits.DEPTH)),
        ("Σ_i " * 100 + "b", str(limits.DEPTH)),
        ("b" + " x" * 4000, str(limits.DEPTH)),
    ],
    ids=lambda value: value[:12],
)
def test_notation_past_a_limit_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        problem(model, ARRAYS)
