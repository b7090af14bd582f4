import math
import re

import numpy as np
import pytest

from derive.errors import InputError
from derive.language import load, problem_of
from derive.proof import derived, judge

LINE = {"data": {"x": [2, 3, 5], "y": [1, 5, 6]}, "start": {"theta": 4}}


def with_example(name, example, **keys):
    return problem_of(load(name, claims={}, example=example, **keys))


def value(lines, label):
    [line] = [line for line in lines if line.strip().startswith(label)]
    return float(line.split()[-1])


def test_the_textbook_table_is_derived_without_its_claims():
    example = load("line").table["example"]
    variant = {k: v for k, v in example["variants"][0].items() if k != "claims"}
    lines = derived(with_example("line", {**LINE, "variants": [variant]}))
    assert {line.strip() for line in lines} >= {
        "J = (38·theta² - 94·theta + 62)/3",
        "dJ/dtheta = (76·theta - 94)/3",
        "J(4) = 98",
        "dJ/dtheta(4) = 70",
        "argmin theta = 47/38 ≈ 1.23684",
        "min J = 49/38 ≈ 1.28947",
        "theta[1] = 33/10 = 3.3",
        "theta[2] = 2083/750 ≈ 2.77733",
        "theta[3] = 134273/56250 ≈ 2.38708",
        "oscillates above 3/76 ≈ 0.0394737",
        "diverges from 3/38 ≈ 0.0789474",
        "L = (19·theta² - 47·theta + 31)/3",
        "theta[k] = 47/38 + (theta_0 - 47/38)·(1481/1500)^k",
        "theta[500] ≈ 1.2347324378526449",
    }


@pytest.mark.parametrize(
    ("left", "right", "outcome", "said"),
    [
        ("J'(4)", 70, "proved", "70"),
        ("J(1/2)", "49/6", "proved", "49/6"),
        ("theta[2]", "≈ 2.78", "proved", "2083/750"),
        ("theta[k]", "47/38 + 105/38*(56/75)^k", "proved", "(56/75)^k"),
        ("theta[2]", "≈ 2.77", "refuted", "truncated, not rounded"),
        ("theta[3]", 2.387, "refuted", "134273/56250"),
        ("J", "38*theta^2 - 94*theta + 62", "refuted", "too large by a factor of 3"),
        ("J'", "(76*theta + 94)/3", "refuted", "sign is wrong"),
        ("theta[k]", "47/38 + 105/38*(19/75)^k", "refuted", "(56/75)^k"),
        ("diverges from", "3/76", "refuted", "3/38"),
    ],
)
def test_claims_about_an_example_are_judged(left, right, outcome, said):
    [found] = judge(with_example("line", {**LINE, "claims": {left: right}}))
    assert found.verdict == outcome
    assert said in found.detail


def test_an_extra_claim_may_be_about_the_example():
    verdicts = judge(with_example("line", LINE), ["J(4) = 98", "theta[1] = 3.4"])
    assert [found.verdict for found in verdicts] == ["proved", "refuted"]


def test_vector_parameters_agree_with_linear_algebra():
    x, y = np.array([[1, 2], [2, 1], [3, 5], [0, 1]]), np.array([1, 4, 2, 0])
    lines = derived(with_example("linear", {"data": {"x": x, "y": y}}))
    design = np.column_stack([x, np.ones(4)])
    best = [value(lines, f"argmin {name}") for name in ("w_1", "w_2", "b")]
    assert best == pytest.approx(np.linalg.lstsq(design, y)[0], rel=1e-5)
    largest = np.linalg.eigvalsh(design.T @ design / 4)[-1]
    assert value(lines, "diverges from") == pytest.approx(2 / largest, rel=1e-5)


def test_steps_that_are_not_fractions_are_given_as_decimals():
    x, y = np.array([1.0, -2.0, 3.0]), np.array([1, 0, 0])
    example = {"data": {"x": x[:, None], "y": y}, "learning_rate": 0.5, "steps": 3}
    lines = derived(with_example("logistic", example))
    w = b = 0.0
    for _ in range(3):
        residual = 1 / (1 + np.exp(-w * x - b)) - y
        w, b = w - 0.5 * np.mean(residual * x), b - 0.5 * np.mean(residual)
    assert "  b[1] = -1/12 ≈ -0.0833333" in lines
    assert [value(lines, "w_1[3]"), value(lines, "b[3]")] == pytest.approx([w, b])


def test_a_stationary_point_is_solved_for_through_an_exponential():
    example = {"data": {"y": [1, 2, 6]}, "claims": {"stationary b": "log(3)"}}
    spec = load(model="exp(b)", loss="poisson", params="b", example=example)
    assert [found.verdict for found in judge(problem_of(spec))] == ["proved"]
    lines = derived(problem_of(spec))
    assert value(lines, "stationary b") == pytest.approx(math.log(3), rel=1e-5)


def test_a_diverging_descent_says_where_it_stops():
    lines = derived(with_example("line", {**LINE, "learning_rate": 1e30, "steps": 900}))
    assert "beyond the range of a float" in lines[-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": 3}, "unknown key 'rows'"),
        ({"data": {"x": [1]}}, "needs y"),
        ({"data": {"x": [1, 2], "y": [1]}}, "columns of one length"),
        ({"data": {"x": [[1], [2]], "y": [1, 2]}}, "x must be a list of numbers"),
        ({"data": {"x": ["a"], "y": [1]}}, "must be a number"),
        ({"start": {"thetta": 1}}, "did you mean 'theta'"),
        ({"steps": 10**6}, "steps from 0 to"),
        ({"learning_rate": -1}, "above 0"),
        ({"claims": {"theta[9]": 1}}, "theta[0] to theta[3]"),
        ({"claims": {"J": "x*theta"}}, "unknown name 'x'"),
    ],
)
def test_a_malformed_example_is_bad_input(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        judge(with_example("line", LINE | change))


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("J(θ) = (38θ² − 94θ + 62)/3", "proved"),
        ("J′ = (76θ − 94)/3", "proved"),
        (r"\frac{\partial J}{\partial \theta} = \frac{76\theta - 94}{3}", "proved"),
        ("dJ/dθ = (76θ + 94)/3", "refuted"),
        ("θ[1] = 3.3", "proved"),
        ("dJ/dθ = 2(θx - y)x", "proved"),
        ("θ → θ - 2α(ŷ - y)x", "proved"),
    ],
)
def test_a_claim_is_about_the_example_unless_it_names_data(claim, verdict):
    [found] = (each for each in judge(problem_of(load("line")), [claim]) if each.asked)
    assert (found.claim, found.verdict) == (claim, verdict)
