"""Parametric survival models, with or without predictors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ... import families
from ...model.estimates import NO_ESTIMATES, Estimates
from ...model.fit import Fit
from ...model.protocols import Structure
from ...model.response import Extra, Response
from ...model.spec import Form, Likelihood, Link, Measure, Spec
from ...model.terms import Column, Part, Role
from ..facts import counted, shortfall_notes
from .maximum import Maximum, maximum
from .reading import (
    CENSORINGS,
    SOFTWARE,
    censoring_of,
    columns_without_values,
    in_order,
    label_of,
    main_parameter,
    parameters_of,
    response_from,
    settings_of,
    strata_names,
)

# Distributions of log time, each with those that are special cases of it.
LOG_TIME = {
    "Exponential": (),
    "Weibull": ("Exponential",),
    "LogNormal": (),
    "LogLogistic": (),
    "GeneralizedGamma": ("Exponential", "Weibull", "LogNormal"),
    "PiecewiseExponential": ("Exponential",),
}
SPLINES = ("Spline", "CoxPH")
SPELT = {
    "LogNormal": "log-normal",
    "LogLogistic": "log-logistic",
    "GeneralizedGamma": "generalised gamma",
    "PiecewiseExponential": "piecewise exponential",
    "Exponential": "exponential",
    "Spline": "spline",
    "CoxPH": "parametric proportional hazards",
}


def read(result: Any, data: Any = None) -> Fit:
    name = type(result).__name__.removesuffix("Fitter")
    family, response = name.removesuffix("AFT").removesuffix("Regression"), _response(result)
    link = Link.LOG_TIME if name.removesuffix("AFT") in LOG_TIME else Link.OTHER
    link = Link.LOG_HAZARD if name == "CoxPH" else link
    kind = f"{SPELT.get(family, family)}{' AFT' if name.endswith('AFT') else ''} survival"
    found = maximum(result, data, response, _holds_exponential(result, family))
    estimates, knots = _estimates(result, found), getattr(result, "knots", None)
    breaks = getattr(result, "breakpoints", None) if knots is None else knots
    others = {family, *LOG_TIME.get(family, ()), *(() if breaks is None else breaks)}
    return counted(
        {"distribution parameters and any coefficients": len(found.parameters)},
        loglik=found.loglik,
        notes=shortfall_notes(found.loglik - result.log_likelihood_),
        nobs=response.counts.sum(),
        kind=kind,
        label=label_of(list(estimates.columns)) if estimates.columns else kind,
        spec=Spec(
            families.OTHER, link, Form.REGRESSION, Likelihood.FULL,
            Measure.UNKNOWN if Extra.CENSORING in response.extras else Measure.DENSITY,
            variant=(name,) if link is Link.OTHER else (),
        ),
        response=response,
        software=SOFTWARE,
        estimates=estimates,
        settings=settings_of(result, response),
        structure=Structure(tuple(strata_names(result)), frozenset(others)),
    )  # fmt: skip


def _holds_exponential(result: Any, family: str) -> bool:
    """Whether a constant hazard is a special case, which needs an intercept in each equation."""
    names = parameters_of(result).index
    whole = names.nlevels == 1 or all((part, "Intercept") in names for part, _ in names)
    return whole and (family in SPLINES or "Exponential" in (family, *LOG_TIME.get(family, ())))


def _response(result: Any) -> Response:
    censoring = censoring_of(result)
    between = censoring == "interval"
    times = result.lower_bound if between else result.durations
    given = {
        Extra.UPPER_BOUNDS: result.upper_bound if between else None,
        Extra.FREQUENCIES: result.weights,
        Extra.ENTRY: getattr(result, "entry", None),
    }
    events = np.asarray(result.event_observed, dtype=float) * CENSORINGS[censoring]
    response = response_from(times, events, given, None, rows=getattr(times, "index", None))
    if events.all() and not between:
        extras = dict(response.extras)
        del extras[Extra.CENSORING]
        response = replace(response, extras=extras)
    return in_order(response)


def _estimates(result: Any, found: Maximum) -> Estimates:
    """A shape without predictors is not among the coefficients, where there is a main equation."""
    if not hasattr(result, "regressors"):
        return NO_ESTIMATES
    equations, main = result.params_.index.get_level_values(0), main_parameter(result)
    columns: list[Column] = []
    slots: list[int] = []
    for name in dict.fromkeys(equations):
        own = columns_without_values(result, name)
        if main is None or (name != main and not all(column.is_intercept for column in own)):
            own = [column.within(Part(Role.SHAPE, f"{name}: ", name)) for column in own]
        elif name != main:
            continue
        columns += own
        slots += np.flatnonzero(equations == name).tolist()
    order = slots + [at for at in range(len(equations)) if at not in slots]
    return Estimates(columns, found.parameters[order], found.root[order])
