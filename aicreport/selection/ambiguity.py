"""Names that do not mean the same thing in every model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sized
from typing import NamedTuple

from ..model.estimates import Estimates
from ..model.notes import Wording
from ..model.spec import Spec, Zeros
from ..model.terms import Column, Part, Role, digest


class Reason(Wording):
    """Why a coefficient is not averaged. Each follows "because"."""

    RESPONSE = "the response is on different scales or coded differently"
    LINK = "the models have different links"
    ZEROS = "the models treat zeros differently, so it does not describe the same mean in each"
    VALUES = "that name stands for different predictor values or offsets"
    CODING = "a factor has different reference levels or codings"
    INTERACTION = "the term is part of an interaction in only some of the models"
    OTHER_FORM = (
        "some models hold the same predictor in another form, such as a spline, so its effect is "
        "not zero in them"
    )
    UNIDENTIFIED = (
        "some model cannot estimate it, owing to collinearity, separation or a singular Hessian"
    )
    NOT_ZERO = "a curve or distribution that lacks a parameter does not have it at zero"
    DISPERSION = "the models do not all give the same dispersion parameter a formula"
    NO_WEIGHT = "no model containing it has any weight"


class Meaning(NamedTuple):
    estimates: Estimates
    spec: Spec
    scale: int | None  # of the response


class Sense(NamedTuple):
    """What all of one model's coefficients are measured against."""

    scale: int | None
    link: Hashable
    zeros: Zeros
    offset: str


def ambiguities(models: Iterable[Meaning]) -> dict[Hashable, str]:
    """Why a coefficient, by key, does not mean the same thing in every model that has it."""
    firsts: dict[Hashable, tuple[Column, Sense]] = {}
    codings: dict[Hashable, set[frozenset[Hashable]]] = defaultdict(set)
    clashes: dict[Hashable, set[Reason]] = defaultdict(set)
    reasons: dict[Hashable, str] = {}
    dispersions: set[frozenset[Part]] = set()
    for estimates, spec, scale in models:
        terms = defaultdict(set)
        sense = Sense(scale, spec.coefficient_scale, spec.zeros, offset_digest(estimates))
        reasons |= estimates.excluded
        for column in estimates.columns:
            terms[column.term.key].add(column.key)
            first, its_sense = firsts.setdefault(column.key, (column, sense))
            if reason := _clash(column, sense, first, its_sense):
                clashes[column.key].add(reason)
            elif its_sense.link is None:  # a typed-in model agrees with all, which may disagree
                firsts[column.key] = column, sense
        parts = (column.term.equation for column in estimates.columns)
        dispersions.add(frozenset(part for part in parts if part.role is Role.DISPERSION))
        for term, keys in terms.items():
            codings[term].add(frozenset(keys))
    for key, (column, _) in firsts.items() if len(dispersions) > 1 else ():
        # A constant dispersion has slopes of zero, but not an intercept of zero.
        unlike = column.is_intercept or len(dispersions - {frozenset()}) > 1
        if unlike and column.term.equation.role is Role.DISPERSION:
            clashes[key].add(Reason.DISPERSION)
    reasons |= {key: next(r for r in Reason if r in found).value for key, found in clashes.items()}
    return reasons | dict.fromkeys(
        _recoded([c for c, _ in firsts.values()], codings), Reason.CODING.value
    )


def _clash(column: Column, sense: Sense, other: Column, theirs: Sense) -> Reason | None:
    """What is not known agrees with anything."""
    if sense.scale != theirs.scale:
        return Reason.RESPONSE
    if sense.link and theirs.link and sense.link != theirs.link:
        return Reason.LINK if sense.zeros is theirs.zeros else Reason.ZEROS
    if column.is_intercept:  # whose meaning an offset changes
        known = column.values is not None and other.values is not None
        return Reason.VALUES if known and sense.offset != theirs.offset else None
    return Reason.VALUES if column.differs_from(other) else None


def _recoded(columns: list[Column], codings: Mapping[Hashable, Sized]) -> list[Hashable]:
    """The columns of terms that are coded in several ways, and their equations' intercepts."""
    own = [column for column in columns if len(codings[column.term.key]) > 1]
    parts = {column.term.equation for column in own}
    return [
        c.key for c in own + [c for c in columns if c.is_intercept and c.term.equation in parts]
    ]


def offset_digest(estimates: Estimates) -> str:
    return "" if estimates.offset is None else digest(estimates.offset)
