"""Score generated modules on losses in z and y whose true derivatives are known.

    python -m benchmarks.accuracy [CASES.json ...] [--target numba | --jax] [--misses]

A result passes if it is finite and within 1e-12 of the truth, relatively; where the
truth is below 1e-300, if the result is too. With `--fill`, a file whose cases have only
a name, a formula and `y_values` is given its points, from mpmath.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from math import isfinite
from pathlib import Path

from derive.driver import trainer_of
from derive.language import load, problem_of
from derive.language.differences import central_differences
from derive.language.precision import Arithmetic, settle
from derive.language.reference import Evaluation

CASES = Path(__file__).parents[1] / "tests" / "cases"
ORDERS = ("value", "d1", "d2")
SIZES = (1e-9, 0.5, 5.0, 20.0, 40.0, 100.0, 700.0, 1000.0)
MARGINS = (0.0, *(sign * size for size in SIZES for sign in (1, -1)))


@dataclass
class Score:
    passed: Counter = field(default_factory=Counter)
    tried: Counter = field(default_factory=Counter)
    misses: list = field(default_factory=list)  # (case, order, z, y, result, truth)

    def percent(self, order):
        return 100 * self.passed[order] / self.tried[order]


def spec_of(formula):
    return load(model="z", loss=formula, params="z")


def by_trainer(formula, target="numpy"):
    trainer = trainer_of(spec_of(formula), target)

    def values(z, y):
        loss, gradient = trainer.loss_and_gradient({"z": z}, [y])
        return loss, gradient.z, float(trainer.hessian({"z": z}, [y])[0, 0])

    return values


def by_jax(formula):
    """Differentiate the formula as typed, in float64."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.special import erf, expit, gammaln

    jax.config.update("jax_enable_x64", True)
    names = vars(jnp) | {"erf": erf, "lgamma": gammaln, "sigmoid": expit}

    def loss(z, y):
        return eval(formula.replace("^", "**"), names, {"z": z, "y": y})

    orders = loss, jax.grad(loss), jax.grad(jax.grad(loss))
    return lambda z, y: [float(f(jnp.float64(z), jnp.float64(y))) for f in orders]


def score(cases, method=by_trainer):
    result = Score()
    for case in cases:
        values_at = method(case["formula"])
        for point in case["points"]:
            values = values_at(point["z"], point["y"])
            for order, value in zip(ORDERS, values, strict=True):
                if point[order] is None:
                    continue
                truth = float(point[order])
                result.tried[order] += 1
                if isfinite(value) and abs(value - truth) <= (
                    1e-12 * abs(truth) or 1e-300
                ):
                    result.passed[order] += 1
                else:
                    place = case["name"], order, point["z"], point["y"]
                    result.misses.append((*place, value, truth))
    return result


def true_point(problem, z, y):
    """Difference the formula as typed, in as many digits as it takes."""

    def compute(arithmetic):
        rows = []

        def error(step):
            rows.append(Evaluation(problem, {"z": z + step, "y": y}, arithmetic))
            return rows[-1].error()

        value, slope, curvature = central_differences(error, arithmetic)
        if rows[0].branches != rows[2].branches:
            return [arithmetic.mp.nan] * 3
        # Without its error, a difference of equal values would agree on 0.
        finer = Evaluation(problem, {"z": z, "y": y}, Arithmetic(arithmetic.bits + 32))
        noise = arithmetic.mp.ldexp(abs(finer.error() - value), arithmetic.bits // 2)
        return [value, slope + noise, curvature + noise]

    def text(value):
        if value is None or not isfinite(float(value)):
            return None
        return "0.0" if abs(value) < 1e-300 else repr(float(value))

    return {
        "z": z,
        "y": y,
        **dict(zip(ORDERS, map(text, settle(compute)), strict=True)),
    }


def fill(path):
    content = json.loads(path.read_text("utf-8"))
    for case in content["cases"]:
        if "points" not in case:
            problem = problem_of(
                spec_of(case.get("reference_formula", case["formula"]))
            )
            grid = ((z, y) for y in case["y_values"] for z in MARGINS)
            case["points"] = [true_point(problem, z, y) for z, y in grid]
    lines = ",\n".join(json.dumps(case) for case in content["cases"])
    about = json.dumps(content["about"])
    path.write_text(f'{{"about": {about},\n"cases": [\n{lines}\n]}}\n', "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--target", default="numpy")
    parser.add_argument("--jax", action="store_true", help="score JAX instead")
    parser.add_argument("--misses", action="store_true")
    parser.add_argument("--fill", action="store_true")
    args = parser.parse_args()
    method = by_jax if args.jax else partial(by_trainer, target=args.target)
    for path in args.files or sorted(CASES.glob("accuracy*.json")):
        if args.fill:
            fill(path)
        cases = json.loads(path.read_text("utf-8"))["cases"]
        result = score(cases, method)
        shares = ", ".join(f"{order} {result.percent(order):.1f}%" for order in ORDERS)
        broken = sum(not isfinite(miss[4]) for miss in result.misses)
        points = result.tried["value"]
        print(
            f"{path.name}: {len(cases)} losses, {points} points: {shares}; "
            f"{broken} not finite"
        )
        for miss in result.misses if args.misses else ():
            print("  {} {} at z = {}, y = {}: {!r} for {!r}".format(*miss))


if __name__ == "__main__":
    main()
