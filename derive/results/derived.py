"""Quantities derived from the parameters, such as a half-life.

Each is compiled as a model of its own, so its gradient is symbolic and checked as any
other is, and a repeated run finds it in the cache.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import derive
from derive.errors import InputError
from derive.results.evidence import Array, Evidence, flat
from derive.runtime import runtime

_NAME_OR_ENTRY = re.compile(r"([^\W\d]\w*)(\[[^\[\]]*\])?")


@dataclass(frozen=True)
class Derived:
    """One number that depends on the parameters.

    Attributes:
        places: Where each parameter of the trainer lies in the fit's flat vector.
        index: Which entry of the trainer's prediction this is.
    """

    name: str
    trainer: Any
    places: Mapping[str, Array]
    index: tuple[int, ...] = ()

    def value(self, x: Array) -> float:
        return float(self.trainer.predict(self._params(x))[self.index])

    def gradient(self, x: Array) -> Array:
        """Return the derivative by each entry of x, from that of a squared error."""
        params = self._params(x)
        target = self.trainer.predict(params)
        if not np.isfinite(target).all():
            return x * np.nan
        gap = abs(target[self.index]) or 1.0
        target[self.index] -= gap
        found = np.zeros(len(x))
        entries = np.concatenate([np.ravel(each) for each in self.places.values()])
        np.add.at(found, entries, flat(self.trainer.gradient(params, y=target[None])))
        return np.asarray(found / (2 * gap))

    def _params(self, x: Array) -> dict[str, Array]:
        return {name: x[places] for name, places in self.places.items()}


def derived_of(evidence: Evidence, formulas: Mapping[str, str]) -> list[Derived]:
    """Compile formulas of the parameters. Each may use the names of those before it."""
    known: dict[str, str] = {}

    def written_out(match: re.Match[str]) -> str:
        return f"({known[match[0]]})" if match[0] in known else match[0]

    for name, formula in formulas.items():
        known[name] = _NAME_OR_ENTRY.sub(written_out, formula)
    return [each for item in known.items() for each in _compiled(evidence, *item)]


def _compiled(evidence: Evidence, name: str, formula: str) -> list[Derived]:
    """Compile a formula of the parameters. A vector gives a quantity for each entry."""
    layout = evidence.problem.layout
    if runtime.identifier(name) in layout.names:
        raise InputError(f"{name} is a parameter; give the derived quantity a new name")
    places: dict[str, Array] = {}

    def own_name(match: re.Match[str]) -> str:
        """Give an entry such as w[age] a name that a formula may declare."""
        parameter, entry = runtime.identifier(match[1]), match[2] or ""
        if parameter not in layout.names:
            return match[0]
        where = layout.places(parameter + entry, name)
        own = f"{match[1]}_entry{where.flat[0]}" if entry else match[1]
        places[own] = where
        return own

    try:
        model = _NAME_OR_ENTRY.sub(own_name, unicodedata.normalize("NFKC", formula))
        if not places:
            raise InputError(
                f"it uses no parameter; they are {', '.join(layout.names)}"
            )
        shapes = {own: {"shape": list(where.shape)} for own, where in places.items()}
        constants = dict(evidence.fit.constants)
        trainer = derive.build(
            model=model, loss="mse", parameters=shapes, constants=constants
        )
        for column in trainer._MODEL.data[:-1]:
            raise InputError(f"{column.spoken} is neither a parameter nor a constant")
    except ValueError as error:
        raise InputError(f"{name} = {formula}: {error}") from error
    shape = trainer.predict({own: evidence.x[at] for own, at in places.items()}).shape
    # An entry of exp(w) is named after that of w.
    like = next((where for where in places.values() if where.shape == shape), None)

    def suffix(index: tuple[int, ...]) -> str:
        if like is None or not index:
            return str(list(index)) * bool(index)
        return "".join(layout.label(like[index]).partition("[")[1:])

    return [Derived(name + suffix(i), trainer, places, i) for i in np.ndindex(shape)]
