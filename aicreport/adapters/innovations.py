"""The one-step forecast errors of a time series model."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..kernels import Array
from ..model.fit import Fit, lacks
from ..model.spec import Form
from .statsmodels.private import unwrapped


class Innovations(NamedTuple):
    values: Array  # times by series; independent with one variance, if the model is true
    n_dynamic: int  # the parameters that were fitted to their autocorrelations
    period: int = 0  # of any seasons


def innovations_of(fit: Fit) -> Innovations:
    if fit.result is None or fit.spec.form is Form.SWITCHING:
        raise lacks("one-step forecast errors to check", "Check a model without regimes.")
    values, n_dynamic, period = _read(unwrapped(fit.result), fit.spec.form)
    values = np.asarray(values, float).reshape(len(values), -1)
    return Innovations(values[np.isfinite(values).all(1)], int(n_dynamic), int(period or 0))


def _read(result: Any, form: Form) -> tuple[Array, int, int | None]:
    model = result.model
    if form is Form.VOLATILITY:
        lags: Any = getattr(model, "lags", None)
        count = np.shape(lags)[-1] if np.ndim(lags) else lags or 0  # a list of lags, or the last
        return result.std_resid, count, 0
    if form is Form.SMOOTHING:
        smoothers = sum(name.startswith("smoothing") for name in model.param_names)
        return result.resid, smoothers, model.seasonal_periods if model.seasonal else 0
    if form in (Form.LAGGED, Form.ERROR_CORRECTION):
        return result.resid, len(model.ar_lags or ()), model.period
    if form is Form.VECTOR:
        return result.resid, result.k_ar * result.neqs**2, 0
    errors = result.filter_results.standardized_forecasts_error.T
    errors = np.where(np.isnan(model.endog), np.nan, errors)
    errors = errors[max(result.loglikelihood_burn, result.nobs_diffuse) :]
    if form is Form.COMPONENTS:
        return errors, max(len(result.params) - model.k_exog - 1, 0), model.seasonal_periods
    orders = model.k_ar_params + model.k_ma_params
    seasonal = model.k_seasonal_ar_params + model.k_seasonal_ma_params
    return errors, orders + seasonal, model.seasonal_periods
