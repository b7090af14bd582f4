"""Where each parameter lies in the flat vector that the solvers see."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, Generic

import numpy as np

from .data.block_sizes import block_sizes_of
from .data.caching import cached_property
from .data.entries import axis_labels, find_entry
from .data.labels import is_indicator
from .model import Array, Model, P
from .parameters import NAMING, Naming, identifier, spoken

Shape = tuple[int, ...]
CACHED_LAYOUTS = 32
NARROW = 32  # columns, for which a symmetric product saves less than its extra calls


class Layout(Generic[P]):
    """A model with all its sizes known. Get one from `layout_of`, which caches."""

    naming: Naming | None = None

    def __init__(self, model: Model[P], sizes: Mapping[str, int]) -> None:
        self.model = model
        self.sizes = dict(sizes)
        self.names = [parameter.name for parameter in model.parameters]
        self.shapes = [self.shape(parameter.shape) for parameter in model.parameters]
        self.port_shapes = [self.shape(port.shape) for port in model.ports]
        self.counts = [prod(shape) for shape in self.shapes]
        self.slices: list[slice] = []
        self.size = 0
        for count in self.counts:
            self.slices.append(slice(self.size, self.size + count))
            self.size += count
        self._places = [
            (name, where if shape else where.start, shape if len(shape) > 1 else None)
            for name, where, shape in zip(
                self.names, self.slices, self.shapes, strict=True
            )
        ]
        self.one_port = len(model.ports) == 1
        self.random = any(parameter.random for parameter in model.parameters)
        widths = [prod(self.shape(column.shape)) for column in model.data]
        self.row_width = sum(
            1 if is_indicator(column, width) else width
            for column, width in zip(model.data, widths, strict=True)
        )
        self.port_width = max(prod(shape) for shape in [(), *self.port_shapes])
        self.block_sizes = block_sizes_of(self.row_width, self.port_width, self.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_of, (self.model, self.sizes, self.naming)

    def named(self, naming: Naming) -> "Layout[P]":
        """Return a copy whose entries have names, and which shares all else."""
        named: Layout[P] = object.__new__(Layout)
        named.__dict__ = self.__dict__ | {"naming": naming}
        named.__dict__.pop("axes", None)
        return named

    def shape(self, axes: Sequence[str | int]) -> Shape:
        """Return a declared shape in numbers. An axis that nothing sets has size 1."""
        return tuple(self.sizes.get(a, 1) if isinstance(a, str) else a for a in axes)

    def split(self, flat: Array) -> list[Any]:
        """Return views of a flat vector, as the kernels take them."""
        return [
            flat[where].reshape(shape) if shape else flat[where]
            for _, where, shape in self._places
        ]

    def join(self, values: Sequence[Any], out: Array | None = None) -> Array:
        """Return one flat vector of values that broadcast to the parameters."""
        flat = np.empty(self.size) if out is None else out
        for which, (_, where, shape) in enumerate(self._places):
            if shape:
                flat[where].reshape(shape)[...] = values[which]
            else:
                flat[where] = values[which]
        return flat

    def pack(self, sums: Sequence[Any]) -> Array:
        """Return the flat gradient that the kernel `sums` gave, then the error."""
        packed = np.empty(self.size + 1)
        packed[-1] = sums[0]
        return self.join(sums[1:], packed)

    def params(self, flat: Array, classes: tuple[Any, ...] | None = None) -> P:
        """Return the module's `Params` for a flat vector, with their labels."""
        params = self.params_in(flat.copy())
        if self.naming or classes:  # the layout of an old pickle has no naming
            vars(params)[NAMING] = self.naming or classes
        return params

    def params_in(self, flat: Array) -> P:
        """Return `Params` that take over a vector, which becomes read-only."""
        flat.setflags(write=False)
        params: P = object.__new__(self.model.params)
        fields = params.__dict__
        for name, where, shape in self._places:
            if type(where) is int:
                fields[name] = flat.item(where)
            else:
                fields[name] = flat[where].reshape(shape) if shape else flat[where]
        return params

    def spread(self, attribute: str) -> Array:
        """Return an attribute of each `Parameter`, once for each of its entries."""
        values = [getattr(parameter, attribute) for parameter in self.model.parameters]
        return np.repeat(values, self.counts)

    @property
    def starts(self) -> dict[str, Any]:
        """The spec's starts. Cut points always have one, as they must be in order."""
        ordered = [column.shape for column in self.model.data if column.ordinal]
        found = {p.name: p.start for p in self.model.parameters if p.start is not None}
        for parameter, count in zip(self.model.parameters, self.counts, strict=True):
            if parameter.shape in ordered:
                shares = np.arange(1, count + 1) / (count + 1)  # of equal classes
                found.setdefault(parameter.name, np.log(shares / (1 - shares)))
        return found

    def label(self, entry: int) -> str:
        """Return the name of an entry of the flat vector: `w[gpa]`, or else `w[2]`."""
        which = next(i for i, where in enumerate(self.slices) if entry < where.stop)
        name, shape = spoken(self.names[which]), self.shapes[which]
        if not shape:
            return name
        index = np.unravel_index(entry - self.slices[which].start, shape)
        parts = (axis[i] for axis, i in zip(self._along(which), index, strict=True))
        return f"{name}[{', '.join(map(str, parts))}]"

    def entry_names(self) -> list[str]:
        """Return the `label` of every entry of the flat vector."""
        names: list[str] = []
        for which, name in enumerate(map(spoken, self.names)):
            entries = (", ".join(map(str, e)) for e in product(*self._along(which)))
            names += [f"{name}[{e}]" for e in entries] if self.shapes[which] else [name]
        return names

    def _along(self, which: int) -> list[Sequence[Any]]:
        """Return the labels, or else the numbers, along each axis of a parameter."""
        axes = zip(self.model.parameters[which].shape, self.shapes[which], strict=True)
        return [self.axes.get(axis, range(size)) for axis, size in axes]

    def labels(self, entries: Array) -> tuple[str, ...]:
        """Return the names of the entries that a mask picks; `w` for all of `w`."""
        names: list[str] = []
        for name, where in zip(self.names, self.slices, strict=True):
            if entries[where].all():
                names.append(spoken(name))
            else:
                names += map(self.label, np.flatnonzero(entries[where]) + where.start)
        return tuple(names)

    @cached_property
    def axes(self) -> dict[str | int, tuple[Any, ...]]:
        """The labels along each axis that the data has named."""
        return axis_labels(self.model, self.naming) if self.naming else {}

    def places(self, name: str, what: str) -> Array:
        """Return where `Vm` or `Vm[treated]` lies in the flat vector, in its shape."""
        parameter, bracket, _ = name.partition("[")
        which = self.names.index(parameter)
        shape, where = self.shapes[which], self.slices[which]
        places = np.arange(where.start, where.stop).reshape(shape)
        if not bracket:
            return places
        return np.asarray(places[find_entry(name, self._along(which), what)])

    @cached_property
    def terms(self) -> list[list[Array]]:
        """For each term of each port, the (K, m) places of its parameter's entries."""
        places = dict(zip(self.names, self.split(np.arange(self.size)), strict=True))
        return [
            [
                (places[t].T if t in port.transposed else places[t]).reshape(
                    prod(shape), -1
                )
                for t in port.terms
            ]
            for port, shape in zip(self.model.ports, self.port_shapes, strict=True)
        ]

    @cached_property
    def ports(self) -> list[Array]:
        """For each port, the places that multiply the rows of its whole design."""
        return [np.hstack(terms) for terms in self.terms]

    @cached_property
    def order(self) -> Array:
        """The places of all ports' entries, port by port. A place may recur."""
        return np.concatenate([places.ravel() for places in self.ports])

    @cached_property
    def in_order(self) -> bool:
        """Whether `order` is the flat order itself."""
        return np.array_equal(self.order, np.arange(self.size))

    @cached_property
    def narrow(self) -> bool:
        """Whether there is just one scalar port, with few parameters, in order."""
        return self.port_shapes == [()] and self.size <= NARROW and self.in_order

    @cached_property
    def scalars(self) -> bool:
        """Whether each entry is a port of its own, in kernels that broadcast."""
        alone = len(self.ports) == self.size and self.in_order
        return alone and self.model.broadcasting is not None

    @cached_property
    def uses(self) -> Array:
        """In how many ports each entry of the flat vector stands."""
        return np.bincount(self.order, minlength=self.size)

    @cached_property
    def _inverse(self) -> Array | None:
        return np.argsort(self.order) if (self.uses == 1).all() else None

    def gather(self, by_port: Array) -> Array:
        """Sum an array whose first axis follows `order` into the flat order."""
        if self._inverse is not None:
            return by_port[self._inverse]
        flat = np.zeros((self.size, *by_port.shape[1:]))
        np.add.at(flat, self.order, by_port)
        return flat


def layout_of(
    model: Model[P], sizes: Mapping[str, int], naming: Naming | None = None
) -> Layout[P]:
    """Return the layout of a model at these sizes."""
    key = (*sizes, *sizes.values())
    layout: Layout[P] | None = model.layouts.get(key)
    if layout is None:
        if len(model.layouts) >= CACHED_LAYOUTS:
            model.layouts.clear()
        layout = model.layouts[key] = Layout(model, sizes)
    return layout if naming is None else layout.named(naming)


def by_name(model: Model[Any], given: Any, what: str) -> dict[str, Any]:
    """Return a `Params` or a dict of the user's with its keys as identifiers.

    Except in `params`, a key may name one entry, which `Layout.places` looks up.
    """
    if type(given) is model.params:
        fields: dict[str, Any] = vars(given)
        return fields
    known = model.params.__dataclass_fields__
    if type(given) is dict and given.keys() <= known.keys():
        return given
    # The Params of a module in another folder come from another copy of the runtime.
    if hasattr(given, "__dataclass_fields__"):
        given = vars(given)
    if not hasattr(given, "items"):
        raise ValueError(
            f"{what} must be a Params or a dict by parameter name, "
            f"not a {type(given).__name__}"
        )
    named = {}
    for key, value in given.items():
        name, bracket, entry = str(key).partition("[")
        name = name if name in known else identifier(name)
        if (name not in known and name != NAMING) or (bracket and what == "params"):
            raise ValueError(
                f"{what} names {spoken(str(key))!r}, which is no parameter of this "
                f"model; it has {', '.join(map(spoken, known))}"
            )
        named[name + bracket + entry] = value
    return named
