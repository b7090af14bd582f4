"""Small fits on which a wrong answer is easy to give, each with its right one."""

import json
from pathlib import Path

import numpy as np
import pytest

import derive
from derive.runtime import runtime

CASES = json.loads((Path(__file__).parents[1] / "cases/fits.json").read_text())["cases"]
REFUSALS = {
    "runaway-converged-a": r"no minimum.*for ever.*infinity: a, b;",
    "units-wrong-diagnosis-a": r"no minimum.*infinity: (ec50, )?hill;",
    "epoch-exponential-a": r"a would exceed the range of a float; measure t from its",
}


def cases_with(key):
    chosen = [case for case in CASES if key in case["right_answer"]]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


@cases_with("optimum")
def test_the_optimum_is_found(case):
    right = case["right_answer"]
    fit = derive.build(case["spec"]).fit(**case["data"], **case["options"])
    assert fit.converged and fit.loss == pytest.approx(right["loss"], rel=1e-7)
    if not right.get("optimum_not_unique"):
        found = {name: fit.params[name] for name in right["optimum"]}
        assert found == pytest.approx(right["optimum"], rel=1e-5)
    for name, most in right.get("abs_at_most", {}).items():
        assert abs(fit.params[name]) <= most
    assert list(fit.redundant) == right.get("redundant", [])
    assert all(np.isnan(fit.stderr[name]) for name in fit.redundant)


@cases_with("error")
def test_a_refusal_names_the_cause(case):
    trainer, right = derive.build(case["spec"]), case["right_answer"]
    if "loss_at" in right:
        assert np.isnan(trainer.loss(right["loss_at"], **case["data"]))
        return
    with pytest.raises(runtime.FitError, match=REFUSALS[case["id"]]):
        trainer.fit(**case["data"], **case["options"])


@pytest.mark.parametrize("rows", [8, 3000])
def test_both_edges_of_a_uniform_density_are_found(build, rng, rows):
    x, keys = rng.uniform(3e3, 7e3, rows), {"loss": "-log(yhat)", "likelihood": True}
    ends = build(model="(x>=a)*(x<=b)/(b-a)", params="a,b", **keys).fit(x, stderr=True)
    assert (ends.params.a, ends.params.b) == pytest.approx((x.min(), x.max()))
    assert np.isnan(ends.stderr.a)
    centred = build(model="where(abs(x-m)<=s, 1/(2*s), 0)", params="m,s", **keys)
    assert 2 * centred.fit(x).params.s == pytest.approx(np.ptp(x))


def test_an_edge_that_two_parameters_move_is_followed(build, rng):
    from scipy.optimize import linprog

    t = rng.uniform(0, 10, 60)
    y = 1 + 2 * t + rng.exponential(3, 60)
    frontier = build(
        model="a + b*t",
        loss="-log((y >= yhat)*exp(-(y - yhat)/s)/s)",
        params="a,b,s",
        likelihood=True,
    )
    best = linprog([-1, -t.mean()], np.c_[t**0, t], y, bounds=(None, None)).x
    found = frontier.fit(t, y).params
    assert (found.a, found.b) == pytest.approx(best)
    assert found.s == pytest.approx(np.mean(y - best[0] - best[1] * t))
