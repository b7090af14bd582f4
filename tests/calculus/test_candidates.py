import pytest

from derive.calculus.stable import candidates, canonical, stable_form
from derive.calculus.stable.measure import Measure
from derive.calculus.stable.series import power_series
from derive.calculus.stable.tails import limit_and_tail
from derive.language import functions as f


@pytest.mark.parametrize(
    ("rule", "typed"),
    [
        (limit_and_tail, "y - sigmoid(z)"),
        (limit_and_tail, "softplus(z) - y*z"),
        (limit_and_tail, "y - erfc(z)/2"),
        (candidates.multiply_out, "(z + 1)^2 - 1"),
        (candidates.in_logs, "exp(z)*sigmoid(-exp(z))"),
        (candidates.one_denominator, "1 - 1/(1 + z^2)"),
        (candidates.difference_of_exponentials, "sigmoid(z + 1) - sigmoid(z)"),
        (candidates.largest_exponential, "exp(z)/(exp(z) + p^2)"),
        (candidates.conjugate, "sqrt(1 + z^2) - 1"),
        (candidates.log_near_one, "log((2 + z^2)/(2 + 2*z^2) + 0.5*z^4)"),
        (candidates.power_near_one, "(1 + z)^(p/z)"),
        (candidates.difference_of_logs, "log(2 + z^2) - log(2 + 3*z^2)"),
        (candidates.log_of_sizes, "log(expm1(z)/z)"),
        (candidates.pole_of_gamma, "digamma(exp(z))*exp(z)"),
        (candidates.lambert_in_logs, "lambertw(exp(z))"),
        (power_series, "exp(z) - 1 - z"),
        (power_series, "log(softplus(z))"),
    ],
)
def test_rule_gives_an_equal_form_that_loses_less(read, rule, typed):
    expr = canonical(read(typed))
    measure = Measure(expr)
    before = measure.losses(expr)
    form = min(
        map(canonical, rule(expr)), key=lambda x: sum(measure.losses(x).values())
    )
    assert sum(measure.losses(form).values()) < sum(before.values()) - 10
    old, new = measure.floats(expr), measure.floats(form)
    sound = ~old.doubtful & ~new.doubtful
    assert sound.any()
    assert new.value[sound] == pytest.approx(old.value[sound], 1e-9)


def test_an_exact_zero_beats_the_log_of_zero(read):
    assert stable_form(read("n*log(n)")).expr.func == f.times


def test_a_zero_is_not_assumed_where_the_limit_is_another_number(read):
    assert not stable_form(read("y/sin(p*y)")).expr.has(f.times)
    assert stable_form(read("y/(y + p)")).expr == read("y/(y + p)")


@pytest.mark.parametrize("typed", ["p*exp(-z*y)", "(y - z)^2", "exp(z) - y*z"])
def test_an_accurate_form_is_left_alone(read, typed):
    assert stable_form(read(typed)) == (read(typed), ())
