"""Prove that two expressions are equal, for axes of any length."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from derive.language import operations as op
from derive.language.precision import Undefined
from derive.language.quantities import Expr, Quantity, Shape, Value, axes_of
from derive.proof.cases import Case, Impossible, Setting, Split, explore
from derive.proof.claims import Claim
from derive.proof.entries import Parts, Place
from derive.proof.normal_form import NormalForm
from derive.proof.polynomials import Index
from derive.proof.ratios import Field, Ratio, TooLarge


@dataclass(frozen=True)
class Proof:
    """What a proof rests on.

    Attributes:
        kinks: Expressions of the model that are taken not to be 0.
        ranges, values: The variables whose range, or list of values, it used.
        invertible: Matrices that are taken to have an inverse.
        partial: It leaves out points at which a side is not defined.
    """

    kinks: tuple[Expr, ...]
    ranges: frozenset[Quantity]
    values: frozenset[Quantity]
    invertible: tuple[Expr, ...]
    partial: bool


def prove(claim: Claim) -> Proof | None:
    """Show that both sides have one normal form in every case; None is no verdict."""
    labels = any(each.symbol.values for each in claim.problem.data)
    attempts = [(False, True)]
    for discrete, splits_kinks in attempts:
        setting = replace(_setting(claim), discrete=discrete, splits_kinks=splits_kinks)
        try:
            if _holds(claim, setting):
                return _proof(setting)
        except (TooLarge, RecursionError):
            if splits_kinks and setting.kinks:
                attempts.append((discrete, False))
        if (labels or setting.indexed) and (True, True) not in attempts:
            attempts.append((True, True))
    return _by_clearing(claim, list(dict.fromkeys(setting.invertible.values())))


def _by_clearing(claim: Claim, inverted: list[Expr]) -> Proof | None:
    """Multiply both sides by matrices that they invert, as for Woodbury's identity."""
    matrices = [Value(each, axes_of(each)) for each in inverted]
    lefts = [m for m in matrices if m.axes == claim.axes[:1] * 2]
    rights = [m for m in matrices if m.axes == claim.axes[1:] * 2]
    algebra = Field()  # One budget for all attempts.
    with suppress(TooLarge, RecursionError):
        for right, left in list(product([None, *rights], [None, *lefts]))[1:]:
            sides = [Value(side, claim.axes) for side in (claim.truth, claim.right)]
            sides = [op.matmul.on(left, side) if left else side for side in sides]
            sides = [op.matmul.on(side, right) if right else side for side in sides]
            setting = replace(_setting(claim), algebra=algebra, partial=True)
            setting.invertible |= {m: m.expr for m in (left, right) if m}
            if _holds(
                replace(claim, truth=sides[0].expr, right=sides[1].expr), setting
            ):
                return _proof(setting)
    return None


def _proof(setting: Setting) -> Proof:
    return Proof(
        tuple(dict.fromkeys(setting.kinks.values())),
        frozenset(setting.ranges),
        frozenset(setting.values),
        tuple(dict.fromkeys(setting.invertible.values())),
        setting.partial,
    )


def always_has_sign(claim: Claim, expr: Expr, signs: tuple[int, ...]) -> bool:
    """Say whether the declared ranges alone keep an expression to these signs."""
    form = NormalForm(claim.definitions, Case(_setting(claim), {}))
    try:
        return form.sign(expr, _any_place(axes_of(expr))) in signs
    except (Split, Impossible, Undefined, TooLarge):
        return False


def _setting(claim: Claim) -> Setting:
    problem = claim.problem
    axes = {axis for each in problem.variables for axis in each.symbol.axes}
    return Setting(
        moving=frozenset([*(each.symbol for each in problem.parameters), *claim.by]),
        one_hot=frozenset(each.symbol for each in problem.data if each.one_hot),
        positive=frozenset(each.symbol for each in problem.constants if each.value > 0),
        sizes=frozenset(each.name for each in problem.constants if each.name in axes),
    )


def _any_place(axes: Shape) -> Place:
    return tuple(Index(axis, axes[:i].count(axis)) for i, axis in enumerate(axes))


def _holds(claim: Claim, setting: Setting) -> bool:
    seen, compare = False, partial(_in_case, claim, _any_place(claim.axes))
    for _, equal in explore(setting, {}, compare):
        if equal is False:
            return False
        seen = seen or bool(equal)
    return seen


class _AsTyped(NormalForm):
    """Finds the 0/0 in a claim, which the chain rule's products take for 0."""

    def product(self, parts: Parts) -> Ratio:
        for expr, place in parts:
            divides = expr.is_Pow and expr.exp.is_negative
            if divides and self.case.vanishes(self.entry(expr.base, place)):
                raise Undefined
        return super().product(parts)


def _model_is_defined(claim: Claim, form: NormalForm, place: Place) -> bool:
    form.setting.in_model = True
    try:
        if claim.of is not None:
            form.entry(claim.of, place[: len(claim.of.axes)])
    except Undefined:
        return False
    finally:
        form.setting.in_model = False
    return True


def _in_case(claim: Claim, place: Place, case: Case) -> bool | None:
    """Compare the two sides; None if the case lies outside the domain of one."""
    form, setting = NormalForm(claim.definitions, case), case.setting
    if not _model_is_defined(claim, form, place):
        return None
    try:
        truth, inverted = form.entry(claim.truth, place), len(setting.invertible)
        try:
            equal = case.vanishes(truth - form.entry(claim.right, place))
            if case.thin and not equal:
                _AsTyped(claim.definitions, case).entry(claim.right, place)
            return equal
        finally:  # A matrix that only the claim inverts may never have an inverse.
            setting.partial |= len(setting.invertible) > inverted
    except Undefined:
        if not _model_is_defined(
            claim, NormalForm(form.definitions, case, place), place
        ):
            return None
        # On an open set the model has a derivative, so the claim must have a value.
        setting.partial = True
        return None if case.thin else False
