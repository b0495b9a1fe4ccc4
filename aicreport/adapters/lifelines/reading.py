"""What every lifelines fitter keeps. Its private attributes are read only here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...design.terms import columns_of, engine_terms
from ...kernels import Array
from ...kernels.numerical import Loglik
from ...model.response import Extra, Response
from ...model.settings import Settings, Source
from ...model.terms import Column, Term

SOFTWARE = "lifelines"
CENSORINGS = {"right": 1, "left": 2, "interval": 3}
NO_LIMIT = 1e300  # infinities cannot be compared by subtraction


def censoring_of(result: Any) -> str:
    return result._censoring_type.value


def main_parameter(result: Any) -> str | None:
    """The one equation of an AFT or Cox model that is not of its shape."""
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


def covariance_of(result: Any) -> Array:
    """A robust fit keeps only its standard errors, which are given the model's correlations."""
    covariance = np.asarray(result.variance_matrix_, dtype=float)
    if not getattr(result, "robust", False) and not getattr(result, "cluster_col", None):
        return covariance
    ratios = np.asarray(result.standard_errors_, dtype=float) / np.sqrt(np.diag(covariance))
    return covariance * np.outer(ratios, ratios)


def parameters_of(result: Any) -> pd.Series:
    if hasattr(result, "regressors"):
        return result.params_
    return pd.Series(result._fitted_parameters_, result._fitted_parameter_names)


def likelihood_of(result: Any, frame: pd.DataFrame | None) -> Loglik:
    """A parametric model's own likelihood. A regression's needs the frame that it was given."""
    censoring, weights = censoring_of(result), np.asarray(result.weights, dtype=float)
    times: tuple[Array | None, Array | None]
    if censoring == "interval":
        times = np.asarray(result.lower_bound), np.asarray(result.upper_bound)
    else:
        observed = np.asarray(result.durations)
        times = (observed, None) if censoring == "right" else (None, observed)
    events, entry = np.asarray(result.event_observed, dtype=bool), np.asarray(result.entry)
    if frame is None or not hasattr(result, "regressors"):
        loss = getattr(result, f"_negative_log_likelihood_{censoring}_censoring")
        low, high = np.array(result._bounds, dtype=float).T  # NaN where there is none
        return lambda point: (
            -np.inf
            if np.any((point < low) | (point > high))
            else -weights.sum() * loss(point, times, events, entry, weights)
        )
    from lifelines.utils import DataframeSlicer

    mean = getattr(result, f"_log_likelihood_{censoring}_censoring")
    strata, equations = getattr(result, "strata", None), result.params_.index.get_level_values(0)
    designs = DataframeSlicer(
        result.regressors.transform_df(frame.set_index(strata).sort_index() if strata else frame)
    )
    slots = {name: np.asarray(equations == name) for name in equations}

    def loglik(point: Array) -> float:
        parts = {name: point[own] for name, own in slots.items()}
        return weights.sum() * mean(parts, times, events, weights, entry, designs)

    return loglik


def settings_of(result: Any, response: Response) -> Settings:
    sources = dict.fromkeys(response.extras, Source())
    if names := strata_names(result):
        sources[Extra.STRATA] = Source(tuple(names))
    return Settings(sources)
