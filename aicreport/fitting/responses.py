"""Responses, from whatever they are held as to what each family takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import families
from ..errors import AicReportError, listing
from ..families.base import ResponseKind, WeightRole
from ..kernels import Array
from ..model.response import Extra, Response, codes_of
from ..model.spec import Family
from .checks import require_support
from .formulas.columns import Columns
from .formulas.formula import Formula
from .formulas.tokens import Code
from .formulas.values import Levels
from .rows import PerRow

MOST_CATEGORIES = 500  # each has parameters of its own


class Outcomes(NamedTuple):
    """A response, with any weights that divide its dispersion."""

    response: Response
    precisions: Array | None


def outcomes_of(
    family: Family, formula: Formula, columns: Columns, per_row: Mapping[str, PerRow]
) -> Outcomes:
    """The response of one of our own models, with all that goes with each row."""
    given = {name: np.asarray(values) for name, values in per_row.items()}
    weights = given.get("weights", given.get("var_weights"))
    weights = None if weights is None else weights.astype(float)
    coded, outcome = coded_response(family, formula.response, columns)
    rows, observed = columns.rows, family.support.observed
    response = Response(np.empty(0), formula.response[0].name, rows.index, rows, outcome=outcome)
    extras = (
        {Extra.FREQUENCIES: given["freq_weights"].astype(float)} if "freq_weights" in given else {}
    )
    if isinstance(coded, pd.Categorical):
        response.values, response.categorical = coded.codes.astype(float), True
        response.categories = [str(level) for level in coded.categories]
    elif observed is ResponseKind.SUCCESSES:
        if coded.ndim > 1:
            response.values, extras[Extra.TRIALS] = coded[:, 0], coded.sum(1)
        elif weights is not None:  # as in R, the weights of a proportion are its trials
            response.values, extras[Extra.TRIALS], weights = coded * weights, weights, None
        else:
            response.values = coded
        response.categorical = True
    elif coded.ndim > 1:
        raise AicReportError("its response has several columns. Fit one at a time.")
    else:
        response.values = coded
    precise = family.weighting is WeightRole.PRECISIONS
    if weights is not None and family.weighting is WeightRole.FREQUENCIES:
        extras[Extra.FREQUENCIES] = weights * extras.get(Extra.FREQUENCIES, 1)
    elif weights is not None and not precise:
        extras[Extra.WEIGHTS] = weights
    response.extras = {extra: values for extra, values in extras.items() if np.any(values != 1)}
    if observed is ResponseKind.TIME:
        response = _with_follow_up(response, family, formula, columns, given)
    require_support(family, response, formula.zero is not None)
    if family.support.whole:
        response.values = np.round(response.values)
    return Outcomes(
        response, weights if precise and weights is not None and np.any(weights != 1) else None
    )


def _with_follow_up(
    response: Response,
    family: Family,
    formula: Formula,
    columns: Columns,
    given: Mapping[str, Array],
) -> Response:
    written, outcome = follow_up(formula, columns)
    if twice := written.keys() & given.keys():
        raise AicReportError(f"{min(twice)}= repeats a part of its formula. Give that part once.")
    rows, extras = {**given, **written}, dict(response.extras)
    status = np.asarray(rows.get("status", np.ones(len(response.values))), dtype=float)
    if not status.any():
        raise AicReportError("no row has an event. Check how the status is coded.")
    if family is families.COX or not status.all():
        extras[Extra.CENSORING] = status
    if "entry" in rows and np.any(entry := rows["entry"].astype(float)):
        late = entry >= response.values if "entry" in written else entry > response.values
        if np.any(entry < 0) or late.any():
            raise AicReportError("a time is negative, or not after its entry time. Correct it.")
        extras[Extra.ENTRY] = entry
    if "strata" in rows and family is families.COX:
        extras[Extra.STRATA] = codes_of(rows["strata"])
    return replace(response, extras=extras, outcome=outcome)


def coded_response(
    family: Family, codes: tuple[Code, ...], columns: Columns
) -> tuple[Array | pd.Categorical, str]:
    """Numbers or categories, and the level that 1 stands for."""
    name, values, observed = codes[0].name, columns.of(codes[0]), family.support.observed
    if len(codes) > 1:
        if observed is not ResponseKind.SUCCESSES:
            raise AicReportError("successes and failures need family='binomial'. Give it.")
        return counts_of(codes, columns), ""
    if not isinstance(values, Levels) and values.shape[1] > 1:
        return values, ""
    if observed in (ResponseKind.RANK, ResponseKind.CATEGORY):
        return _categories(name, values, observed is ResponseKind.RANK), ""
    is_logical = isinstance(values, Levels) and values.levels == (False, True)
    if observed is ResponseKind.SUCCESSES or family is families.CONDITIONAL_LOGIT or is_logical:
        return binary(name, values)
    return numeric(name, values, "Choose family='binomial', 'ordinal' or 'multinomial'"), ""


def numeric(name: str, values: Array | Levels, fix: str = "Make it numbers") -> Array:
    if isinstance(values, Levels) and values.levels != (False, True):
        raise AicReportError(f"{name!r} holds {listing(values.levels, 4)}, not numbers. {fix}.")
    if isinstance(values, Levels):
        return values.codes.astype(float)
    if values.shape[1] > 1:
        raise AicReportError(f"{name} gives several columns, where one is needed. Simplify it.")
    return values[:, 0]


def binary(name: str, values: Array | Levels) -> tuple[Array, str]:
    """The second of two levels is 1, as in R. Numbers from 0 to 1 are left as they are."""
    if isinstance(values, Levels):
        values = _in_order(values)
        if len(values.levels) == 2:
            return values.codes.astype(float), str(values.levels[1])
        found = list(values.levels)
    else:
        numbers = values[:, 0]
        if numbers.min() >= 0 and numbers.max() <= 1:
            return numbers, ""
        found = [f"{value:g}" for value in np.unique(numbers)]
        if len(found) == 2:
            return (numbers == numbers.max()).astype(float), str(found[1])
    raise AicReportError(
        f"{name!r} holds {listing(found, 5)}, but a binary response has two values. Correct them, "
        "or write I(y == value); for counts, use cbind(successes, failures)."
    )


def _in_order(values: Levels) -> Levels:
    """Alphabetical whatever the letter case, so that "no" comes before "Yes"."""
    if values.ordered or not all(isinstance(level, str) for level in values.levels):
        return values
    order = np.argsort([str(level).strip().casefold() for level in values.levels], kind="stable")
    levels = tuple(values.levels[at] for at in order)
    return values._replace(codes=np.argsort(order)[values.codes], levels=levels)


def _categories(name: str, values: Array | Levels, ranked: bool) -> pd.Categorical:
    if not isinstance(values, Levels):
        numbers, codes = np.unique(values[:, 0], return_inverse=True)
        values = Levels(codes, tuple(numbers.tolist()))
    if not 1 < (size := len(np.unique(values.codes))) <= MOST_CATEGORIES:
        raise AicReportError(
            f"{name!r} has {size:,} different value{'s' * (size > 1)}, but a response can have "
            f"from 2 to {MOST_CATEGORIES} categories. Check the column, or choose another family."
        )
    texts = [level for level in values.levels if isinstance(level, str)]
    digits = values.ordered and all(text.isdecimal() and len(text) == 1 for text in texts)
    if ranked and texts and not values.ranked and not digits:
        raise AicReportError(
            f"{name!r} is text, so the order of {listing(values.levels, 5)} is not known. List "
            "the levels from lowest to highest, in pd.Categorical(values, categories=[...], "
            f"ordered=True) or in factor({name}, levels=c(...))."
        )
    values = _in_order(values)
    found = pd.Categorical.from_codes(values.codes, list(values.levels), ordered=True)
    return found.remove_unused_categories()


def counts_of(codes: tuple[Code, ...], columns: Columns) -> Array:
    counts = np.column_stack([numeric(code.name, columns.of(code)) for code in codes])
    for code, values in zip(codes, counts.T, strict=True):
        if values.min() < 0:
            raise AicReportError(
                f"{code.name!r} is {values.min():g} in row "
                f"{listing([columns.rows.index[values.argmin()]])}, but it is a count. Correct it."
            )
    return counts


def follow_up(formula: Formula, columns: Columns) -> tuple[dict[str, Array], str]:
    """A formula's status, entry times and strata, and the status that is an event."""
    survival, rows, outcome = formula.survival, {}, ""
    if survival and (code := survival.status):
        rows["status"], outcome = _events(code.name, columns.of(code))
    if survival and (code := survival.entry):
        rows["entry"] = numeric(code.name, columns.of(code))
    if formula.side.strata:
        codes = np.column_stack([columns.labels(code).codes for code in formula.side.strata])
        rows["strata"] = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    return rows, outcome


def _events(name: str, values: Array | Levels) -> tuple[Array, str]:
    fix = "Say which is the event, as in Surv(time, status == 'dead')"
    status = numeric(name, values, fix)
    if np.all((status == 0) | (status == 1)):
        return status, ""
    if np.all((status == 1) | (status == 2)):
        return status - 1, "2"
    found = listing((f"{value:g}" for value in np.unique(status)), 5)
    raise AicReportError(f"{name!r} holds {found}, not 0 and 1, or 1 and 2. {fix}.")
