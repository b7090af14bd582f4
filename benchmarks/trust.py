"""Score default fits on problems with known answers, beside the peers.

Usage: python -m benchmarks.trust FOLDER, which holds nist_nls, nist_lls and tables.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
import sympy
from scipy.optimize import curve_fit
from sklearn.linear_model import LinearRegression

from .reference_fits import Reference, digits, nist, problems, published

Answer = tuple[Any, Any] | None  # estimates and standard errors, if it reports success


def formula_of(reference: Reference, *, by: str | None = None) -> Callable[..., Any]:
    """Return NIST's formula, or its derivative, as a function of the parameters."""
    inputs = {name: value for name, value in reference.data.items() if name != "y"}
    formula = sympy.sympify(reference.facts["formula"])
    formula = formula.diff(by) if by else formula
    function = sympy.lambdify([*inputs, *reference.facts["parameters"]], formula)
    return lambda *b: function(*inputs.values(), *b) + 0 * reference.data["y"]


def ours(reference: Reference, start: Any) -> Answer:
    try:
        start = None if start is None else reference.named(start)
        fit = reference.trainer.fit(**reference.data, start=start, stderr=True)
    except reference.trainer.FitError:
        return None
    return reference.listed(fit.params), reference.listed(fit.stderr)


def scipy_curve_fit(reference: Reference, start: Any) -> Answer:
    model = formula_of(reference)
    try:
        found, covariance = curve_fit(
            lambda _, *b: model(*b), None, reference.data["y"], start
        )
    except RuntimeError:
        return None
    return found, np.sqrt(covariance.diagonal())


def nonlinear(folder: Path) -> None:
    print("| NIST nonlinear | Runs | Estimates to 6 digits | Errors to 5 |", end="")
    print(" Success at under 4 digits |\n|---|---|---|---|---|")
    for title, solve in (("derive-gd", ours), ("`curve_fit`", scipy_curve_fit)):
        runs = right = errors = false = 0
        for name, facts in problems(folder).items():
            for start in (facts["start1"], facts["start2"]):
                runs += 1
                if answer := solve(nist(folder, name), start):
                    found = digits(answer[0], facts["certified_values"])
                    right, false = right + (found >= 6), false + (found < 4)
                    errors += digits(answer[1], facts["certified_sd"]) >= 5
        print(f"| {title} | {runs} | {right} | {errors} | {false} |")
    reached = 0
    for name, facts in problems(folder).items():
        reference = nist(folder, name)
        if answer := ours(reference, None):
            loss = reference.trainer.loss(reference.named(answer[0]), **reference.data)
            reached += loss * facts["n"] < 1.01 * facts["certified_rss"]
    print(f"\nWith no start, {reached} of {runs // 2} reach the certified loss.\n")


def linear(folder: Path) -> None:
    print("| NIST linear, digits | derive-gd | statsmodels | scikit-learn |")
    print("|---|---|---|---|")
    for name, facts in problems(folder).items():
        reference = nist(folder, name)
        zeros, y = [0] * len(facts["parameters"]), reference.data["y"]
        design = np.column_stack(
            [formula_of(reference, by=b)(*zeros) for b in facts["parameters"]]
        )
        constant = int((design[:, 0] == 1).all())
        peer = LinearRegression(fit_intercept=bool(constant))
        peer.fit(design[:, constant:], y)
        estimates = (
            reference.listed(reference.trainer.fit(**reference.data).params),
            sm.OLS(y, design).fit().params,
            [*[peer.intercept_] * constant, *peer.coef_],
        )
        cells = [f"{digits(b, facts['certified_values']):.1f}" for b in estimates]
        print(f"| {name} | {' | '.join(cells)} |")


def tables(folder: Path) -> None:
    print("\n| Published fit | Digits of the estimates | Of the standard errors |")
    print("|---|---|---|")
    for name, facts in problems(folder).items():
        answer = ours(published(folder, name), None)
        assert answer, name
        found = digits(answer[0], facts["published_values"])
        comparable = facts["se_kind"].startswith("inverse Hessian")
        errors = f"{digits(answer[1], facts['published_se']):.1f}" if comparable else ""
        print(f"| {name} | {found:.1f} | {errors} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers warn of overflow on the way
    root = Path(sys.argv[1])
    nonlinear(root / "nist_nls")
    linear(root / "nist_lls")
    tables(root / "tables")
