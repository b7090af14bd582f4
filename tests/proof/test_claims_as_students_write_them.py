"""Lists, chains, sums over rows and the clutter around a pasted formula."""

import pytest

from derive.errors import InputError
from derive.language import load, problem_of
from derive.proof import judge

LOGISTIC = {"model": "σ(w·x + b)", "loss": "cross_entropy", "params": "w,b"}
SADDLE = {"loss": "f(x,y) = x^2 y + 3y", "params": "x,y"}
ROSENBROCK = {"loss": "100(x_2 - x_1^2)^2 + (1 - x_1)^2", "params": "x_1,x_2"}
GAUSSIAN = {
    "loss": r"-\frac{n}{2}\ln(2\pi\sigma^2) - \frac{1}{2σ^2}\sum_{i=1}^n (x_i-\mu)^2",
    "params": "mu,sigma",
}
WAITING = {"loss": r"\sum_{i=1}^n (λ x_i - \log λ)", "params": "λ"}
COST = r"\frac{1}{2m}\sum_{i=1}^m (\hat y^{(i)} - y^{(i)})^2"
LINEAR = {"model": "θ^T x", "loss": COST, "params": "θ"}
RIDGE = {**LINEAR, "loss": COST + r" + \frac{λ}{2m}\sum_j θ_j^2"}
SUM = r"\sum_{i=1}^m (\hat y^{(i)} - y^{(i)}) x_j^{(i)}"


def bare(loss):
    return {"loss": loss, "params": "x"}


def verdict(spec, claim):
    [only] = judge(problem_of(load(spec)), [claim])
    return only.verdict


@pytest.mark.parametrize(
    ("spec", "claim"),
    [
        (LOGISTIC, "∇E = −(y − ŷ)(x₁, …, xₙ, 1)"),
        (LOGISTIC, "∇E = (ŷ - y)[1, x_1, x_2, ..., x_n]^T"),
        (LOGISTIC, "∇_w E = (ŷ - y)(x_1, ..., x_n)"),
        (LOGISTIC, "dE/db = dE/dŷ dŷ/dz = y_pred - y_true;  # the bias"),
        (LOGISTIC, r"\frac{\delta E}{\delta b} = \hat y - y   (4.91)"),
        (LOGISTIC, r"\pdv{E}{b} = \boxed{\underbrace{\hat y - y}_{e}} \tag{3}"),
        (SADDLE, r"\nabla f = \begin{bmatrix} 2xy \\ x^2 + 3 \end{bmatrix}"),
        (SADDLE, "∇f(y, x) = (x^2 + 3, 2xy)"),
        (SADDLE, r"∇²f = \begin{pmatrix} 2y & 2x \\ 2x & 0 \end{pmatrix}"),
        ({"loss": "λ 1^T x", "params": "x[n]"}, "f = λ sum(x)"),
        (SADDLE, "f_{xy} = 2x"),
        (ROSENBROCK, "∂f/∂x_1 = -400x_1(x_2 - x_1^2) - 2(1 - x_1)"),
        (GAUSSIAN, r"∂L/∂σ^2 = -n/(2σ^2) + \frac{1}{2σ^4}\sum_{i=1}^n (x_i - μ)^2"),
        (WAITING, r"λ := λ - α(\sum_{i=1}^n x_i - n/λ)"),
        (RIDGE, rf"θ_j := θ_j (1 - α λ/m) - \frac{{α}}{{m}}{SUM}"),
        (bare("logaddexp(0, x) + hypot(x, 1)"), "df/dx = σ(x) + x/sqrt(x^2 + 1)"),
        (bare("|x|"), r"df/dx = \begin{cases} 1&x>0 \\ 0&x=0 \\ -1&x<0 \end{cases}"),
        ({"loss": "Σ (y - a x)^2", "params": "a"}, "dJ/da = 2a Σ x^2 - 2 Σ x y"),
        (bare("sin^-1 x"), "df/dx = 1/sqrt(1 - x^2)"),
        (bare("2½ x + e⁻ˣ²"), "df/dx = 2.5 - 2x exp(-x^2)"),
        (bare("F.softplus(x)"), r"{df \over dx} = σ(x)"),
        (bare(r"\log\binom{n}{k} + k \log x"), r"df/dx = \frac kx"),
    ],
)
def test_a_true_claim_is_proved(spec, claim):
    assert verdict(spec, claim) == "proved"


@pytest.mark.parametrize(
    ("spec", "claim"),
    [
        (LOGISTIC, "∇E = (ŷ - y)(x₁, …, xₙ, 0)"),
        (LOGISTIC, "dE/db = y - ŷ = ŷ - y"),
        (SADDLE, "∇f = (x^2 + 3, 2xy)"),
        (RIDGE, rf"∂J/∂θ_j = \frac1m{SUM} + λ θ_j"),
    ],
)
def test_one_false_part_refutes_a_claim(spec, claim):
    assert verdict(spec, claim) == "refuted"


@pytest.mark.parametrize(
    ("spec", "claim", "cause"),
    [
        (WAITING, r"dL/dλ = \sum_{i=1}^n x_i - 1/λ", "needs a factor m"),
        (LINEAR, "∂J/∂θ_j = (ŷ^{(i)} - y^{(i)}) x_i^{(j)}", "numbers the rows"),
        (LINEAR, "∂J/∂θ_j = (ŷ^{(i)} - y^{(k)}) x_j^{(i)}", "numbers the rows"),
        (LOGISTIC, "∇E = (ŷ - y)(x_1, x_2, 1)", "one entry for each of w, b"),
        (LOGISTIC, "dE/db = ŷ - y (3)", "equation's number"),
        ({"loss": "‖x‖_1", "params": "x[n]"}, "df/dx = x/|x|", "two readings"),
        (bare("x^2"), "f(2x) = 4x^2", "other arguments"),
        (LINEAR, r"∂J/∂θ_j = x_j \frac1m \sum_i (ŷ_i - y_i)", "inside the sum"),
        (LOGISTIC, "dE/db = ŷ - 1 if y = 1", "write a condition"),
        (SADDLE, "f(y,x) = x^2 y + 3y", "other arguments"),
        (bare("x"), "df/dx = √2x", "two readings"),
    ],
)
def test_a_doubtful_claim_gets_no_verdict(spec, claim, cause):
    with pytest.raises(InputError, match=cause):
        verdict(spec, claim)


def test_a_model_may_read_a_column_called_y_hat():
    problem = problem_of(load(model="a*y_hat + b", loss="mse", params="a,b"))
    assert [each.name for each in problem.data] == ["y_hat", "y"]
