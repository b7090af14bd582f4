"""Look for a point at which a claim is wrong."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from derive.language.quantities import Shape
from derive.proof.claims import Claim
from derive.proof.entries import Place
from derive.proof.numbers import Numbers, Point, close, defined_as_typed, settled_sides

_PLACES = 16  # Entries compared at a point.
_CONFIRMATIONS = 12


@dataclass(frozen=True)
class Witness:
    """An entry at a point, with the true value and the claimed one, if it has one."""

    point: Point
    place: Place
    truth: Any
    right: Any
    gap: Any


@dataclass
class Search:
    """What trying a claim at points has shown so far.

    Attributes:
        hole: The derivative exists here, and the claim is not defined.
    """

    claim: Claim
    agreed: int = 0
    counterexample: Witness | None = None
    hole: Witness | None = None
    _confirmations: int = 0

    def run(self, points: Iterable[Point], *, holes: bool = False) -> None:
        for point in points:
            if self.counterexample:
                return
            self._try(point, holes)

    def _try(self, point: Point, holes: bool) -> None:
        claim, numbers = self.claim, Numbers(self.claim.definitions, point)
        if claim.of and numbers.at(claim.of, (0,) * len(claim.of.axes)) is None:
            return
        agrees = False
        for place in places(point, claim.axes):
            truth, right = (numbers.at(s, place) for s in (claim.truth, claim.right))
            if close(truth, right):
                agrees = True
            elif truth is not None and (right is not None or holes):
                self._confirm(point, place, holes)
                return
        self.agreed += agrees
        # SymPy has erased some domains, so ask the formula as it was typed.
        if agrees and holes and not self.hole and not defined_as_typed(claim, point):
            self._confirm(point, (0,) * len(claim.axes), holes)

    def _confirm(self, point: Point, place: Place, holes: bool) -> None:
        if self._confirmations == _CONFIRMATIONS:
            return
        self._confirmations += 1
        truth, right, gap = settled_sides(self.claim, point, place)
        if truth is not None and right is not None and gap:
            self.counterexample = Witness(point, place, truth, right, gap)
        elif truth is not None and right is None and holes:
            self.hole = self.hole or Witness(point, place, truth, None, None)


def places(point: Point, axes: Shape) -> list[Place]:
    return list(islice(point.places(axes), _PLACES))
