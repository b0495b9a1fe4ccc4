"""scikit-learn's GaussianMixture, whose score is a mean and whose EM stops early."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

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
    FLOOR,
    MOST_STEPS,
    SETTLED,
    Entropy,
    classes,
    collapsed,
    mixture_spec,
    require_spread,
)

SAME_MEAN = 1e-5  # of an SD, which allows for single precision


def read(result: Any, data: Any = None) -> Fit:
    require_fitted(hasattr(result, "means_"))
    table = fit_arguments(data, ("X",))["X"]
    rows, names = _rows(result, table)
    model, (size, width), kind = copy.deepcopy(result), result.means_.shape, result.covariance_type
    variances = rows.var(0)
    model.set_params(
        warm_start=True, verbose=0, max_iter=MOST_STEPS, tol=SETTLED / len(rows),
        reg_covar=FLOOR * variances.min(),
    )  # fmt: skip
    with quietly():
        before = result.score(rows) * len(rows)
        try:
            model.fit(rows)
            if result.reg_covar > BLURRED * variances.min():
                afresh = copy.deepcopy(model).set_params(warm_start=False, random_state=0).fit(rows)
                model = max(model, afresh, key=lambda each: each.score(rows))
        except ValueError as error:
            raise collapsed() from error
        loglik = model.score(rows) * len(rows)
    require_spread(model.covariances_, kind, variances)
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
    # After any EM step, the mixture has the mean of its data.
    mean = result.weights_ @ result.means_
    if rows.shape[1] != len(mean) or not np.all(
        np.abs(rows.mean(0) - mean) <= SAME_MEAN * (rows.std(0) + np.abs(mean))
    ):
        raise other_data()
    return rows, column_names(table)
