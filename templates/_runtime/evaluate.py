"""A model's prediction, loss, gradient and Hessian at given parameters."""

from collections.abc import Sequence
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from . import tasks
from .blocks import Block
from .inputs import Problem, parameter_value, read
from .layout import Layout, by_name
from .model import Array, Model, P
from .parameters import ParamsLike, spoken

Data = Sequence[Any]
LARGEST_HESSIAN = 20_000  # parameters; the matrix is then 3 GB


def prepare(
    model: Model[P],
    params: ParamsLike,
    data: Data,
    constants: Data,
    sample_weight: Any = None,
    *,
    predicting: bool = False,
    lazily: bool = False,
) -> tuple[Problem[P], list[Any]]:
    """Check all arguments. Return the problem, and the parameters for the kernels."""
    named = by_name(model, params, "params")
    problem = read(
        model,
        data,
        constants,
        sample_weight,
        named,
        predicting=predicting,
        lazily=lazily,
    )
    layout, values = problem.layout, []
    for which, (name, shape) in enumerate(
        zip(layout.names, layout.shapes, strict=True)
    ):
        if name not in named:
            raise ValueError(f"params lacks a value for {spoken(name)}")
        value = named[name]
        if not shape and isinstance(value, float) and isfinite(value):
            values.append(np.float64(value))
        elif shape and _is_ready(value, shape):
            values.append(value)
        else:
            values.append(parameter_value(layout, which, value, "params").copy()[()])
    return problem, values


def _is_ready(value: Any, shape: tuple[int, ...]) -> bool:
    return (
        type(value) is np.ndarray
        and value.shape == shape
        and value.dtype == np.float64
        and isfinite(np.vdot(value, value))
    )


@np.errstate(all="ignore")
def predict(model: Model[P], params: ParamsLike, data: Data, constants: Data) -> Array:
    """Return the prediction for each row, with rows first."""
    problem, values = prepare(model, params, data, constants, predicting=True)
    parts = problem.rows.reduce(
        partial(_predictions, problem.layout, values, problem.constants)
    )
    joined = np.concatenate(parts)  # a copy, since a kernel may return its argument
    return joined if data else joined[0, ...]


def _predictions(
    layout: Layout[Any], values: Data, constants: Data, block: Block
) -> list[Array]:
    found = np.asarray(layout.model.predict(*values, *block.data, *constants), float)
    if found.shape == block.weight.shape:
        return [found]
    full = np.broadcast_to(found, (*found.shape[:-1], len(block.weight)))
    return [np.moveaxis(full, -1, 0)]


@np.errstate(all="ignore")
def loss(
    model: Model[P],
    params: ParamsLike,
    data: Data,
    constants: Data,
    sample_weight: Any = None,
) -> float:
    """Return the weighted mean of the rows' errors."""
    problem, values = prepare(model, params, data, constants, sample_weight)
    task = partial(tasks.error, problem.layout, values, problem.constants)
    return problem.rows.reduce(task) / problem.rows.total


@np.errstate(all="ignore")
def loss_and_gradient(
    model: Model[P],
    params: ParamsLike,
    data: Data,
    constants: Data,
    sample_weight: Any = None,
) -> tuple[float, P]:
    """Return the loss and its gradient, from one pass over the rows."""
    problem, values = prepare(
        model, params, data, constants, sample_weight, lazily=True
    )
    layout, rows = problem.layout, problem.rows
    packed = rows.reduce(partial(tasks.sums, layout, values, problem.constants))
    packed /= rows.total
    if not isfinite(packed.dot(packed)):
        rows.check()
    return float(packed[-1]), layout.params(packed[:-1])


def gradient(
    model: Model[P],
    params: ParamsLike,
    data: Data,
    constants: Data,
    sample_weight: Any = None,
) -> P:
    """Return the gradient of the loss."""
    return loss_and_gradient(model, params, data, constants, sample_weight)[1]


@np.errstate(all="ignore")
def hessian(
    model: Model[P],
    params: ParamsLike,
    data: Data,
    constants: Data,
    sample_weight: Any = None,
) -> Array:
    """Return the Hessian of the loss, over the parameters flattened in order."""
    problem, values = prepare(model, params, data, constants, sample_weight)
    if problem.layout.size > LARGEST_HESSIAN:
        raise ValueError(
            f"a Hessian is formed for at most {LARGEST_HESSIAN} parameters, "
            f"and this model has {problem.layout.size}"
        )
    task = partial(tasks.second_order, problem.layout, values, problem.constants)
    square = problem.rows.reduce(task)[:-1, :-1]
    return np.asarray((square + square.T) / (2 * problem.rows.total))
