"""The size of each axis, from the parameters, the constants and the data."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from ..model import Model
from ..parameters import spoken
from .columns import as_array
from .frames import has_own_index

NUMBERS = (int, float, np.number)


def sizes_of(model: Model[Any], known: Mapping[str, Any]) -> dict[str, int]:
    """Return the sizes that arrays of parameters show. Values by label show none."""
    sizes: dict[str, int] = {}
    for parameter in model.parameters:
        if parameter.shape and (value := known.get(parameter.name)) is not None:
            if type(value) is not np.ndarray:
                if has_own_index(value):
                    continue
                value = as_array(value, spoken(parameter.name))
            if value.ndim:
                match(parameter.shape, value.shape, parameter.name, sizes)
    return sizes


def read_constants(
    model: Model[Any], given: Sequence[Any], sizes: dict[str, int]
) -> tuple[Any, ...]:
    """Check the constants, and enter in `sizes` those that are the size of an axis."""
    numbers = []
    for place, (name, default) in enumerate(model.constants.items()):
        value: Any = given[place]
        if not isinstance(value, NUMBERS) or not isfinite(value):
            raise ValueError(f"{spoken(name)} must be a finite number, not {value!r}")
        if type(default) is int:
            if value < 1 or value != int(value):
                raise ValueError(f"{spoken(name)} is a size, so it cannot be {value!r}")
            # Parameters fitted at another size say so, without its being repeated.
            if sizes.setdefault(name, int(value)) != value and value != default:
                raise ValueError(
                    f"{spoken(name)} is {value}, but the parameters have {sizes[name]}"
                )
            value = sizes[name]
        numbers.append(np.float64(value))
    return tuple(numbers)


def match(
    axes: Sequence[str | int], shape: Sequence[int], name: str, sizes: dict[str, int]
) -> None:
    """Learn sizes from a shape, or check it against those already known."""
    if len(axes) != len(shape):
        wanted = f"({', '.join(map(str, axes))})" if axes else "one number"
        raise ValueError(
            f"{spoken(name)} gives shape {tuple(shape)} where {wanted} is needed"
        )
    for place, axis in enumerate(axes):
        size = shape[place]
        expected = sizes.setdefault(axis, size) if type(axis) is str else axis
        if size != expected or not size:
            what = axis if isinstance(axis, str) else "entries"
            raise ValueError(
                f"{spoken(name)} has {size} {what}, where the model and its parameters "
                f"need {expected or 'some'}; data has its rows on the first axis"
            )
