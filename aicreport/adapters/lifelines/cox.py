"""Cox models, with fixed or time-varying predictors. With their data, they have every part."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ... import families
from ...design.design import Design
from ...kernels import Array
from ...model.estimates import Estimates
from ...model.fit import Fit, lacks
from ...model.notes import NOTABLE_GAIN
from ...model.protocols import NewData, Structure
from ...model.response import Extra, Response, codes_of
from ...model.settings import Source
from ...model.spec import Form, Likelihood, Link, Spec
from ...refit.robust import cox_options
from ...regression.data import ModelData, Submodel, ties_of
from ...regression.regression import Regression
from ...tables import as_pandas
from ..facts import counted, other_data
from .reading import (
    SOFTWARE,
    columns_without_values,
    covariance_of,
    formula_spec,
    in_order,
    label_of,
    response_from,
    settings_of,
    strata_names,
    strata_of,
)

KIND = "Cox proportional hazards"
SAME_LOGLIK = 1e-6  # relative; lifelines reports the value from before its last step


def read(result: Any) -> Fit:
    response, columns = _kept_response(result), columns_without_values(result, "beta_")
    ties, extras = ties_of(response, efron=True), response.extras
    spec = Spec(families.COX, Link.LOG_HAZARD, Form.REGRESSION, Likelihood.PARTIAL, ties=ties)
    if Extra.FREQUENCIES in extras:
        # lifelines breaks ties among weighted rows, and not among the rows that they stand for.
        response = replace(response, extras={**extras, Extra.WEIGHTS: response.counts})
    return counted(
        {"coefficients": len(columns)},
        loglik=float(result.log_likelihood_),
        nobs=_events(response),
        kind=KIND,
        label=label_of(columns),
        spec=spec,
        response=response,
        software=SOFTWARE,
        estimates=Estimates.from_covariance(
            columns, result.params_, covariance_of(result) if columns else np.empty((0, 0))
        ),
        predictor=_WithoutData(),
        refitter=_WithoutData().refuse,
        structure=Structure(),
        settings=settings_of(result, response),
    )


def _events(response: Response) -> float:
    return float(response.counts @ response.extras[Extra.CENSORING])


def _kept_response(result: Any) -> Response:
    if hasattr(result, "stop_col"):
        spans = result.start_stop_and_events
        times, entry, rows = spans["stop"].rename(result.stop_col), spans["start"], None
    else:
        times, entry, rows = result.durations, result.entries, result.durations.index
    given = {Extra.FREQUENCIES: result.weights, Extra.ENTRY: entry}
    return in_order(
        response_from(times, result.event_observed, given, strata_of(result), rows=rows)
    )


class _WithoutData:
    def refuse(self) -> NoReturn:
        raise lacks(
            "search, resample or prediction without its data",
            "Pass ar.as_fit(model, data), with the data frame that it was fitted to.",
        )

    def predict(self, new: NewData, parameters: Array) -> NoReturn:
        self.refuse()


class WithData(Regression):
    kind, software = KIND, SOFTWARE

    def __init__(self, result: Any, data: Any) -> None:
        frame, self.strata = as_pandas(data).copy(), strata_names(result)
        self.start = np.array(result.params_, dtype=float)
        try:
            self.response = self._response(result, frame)
            matrix = result.regressors.transform_df(frame)["beta_"][list(result.params_.index)]
        except Exception as error:  # a formula can run any code
            raise other_data(f" ({error})") from error
        self.design = Design(
            matrix.to_numpy(dtype=float), matrix.columns, formula_spec(result, "beta_"), frame
        )
        cluster = getattr(result, "cluster_col", None)
        named = {Extra.STRATA: self.strata, Extra.CLUSTERS: [cluster] if cluster else []}
        sources = {extra: Source(tuple(names)) for extra, names in named.items()}
        mean = Submodel(self.design, Link.LOG_HAZARD)
        self.data = ModelData(self.response, families.COX, mean, sources=sources)
        self._require_same_data(result)
        if cluster or result.robust:
            robust = {"groups": codes_of(frame[cluster])} if cluster else {"cov_type": "HC0"}
            self.options = cox_options(robust, len(frame))

    def _response(self, result: Any, frame: pd.DataFrame) -> Response:
        def column(*options: str) -> Any:
            names = [getattr(result, each, None) for each in options]
            return next((frame[name] for name in names if name is not None), None)

        events, subjects = column("event_col"), column("id_col", "cluster_col")
        return response_from(
            column("stop_col", "duration_col"),
            np.ones(len(frame)) if events is None else events.astype(bool),
            {
                Extra.FREQUENCIES: column("weights_col"),
                Extra.ENTRY: column("start_col", "entry_col"),
            },
            frame[self.strata] if self.strata else None,
            rows=frame.index,
            frame=frame,
            clusters=None if subjects is None else codes_of(subjects),
        )

    def _require_same_data(self, result: Any) -> None:
        if not np.array_equal(np.sort(self.response.values), _kept_response(result).values):
            raise other_data()
        if Extra.FREQUENCIES in self.response.extras:
            loglik = self._weighted_loglik()
        else:
            loglik = self.objective.evaluate(self.start[None]).loglik[0]
        if not np.isclose(loglik, result.log_likelihood_, SAME_LOGLIK, NOTABLE_GAIN):
            raise other_data()

    def _weighted_loglik(self) -> float:
        """At its estimates, with ties broken as lifelines does: among rows, whatever they weigh."""
        response, predictor = self.response, self.design.matrix @ self.start
        times, weights, extras = response.values, response.counts, response.extras
        events, entry = extras[Extra.CENSORING] > 0, extras.get(Extra.ENTRY, -np.inf + times)
        strata = extras.get(Extra.STRATA, np.zeros(len(times)))
        predictor -= predictor.mean()
        risks, loglik = weights * np.exp(predictor), weights[events] @ predictor[events]
        for stratum, time in np.unique(np.column_stack([strata, times])[events], axis=0):
            at_risk = (strata == stratum) & (entry < time) & (time <= times)
            tied = at_risk & events & (times == time)
            removed = np.arange(tied.sum()) / tied.sum() * risks[tied].sum()
            loglik -= weights[tied].mean() * np.log(risks[at_risk].sum() - removed).sum()
        return float(loglik)

    def read(self) -> Fit:
        return self.fit(self.start)
