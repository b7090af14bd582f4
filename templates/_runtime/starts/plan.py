"""What a search has to find: the compiler's facts, applied to one fit's entries."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..layout import Layout
from ..model import Array, Role

# With more entries, Hessians for many candidates cost too much and find too little.
MOST_REFINED = 60


@dataclass(frozen=True)
class Slot:
    """Entries that take their values from one draw.

    Attributes:
        place: The number of the role, and of its input.
        part: Which of a vector of curves this is.
    """

    role: Role
    place: int
    entries: tuple[int, ...]
    part: int = 0


@dataclass(frozen=True)
class Plan:
    """The entries that nobody gave a start, by what is to be done with them.

    Attributes:
        slots: Those to draw, each after those that its role's input reads.
        linear: Those in which a residual or a regression's prediction is linear.
        wide: Where they are too many to solve for, those of each parameter.
        smooth: All that have a gradient, and so can be refined.
        terms: The entries of each term of a sum of curves.
        forms: For each term, its roles' kinds and columns. Like terms can swap.
    """

    slots: tuple[Slot, ...]
    linear: tuple[int, ...]
    wide: tuple[tuple[int, ...], ...]
    smooth: tuple[int, ...]
    logarithmic: tuple[int, ...]
    terms: tuple[tuple[int, ...], ...]
    forms: tuple[Any, ...]

    def of_kind(self, *kinds: str) -> list[Slot]:
        return [slot for slot in self.slots if slot.role.kind in kinds]


def plan_of(layout: Layout[Any], unset: Array, squares: bool) -> Plan:
    """Return the plan for a sum of `squares`, or for another loss."""
    model = layout.model
    key = ("plan", *layout.counts, unset.tobytes(), squares)
    if key not in model.layouts:
        model.layouts[key] = _plan(layout, unset, squares)
    plan: Plan = model.layouts[key]
    return plan


def _plan(layout: Layout[Any], unset: Array, squares: bool) -> Plan:
    model = layout.model
    given = {axis for column in model.data for axis in column.shape}
    places = {
        name: list(range(where.start, where.stop))
        for name, where in zip(layout.names, layout.slices, strict=True)
    }
    # Along an axis that no data has, each entry belongs to a curve of its own.
    curves = {p.name for p in model.parameters if p.shape and p.shape[0] not in given}
    few = layout.size <= MOST_REFINED
    linear = unset & layout.spread("linear") & squares
    slots = []
    for place, role in enumerate(model.roles):
        own = places[role.parameter]
        apart = role.parameter in curves and few
        for part, entries in enumerate([[e] for e in own] if apart else [own]):
            if drawn := tuple(e for e in entries if unset[e] and not linear[e]):
                slots.append(Slot(role, place, drawn, part))

    kinds = {role.parameter: (role.kind, role.column) for role in model.roles}
    terms, forms = [], []
    for names in model.terms:
        lengths = {len(places[name]) if name in curves else 0 for name in names}
        own_places = [places[name] for name in names]
        split = len(lengths) == 1 and 0 not in lengths and few
        for term in zip(*own_places, strict=True) if split else [sum(own_places, [])]:
            terms.append(tuple(entry for entry in term if unset[entry]))
            forms.append((len(terms[-1]), *(kinds.get(name) for name in names)))
    wide = (
        () if few else (tuple(e for e in own if linear[e]) for own in places.values())
    )
    return Plan(
        tuple(slots),
        _listed(linear & few),
        tuple(filter(None, wide)),
        _listed(unset & ~layout.spread("jumps") & few),
        tuple(e for slot in slots if slot.role.logarithmic for e in slot.entries),
        tuple(terms),
        tuple(forms),
    )


def _listed(mask: Array) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())
