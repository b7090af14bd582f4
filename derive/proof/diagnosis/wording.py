"""Phrases that the diagnoses of claims and of code share."""

from fractions import Fraction
from typing import Any


def listed(words: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def off_by(c: Any) -> str:
    """Describe a value that must be multiplied by c to be right."""
    if c == -1:
        return "the sign is wrong"
    large = abs(c) < 1
    factor = 1 / abs(c) if large else abs(c)
    scale = f"it is too {'large' if large else 'small'} by a factor of {factor}"
    return scale if c > 0 else f"the sign is wrong, and {scale}"


def simple_fraction(ratio: Any) -> Fraction:
    """Return the nearest fraction that a slip could plausibly make."""
    return Fraction(float(ratio) if abs(ratio) < 1e9 else 0).limit_denominator(1000)
