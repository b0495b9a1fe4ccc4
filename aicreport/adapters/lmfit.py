"""Results of lmfit. The library is not imported here."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import FailedFitError, UnsupportedModelError
from ..kernels import Array
from ..kernels.curves import Bounds, minimise_squares
from ..model.estimates import Estimates
from ..model.fit import Fit, lacks
from ..model.spec import Likelihood
from .curves import CURVE, KIND, Curve, CurveResponse, parameter_columns
from .facts import shortfall_notes

# Where a solver leaves the value that it minimised.
MINIMA = ("fun", "brute_fval", "ampgo_fval", "shgo_fun", "da_fun")
SAME_MINIMUM = 1e-6  # relative; a robust loss differs from the sum of squares by far more
SAME_RESIDUALS = 1e-3  # relative; some solvers keep the residuals of their last trial


def read(result: Any) -> Fit:
    if getattr(result, "residual", None) is None or np.size(result.residual) < 2:
        raise lacks("residuals", "Fit it by least squares, with an array of residuals.")
    if _is_robust(result):
        raise lacks("maximised normal likelihood", "Fit it by ordinary least squares.")
    with_model = getattr(result, "data", None) is not None
    return _read_curve(result) if with_model else _read_residuals(result)


def _is_robust(result: Any) -> bool:
    options = (getattr(result, "kws", None) or {}) | (getattr(result, "call_kws", None) or {})
    reduced = getattr(getattr(result, "reduce_fcn", None), "__name__", "reduce_chisquare")
    minima = [value for name in MINIMA if np.ndim(value := getattr(result, name, ())) == 0]
    differs = result.success and not np.allclose(minima, result.chisqr, SAME_MINIMUM, 0)
    robust = options.get("loss", "linear") != "linear" or reduced != "reduce_chisquare"
    return bool(robust or differs or result.method == "emcee")


def _read_residuals(result: Any) -> Fit:
    """From ``minimize``, which never sees the data or their weights."""
    if not result.success or result.aborted:
        raise FailedFitError("the fit did not converge. Raise max_nfev or change its start.")
    if result.method == "basinhopping":
        raise lacks("record of what it minimised", "Finish it with leastsq, from its params.")
    residuals, names, estimates = np.ravel(result.residual), result.var_names, None
    if getattr(result, "covar", None) is not None:
        values = [result.params[name].value for name in names]
        estimates = Estimates.from_covariance(parameter_columns(names), values, result.covar)
        estimates.df = len(residuals) - len(names)
    return Fit.from_rss(
        float(residuals @ residuals),
        n_coef=len(names),
        nobs=len(residuals),
        kind=KIND,
        spec=replace(CURVE, likelihood=Likelihood.RESIDUAL),
        software="lmfit",
        estimates=estimates,
    )


def _read_curve(result: Any) -> Fit:
    y, model, names = np.array(result.data).ravel(), result.model, list(result.var_names)
    weights = None
    if result.weights is not None:
        weights = np.abs(np.broadcast_to(result.weights, np.shape(result.data))).ravel()
    if np.iscomplexobj(y):
        raise lacks("real response", "Fit the real and imaginary parts as one array.")
    params, given = copy.deepcopy(result.params), dict(result.userkws)
    variables = {
        name: np.array(value, dtype=float).ravel()
        for name, value in given.items()
        if name in model.independent_vars and np.shape(value) == np.shape(result.data)
    }
    # With nan_policy="omit", lmfit drops a row whose y, x or weight is missing.
    inputs = [y, *variables.values(), *([] if weights is None else [weights])]
    kept = np.isfinite(sum(inputs, np.zeros(len(y)))) & (weights is None or weights > 0)

    def function(x: dict[str, Array], point: Array) -> Array:
        for name, value in zip(names, point, strict=True):
            params[name].value = value
        params.update_constraints()
        values = np.ravel(model.eval(params, **given | x))
        return values if variables or len(values) != len(kept) else values[kept]

    limits = np.array([[params[name].min, params[name].max] for name in names]).reshape(-1, 2)
    kept_variables = {name: values[kept] for name, values in variables.items()}
    curve = Curve(
        function,
        names,
        CurveResponse(y[kept].astype(float), "y", variables=kept_variables),
        None if weights is None else weights[kept],
        known_errors=weights is not None and not result.scale_covar,
        bounds=Bounds(*limits.T) if np.isfinite(limits).any() else None,
    )
    start = np.array([result.params[name].value for name in names], dtype=float)
    with np.errstate(all="ignore"):
        rss = _sum_of_squares(curve, start, result)
        minimum = minimise_squares(curve.residuals, start, curve.bounds)
        gain = curve.loglik(minimum.rss) - curve.loglik(rss) if minimum else 0
    return curve.fitted(minimum, shortfall_notes(gain), label=model.name, software="lmfit")


def _sum_of_squares(curve: Curve, point: Array, result: Any) -> float:
    """At lmfit's estimates, where it must be what lmfit minimised."""
    residuals = curve.residuals(point)
    if undefined := np.count_nonzero(~np.isfinite(residuals)):
        raise UnsupportedModelError(
            f"its function is undefined in {undefined} of its rows, so they were not fitted. Drop "
            "them from the data of every model, or bound its parameters."
        )
    rss = float(residuals @ residuals)
    if result.success and not math.isclose(rss, result.chisqr, rel_tol=SAME_RESIDUALS):
        raise lacks(
            "normal likelihood of its data, as its residuals are not (data − model) × weights",
            "Fit it by ordinary least squares, and do not change the data afterwards.",
        )
    return rss
