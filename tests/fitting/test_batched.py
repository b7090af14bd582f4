import numpy as np
import pytest

from derive.runtime import runtime
from derive.templates._runtime.batched.elimination import eliminate, inverse
from derive.templates._runtime.batched.looped import Looped, batch_of
from derive.templates._runtime.batched.newton import minimise, solve_linear


def objective_of(trainer, *data, weight=None, bounds=None):
    problem = runtime.read(trainer._MODEL, data, (), weight)
    region = runtime.region_of(problem.layout, bounds, {}, 0)
    return runtime.Objective(problem.layout, problem.rows, (), region)


def test_elimination_solves_and_tells_which_matrices_are_positive_definite(rng):
    roots = rng.normal(size=(50, 4, 4))
    matrices = roots @ roots.swapaxes(1, 2) - 0.1 * np.eye(4)
    sides = rng.normal(size=(50, 4, 1))
    system = np.concatenate([matrices, sides], axis=2).transpose(1, 2, 0).copy()
    definite = (eliminate(system, np.zeros((4, 50))) > 0).all(axis=0)
    assert list(definite) == list(np.linalg.eigvalsh(matrices)[:, 0] > 0)
    expected = np.linalg.solve(matrices, sides)[definite, :, 0]
    assert pytest.approx(expected) == system[:, -1, definite].T
    assert ((system[:, -1].T * sides[..., 0]).sum(axis=1) > 0).all()  # downhill


def test_an_inverse_leaves_out_what_is_held():
    matrix = np.array([[4.0, 1, 2], [1, 3, 0], [2, 0, 5]])
    found = inverse(matrix[..., None], np.array([[False], [True], [False]]))[..., 0]
    assert found[::2, ::2] == pytest.approx(np.linalg.inv(matrix[::2, ::2]))
    assert not found[1].any()


@pytest.mark.parametrize("points", [3, 1000])
@pytest.mark.parametrize("exact", [False, True])
def test_broadcasting_equals_one_point_at_a_time(decay, decaying, rng, points, exact):
    objective = objective_of(decay, *decaying, weight=rng.uniform(0, 2, 40))
    x = rng.uniform(0.1, 2, (3, points))
    together, apart = (kind(objective, objective.rows) for kind in (batch_of, Looped))
    expected = apart.local(x[:, -3:], [0, 1, 2], exact)
    assert together.local(x, [0, 1, 2], exact)[..., -3:] == pytest.approx(expected)
    assert together.value(x)[-3:] == pytest.approx(apart.value(x[:, -3:]))


def test_a_linear_entry_stays_on_its_bound_while_the_other_adapts(decay, decaying):
    objective = objective_of(decay, *decaying, bounds={"c": (None, 0.5)})
    x = np.array([[0.0], [0.5], [0.0]])
    loss = solve_linear(batch_of(objective, objective.rows), x, [0, 2])
    fit = decay.fit(*decaying, fixed={"k": 0.5, "c": 0.5})
    assert x[:, 0] == pytest.approx([fit.params.a, 0.5, 0.5])
    assert loss[0] == pytest.approx(fit.loss)


@pytest.mark.parametrize("way", [{}, {"linear": [0, 2], "logarithmic": [1]}])
def test_each_problem_ends_at_its_minimum_or_is_dropped(decay, decaying, way):
    objective = objective_of(decay, *decaying)
    x = np.array([[1, 9, 1], [0.1, 2, -1e3], [0, 0, 0]])
    with np.errstate(all="ignore"):
        batch = batch_of(objective, objective.rows)
        ends = minimise(batch, x, [0, 1, 2], tolerance=1e-5, iterations=50, **way)
    assert list(ends.settled) == [True, True, False]
    assert ends.value[:2] == pytest.approx(decay.fit(*decaying).loss)
