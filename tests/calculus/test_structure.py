import pytest

from derive.calculus import Derivation
from derive.language import load, problem_of


def derivation(spec=None, **keys):
    return Derivation(problem_of(load(spec, **keys)))


def names(symbols):
    return {symbol.name for symbol in symbols}


def test_scalar_coefficients_share_one_linear_predictor():
    graph = derivation(
        model="exp(a + b*x + c*x^2)", loss="poisson", params="a,b,c"
    ).graph
    assert [names(t.parameter for t in port.terms) for port in graph.ports] == [
        set("abc")
    ]


@pytest.mark.parametrize(
    ("model", "loss", "quadratic"),
    [
        ("a*x + b", "mse", True),
        ("a*log(x) + b", "(yhat - y)^2/s^2 + a^2", True),
        ("a*b*x", "mse", False),
        ("a*x + b", "where(yhat > y, 2, 1)*(yhat - y)^2", False),
    ],
)
def test_a_quadratic_loss_is_recognised(model, loss, quadratic):
    assert (
        derivation(model=model, loss=loss, params="a,b").structure.quadratic
        == quadratic
    )


def test_amplitudes_are_linear_and_rates_are_not():
    facts = derivation(model="a*exp(-k*t) + c", loss="mse", params="a,k,c").structure
    assert names(facts.linear) == {"a", "c"}


def test_a_network_has_random_starts_and_penalised_weights():
    facts = derivation("mlp").structure
    assert names(facts.penalised) == {"W1", "W2"}
    assert names(facts.random) >= {"W1", "W2"}
    assert not derivation("softmax").structure.random


@pytest.mark.parametrize(
    ("loss", "kinked"),
    [
        ("abs(y - yhat)", True),
        ("max(0, 1 - y*yhat)", True),
        ("(y - yhat)*(0.9 - (y < yhat))", True),
        ("where(y > yhat, 0.9*(y - yhat), 0.1*(yhat - y))", True),
        ("max(0, 1 - y*yhat)^2", False),
        ("where(abs(y - yhat) < 1, (y - yhat)^2/2, abs(y - yhat) - 0.5)", False),
        ("max(yhat, 0) - y*yhat + log(1 + exp(-abs(yhat)))", False),
    ],
)
def test_only_a_jump_in_the_gradient_is_a_kink(loss, kinked):
    rounding = derivation(model="a*x + b", loss=loss, params="a,b").rounding
    assert (rounding is not None) == kinked


def test_a_weight_of_unknown_sign_gives_no_residual():
    keys = {"model": "a*x", "loss": "m*(yhat - y)^2", "params": "a"}
    assert "residuals" not in derivation(**keys).kernels
    assert "residuals" in derivation(**keys, data={"m": {"min": 0}}).kernels
