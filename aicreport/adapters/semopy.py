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
from .covariances import SampleMoments, heywood_notes
from .facts import require_fitted, shortfall_notes

MOST_STEPS = 500
HALVINGS = 30
SAME_DISCREPANCY = 1e-8  # relative; one function is evaluated twice at one point


def read(result: Any) -> Fit:
    _require_normal_likelihood(result)
    model = copy.deepcopy(result)
    moments, n_free = _moments(model), len(model.param_vals)
    with quietly():
        _require_no_penalty(model)
        _free_predictors(model)
        gain, implied = _maximum(model, moments, np.array(model.param_vals, dtype=float))
    errors = np.diag(model.mx_theta) / np.diag(implied)
    return moments.fit(
        implied,
        {
            "free parameters": n_free,
            "covariances of the predictors": len(model.param_vals) - n_free,
        },
        model.vars["observed"],
        kind="structural equation",
        label="; ".join(filter(None, map(str.strip, model.description.splitlines()))),
        notes=shortfall_notes(gain) + heywood_notes(errors[np.diag(result.mx_theta) != 0]),
        software="semopy",
    )


def _moments(model: Any) -> SampleMoments:
    """A model that is fitted again, to a matrix alone, still holds its earlier rows."""
    if not model.n_samples:
        raise lacks("sample size", "Refit it with n_samples=.")
    size, rows = model.n_samples, getattr(model, "mx_data", ())
    if len(rows) == size:
        moments = SampleMoments.of(np.array(rows, dtype=float))
        ratios = np.diag(model.mx_cov) / np.diag(moments.covariance)  # NaN where there are gaps
        if not np.any(np.abs(ratios - 1) > 2 / size):  # which allows for dividing by n - 1
            return moments
    return SampleMoments(None, model.mx_cov, size)


def _free_predictors(model: Any) -> None:
    """semopy fixes the observed predictors' covariances at the sample's, and does not count them.

    Those are not the maximum where values are missing, and are stale after a fit to other data.
    """
    estimates = iter(model.param_vals)
    for name, parameter in model.parameters.items():
        if parameter.active:
            parameter.start = next(estimates)
        elif name in model.params_to_start:
            parameter.active = True
    model.prepare_params()


def _require_no_penalty(model: Any) -> None:
    """A penalty is not recorded, but it is part of the value that the optimiser reported."""
    reported = model.last_result
    discrepancy = model.get_objective(reported.name_obj)[0](reported.x)
    if reported.fun - discrepancy > SAME_DISCREPANCY * (1 + abs(discrepancy)):
        raise lacks("maximised likelihood, as it is penalised", "Refit it without regularization=.")


def _maximum(model: Any, moments: SampleMoments, point: Array) -> tuple[float, Array]:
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


def _step(model: Any, moments: SampleMoments, at_low: Array, at_high: Array) -> Array:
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
