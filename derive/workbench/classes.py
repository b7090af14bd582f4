"""Class labels: the number that each stands for, and the class that is predicted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from derive.cache import cached_answer
from derive.errors import InputError
from derive.runtime import runtime
from derive.workbench.wording import listed

if TYPE_CHECKING:
    from derive.language import Problem
    from derive.language.declarations import Variable

Array: TypeAlias = NDArray[Any]
Label: TypeAlias = str | float


@dataclass(frozen=True)
class Classes:
    """The labels of a column, in the order of their codes.

    Attributes:
        codes: The number that the formula sees for each. None for one-hot data.
        cut: Of a target with two codes: a prediction above it means the second.
    """

    labels: Sequence[Label]
    codes: Sequence[float] | None = None
    cut: float | None = None

    def places(self, values: Array, name: str) -> Array:
        """Return each row's place among the labels."""
        if values.ndim == 2:
            return np.asarray(values.argmax(axis=1))
        factor = runtime.factorize(values, name)
        return runtime.placed(factor, tuple(self.labels), name).astype(np.intp)

    def predicted(self, yhat: Array) -> Array | None:
        """Return the place of the class that each prediction means, if it means one."""
        if self.codes is None and yhat.shape[1:] == (len(self.labels),):
            return np.asarray(yhat.argmax(axis=1))
        if self.codes is None and yhat.shape[1:] == (len(self.labels) - 1,):
            # Ordered classes: yhat is the probability of each class or a lower one.
            return np.asarray(np.diff(yhat, prepend=0, append=1).argmax(axis=1))
        if self.cut is not None and yhat.ndim == 1:
            return (yhat > self.cut).astype(np.intp)
        return None

    def observed(self, coded: Array) -> Array:
        """Return each row's place, from the data as the formula sees it."""
        if self.codes is not None:
            return np.asarray(np.searchsorted(self.codes, coded))
        return np.asarray(coded.argmax(axis=1) if coded.ndim == 2 else coded)

    def __str__(self) -> str:
        if self.codes is None:
            return f"classes {listed(self.labels, 8)}"
        if list(self.labels) == list(self.codes):
            return ""
        pairs = zip(self.labels, self.codes, strict=True)
        return listed(f"{label!r} is {code:g}" for label, code in pairs)


def classes_of(
    problem: Problem, variable: Variable, values: Array, given: Mapping[str, float]
) -> Classes | None:
    """Find the classes in one column's numbers or text; None if it is a quantity."""
    symbol, name = variable.symbol, variable.name
    if variable.one_hot:
        if given:
            raise InputError(f"--labels has no meaning here, since {name} is one-hot.")
        return Classes(_class_labels(name, values))
    ordered = sorted(given, key=given.__getitem__)
    if len(set(given.values())) < len(given):
        raise InputError("--labels must give each label a number of its own.")
    if variable.ordinal:
        return Classes(_ranked(name, values, ordered))
    if given:
        return _coded(problem, name, ordered, [given[label] for label in ordered])
    text = values.dtype == object
    free = (symbol.low, symbol.high) == (-inf, inf)
    codes = symbol.values or ((0, 1) if (symbol.low, symbol.high) == (0, 1) else ())
    if free and text and name == "y" and _ties(problem, 0.5, (0, 1)):
        codes = (0, 1) if len(distinct(values)) == 2 else ()
    if not text:
        pairs = [codes] if len(codes) == 2 else []
        signs = free and name == "y" and np.isin(values, (-1, 0, 1)).all()
        if signs and not _is_polynomial(problem):
            pairs = [(0, 1), (-1, 1)]
        for pair in pairs:
            if ((values == pair[0]) | (values == pair[1])).all():
                return _coded(problem, name, _plain(pair), pair)
        within = symbol.low <= values.min() and values.max() <= symbol.high
        if len(codes) != 2 or name != "y" or (within and not symbol.values):
            return None
    labels = distinct(values)
    if len(labels) == len(codes) == 2:
        # Two numbers are classes only if they are whole: 0.5 and 1.5 are a mistake.
        whole = text or all(isinstance(label, int) for label in labels)
        return _coded(problem, name, labels, codes) if whole else None
    if not text:
        return None  # The trainer names the first value that is out of range.
    raise _unsuited(name, values, "two classes" if len(codes) == 2 else "numbers")


def _unsuited(name: str, values: Array, wanted: str) -> ValueError:
    """Refuse text, pointing at the rarest label, which may be a slip."""
    labels = [label for label, _ in Counter(values.tolist()).most_common()]
    remedy = "Correct the column"
    if name == "y":
        remedy += f", or give each label a number, as in --labels '{labels[0]}=0,...'"
        remedy += ", or use a one-hot model such as softmax" * (len(labels) > 2)
    return ValueError(
        f"{name} must be {wanted}, and holds {listed(map(repr, labels), 8)}; "
        f"the rarest label is in row {(values == labels[-1]).argmax()}. {remedy}."
    )


def _class_labels(name: str, values: Array) -> list[Label]:
    labels = distinct(values)
    fractions = [label for label in labels if isinstance(label, float)]
    if fractions:
        raise InputError(
            f"{name} is {fractions[0]!r} in places, and class labels are whole numbers "
            "or text. Choose another column, or a model for quantities."
        )
    if len(labels) < 2:
        raise InputError(f"{name} needs two classes or more, and has only {labels[0]}.")
    return labels


def _ranked(name: str, values: Array, order: Sequence[str]) -> list[Label]:
    """Return ordered classes, lowest first. One with no rows has no cut point."""
    labels = _class_labels(name, values)
    for label in (label for label in labels if order and label not in order):
        raise InputError(
            f"{name} has the label {label!r}, which --labels gives no rank."
        )
    if order:
        return [label for label in order if label in labels]
    if values.dtype == object:
        seen = list(dict.fromkeys(values.tolist()))[:8]
        example = ",".join(f"{label}={rank}" for rank, label in enumerate(seen, 1))
        raise InputError(
            f"{name} holds text, which does not say in what order its classes come. "
            f"Rank them, as in --labels {example!r}."
        )
    return labels


def distinct(values: Array) -> list[Label]:
    """Return the different labels, in numeric or alphabetical order."""
    labels = list(runtime.factorize(values, "")[0])
    return (
        sorted(labels, key=lambda text: str(text).casefold())
        if values.dtype == object
        else labels
    )


def _plain(numbers: Sequence[float]) -> list[Label]:
    return [int(n) if n == int(n) else n for n in numbers]


def _coded(
    problem: Problem, name: str, labels: Sequence[Label], codes: Sequence[float]
) -> Classes:
    cut = None
    if name == "y" and len(codes) == 2:
        # yhat may be a probability, a margin, or an estimate of the code itself.
        middle = (codes[0] + codes[1]) / 2
        ties = (each for each in (middle, 0.0, 0.5) if _ties(problem, each, codes))
        cut = next(ties, middle)
    return Classes(list(labels), [float(code) for code in codes], cut)


def _remembered(question: Callable[..., bool]) -> Callable[..., bool]:
    """Keep the answers about a problem's loss, since SymPy takes long to import."""

    def asked(problem: Problem, *values: Any) -> bool:
        key = [question.__name__, *values]
        return cached_answer(problem.spec, key, lambda: question(problem, *values))

    return asked


@_remembered
def _ties(problem: Problem, yhat: float, codes: Sequence[float]) -> bool:
    """Tell whether the error at this prediction is the same for both classes."""
    import sympy

    step = problem.yhat
    at = dict.fromkeys([step.symbol, step.expr], sympy.Rational(yhat))
    first, second = (
        problem.error.expr.xreplace({problem.symbols["y"]: sympy.Rational(code)})
        for code in codes
    )
    try:
        first, second = first.xreplace(at), second.xreplace(at)
    except (TypeError, ValueError, ArithmeticError):  # outside the formula's domain
        return False
    return bool(first == second and not first.has(sympy.nan, sympy.zoo, sympy.oo))


@_remembered
def _is_polynomial(problem: Problem) -> bool:
    """Tell a loss such as the squared error, to which 0 and 1 are mere quantities."""
    error, yhat = problem.error.expr, problem.yhat.symbol
    return bool(error.has(yhat) and error.is_polynomial(yhat))
