"""What every lifelines fitter keeps. Its private attributes are read only here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...design.terms import columns_of, engine_terms
from ...errors import UnsupportedModelError
from ...kernels import Array
from ...kernels.numerical import Loglik
from ...model.response import Extra, Response
from ...model.settings import Settings, Source
from ...model.terms import Column, Term

SOFTWARE = "lifelines"
GAMMA_REGRESSION = "GeneralizedGammaRegressionFitter"
CENSORINGS = {"right": 1, "left": 2, "interval": 3}
LONGEST = 1e25  # what lifelines takes an infinite upper bound to be
NO_LIMIT = 1e300  # infinities cannot be compared by subtraction


def censoring_of(result: Any) -> str:
    return result._censoring_type.value


def main_parameter(result: Any) -> str | None:
    """The one equation of an AFT or Cox model that is not of its shape."""
    if type(result).__name__ == GAMMA_REGRESSION:
        return "mu_"
    return (
        "beta_"
        if hasattr(result, "baseline_estimation_method")
        else getattr(result, "_primary_parameter_name", None)
    )


def strata_of(result: Any) -> pd.DataFrame | None:
    """Each row's strata, in the order of the fitter's own rows."""
    if not (names := strata_names(result)):
        return None
    rows = getattr(result, "_predicted_partial_hazards_", result.weights).index
    return rows.to_frame(index=False)[names] if set(names) <= set(rows.names) else None


def strata_names(result: Any) -> list[Any]:
    strata = getattr(result, "strata", None)
    return (
        [] if strata is None else sorted(strata if isinstance(strata, list) else [strata], key=str)
    )


def response_from(
    times: Any, events: Any, given: Mapping[Extra, Any], strata: pd.DataFrame | None, **details: Any
) -> Response:
    """Weights of 1 and entries at 0 are the same as none."""
    extras: dict[Extra, Array] = {Extra.CENSORING: np.array(events, dtype=float)}
    for name, values in given.items():
        if values is not None and np.any(np.asarray(values) != (name is Extra.FREQUENCIES)):
            extras[name] = np.minimum(np.asarray(values, dtype=float), NO_LIMIT)
    if strata is not None:
        extras[Extra.STRATA] = strata.groupby(list(strata), observed=True).ngroup().to_numpy()
    title = str(getattr(times, "name", None) or "duration")
    return Response(np.array(times, dtype=float), title, extras=extras, **details)


def in_order(response: Response) -> Response:
    """lifelines sorts the rows for some models and not for others."""
    order = np.lexsort([*response.extras.values(), response.values])
    return replace(
        response,
        values=response.values[order],
        rows=None if response.rows is None else response.rows[order],
        extras={name: values[order] for name, values in response.extras.items()},
    )


def formula_spec(result: Any, parameter: str) -> Any:
    """formulaic's description of an equation, or None if it is a list of columns."""
    mapping = result.regressors.mappings.get(parameter)
    return mapping if hasattr(mapping, "get_model_matrix") else None


def columns_without_values(result: Any, parameter: str) -> list[Column]:
    """Each is known by its SD, so that one name for different values is noticed."""
    spreads = result._norm_std
    spreads = spreads[parameter] if spreads.index.nlevels > 1 else spreads
    names, spec = [str(name) for name in spreads.index], formula_spec(result, parameter)
    columns = columns_of(np.zeros((1, len(names))), names, spec, engine_terms(spec), False)
    digests = dict.fromkeys((column.term for column in columns), "")
    for column, spread in zip(columns, spreads, strict=True):
        digests[column.term] += f"{spread:.8g} "
    return [
        Column(column.name, Term())
        if column.name == "Intercept"
        else replace(column, values=None, term=replace(column.term, digest=digests[column.term]))
        for column in columns
    ]


def label_of(columns: list[Column]) -> str:
    return " + ".join(dict.fromkeys(c.term.name for c in columns if not c.is_intercept)) or "1"


def is_robust(result: Any) -> bool:
    return bool(getattr(result, "robust", False) or getattr(result, "cluster_col", None))


def fitter_of(result: Any) -> Any:
    """A copy that a later fit will not change. CoxPHFitter only wraps the real model."""
    return copy.copy(getattr(result, "_model", result))


def information_of(result: Any) -> Array:
    """Of a parametric model.

    A regression's Hessian has its equations in alphabetical order, and lifelines labels it in
    the order given, so its own standard errors can belong to other coefficients.
    """
    if not hasattr(result, "regressors"):
        return np.asarray(result._hessian_, dtype=float)
    order = np.argsort(np.argsort(result.params_.index.get_level_values(0), kind="stable"))
    if is_robust(result) and np.any(np.diff(order) < 0):
        raise UnsupportedModelError(
            "lifelines mixes up the robust errors of equations that are not in alphabetical "
            "order. Refit it without robust=True, or with regressors= in that order."
        )
    return result._hessian_[np.ix_(order, order)] * np.outer(result._norm_std, result._norm_std)


def covariance_of(result: Any) -> Array:
    """A robust fit keeps only its standard errors, which are given the model's correlations."""
    covariance = np.asarray(result.variance_matrix_, dtype=float)
    if not is_robust(result):
        return covariance
    ratios = np.asarray(result.standard_errors_, dtype=float) / np.sqrt(np.diag(covariance))
    return covariance * np.outer(ratios, ratios)


def parameters_of(result: Any) -> pd.Series:
    if hasattr(result, "regressors"):
        return result.params_
    return pd.Series(result._fitted_parameters_, result._fitted_parameter_names)


def typical_values(result: Any) -> pd.DataFrame:
    """A row for each stratum, with the columns and types of the fitted data."""
    typical = result._central_values
    return typical.reset_index() if strata_names(result) else typical


def fitted_medians(result: Any) -> Array | None:
    medians = getattr(result, "_predicted_median", None)
    return None if medians is None else np.asarray(medians, dtype=float)


def in_strata(result: Any, frame: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """A parametric model's rows as lifelines arranges them, and the position that each had."""
    positions = np.arange(len(frame))
    if not strata_names(result):
        return frame, positions
    frame = frame.set_index(result.strata)
    order = pd.Series(positions, frame.index).sort_index().to_numpy()
    return frame.iloc[order], order


def designs_of(result: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """With a column for each parameter."""
    return result.regressors.transform_df(frame)


def _by_equation(designs: pd.DataFrame) -> tuple[Any, Callable[[Array], dict[str, Array]]]:
    """The designs, and a function that divides parameters, as lifelines' hazards take them."""
    from lifelines.utils import DataframeSlicer

    equations = designs.columns.get_level_values(0)
    slots = {name: np.asarray(equations == name) for name in equations}
    return DataframeSlicer(designs), lambda point: {name: point[slots[name]] for name in slots}


def cumulative_hazard(
    fitter: Any, times: Array, designs: pd.DataFrame | None
) -> Callable[[Array], Array]:
    """At a time for each row, as a function of the parameters."""
    if designs is None:
        return lambda point: fitter._cumulative_hazard(point, times)
    sliced, divided = _by_equation(designs)
    return lambda point: fitter._cumulative_hazard(divided(point), times, sliced)


def likelihood_of(result: Any, designs: pd.DataFrame | None) -> Loglik:
    """A parametric model's own likelihood. A regression's needs its designs."""
    censoring, weights = censoring_of(result), np.asarray(result.weights, dtype=float)
    times: tuple[Array | None, Array | None]
    if censoring == "interval":
        times = np.asarray(result.lower_bound), np.minimum(np.asarray(result.upper_bound), LONGEST)
    else:
        observed = np.asarray(result.durations)
        times = (observed, None) if censoring == "right" else (None, observed)
    events, entry = np.asarray(result.event_observed, dtype=bool), np.asarray(result.entry)
    if designs is None:
        loss = getattr(result, f"_negative_log_likelihood_{censoring}_censoring")
        low, high = np.array(result._bounds, dtype=float).T  # NaN where there is none
        return lambda point: (
            -np.inf
            if np.any((point < low) | (point > high))
            else -weights.sum() * loss(point, times, events, entry, weights)
        )
    mean = getattr(result, f"_log_likelihood_{censoring}_censoring")
    sliced, divided = _by_equation(designs)
    return lambda point: weights.sum() * mean(divided(point), times, events, weights, entry, sliced)


def settings_of(result: Any, response: Response) -> Settings:
    sources = dict.fromkeys(response.extras, Source())
    if names := strata_names(result):
        sources[Extra.STRATA] = Source(tuple(names))
    return Settings(sources)
