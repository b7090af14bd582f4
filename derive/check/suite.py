"""Every check of one module, at every sample."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from math import isfinite
from types import ModuleType

import numpy as np

from derive.check.accuracy import accuracy
from derive.check.compare import Comparison, Outcome
from derive.check.kinks import kink_outcomes, rounded_outcomes
from derive.check.outside import outside_outcomes, outside_samples
from derive.check.readings import Kernels, Public
from derive.check.report import Check, counted, raised, written
from derive.check.sampling import Sampler
from derive.check.space import Sample, Space
from derive.check.standalone import as_trainer, is_standalone
from derive.errors import CheckError
from derive.language import Problem

MOST_ENTRIES = 2_000_000  # over all variables; only fixed sizes come near it
_Test = Callable[[], Iterable[Outcome]]


@np.errstate(all="ignore")
def check_module(
    problem: Problem, module: ModuleType, *, edges: bool = False
) -> list[Check]:
    """Compare a module with its formula, and with `edges` report its accuracy too.

    A standalone module takes no weights, and has no Hessian and no kernels.
    """
    if standalone := is_standalone(module):
        module = as_trainer(problem, module)
    space = Space(problem)
    if space.entries > MOST_ENTRIES:
        detail = (
            f"fixed sizes can be checked up to {MOST_ENTRIES} entries in all; name the "
            'sizes, as in shape = ["hidden"], and set them under [constants]'
        )
        return [Check(problem.name, "points", False, None, detail)]
    sampler = Sampler(space)
    try:
        samples = sampler.samples()
    except CheckError as error:
        return [Check(problem.name, "points", False, None, str(error))]

    if standalone:
        samples = [replace(each, weight=np.ones(len(each.rows))) for each in samples]

    results: dict[str, list[tuple[Sample, Outcome]]] = {}

    def run(name: str, sample: Sample, test: _Test) -> None:
        found = results.setdefault(name, [])
        if not any(outcome.fault for _, outcome in found):
            found += [(sample, outcome) for outcome in _run(test)]

    for sample in samples:
        public = Public(space, module, sample)
        comparison = Comparison(space, sample, sampler.work)
        inner = () if standalone else _inner_tests(public, comparison)
        for name, test in chain(_tests(public, comparison), inner):
            run(name, sample, test)
    for sample in outside_samples(space, samples[0].rows, sampler.work):
        public = Public(space, module, sample)
        run("domain", sample, partial(outside_outcomes, public, kernels=not standalone))
    checks = [_summary(problem, name, found) for name, found in results.items()]
    if edges and all(check.ok for check in checks):
        checks.append(accuracy(space, module, samples, sampler.work, not standalone))
    return checks


def _tests(public: Public, comparison: Comparison) -> Iterator[tuple[str, _Test]]:
    by_parameter = cache(lambda: comparison.by_parameter(public.gradient()))

    def parameter(name: str) -> list[Outcome]:
        return [by_parameter()[name]]

    yield "predict", lambda: [comparison.predictions(public.predict())]
    yield "loss", lambda: comparison.reading(public.loss())
    for each in public.space.problem.parameters:
        yield f"dE/d{each.name}", partial(parameter, each.name)


def _inner_tests(public: Public, comparison: Comparison) -> Iterator[tuple[str, _Test]]:
    """Yield the tests of what only a module on the runtime has."""
    kernels = cache(lambda: Kernels(public))

    def kernel(name: str) -> Iterator[Outcome]:
        return comparison.reading(getattr(kernels(), name)())

    yield "loss_and_gradient", lambda: comparison.reading(public.loss_and_gradient())
    yield "hessian", lambda: comparison.reading(public.hessian())
    yield "curvature kernel", partial(kernel, "curvature")
    model = getattr(public.module, "_MODEL", None)
    for name in ("residuals", "descend"):
        if getattr(model, name, None):
            yield f"{name} kernel", partial(kernel, name)
    if getattr(model, "kinks", None):
        yield "kinks kernel", lambda: kink_outcomes(public, kernels())
    if getattr(model, "rounded", None):
        yield "rounded kernels", lambda: rounded_outcomes(public, kernels())


def _run(test: _Test) -> list[Outcome]:
    try:
        return list(test())
    except Exception as error:  # An edited module may raise anything.
        return [Outcome(None, raised(error))]


def _summary(problem: Problem, name: str, found: list[tuple[Sample, Outcome]]) -> Check:
    for sample, outcome in found:
        if outcome.fault:
            lines = [
                outcome.fault,
                f"at {written(sample.of(problem.parameters + problem.constants))}",
                f"with {written(sample.of(problem.data))}",
            ]
            if len(sample.rows) > 1:
                lines[-1] += f", {written({'sample_weight': sample.weight})}"
            error = outcome.error
            finite = float(error) if error is not None and isfinite(error) else None
            return Check(problem.name, name, False, finite, "\n".join(lines))
    errors = [float(o.error) for _, o in found if o.error is not None]
    rows = sum({id(sample): len(sample.rows) for sample, _ in found}.values())
    detail = counted(rows, "point")
    if name == "domain":
        detail = f"undefined, as the formula is, at {detail}"
    if len(errors) < len(found):
        detail += "; at some, only to within the rounding of the formula as typed"
    return Check(problem.name, name, True, max(errors, default=None), detail)
