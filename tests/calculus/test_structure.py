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


@pytest.mark.parametrize(
    ("model", "params", "network"),
    [
        ("sum(a*exp(-((t - m)/s)^2))", "a[9],m[9],s[9]", False),
        ("sum(a*sin(w*t + p))", "a[9],w[9],p[9]", False),
        ("sum(a*tanh(w*t + p))", "a[2],w[2],p[2]", False),
        ("sum(a*tanh(w*t + p))", "a[9],w[9],p[9]", True),
    ],
)
def test_a_vector_of_curves_is_not_a_network(model, params, network):
    facts = derivation(model=model, loss="mse", params=params).structure
    assert bool(facts.random) == network


def test_amplitudes_are_linear_under_any_loss_of_a_regression():
    facts = derivation(model="a*exp(-k*t) + c", loss="mae", params="a,k,c").structure
    assert facts.regression
    assert names(facts.linear) == {"a", "c"}
    density = derivation(model="a*exp(-a*t)", loss="-log(yhat)", params="a")
    assert not density.structure.regression


@pytest.mark.parametrize(
    ("model", "jumps"),
    [
        ("a + c*(x > k)", {"k"}),
        ("where(x < k, a, c)", {"k"}),
        ("a + c*(x > k)*(x - k)", set()),
    ],
)
def test_a_threshold_without_a_slope_jumps(model, jumps):
    facts = derivation(model=model, loss="mse", params="a,c,k").structure
    assert names(facts.jumps) == jumps
    assert not facts.monotone


@pytest.mark.parametrize(
    ("model", "probability"),
    [
        ("1/(1 + exp(-a*x - b))", True),
        ("exp(a*x + b)/(1 + exp(a*x + b))", True),
        ("(1 + erf(a*x + b))/2", True),
        ("(1 + tanh(a*x + b))/2", True),
        ("1 - exp(-exp(a*x + b))", True),
        ("0.1 + 0.9*sigmoid(a*x + b)", True),
        ("tanh(a*x + b)", False),
        ("a*sigmoid(x + b)", False),
        ("exp(a*x + b)", False),
    ],
)
def test_a_probability_is_recognised(model, probability):
    facts = derivation(model=model, loss="mse", params="a,b").structure
    assert facts.probability == probability


def test_only_shares_of_one_whole_are_the_probabilities_of_classes():
    assert derivation("softmax").structure.probability
    for model, shares in ("exp(w*x)/sum(exp(w*x))", True), ("sigmoid(w*x)", False):
        facts = derivation(model=model, loss="mse", params="w[3]").structure
        assert facts.probability == shares
