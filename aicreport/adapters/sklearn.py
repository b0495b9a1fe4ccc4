"""scikit-learn's GaussianMixture, whose score is a mean and whose EM stops early."""

from __future__ import annotations

import copy
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import FailedFitError
from ..kernels import Array
from ..model.fit import Fit
from ..model.spec import Measure
from ..quiet import quietly
from .facts import (
    column_names,
    counted,
    fit_arguments,
    joint_response,
    other_data,
    require_fitted,
    shortfall_notes,
)
from .mixtures import (
    BLURRED,
    EM_TOLERANCE,
    FLOOR,
    MOST_STEPS,
    Entropy,
    classes,
    collapsed,
    mixture_spec,
    require_spread,
)

ROUNDING = 1e-4  # relative, which allows for sums in single precision
LAST_STEP = 3  # tolerances; steps can grow where EM is leaving a plateau


def read(result: Any, data: Any = None) -> Fit:
    require_fitted(hasattr(result, "means_"))
    table = fit_arguments(data, ("X",))["X"]
    rows, names = _rows(result, table)
    model, (size, width), kind = copy.deepcopy(result), result.means_.shape, result.covariance_type
    variances = rows.var(0)
    model.set_params(
        warm_start=True, verbose=0, max_iter=MOST_STEPS, tol=EM_TOLERANCE / len(rows),
        reg_covar=FLOOR * variances.min(),
    )  # fmt: skip
    with quietly():
        before = result.score(rows) * len(rows)
        try:
            model.fit(rows)
        except ValueError as error:
            raise collapsed() from error
        require_spread(model.covariances_, kind, variances)
        # Random memberships start every component at the mean, where EM can stay.
        if result.init_params == "random" or result.reg_covar > BLURRED * variances.min():
            afresh = copy.deepcopy(model)
            afresh.set_params(warm_start=False, init_params="kmeans", random_state=0)
            with suppress(ValueError, FailedFitError):
                require_spread(afresh.fit(rows).covariances_, kind, variances)
                model = max(model, afresh, key=lambda mixture: mixture.score(rows))
        loglik = model.score(rows) * len(rows)
    matrix = width * (width + 1) // 2
    spreads = {"full": size * matrix, "tied": matrix, "diag": size * width, "spherical": size}
    return counted(
        {"means": size * width, "covariance parameters": spreads[kind], "proportions": size - 1},
        loglik=float(loglik),
        nobs=len(rows),
        kind="Gaussian mixture",
        label=f"{classes(size, 'component', 'components')}, {kind}",
        spec=mixture_spec(Measure.DENSITY),
        response=joint_response(rows, names),
        notes=shortfall_notes(loglik - before),
        software="scikit-learn",
        statistics=Entropy.of(model.predict_proba(rows)),
    )


def _rows(result: Any, table: Any) -> tuple[Array, list[object] | None]:
    fitted = list(getattr(result, "feature_names_in_", ()))
    if fitted and set(fitted) <= set(column_names(table) or ()):
        table = table[fitted]
    try:
        rows = np.array(table, dtype=float).reshape(len(table), -1)
    except (TypeError, ValueError) as error:
        raise other_data(", as they are not all numbers") from error
    if rows.shape[1] != result.n_features_in_ or not _has_moments(result, rows):
        raise other_data()
    with quietly():
        change = result.score(rows) - result.lower_bound_
    # Its bound is the score before its last step, which was about the tolerance if it converged.
    last_step = LAST_STEP * result.tol + ROUNDING * (1 + abs(result.lower_bound_))
    if result.converged_ and abs(change) > last_step:
        raise other_data()
    return rows, column_names(table)


def _has_moments(result: Any, rows: Array) -> bool:
    """After any EM step, a mixture has the means and the total variance of its data."""
    weights, covariances, kind = result.weights_, result.covariances_, result.covariance_type
    if kind in ("full", "tied"):
        covariances = np.diagonal(covariances, axis1=-2, axis2=-1)
    within = covariances[:, None] if kind == "spherical" else covariances
    fitted, squares = weights @ (within - result.reg_covar + result.means_**2), np.mean(rows**2, 0)
    same_means = np.abs(rows.mean(0) - weights @ result.means_) <= ROUNDING * np.sqrt(squares)
    if kind == "spherical":
        fitted, squares = fitted.sum(), squares.sum()
    return bool(same_means.all()) and np.allclose(fitted, squares, ROUNDING, 0)
