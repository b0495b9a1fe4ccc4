"""The maximum of a parametric survival model, which lifelines can miss by thousands of units."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import FailedFitError
from ...kernels import Array
from ...kernels.differences import slopes_along
from ...kernels.numerical import CURVE_STEP, Loglik, curvature, height, highest
from ...model.estimates import inverse_root, root_of
from ...model.notes import NOTABLE_GAIN
from ...model.response import Extra, Response
from ...tables import as_pandas
from ..facts import other_data
from .reading import censoring_of, covariance_of, likelihood_of, parameters_of


class Maximum(NamedTuple):
    loglik: float
    parameters: Array
    root: Array


def maximum(result: Any, data: Any, response: Response, holds_exponential: bool) -> Maximum:
    """A regression keeps no predictors, so without its data it can only be checked."""
    theirs = Maximum(
        float(result.log_likelihood_),
        parameters_of(result).to_numpy(dtype=float),
        root_of(covariance_of(result)),
    )
    rate, floor = _exponential(response)
    right = censoring_of(result) == "right"
    failed = holds_exponential and right and theirs.loglik < floor - NOTABLE_GAIN
    if data is None and hasattr(result, "regressors"):
        if failed:
            raise FailedFitError(
                "it stopped far short of its maximum, below even an exponential model. Pass "
                "ar.as_fit(model, data), with the data frame that it was fitted to."
            )
        return theirs
    loglik = _checked_likelihood(result, data, theirs)
    if not failed and _rise(loglik, theirs) < NOTABLE_GAIN:
        return theirs
    peak = highest(loglik, [theirs.parameters, *_spline_starts(parameters_of(result), rate)])
    if loglik(peak) < theirs.loglik + NOTABLE_GAIN and not failed:
        return theirs
    if getattr(result, "robust", False) or (failed and loglik(peak) < floor - NOTABLE_GAIN):
        raise FailedFitError(
            "it stopped short of its maximum. Refit it with centred predictors, and times of "
            "about 1."
        )
    return Maximum(float(loglik(peak)), peak, inverse_root(curvature(loglik, peak))[0])


def _checked_likelihood(result: Any, data: Any, theirs: Maximum) -> Loglik:
    try:
        loglik = likelihood_of(result, None if data is None else as_pandas(data))
    except Exception as error:  # a formula can run any code
        raise other_data(f" ({error})") from error
    if not math.isclose(height(loglik, theirs.parameters), theirs.loglik, abs_tol=NOTABLE_GAIN):
        raise other_data()
    return loglik


def _exponential(response: Response) -> tuple[float, float]:
    """The rate and log-likelihood of right-censored times under a constant hazard."""
    events = np.sum(response.counts * (response.extras.get(Extra.CENSORING, 1) > 0))
    rate = events / (response.counts @ (response.values - response.extras.get(Extra.ENTRY, 0)))
    return rate, events * (np.log(rate) - 1)


def _rise(loglik: Loglik, at: Maximum) -> float:
    """What a Newton step would gain; NaN where the covariance is not one."""
    slopes = slopes_along(partial(height, loglik), at.parameters, at.root.T, CURVE_STEP)
    return float(slopes @ slopes) / 2


def _spline_starts(parameters: pd.Series, rate: float) -> list[Array]:
    """The exponential model. From lifelines' start a spline's hazard can be negative throughout."""
    known = {
        "phi_0_": np.log(rate), "phi_1_": 1.0,
        ("beta_", "Intercept"): np.log(rate), ("phi1_", "Intercept"): 1.0,
    }  # fmt: skip
    start = np.array([known.get(name, 0.0) for name in parameters.index])
    return [start] if 1 in start else []
