"""The pipeline: spec → problem → derivation → source, with its proofs and checks."""

from derive.calculus import Derivation
from derive.check import check_module
from derive.emit.loading import Trainer, in_memory
from derive.emit.module import source_of
from derive.emit.target import Target, require_libraries
from derive.errors import CheckError
from derive.language import Spec, problem_of
from derive.proof import judge
from derive.report import Findings


def checked_source(spec: Spec, origin: str = "", target: Target = "numpy") -> str:
    """Return a module's source, once no claim is refuted and every check has passed."""
    problem = problem_of(spec)
    problem.require_data()
    _require(Findings(problem.name, claims=tuple(judge(problem))))
    source = source_of(Derivation(problem), origin, target)
    trainer = in_memory(problem.name, source)
    _require(Findings(problem.name, checks=tuple(check_module(problem, trainer))))
    return source


def trainer_of(spec: Spec, target: Target = "numpy") -> Trainer:
    """Build a trainer without checking it."""
    require_libraries(target)
    problem = problem_of(spec)
    problem.require_data()
    return in_memory(spec.name, source_of(Derivation(problem), "", target))


def _require(findings: Findings) -> None:
    if not findings.ok:
        raise CheckError(f"no trainer was made for {findings.failures()}")
