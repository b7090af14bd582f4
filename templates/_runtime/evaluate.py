"""A model's prediction, loss, gradient and Hessian at given parameters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .data.blocks import Block, Rows
from .data.columns import surely_finite
from .data.inputs import read
from .data.values import parameter_value
from .derivatives import tasks
from .derivatives.design import by_entry
from .derivatives.tasks import Point
from .layout import by_name
from .model import Array, Model, P
from .parameters import ParamsLike, spoken

Data = Sequence[Any]
LARGEST_HESSIAN = 10_000  # parameters; the matrix is then 800 MB


def prepare(
    model: Model[Any],
    params: ParamsLike,
    data: Data,
    constants: Data,
    weight: Any = None,
    *,
    predicting: bool = False,
    lazily: bool = False,
) -> tuple[Point, Rows]:
    """Check all arguments, and return them as a task takes them."""
    named = by_name(model, params, "params")
    problem = read(
        model, data, constants, weight, named, predicting=predicting, lazily=lazily
    )
    layout = problem.layout
    values: list[Any] = []
    for which, name in enumerate(layout.names):
        if name not in named:
            raise ValueError(f"params lacks a value for {spoken(name)}")
        values.append(parameter_value(layout, which, named[name], "params"))
    return Point(layout, values, problem.constants), problem.rows


@np.errstate(all="ignore")
def predict(model: Model[P], params: ParamsLike, data: Data, constants: Data) -> Array:
    """Return the prediction for each row, with rows first."""
    point, rows = prepare(model, params, data, constants, predicting=True)
    # Always a copy, since a kernel may return its argument.
    joined = np.concatenate(rows.reduce(partial(_predictions, point), first_order=True))
    return joined if data else joined[0, ...]


def _predictions(point: Point, block: Block) -> list[Array]:
    found = np.asarray(point.run("predict", block), np.float64)
    shape, rows = found.shape[:-1], len(block.weight)
    return [by_entry(found, shape, rows).T.reshape(rows, *shape)]


@np.errstate(all="ignore")
def loss(
    model: Model[P], params: ParamsLike, data: Data, constants: Data, weight: Any = None
) -> float:
    """Return the weighted mean of the rows' errors."""
    point, rows = prepare(model, params, data, constants, weight)
    return rows.reduce(partial(tasks.error, point), first_order=True) / rows.total


@np.errstate(all="ignore")
def loss_and_gradient(
    model: Model[P], params: ParamsLike, data: Data, constants: Data, weight: Any = None
) -> tuple[float, P]:
    """Return the loss and its gradient, from one pass over the rows."""
    point, rows = prepare(model, params, data, constants, weight, lazily=True)
    packed = rows.reduce(partial(tasks.sums, point), first_order=True)
    packed /= rows.total
    if not surely_finite(packed):
        rows.check()
    return packed.item(-1), point.layout.params_in(packed)


def gradient(
    model: Model[P], params: ParamsLike, data: Data, constants: Data, weight: Any = None
) -> P:
    """Return the gradient of the loss."""
    return loss_and_gradient(model, params, data, constants, weight)[1]


@np.errstate(all="ignore")
def hessian(
    model: Model[P], params: ParamsLike, data: Data, constants: Data, weight: Any = None
) -> Array:
    """Return the Hessian of the loss, over the parameters flattened in order."""
    point, rows = prepare(model, params, data, constants, weight)
    if point.layout.size > LARGEST_HESSIAN:
        raise ValueError(
            f"a Hessian is formed for at most {LARGEST_HESSIAN} parameters, "
            f"and this model has {point.layout.size}"
        )
    square = rows.reduce(partial(tasks.second_order, point))[:-1, :-1]
    return np.asarray((square + square.T) / (2 * rows.total))
