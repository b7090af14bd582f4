"""Fits with known answers: NIST's certified problems and published tables.

The data sets are not in the repository. Each function takes the folder that has them.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import derive


@dataclass(frozen=True)
class Reference:
    """One problem: its entry in `problems.json`, its trainer and its data by name."""

    facts: dict[str, Any]
    trainer: Any
    data: dict[str, Any]

    def named(self, values: Any) -> dict[str, float]:
        """Return values in the order of the parameters as a dict."""
        return dict(zip(self.facts["parameters"], map(float, values), strict=True))

    def listed(self, params: Any) -> Any:
        """Return the reverse of `named`."""
        return np.array([params[name] for name in self.facts["parameters"]])


def digits(found: Any, certified: Any) -> float:
    """Return the fewest correct digits; where the truth is 0, correct decimals."""
    size = np.where(np.equal(certified, 0), 1, np.abs(certified))
    error = np.nan_to_num(np.abs(np.subtract(found, certified)) / size, nan=1.0)
    return abs(float(np.log10(np.clip(error.max(), 1e-15, 1))))


@cache
def problems(folder: Path) -> dict[str, Any]:
    """Return the entries of a folder's `problems.json` by name."""
    found: dict[str, Any] = json.loads((folder / "problems.json").read_text())
    return found


def _columns(folder: Path, facts: dict[str, Any]) -> dict[str, Any]:
    table = np.genfromtxt(folder / facts["csv"], delimiter=",", names=True)
    return {name: table[name] for name in facts["columns"]}


@cache
def nist(folder: Path, name: str) -> Reference:
    """Return one of NIST's linear or nonlinear problems."""
    facts = problems(folder)[name]
    data = _columns(folder, facts)
    if facts["response"] == "log(y)":
        data["y"] = np.log(data["y"])
    params = ",".join(facts["parameters"])
    trainer = derive.build(model=facts["formula"], loss="mse", params=params)
    return Reference(facts, trainer, data)


@cache
def published(folder: Path, name: str) -> Reference:
    """Return one published fit. Its first step stands as the prediction."""
    facts = problems(folder)[name]
    steps = facts["model"]
    trainer = derive.build(
        model=next(iter(steps)),
        loss=facts["loss"],
        params=",".join(facts["parameters"]),
        define=steps,
        constants=facts.get("constants", {}),
        likelihood=facts.get("published_loglik") is not None,
    )
    return Reference(facts, trainer, _columns(folder, facts))
