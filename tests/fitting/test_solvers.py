"""Each solver and each part of one, on its own."""

import numpy as np
import pytest
from scipy import optimize

from derive.runtime import runtime
from derive.templates._runtime.certificate.certify import certify
from derive.templates._runtime.certificate.verdict import End
from derive.templates._runtime.derivatives.importance import by_importance
from derive.templates._runtime.derivatives.region import Region
from derive.templates._runtime.solvers.active_set import best_step
from derive.templates._runtime.solvers.lbfgs import lbfgs
from derive.templates._runtime.solvers.lbfgs_history import History
from derive.templates._runtime.solvers.levenberg_marquardt import levenberg_marquardt
from derive.templates._runtime.solvers.line_search import backtrack
from derive.templates._runtime.solvers.newton import newton, quasi_newton
from derive.templates._runtime.solvers.newton_cg import newton_cg
from derive.templates._runtime.solvers.projection import solve_linear
from derive.templates._runtime.solvers.stopping import Stopping


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def objective_of(trainer, *data):
    model = trainer._MODEL
    problem = runtime.read(model, data, tuple(model.constants.values()), None, {})
    return runtime.Objective(problem.layout, problem.rows, problem.constants)


def borrowing(objective, x, stopping, report):
    return quasi_newton(objective, x, objective.taylor(x).hessian, stopping, report)


@pytest.mark.parametrize(
    "solver",
    [newton, borrowing, levenberg_marquardt, lbfgs, newton_cg],
    ids=["newton", "bfgs", "levenberg_marquardt", "lbfgs", "newton_cg"],
)
def test_a_solver_goes_downhill_to_scipys_minimum(build, overlapping, solver):
    objective, values = objective_of(build("logistic"), *overlapping), []
    best = optimize.minimize(
        objective.value_and_gradient, np.zeros(4), jac=True, tol=1e-12
    )
    found = solver(
        objective, np.zeros(4), Stopping(1e-14), lambda _, v: values.append(v)
    )
    assert found.finished and (np.diff(values) <= 1e-15).all()
    np.testing.assert_allclose(found.here.x, best.x, atol=1e-4)


def test_the_offset_is_the_distance_in_standard_errors(build, overlapping):
    fit = build("logistic").fit(*overlapping, stderr="robust")
    objective, x = (
        objective_of(build("logistic"), *overlapping),
        np.r_[fit.params.w, fit.params.b],
    )
    one_error = np.linalg.cholesky(fit.covariance) @ [0.5, -0.5, 0.5, 0.5]
    near, far = (certify(objective, x + share * one_error) for share in (0.004, 0.02))
    assert (near.end, far.end) == (End.MINIMUM, End.SLOPE)
    assert (near.offset, far.offset) == pytest.approx((0.004, 0.02), rel=0.01)


def test_a_sample_never_certifies_what_all_rows_would_refuse(build, rng):
    x = rng.normal(size=(40_000, 1))
    y = x[:, 0] + rng.standard_t(2.5, len(x))
    fit = build("linear").fit(x, y, stderr="robust")
    objective, best = (
        objective_of(build("linear"), x, y),
        np.r_[fit.params.w, fit.params.b],
    )
    assert certify(objective, best).converged
    assert not certify(objective, best + [0.006 * fit.stderr.w[0], 0]).converged


def test_a_step_is_judged_by_slopes_where_the_loss_cannot_show_it(build, rng):
    x, y = rng.normal(size=(50, 1)), np.r_[1e30, rng.normal(size=49)]
    objective = objective_of(build("huber"), x, y)
    here = objective.iterate(np.array([0.0, 3.0]))
    step = np.array([0.0, -1e6])
    gain = -here.gradient @ step / 2
    there = backtrack(objective, here, step, gain, 1e15, objective.iterate, 1e-9)
    assert there.value == here.value and abs(there.x[1]) < 3


def test_the_active_set_step_solves_a_bounded_quadratic(rng):
    root, target = rng.normal(size=(12, 6)), rng.normal(size=12)
    box = Region(np.full(6, -0.1), np.full(6, 0.2), np.zeros(6))
    step, _ = best_step(-root.T @ target, root.T @ root, np.zeros(6), box)
    expected = optimize.lsq_linear(root, target, (-0.1, 0.2), method="bvls").x
    np.testing.assert_allclose(step, expected, atol=1e-12)


def test_the_history_meets_the_secant_condition(rng):
    root, history = rng.normal(size=(9, 5)), History(5)
    for step in rng.normal(size=(30, 5)):
        history.add(step, change := root.T @ root @ step)
    np.testing.assert_allclose(history.direction(change), -step)


def test_projection_solves_for_the_linear_parameters(decay, decaying):
    t, y = decaying
    linear = np.array([True, False, True])
    x, _ = solve_linear(objective_of(decay, t, y), np.array([1e9, 0.4, -1e9]), linear)
    expected = np.linalg.lstsq(np.c_[np.exp(-0.4 * t), t**0], y)[0]
    np.testing.assert_allclose(x, [expected[0], 0.4, expected[1]])


def test_a_sample_by_importance_holds_the_rare_events(build, rng):
    x, y = rng.normal(size=(100_000, 2)), rng.random(100_000) < 0.002
    objective, at = objective_of(build("logistic"), x, y), np.array([0, 0, -6.2])
    weighted, plain = by_importance(objective, at, 4000)
    assert plain.rows.count < 5000 and plain.rows.columns[1].sum() == y.sum()
    assert weighted.value(at) == pytest.approx(objective.value(at), rel=0.02)
    even = objective_of(build("logistic"), x, x[:, 0] > rng.logistic(size=len(x)))
    assert by_importance(even, np.array([1.0, 0, 0]), 4000) is None


def test_the_last_free_step_does_not_count_against_the_limit(build, overlapping):
    needed = build("logistic").fit(*overlapping).iterations
    assert build("logistic").fit(*overlapping, max_iterations=needed - 1).converged
