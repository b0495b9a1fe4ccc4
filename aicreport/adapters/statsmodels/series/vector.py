"""Vector autoregressions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.vector_ar.var_model import VAR, VARResults, VARResultsWrapper

from ....errors import AicReportError, FailedFitError
from ....kernels import Array
from ....kernels.least_squares import gaussian_loglik, lengths_of
from ....kernels.objective import Outcome
from ....model.estimates import Estimates, root_of
from ....model.fit import Fit
from ....model.protocols import Structure
from ....model.spec import Form
from ....model.terms import Part, Role
from ....quiet import quietly
from ....tables import as_pandas
from ...facts import joint_response, shortfall_notes
from ..reading import opened, row_labels
from .common import Forecaster, as_matrix, regressor_names, series_column, series_fit, series_spec
from .lagged import Regressed, regressed


def read(result: Any) -> Fit:
    theirs = opened(result)
    ours, found = _at_maximum(theirs)
    loglik, (width, rank) = (
        _loglik(found.residuals, theirs.nobs),
        (theirs.neqs, found.root.shape[1]),
    )
    names, lags = [str(name) for name in theirs.names], theirs.k_ar
    order, regressors = np.argsort(names), regressor_names(theirs.model.data.orig_exog)

    def forecast(future: Array) -> tuple[Array, Array]:
        mean, variance = _forecast(ours, future)
        return mean[:, order], variance[:, order]

    return series_fit(
        {"coefficients": rank * width, "residual covariances": width * (width + 1) // 2},
        joint_response(ours.endog[lags:], names, rows=row_labels(theirs.model, slice(lags, None))),
        loglik=loglik,
        kind="vector autoregressive",
        label=_label(lags, theirs.trend, regressors),
        spec=series_spec(Form.VECTOR),
        notes=shortfall_notes(loglik - _loglik(np.asarray(theirs.resid), theirs.nobs)),
        estimates=lambda: _estimates(ours, found),
        predictor=Forecaster(forecast, regressors, series=sorted(names)),
        structure=Structure(),
    )


def _forecast(result: Any, future: Array) -> tuple[Array, Array]:
    steps, lags = len(future), result.k_ar
    if lags:
        mean = result.forecast(result.endog[-lags:], steps, future if future.size else None)
        return mean, np.einsum("sii->si", result.mse(steps))
    # statsmodels 0.14 cannot forecast without lags.
    times = len(result.endog) + np.arange(1.0, steps + 1)
    design = np.hstack([times[:, None] ** np.arange(result.k_trend), future])
    return design @ result.params, np.tile(np.diag(result.sigma_u), (steps, 1))


def _label(lags: int, trend: str, regressors: Sequence[Hashable]) -> str:
    words = {"c": "", "n": " without constant"}.get(trend, " + trend")
    return " + ".join([f"VAR({lags}){words}", *map(str, regressors)])


def _at_maximum(theirs: Any) -> tuple[Any, Regressed]:
    series, design = np.array(theirs.endog, dtype=float), theirs.endog_lagged
    found = regressed(design, series[theirs.k_ar :])
    covariance = found.residuals.T @ found.residuals / (len(design) - found.root.shape[1])
    ours = VARResults(
        series, design, found.coefficients, covariance, theirs.k_ar, theirs.model, theirs.trend,
        theirs.names, theirs.dates, theirs.exog,
    )  # fmt: skip
    return ours, found


def _loglik(residuals: Array, nobs: int) -> float:
    """The determinant's root plays the part of one series' sum of squares."""
    width = residuals.shape[1]
    spread = np.exp(np.linalg.slogdet(residuals.T @ residuals)[1] / width)
    return float(width * gaussian_loglik(spread, nobs))


def _estimates(result: Any, found: Regressed) -> Estimates:
    own = [
        series_column(str(name), values)
        for name, values in zip(result.exog_names, result.endog_lagged.T, strict=True)
    ]
    parts = [Part(Role.SERIES, f"{name}: ", str(name)) for name in result.names]
    columns = [column.within(part) for part in parts for column in own]
    root = np.kron(root_of(result.sigma_u), found.root)
    return Estimates(columns, found.coefficients.ravel(order="F"), root)


def _between_gaps(values: Array) -> slice:
    """From the first complete row to the last: differences and lags leave gaps at the ends."""
    complete = np.flatnonzero(~np.isnan(values).any(1))
    return slice(complete[0], complete[-1] + 1) if len(complete) else slice(None)


def _rows_of(exog: Any, rows: slice) -> Any:
    return exog if exog is None else getattr(exog, "iloc", exog)[rows]


class VectorGrid:
    """The orders of one set of series, each on the rows that follow the longest lag."""

    def __init__(self, y: Any, exog: Any, trend: str) -> None:
        self.y, self.trend = as_pandas(y, "y").copy(), trend
        if isinstance(self.y.columns, pd.RangeIndex):
            self.y.columns = [f"y{at + 1}" for at in range(self.y.shape[1])]
        self.exog = (
            exog if exog is None else exog.copy() if hasattr(exog, "iloc") else np.array(exog)
        )
        self.names, self.regressors = [str(name) for name in self.y], regressor_names(self.exog)
        try:
            self.values, given = as_matrix(self.y, len(self.y)), as_matrix(self.exog, len(self.y))
        except (TypeError, ValueError) as error:
            raise AicReportError(
                f"y must hold only numeric series, and exog must match its rows ({error})."
            ) from error
        rows = _between_gaps(np.hstack([self.values, given]))
        self.y, self.values, given = self.y.iloc[rows], self.values[rows], given[rows]
        self.exog = _rows_of(self.exog, rows)
        if len(self.names) < 2 or not np.isfinite(np.hstack([self.values, given])).all():
            raise AicReportError(
                "y needs two or more series, and neither it nor exog may have gaps. Drop or fill "
                "the incomplete rows; for one series, use dredge_arima."
            )
        powers = np.linspace(1, 2, len(self.y))[:, None] ** np.arange(len(trend.strip("n")))
        self.fixed = np.hstack([powers, given])

    def usual_lags(self) -> int:
        size, width = self.values.shape
        bearable = (size - self.fixed.shape[1] - width - 2) // (width + 1)
        return max(min(round(12 * (size / 100) ** 0.25), bearable), 0)

    def name(self, lags: int) -> str:
        return _label(lags, self.trend, self.regressors)

    def scores(self, orders: Sequence[int]) -> tuple[Array, Array, Array]:
        """Each order's design is the first columns of the next's, so one factor serves all."""
        (size, width), last = self.values.shape, max(orders)
        if size - last <= self.fixed.shape[1] + width:
            raise AicReportError(f"{last} lags leave too few of the {size} rows. Lower maxlags.")
        lagged = [self.values[last - lag : size - lag] for lag in (*range(1, last + 1), 0)]
        stacked = np.hstack([self.fixed[last:], *lagged])
        lengths = lengths_of(stacked)
        factor = np.asarray(np.linalg.qr(stacked / lengths, mode="r"))
        loglik, k = np.full((2, len(orders)), np.nan)
        outcome = np.full(len(orders), Outcome.TOO_FEW_ROWS)
        for at, lags in enumerate(orders):
            if (columns := self.fixed.shape[1] + lags * width) + width > size - last:
                continue
            try:
                found = regressed(factor[:, :columns], factor[:, -width:] * lengths[-width:])
            except FailedFitError:
                outcome[at] = Outcome.EXACT_FIT
                continue
            loglik[at], outcome[at] = _loglik(found.residuals, size - last), Outcome.CONVERGED
            k[at] = found.root.shape[1] * width + width * (width + 1) // 2
        return loglik, k, outcome

    def fit(self, lags: int, longest: int) -> Fit:
        rows = slice(longest - lags, None)
        with quietly():
            theirs = VAR(self.y.iloc[rows], _rows_of(self.exog, rows)).fit(lags, trend=self.trend)
        result = VARResultsWrapper(_at_maximum(opened(theirs))[0])
        fit = read(result)
        fit.result = result
        return fit
