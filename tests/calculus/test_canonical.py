import ast
import inspect

import pytest

from derive.calculus.stable import canonical
from derive.calculus.stable.canonical import RULES, canonical_reasons
from derive.driver import trainer_of
from derive.language import functions as f
from derive.language import load

# (rule, as typed, canonical form)
EXAMPLES = [
    ("powers_of_positives", "(y*exp(z))^1.5", "y^1.5*exp(1.5*z)"),
    ("powers_of_positives", "sqrt(z^2)", "abs(z)"),
    ("powers_of_positives", "abs(z)^2", "z^2"),
    ("known_sign", "abs(exp(z))", "exp(z)"),
    ("one_exponential", "exp(z)*exp(-exp(z))", "exp(z - exp(z))"),
    ("one_exponential", "exp(z)*sigmoid(-z)", "sigmoid(z)"),
    ("sigmoid_in_denominator", "1/(1 + exp(-z))", "sigmoid(z)"),
    ("sigmoid_in_denominator", "exp(z)/(exp(z) + exp(p))", "sigmoid(z - p)"),
    ("sigmoid_in_denominator", "exp(z)/(exp(z) + 2)", "sigmoid(z - log(2))"),
    ("complement", "(1 + tanh(z/2))/2", "sigmoid(z)"),
    ("complement", "1 - sigmoid(z)", "sigmoid(-z)"),
    ("complement", "p - p*exp(-z*y)", "-p*expm1(-z*y)"),
    ("complement", "1 - tanh(z)^2", "4*sigmoid(2*z)*sigmoid(-2*z)"),
    ("normal_tail", "(1 + erf(z))/2", "erfc(-z)/2"),
    ("normal_tail", "1 - erfc(z)/2", "erfc(-z)/2"),
    ("logarithm", "log(1 + exp(z))", "softplus(z)"),
    ("logarithm", "log(1 + z^2)", "log1p(z^2)"),
    ("logarithm", "log(1 - p/(p + exp(z)))", "z - log(p + exp(z))"),
    ("logarithm", "log(y*exp(z))", "z + log(y)"),
    ("logarithm", "log(sigmoid(z)^y)", "-y*softplus(-z)"),
    ("written_out", "ndtr(z)", "erfc(-z/sqrt(2))/2"),
    ("shared_sum", "1 - p - (1 - p)*sigmoid(z)", "(1 - p)*sigmoid(-z)"),
    ("gamma_tail", "y - y*gammainc(p, z)", "y*gammaincc(p, z)"),
    ("log_by_branch", "log((y == 0) + exp(z))", "where(y == 0, softplus(z), z)"),
]


@pytest.mark.parametrize(("rule", "typed", "form"), EXAMPLES)
def test_rule_gives_its_form(read, rule, typed, form):
    assert canonical(read(typed)) == read(form)
    [reason] = [each.__doc__ for each in RULES if each.__name__ == rule]
    assert reason in canonical_reasons(read(typed))


def test_logs_of_tails_become_their_own_functions(read):
    z = read("z")
    assert canonical(read("log(1 - exp(-z))")) == f.log1mexp(z)
    assert canonical(read("log((1 + erf(z/sqrt(2)))/2)")) == f.log_ndtr(z)
    assert canonical(read("log(exp(z) + exp(p))")).func == f.logaddexp


@pytest.mark.parametrize(
    "typed", ["log(z*y)", "log(z^2)", "(z*y)^0.5", "(-2)^y", "exp(z) + exp(-z)"]
)
def test_what_needs_an_unknown_sign_or_could_overflow_is_left(read, typed):
    assert canonical(read(typed)) == read(typed)


def test_spellings_of_the_sigmoid_give_one_kernel():
    z = "(w @ x + b)"
    spellings = f"1/(1 + exp(-{z}))", f"exp{z}/(1 + exp{z})", f"(1 + tanh({z}/2))/2"
    trainers = [trainer_of(load("logistic", model=model)) for model in spellings]
    for kernel in ("_sums", "_curvature", "_predict"):
        sources = (inspect.getsource(getattr(each, kernel)) for each in trainers)
        assert len({ast.dump(ast.parse(source)) for source in sources}) == 1
