"""The maximum of a parametric survival model, which lifelines can miss by thousands of units."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import FailedFitError
from ...kernels import Array
from ...kernels.differences import jacobian, slopes_along
from ...kernels.numerical import CURVE_STEP, Loglik, curvature, height, highest
from ...model.estimates import inverse_root, root_of
from ...model.notes import NOTABLE_GAIN, Note, Wording
from ...model.response import Extra, Response
from ..facts import other_data
from .prediction import ERROR_MEDIANS
from .reading import (
    censoring_of,
    covariance_of,
    designs_of,
    fitted_medians,
    in_strata,
    information_of,
    is_robust,
    likelihood_of,
    parameters_of,
)

# Estimated shortfalls. In simulations, fits at their maximum gave up to 0.4, though seldom 0.02.
PERHAPS_SHORT, PLAINLY_SHORT = 0.02, 0.5
ALIASED = 1e-13  # an eigenvalue of an exact Hessian, scaled to a unit diagonal, that is rounding


class LifelinesNote(Wording):
    PERHAPS_SHORT = (
        "may have stopped a little short of its maximum likelihood, which cannot be found without "
        "its data"
    )


class Maximum(NamedTuple):
    loglik: float
    parameters: Array
    root: Array
    unknown: Array  # the parameters that the data do not identify
    notes: tuple[Note, ...] = ()


def n_identified(result: Any) -> int:
    """Fewer than its parameters if columns are collinear, or a knot or breakpoint is idle."""
    information = np.nan_to_num(information_of(result))
    sizes = np.sqrt(np.abs(np.diag(information)))
    sizes[sizes == 0] = 1
    return int(np.linalg.matrix_rank(information / np.outer(sizes, sizes), ALIASED))


def maximum(
    result: Any, frame: pd.DataFrame | None, response: Response, holds_exponential: bool
) -> Maximum:
    """A regression keeps no predictors, so without its data it can only be checked."""
    root, unknown = inverse_root(information_of(result))
    theirs = Maximum(
        float(result.log_likelihood_),
        parameters_of(result).to_numpy(dtype=float),
        root_of(covariance_of(result)) if is_robust(result) else root,
        unknown,
    )
    rate, floor = _exponential(response)
    right = censoring_of(result) == "right"
    failed = holds_exponential and right and theirs.loglik < floor - NOTABLE_GAIN
    if frame is None and hasattr(result, "regressors"):
        if failed or (shortfall := _shortfall(result, theirs.parameters, root)) > PLAINLY_SHORT:
            raise FailedFitError(
                "it stopped short of its maximum likelihood. Pass ar.as_fit(model, data), with "
                "the data frame that it was fitted to."
            )
        doubtful = shortfall > PERHAPS_SHORT
        return theirs._replace(notes=(Note(LifelinesNote.PERHAPS_SHORT),) if doubtful else ())
    loglik = _checked_likelihood(result, frame, theirs)
    if not failed and not unknown.any() and _rise(loglik, theirs.parameters, root) < NOTABLE_GAIN:
        return theirs
    peak = highest(loglik, [theirs.parameters, *_spline_starts(parameters_of(result), rate)])
    if loglik(peak) < theirs.loglik + NOTABLE_GAIN and not failed:
        return theirs
    if is_robust(result) or (failed and loglik(peak) < floor - NOTABLE_GAIN):
        raise FailedFitError(
            "it stopped short of its maximum. Refit it with centred predictors, and times of "
            "about 1."
        )
    return Maximum(float(loglik(peak)), peak, *inverse_root(curvature(loglik, peak)))


def _shortfall(result: Any, parameters: Array, root: Array) -> float:
    """An estimate of what an AFT model without its data has left to gain; 0 if there is none.

    Its fitted medians give its linear predictor, and so the score of its intercept. lifelines
    stops on the ridge between the intercept and the slope of an uncentred predictor, where that
    score is what is left of the gradient.
    """
    names, medians = result.params_.index, fitted_medians(result)
    main = names[0][0]
    shapes = np.asarray(names.get_level_values(0) != main)
    simple = (main, "Intercept") in names and [name for _, name in names[shapes]] == ["Intercept"]
    if type(result).__name__ not in ERROR_MEDIANS or medians is None or not simple:
        return 0.0
    shape, ones = parameters[shapes][0], np.ones(len(medians))
    predictor = np.log(medians) - ERROR_MEDIANS[type(result).__name__]({names[shapes][0][0]: shape})
    columns = {(main, "fitted"): predictor, (main, "Intercept"): ones, names[shapes][0]: ones}
    loglik = likelihood_of(result, pd.DataFrame(columns))
    (score,) = jacobian(lambda shift: loglik(np.array([1, shift[0], shape])), np.zeros(1), ones[:1])
    return float(score**2 * np.sum(root[names.get_loc((main, "Intercept"))] ** 2) / 2)


def _checked_likelihood(result: Any, frame: pd.DataFrame | None, theirs: Maximum) -> Loglik:
    try:
        designs = None if frame is None else designs_of(result, in_strata(result, frame)[0])
        loglik = likelihood_of(result, designs)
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


def _rise(loglik: Loglik, point: Array, root: Array) -> float:
    """What a Newton step would gain; NaN where the covariance is not one."""
    slopes = slopes_along(partial(height, loglik), point, root.T, CURVE_STEP)
    return float(slopes @ slopes) / 2


def _spline_starts(parameters: pd.Series, rate: float) -> list[Array]:
    """The exponential model. From lifelines' start a spline's hazard can be negative throughout."""
    known = {
        "phi_0_": np.log(rate), "phi_1_": 1.0,
        ("beta_", "Intercept"): np.log(rate), ("phi1_", "Intercept"): 1.0,
    }  # fmt: skip
    start = np.array([known.get(name, 0.0) for name in parameters.index])
    return [start] if 1 in start else []
