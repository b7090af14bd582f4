"""Judge the identities of tests/cases/matrices.toml, and check their labels with JAX.

python -m benchmarks.identities [NAME ...]
"""

import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from derive.language import load, problem_of
from derive.proof import judge

CASES = Path(__file__).parents[1] / "tests" / "cases" / "matrices.toml"
FUNCTIONS = {
    **vars(jnp),
    **{name: getattr(jnp.linalg, name) for name in ("inv", "det", "solve", "norm")},
    **{name: getattr(jax.nn, name) for name in ("sigmoid", "relu", "softmax")},
    "matrix_power": jnp.linalg.matrix_power,
    "logsumexp": jax.nn.logsumexp,
    "logdet": lambda matrix: jnp.log(jnp.linalg.det(matrix)),
}


def point_of(problem, seed):
    """Draw a value for each variable; a symmetric matrix is positive definite."""
    random, point = np.random.default_rng(seed), {}
    for each in problem.variables:
        axes = each.symbol.axes
        for axis in axes:
            point.setdefault(axis, axis if isinstance(axis, int) else 3 + len(point))
        value = random.uniform(0.5, 1, [point[axis] for axis in axes])
        value = value * random.choice([-1, 1], value.shape) if axes else value
        point[each.name] = value @ value.T if each.symbol.symmetric else value
    return {str(name): value for name, value in point.items()}


def holds_in_jax(spec, problem, claim, seed):
    """Compare a claim with automatic differentiation of the same text."""
    left, right = claim.split(" = ")
    second, of, by = re.fullmatch(r"d(2?)(\w+)/d(\w+)", left).groups()
    by = by.removesuffix("2") if second else by

    def values(nudge):
        names = point_of(problem, seed)
        if by in names:
            names[by] = names[by] + nudge
        for name, text in {**spec.get("define", {}), "E": spec["loss"]}.items():
            names[name] = eval(text, FUNCTIONS, names) + (nudge if name == by else 0)
        return names

    differentiate = jax.hessian if second else jax.jacfwd
    truth = differentiate(lambda nudge: values(nudge)[of])(0.0 * values(0)[by])
    if problem.symbols[by].symmetric:
        truth = (truth + truth.T) / 2
    claimed = eval(right, FUNCTIONS, values(0))
    fits = np.shape(claimed) in ((), truth.shape)
    return fits and np.allclose(claimed, truth, rtol=1e-6, atol=1e-6)


def main(names):
    cases, counts = tomllib.loads(CASES.read_text("utf-8")), Counter()
    for name in names or cases:
        spec = cases[name]
        claims = {c: label for label in ("true", "false") for c in spec.pop(label)}
        problem = problem_of(load(spec))
        for claim, label in claims.items():
            holds = all(holds_in_jax(spec, problem, claim, seed) for seed in range(4))
            if holds != (label == "true"):
                print(f"{name}: JAX disagrees with the label of {claim}")
                counts["mislabelled"] += 1
            [found] = judge(problem, [claim])
            counts[f"{label} and {found.verdict}"] += 1
            if found.verdict != {"true": "proved", "false": "refuted"}[label]:
                print(f"{name}: {claim} is {label}, and {found.verdict}")
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))


if __name__ == "__main__":
    with jax.enable_x64():
        main(sys.argv[1:])
