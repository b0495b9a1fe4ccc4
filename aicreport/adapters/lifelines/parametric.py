"""Parametric survival models, with or without predictors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ... import families
from ...model.estimates import Estimates
from ...model.fit import Fit
from ...model.protocols import Structure
from ...model.response import Extra, Response
from ...model.spec import Form, Likelihood, Link, Measure, Spec
from ...model.terms import Column, Part, Role
from ...tables import as_pandas
from ..facts import counted, shortfall_notes
from .maximum import Maximum, maximum, n_identified
from .prediction import ERROR_MEDIANS, SurvivalPredictor
from .reading import (
    CENSORINGS,
    GAMMA_REGRESSION,
    SOFTWARE,
    censoring_of,
    columns_without_values,
    fitter_of,
    in_order,
    in_strata,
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
    family = name.removesuffix("AFT").removesuffix("Regression")
    frame = data if hasattr(result, "regressors") else None
    # A frame keeps its own types, on which lifelines' order within a stratum depends.
    frame = frame if frame is None or isinstance(frame, pd.DataFrame) else as_pandas(frame)
    response, fitter = _response(result, frame), fitter_of(result)
    accelerated = name in LOG_TIME or type(result).__name__ in ERROR_MEDIANS
    link = Link.LOG_TIME if accelerated else Link.OTHER
    link = Link.LOG_HAZARD if name == "CoxPH" else link
    kind = f"{SPELT.get(family, family)}{' AFT' if name.endswith('AFT') else ''} survival"
    peak = maximum(result, frame, response, _holds_exponential(result, family))
    (estimates, order), knots = _estimates(result, peak), getattr(fitter, "knots", None)
    breaks = getattr(fitter, "breakpoints", ()) if knots is None else knots
    # Each stratum has its own baseline parameters, so fewer strata are a special case.
    strata = [(Extra.STRATA, stratum) for stratum in strata_names(result)]
    others = {family, *LOG_TIME.get(family, ()), *breaks, *strata}
    return counted(
        {"distribution parameters and any coefficients": n_identified(result)},
        loglik=peak.loglik,
        notes=peak.notes + shortfall_notes(peak.loglik - result.log_likelihood_),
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
        structure=Structure(None, frozenset(others)),
        predictor=SurvivalPredictor(fitter, estimates, order),
    )  # fmt: skip


def _holds_exponential(result: Any, family: str) -> bool:
    """Whether a constant hazard is a special case, which needs an intercept in each equation."""
    names = parameters_of(result).index
    whole = names.nlevels == 1 or all((part, "Intercept") in names for part, _ in names)
    return whole and (family in SPLINES or "Exponential" in (family, *LOG_TIME.get(family, ())))


def _response(result: Any, frame: pd.DataFrame | None) -> Response:
    censoring = censoring_of(result)
    between = censoring == "interval"
    times = result.lower_bound if between else result.durations
    given = {
        Extra.UPPER_BOUNDS: result.upper_bound if between else None,
        Extra.FREQUENCIES: result.weights,
        Extra.ENTRY: getattr(result, "entry", None),
    }
    events = np.asarray(result.event_observed, dtype=float) * CENSORINGS[censoring]
    rows = times.index if isinstance(times, pd.Series) else None
    if names := strata_names(result):  # whose values have replaced the labels of the rows
        known = frame is not None and len(frame) == len(times) and set(names) <= set(frame)
        rows = frame.index[in_strata(result, frame)[1]] if frame is not None and known else None
    kept = None if frame is None else as_pandas(frame).copy()
    response = response_from(times, events, given, None, rows=rows, frame=kept)
    if events.all() and not between:
        extras = dict(response.extras)
        del extras[Extra.CENSORING]
        response = replace(response, extras=extras)
    return in_order(response)


def _estimates(result: Any, peak: Maximum) -> tuple[Estimates, list[int]]:
    """The estimates, and the position of each among lifelines' parameters.

    A shape without predictors is not among the coefficients, where there is a main equation.
    """
    if not hasattr(result, "regressors"):
        shapes = list(parameters_of(result).index)
        return Estimates([], peak.parameters, peak.root, shapes=shapes), list(range(len(shapes)))
    equations, main = result.params_.index.get_level_values(0), main_parameter(result)
    named = type(result).__name__ == GAMMA_REGRESSION  # each coefficient by its equation
    columns: list[Column] = []
    slots: list[int] = []
    for name in dict.fromkeys(equations):
        equation = columns_without_values(result, name)
        constant = all(column.is_intercept for column in equation)
        if name == main and named:  # they still match other AFT models' coefficients
            equation = [replace(c, name=f"{name}: {c.name}") for c in equation]
        elif name != main and (main is None or named or not constant):
            equation = [c.within(Part(Role.SHAPE, f"{name}: ", name)) for c in equation]
        elif name != main:
            continue
        columns += equation
        slots += np.flatnonzero(equations == name).tolist()
    rest = [slot for slot in range(len(equations)) if slot not in slots]
    order, shapes = slots + rest, [": ".join(name) for name in result.params_.index[rest]]
    arranged = peak.parameters[order], peak.root[order], peak.unknown[order]
    return Estimates(columns, *arranged, shapes=shapes), order
