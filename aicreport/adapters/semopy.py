"""semopy's structural equation models. Its own "LogLik" is the discrepancy function."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ..errors import FailedFitError, UnsupportedModelError
from ..kernels import Array
from ..kernels.least_squares import ALIASED, lengths_of
from ..kernels.numerical import NEGLIGIBLE_RISE, STILL_RISING, height
from ..model.fit import Fit, lacks
from ..quiet import quietly
from .covariances import Moments, heywood_notes
from .facts import require_fitted, shortfall_notes

MOST_STEPS = 500
HALVINGS = 30


def read(result: Any) -> Fit:
    _require_normal_likelihood(result)
    model = copy.deepcopy(result)
    if hasattr(model, "mx_data"):
        moments = Moments.of(np.array(model.mx_data, dtype=float))
    elif model.n_samples:
        moments = Moments(None, model.mx_cov, model.n_samples)
    else:
        raise lacks("sample size", "Refit it with n_samples=.")
    start = np.array(model.param_vals, dtype=float)
    with quietly():
        gain, implied = _maximum(model, moments, start)
    errors = np.diag(model.mx_theta) / np.diag(implied)
    return moments.fit(
        implied,
        {"free parameters": len(start), "covariances of the predictors": _n_plugged_in(model)},
        model.vars["observed"],
        kind="structural equation",
        label="; ".join(filter(None, map(str.strip, model.description.splitlines()))),
        notes=shortfall_notes(gain) + heywood_notes(errors[np.diag(result.mx_theta) != 0]),
        software="semopy",
    )


def _maximum(model: Any, moments: Moments, point: Array) -> tuple[float, Array]:
    """By Fisher scoring. Return the rise in log-likelihood, and the covariance that it reaches."""
    low, high = np.array(model.get_bounds(), dtype=float).reshape(-1, 2).T
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    def loglik(values: Array) -> float:
        model.update_matrices(values)
        return moments.loglik(model.calc_sigma()[0])

    first = level = height(loglik, point)
    if not np.isfinite(first):
        raise lacks("valid covariance matrix", "Refit it from other starting values.")
    for _ in range(MOST_STEPS):
        step, last = _step(model, moments, point <= low, point >= high), level
        for length in 0.5 ** np.arange(HALVINGS):
            trial = np.clip(point + length * step, low, high)
            if (found := height(loglik, trial)) > level:
                point, level = trial, found
                break
        model.update_matrices(point)
        if level - last < NEGLIGIBLE_RISE:
            break
    if level - last > STILL_RISING:
        raise FailedFitError("its likelihood keeps rising. Check that the model is identified.")
    return level - first, model.calc_sigma()[0]


def _step(model: Any, moments: Moments, at_low: Array, at_high: Array) -> Array:
    sigma, parts = model.calc_sigma()
    slopes = np.reshape(model.calc_sigma_grad(*parts), (-1, *sigma.shape))
    score = np.einsum("pij,ij->p", slopes, moments.evaluate(sigma)[1])
    free = ~(at_low & (score < 0) | at_high & (score > 0))
    half = np.linalg.inv(np.linalg.cholesky(sigma))
    white = (half @ slopes[free] @ half.T).reshape(-1, sigma.size).T
    lengths, step = lengths_of(white), np.zeros(len(score))
    information = moments.nobs / 2 * (white / lengths).T @ (white / lengths)
    step[free] = np.linalg.lstsq(information, score[free] / lengths, rcond=ALIASED)[0] / lengths
    return step


def _require_normal_likelihood(model: Any) -> None:
    if hasattr(model, "mx_gamma1"):
        raise UnsupportedModelError(
            f"{type(model).__name__} conditions on its predictors. Fit it with semopy.Model."
        )
    require_fitted(hasattr(model, "last_result"))
    if model.last_result.name_obj not in ("MLW", "FIML") or "ordinal" in model.vars:
        raise lacks("likelihood", "Fit continuous variables with obj='MLW' or obj='FIML'.")
    if model.constraints:
        raise lacks("count of its free parameters", "Equate parameters by giving them one name.")


def _n_plugged_in(model: Any) -> int:
    """semopy sets the observed predictors' covariances to the sample's, and does not count them."""
    observed, inner = model.vars["observed"], model.vars["inner"]
    count = 0
    for parameter in model.parameters.values():
        place = parameter.locations[0]
        if not parameter.active and place.matrix is model.mx_psi:
            pair = [inner[at] for at in place.indices]
            if set(pair) <= set(observed):
                count += parameter.start == model.mx_cov[tuple(map(observed.index, pair))]
    return int(count)
