"""Claims → verdicts: a proof, or a counterexample and a diagnosis."""

from derive.proof.report import Verdict, derived, judge

__all__ = ["Verdict", "derived", "judge"]
