"""What `fit_each` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from ..model import Array, P
from ..parameters import NAMING

if TYPE_CHECKING:
    from ..layout import Layout


PRINTED = 10  # groups; a longer table loses its middle


@dataclass(eq=False, repr=False)
class Fits(Generic[P]):
    """A fit for each group. Every array has a first axis of groups, in sorted order.

    Attributes:
        groups: The labels.
        params: The estimates. A group that failed has its last ones, or NaN.
        stderr: With `stderr=True`, standard errors: NaN where there is none.
        loss: The weighted mean error, without the penalties.
        converged: Whether the estimates were shown to be a minimum.
        message: Why each fit stopped, and what else there is to know.
        rows: How many rows counted.
    """

    _layout: "Layout[P]"
    groups: Array
    params: P
    stderr: P | None
    loss: Array
    converged: Array
    message: Array
    rows: Array

    def __len__(self) -> int:
        return len(self.groups)

    def params_of(self, group: Any) -> P:
        """Return the estimates of the group with this label, for `predict`."""
        for place in np.flatnonzero(self.groups == np.fromiter([group], object)):
            return self._layout.params(self._flat(int(place)))
        raise KeyError(f"there is no group {group!r}")

    def __repr__(self) -> str:
        layout, count = self._layout, len(self)
        table = [["group", *map(layout.label, range(layout.size)), "loss", ""]]
        for place in range(min(count, PRINTED)):
            if count > PRINTED and place == PRINTED // 2:
                table.append(["..."] * (layout.size + 2) + [""])
            at = place if place < PRINTED // 2 else max(count - PRINTED, 0) + place
            figures = (f"{v:.6g}" for v in (*self._flat(at), self.loss[at]))
            note = "" if self.converged[at] else "failed"
            table.append([str(self.groups[at]), *figures, note])
        width = max(len(row[0]) for row in table)
        lines = [f"{np.count_nonzero(self.converged):,} of {count:,} groups converged"]
        for label, *cells, note in table:
            shown = "".join(f"{cell:>13}" for cell in cells)
            lines.append(f"{label:<{width}}{shown}  {note}".rstrip())
        return "\n".join(lines)

    def _flat(self, place: int) -> Array:
        layout = self._layout
        return layout.join([self.params[name][place] for name in layout.names])


def stacked_params(layout: "Layout[P]", flat: Array) -> P:
    """Return `Params` with a first axis of groups, from values by entry and group."""
    flat.setflags(write=False)
    params: P = object.__new__(layout.model.params)
    for name, where, shape in zip(
        layout.names, layout.slices, layout.shapes, strict=True
    ):
        vars(params)[name] = flat[where].T.reshape(-1, *shape)
    if layout.naming:
        vars(params)[NAMING] = layout.naming
    return params
