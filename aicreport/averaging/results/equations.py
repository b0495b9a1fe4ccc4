"""The rows of a table of coefficients: their headings, and what kind of thing each is."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.labels import Labels
from ...model.spec import Ratio, Spec
from ...model.terms import Column, Part, Role


def headings_of(columns: Sequence[Column], labels: Labels) -> dict[int, str]:
    """By the position of each equation's first column. One plain equation needs none."""
    parts = [column.term.equation for column in columns]
    among = list(dict.fromkeys(parts))
    if among == [Part()]:
        return {}
    firsts = [at for at, part in enumerate(parts) if at == 0 or part != parts[at - 1]]
    return {at: labels.part(parts[at], among) for at in firsts}


def in_basis(column: Column) -> bool:
    """Whether it is one of a spline's or polynomial's columns, which mean nothing alone."""
    pairs = zip(column.term.factors, column.suffixes, strict=False)
    return any(suffix and not factor.categorical for factor, suffix in pairs)


def zero_link(spec: Spec) -> str:
    return "probit" if ("inflation", "probit") in spec.variant else "logit"


def ratio_kind(column: Column, main: Ratio | None, spec: Spec) -> Ratio | None:
    """What a coefficient is when it is exponentiated, if it is a ratio at all."""
    if column.is_intercept or in_basis(column):
        return None
    role = column.term.equation.role
    if role is Role.DETECTION:
        return Ratio.ODDS
    if role is Role.ZERO:
        return Ratio.ODDS if zero_link(spec) == "logit" else None
    return main if role in (Role.MEAN, Role.CATEGORY) else main and Ratio.PLAIN
