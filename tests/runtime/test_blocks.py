from functools import partial

import numpy as np
import pytest

import derive
from derive.runtime import runtime
from derive.templates._runtime.data import blocks
from derive.templates._runtime.derivatives import tasks


def flat(params):
    return np.concatenate([np.ravel(params[name]) for name in params])


def test_results_do_not_depend_on_the_number_of_threads(logistic, rng, monkeypatch):
    x, y = rng.normal(size=(300_000, 12)), rng.random(300_000)
    params, found, used = {"w": rng.normal(size=12), "b": 1}, [], []
    in_threads = blocks.map_in_threads
    monkeypatch.setattr(
        blocks,
        "map_in_threads",
        lambda work, items, threads: (
            used.append(threads) or in_threads(work, items, threads)
        ),
    )
    for cores in (1, 2, 3):
        monkeypatch.setattr(blocks, "cores", lambda cores=cores: cores)
        found.append(logistic.loss_and_gradient(params, x, y))
    assert used == [1, 2, 3] and found[0] == found[1] == found[2]


def test_a_sample_too_large_to_copy_has_the_same_rows(logistic, rng, monkeypatch):
    x, y = rng.normal(size=(90_000, 2)), rng.random(90_000)
    weight = rng.random(90_000) * (rng.random(90_000) > 0.2)
    point, rows = runtime.prepare(
        logistic._MODEL, {"w": [1, 2], "b": 0}, (x, y), (), weight
    )

    def sums():
        sample, task = rows.sample(40_000), partial(tasks.sums, point)
        return sample.reduce(task), sample.sample(50).reduce(task)

    copied = sums()
    monkeypatch.setattr(blocks, "COPIED", 0)
    np.testing.assert_array_equal(sums(), copied)


def test_blocks_add_up_to_the_whole(logistic, rng):
    x, y = rng.normal(size=(50_001, 3)), rng.random(50_001)
    weight = rng.random(50_001) * (np.arange(50_001) > 17_000)  # one block is empty
    params, design = {"w": [1, -1, 0], "b": 1}, np.c_[x, np.ones(50_001)]
    yhat, share = 1 / (1 + np.exp(-design @ [1, -1, 0, 1])), weight / weight.sum()
    np.testing.assert_allclose(logistic.predict(params, x), yhat)
    gradient = logistic.gradient(params, x, y, sample_weight=weight)
    np.testing.assert_allclose(flat(gradient), (yhat - y) * share @ design)
    np.testing.assert_allclose(
        logistic.hessian(params, x, y, sample_weight=weight),
        design.T * (yhat * (1 - yhat) * share) @ design,
    )


@pytest.mark.parametrize("rows", [20, 9000])
@pytest.mark.parametrize("name", ["softmax", "mlp"])
def test_the_hessian_is_the_gradients_derivative(rng, name, rows):
    model = derive.build(name)
    x, y = rng.normal(size=(rows, 4)), np.arange(rows) % 3
    shapes = {"W": (3, 4), "b": 3}
    if name == "mlp":
        shapes = {"W1": (2, 4), "b1": 2, "W2": (3, 2), "b2": 3}
    params, step = ({k: rng.normal(size=s) for k, s in shapes.items()} for _ in "ab")
    ahead, behind = (
        flat(model.gradient({k: params[k] + h * step[k] for k in params}, x, y))
        for h in (1e-5, -1e-5)
    )
    product = model.hessian(params, x, y) @ flat(step)
    np.testing.assert_allclose(product, (ahead - behind) / 2e-5, atol=1e-7)
