"""What is computed on one block of rows. Each result is a weighted sum over them.

A task takes the layout, the parameters as `Layout.split` gives them, the constants
and the block, so that `functools.partial` makes one that can be sent elsewhere.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from .blocks import Block
from .design import Design, by_entry, designs, pull, weighted_products
from .layout import Layout
from .model import Array, Kernel

Values = Sequence[Any]


def kernel_of(layout: Layout[Any], name: str, constants: Values) -> Kernel:
    """Return a kernel, with its kinks rounded off if the constants end in widths."""
    model = layout.model
    source = model.rounded if len(constants) > len(model.constants) else model
    kernel: Kernel = getattr(source, name)
    return kernel


def designs_of(layout: Layout[Any], constants: Values, block: Block) -> list[Design]:
    """Return the ports' designs, which do not depend on the widths of kinks."""
    return designs(layout, constants[: len(layout.model.constants)], block)


def total(by_row: Any, block: Block) -> float:
    """Return the weighted sum of a per-row result."""
    if getattr(by_row, "shape", None) != block.weight.shape:
        by_row = by_entry(by_row, (), len(block.weight))[0]
    return float(by_row @ block.weight)


def error(
    layout: Layout[Any], values: Values, constants: Values, block: Block
) -> float:
    """Return the error."""
    return total(layout.model.errors(*values, *block.data, *constants), block)


def sums(layout: Layout[Any], values: Values, constants: Values, block: Block) -> Array:
    """Return the flat gradient, followed by the error."""
    kernel = kernel_of(layout, "sums", constants)
    summed, *gradient = kernel(*values, *block.data, *constants, block.weight)
    packed = np.empty(layout.size + 1)
    packed[-1] = summed
    return layout.join(gradient, packed)


def second_order(
    layout: Layout[Any], values: Values, constants: Values, block: Block
) -> Array:
    """Return the Hessian, bordered by the gradient, with the error in the corner."""
    kernel = kernel_of(layout, "curvature", constants)
    errors, slopes, along = kernel(*values, *block.data, *constants)
    ports = designs_of(layout, constants, block)
    packed = np.empty((layout.size + 1, layout.size + 1))
    hessian = port_hessian(layout, ports, along, block)
    packed[:-1, :-1] = layout.gather(layout.gather(hessian).T)
    packed[-1, :-1] = packed[:-1, -1] = pulled(layout, ports, slopes, block)
    packed[-1, -1] = total(errors, block)
    return packed


def pulled(
    layout: Layout[Any], ports: list[Design], slopes: Values, block: Block
) -> Array:
    """Return the flat gradient that per-row derivatives by the ports add up to."""
    parts = [
        pull(design, weighed(slope, shape, block)).ravel()
        for design, slope, shape in zip(ports, slopes, layout.port_shapes, strict=True)
    ]
    return layout.gather(np.concatenate(parts) if len(parts) > 1 else parts[0])


def weighed(by_row: Any, shape: tuple[int, ...], block: Block) -> Array:
    """Return a port's per-row result as (K, rows), times the rows' weights."""
    entries = by_entry(by_row, shape, len(block.weight))
    return entries * block.weight if block.weighted else entries


def port_hessian(
    layout: Layout[Any], ports: list[Design], along: Kernel, block: Block
) -> Array:
    """Return the Hessian in the order of the ports, one entry of a port at a time."""
    shapes = layout.port_shapes
    if shapes == [()]:
        (curvature,) = along(1.0)
        return weighted_products(ports[0], weighed(curvature, (), block), ports[0])
    hessian, top = np.empty((len(layout.order), len(layout.order))), 0
    still: list[Any] = [np.zeros((*shape, 1)) if shape else 0.0 for shape in shapes]
    for p, shape in enumerate(shapes):
        for k in range(prod(shape)):
            direction = list(still)
            direction[p] = (
                np.eye(1, prod(shape), k).reshape(*shape, 1) if shape else 1.0
            )
            changes = along(*direction)
            band = np.concatenate(
                [
                    weighted_products(
                        ports[p],
                        weighed(changes[q], shapes[q], block)[k if q == p else 0 :],
                        ports[q],
                    )
                    for q in range(p, len(shapes))
                ],
                axis=1,
            )
            bottom = top + len(band)
            hessian[top:bottom, top:] = band
            hessian[top:, top:bottom] = band.T
            top = bottom
    return hessian
