"""Predictors that were changed between one fit and the next, so that new data cannot suit both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from ..errors import AicReportError
from ..model.fit import Fit
from ..model.response import codes_of
from ..model.terms import Column, digest, variables_of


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
            if column.values is None:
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
    return next(filter(None, changes), None) or _changed_variable(fits)


def _changed_variable(fits: Sequence[Fit]) -> Change | None:
    """For smooths and curves, which keep their variables and not a column for each coefficient.

    The columns of a bare array have no names of their own, so the whole array must be the same.
    """
    seen: dict[str, tuple[Hashable, int]] = {}
    for at, fit in enumerate(fits):
        if not fit.estimates or not fit.response or fit.spec.serial:
            continue
        columns = [column for column in fit.estimates.columns if column.values is None]
        cells = {name: fit.response.column(name) for name in sorted(variables_of(columns))}
        digests: dict[str, Hashable] = {
            name: digest(values.to_numpy(dtype=float), codes_of(fit.response.values))
            for name, values in cells.items()
            if values is not None and values.dtype.kind in "fiu"
        }
        if any(column.anonymous for column in columns):
            digests = {"X": tuple(digests.values())}
        for name, checksum in digests.items():
            first, holder = seen.setdefault(name, (checksum, at))
            if checksum != first:
                return Change(name, holder, at)
    return None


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
