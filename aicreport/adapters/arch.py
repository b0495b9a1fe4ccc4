"""arch's volatility models, on the scale of the series as it was given."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import FailedFitError
from ..kernels import Array
from ..kernels.numerical import SAME_PEAK
from ..model.fit import Fit, lacks
from ..model.protocols import NewData, Prediction, Structure
from ..model.response import Response
from ..model.spec import Form
from ..quiet import quietly
from .facts import counted, require_fitted, shortfall_notes
from .statsmodels.series.common import Forecaster, as_matrix, series_spec

LOGLIK_TOLERANCE = 1e-9  # its optimiser's default stops too soon
PATHS = 5000
LOG_RANGE = (-200, 200)  # holds the logarithm of any variance
# Names that a special case has for what is the same thing.
SAME = {"ConstantVariance": "GARCH", "ARCH": "GARCH", "sigma2": "omega", "mu": "Const"}


def read(result: Any) -> Fit:
    if hasattr(result, "loglikelihood") and not hasattr(result, "fit_start"):
        raise lacks("maximised likelihood, as its parameters were fixed", "Use .fit().")
    require_fitted(hasattr(result, "fit_start"))
    best = _maximum(result)
    model, rows = best.model, slice(best.fit_start, best.fit_stop)
    index = model.y.index if isinstance(model.y, pd.Series | pd.DataFrame) else None
    dates = index[: best.fit_stop] if index is not None and hasattr(index, "freq") else None
    width = as_matrix(getattr(model, "x", None), len(model.y)).shape[1]
    regressors = list(best.params.index[model.num_params - width : model.num_params])
    return counted(
        {
            "coefficients": model.num_params,
            "volatility parameters": model.volatility.num_params,
            "shape parameters": model.distribution.num_params,
        },
        loglik=_loglik(best),
        nobs=best.nobs,
        kind="conditional volatility",
        label=_label(model),
        spec=series_spec(Form.VOLATILITY),
        response=Response(
            np.array(model.y, dtype=float).ravel()[rows],
            str(getattr(model.y, "name", None) or "y"),
            None if index is None else index[rows],
        ),
        notes=shortfall_notes(_loglik(best) - _loglik(result)),
        software="arch",
        predictor=VolatilityForecaster(
            best, Forecaster(partial(_forecast, best), regressors, dates)
        ),
        structure=_structure(best),
    )


class VolatilityForecaster(NamedTuple):
    """Limits at every step have the shape of the model's errors, which is exact for the first."""

    result: Any
    forecaster: Forecaster

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        prediction, errors = (
            self.forecaster.predict(new, parameters),
            self.result.model.distribution,
        )
        if not errors.num_params:
            return prediction
        shape = self.result.params.to_numpy()[-errors.num_params :]
        low, high = errors.ppf(np.array([new.tail, 1 - new.tail]), shape)
        return prediction._replace(quantiles=(low, high))


def _structure(result: Any) -> Structure:
    model = result.model
    process = type(model.volatility).__name__
    setting = SAME.get(process, process), getattr(model.volatility, "power", 2.0)
    names = frozenset(SAME.get(name, name) for name in result.params.index)
    return Structure((*setting, model.distribution.name), names)


def _loglik(result: Any) -> float:
    """``rescale=True`` multiplies the series by a power of ten."""
    return float(result.loglikelihood + result.nobs * np.log(result.scale))


def _maximum(result: Any) -> Any:
    """Refitted in units that suit its optimiser, which often stays at its start in others."""
    model = copy.deepcopy(result.model)
    model.rescale = _is_unitless(model)
    options = {
        "first_obs": result.fit_start - model._hold_back, "last_obs": result.fit_stop,
        "disp": "off", "show_warning": False, "tol": LOGLIK_TOLERANCE, "options": {"maxiter": 1000},
    }  # fmt: skip
    with quietly():
        backcast, fits = _given_backcast(model), [model.fit(**options)]
        if backcast is not None:
            options["backcast"] = backcast * (fits[0].scale / result.scale) ** 2
            fits = [model.fit(**options)]
        if fits[0].scale == result.scale:
            fits.insert(0, model.fit(starting_values=result.params.to_numpy(), **options))
    fits = [fit for fit in [*fits, result] if not fit.convergence_flag]
    if not fits:
        raise FailedFitError("its optimiser did not converge. Simplify it, or leave it out.")
    highest = max(map(_loglik, fits))
    return next(fit for fit in fits if _loglik(fit) > highest - SAME_PEAK)


def _is_unitless(model: Any) -> bool:
    """Whether it is the same model in other units, unlike one of given or logged variances."""
    form = getattr(model, "form", "vol")
    given = type(model.volatility).__name__ == "FixedVariance"
    return not (given or form == "log" or callable(form))


def _given_backcast(model: Any) -> Array | None:
    """The starting variance, if the user gave one. arch keeps only a rising function of it."""
    from scipy.optimize import brentq

    kept, process = model._backcast, model.volatility
    if kept is None or np.allclose(
        kept, process.backcast(model.resids(model.starting_values())), atol=0
    ):
        return None
    if np.ndim(kept):
        return kept
    return np.exp(brentq(lambda log: process.backcast_transform(np.exp(log)) - kept, *LOG_RANGE))


def _label(model: Any) -> str:
    volatility, lags = model.volatility, np.ravel(getattr(model, "lags", 0))
    orders = [getattr(volatility, name, None) for name in ("p", "o", "q")]
    shown = [each for at, each in enumerate(orders) if each is not None and (at != 1 or each)]
    process = volatility.name + (f"({','.join(map(str, shown))})" if shown else "")
    mean = f"{model.name}({lags.max()})" if lags.any() else model.name.lower()
    return f"{mean}, {process}, {model.distribution.name.replace('Standardized ', '')}"


def _forecast(result: Any, future: Array) -> tuple[Array, Array]:
    options = {"horizon": len(future), "start": result.fit_stop - 1}
    if future.size:
        origins = len(result.resid) - options["start"]
        options["x"] = np.repeat(future.T[:, None], origins, axis=1)
    try:
        forecast = result.forecast(**options)
    except NotImplementedError as error:
        raise lacks("forecasts, as arch has none for it") from error
    except ValueError:  # many processes have no closed form beyond one step
        seeded = np.random.RandomState(0)
        forecast = result.forecast(
            method="bootstrap", simulations=PATHS, random_state=seeded, **options
        )
    return forecast.mean.iloc[0] / result.scale, forecast.variance.iloc[0] / result.scale**2
