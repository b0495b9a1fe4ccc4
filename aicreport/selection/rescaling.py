"""Predictors that were changed between one fit and the next, so that new data cannot suit both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from ..errors import AicReportError
from ..model.fit import Fit
from ..model.terms import Column, digest


class Change(NamedTuple):
    """A name, and the positions of two models in which it stands for different values."""

    name: str
    first: int
    second: int


class ResponseForm(NamedTuple):
    """A column, and the first model that has it."""

    column: Column
    holder: int


def changed_predictor(fits: Sequence[Fit]) -> Change | None:
    seen: dict[Hashable, ResponseForm] = {}
    for at, fit in enumerate(fits):
        for column in fit.estimates.columns if fit.estimates and not fit.spec.serial else ():
            if column.values is None or column.anonymous:
                continue
            if (first := seen.get(key := (column.key, len(column.values)))) is None:
                seen[key] = ResponseForm(column, at)
            elif column.differs_from(first.column):
                return Change(column.name, first.holder, at)
    forms = defaultdict(list)
    for form in seen.values():
        term = form.column.term
        if len(term.factors) == len(term.variables) == 1 and not term.factors[0].categorical:
            forms[min(term.variables)].append(form)
    changes = (_between_forms(name, own, fits) for name, own in forms.items())
    return next(filter(None, changes), None)


def _between_forms(name: str, forms: list[ResponseForm], fits: Sequence[Fit]) -> Change | None:
    """Whether one set of values gives some forms, such as x and log(x), but not all."""
    if len({form.holder for form in forms}) == 1:
        return None
    plain = next(
        (form for form in forms if form.column.name == name and not form.column.rebuild), None
    )
    response = fits[forms[0].holder].response
    values = plain.column.values if plain else response and response.column(name)
    if values is None or pd.isna(values).any():
        return None
    frame = pd.DataFrame({name: values})
    holders = {_follows(form.column, frame): form.holder for form in forms}
    return Change(name, *sorted(holders.values())) if len(set(holders.values())) > 1 else None


def _follows(column: Column, frame: pd.DataFrame) -> bool:
    try:
        return column.rebuild is None or digest(column.rebuild(frame)) == column.digest
    except AicReportError:  # as when they lie beyond a spline's knots
        return False
