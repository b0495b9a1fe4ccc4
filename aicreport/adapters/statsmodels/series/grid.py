"""The ARIMA models of one series at one differencing."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.statespace.tools import diff

from ....errors import AicReportError, FailedFitError
from ....kernels import Array
from ....kernels.arma import Arma, Orders
from ....kernels.least_squares import basis_of
from ....kernels.objective import Outcome
from ....model.fit import Fit
from ....model.spec import Differencing
from ....quiet import quietly
from ..private import unwrapped
from .arima import Arima, arima_label

ROUNDING = 1e-13  # of a series' values, which is all that differencing leaves of a polynomial


class Candidate(NamedTuple):
    orders: Orders
    constant: bool


class Estimate(NamedTuple):
    outcome: Outcome
    loglik: float = np.nan
    k: float = 0
    parameters: Array | None = None


class ArimaGrid:
    def __init__(self, y: Any, exog: Any, d: int, seasonal_d: int, period: int) -> None:
        # Copies, because results are rebuilt from them later.
        self.y, self.exog = (v.copy() if hasattr(v, "copy") else v for v in (y, exog))
        self.d, self.seasonal_d, self.period = d, seasonal_d, period
        try:
            with quietly():
                base = Arima(self.model(Candidate(Orders(0, 0), False)))
        except Exception as error:  # statsmodels has many classes of complaint
            raise AicReportError(
                f"y must be one numeric series, and exog must be complete and match it ({error})."
            ) from error
        self.regressors, self.differencing = base.regressors, Differencing(d, seasonal_d, period)
        self.changes, self.design = (diff(v, *self.differencing) for v in (base.levels, base.exog))
        seen = self.changes[~np.isnan(self.changes)]
        if len(seen) < 3 or not seen.std() > ROUNDING * np.nanmax(np.abs(base.levels)):
            raise AicReportError(
                "After differencing, y is too short, constant or infinite. Check it."
            )
        if basis_of(self.design).shape[1] < self.design.shape[1]:
            raise AicReportError(
                "After differencing, a column of exog is zero or repeats the others. Drop it."
            )
        self.nobs = int(base.used.sum())
        self.with_constant = np.column_stack([self._constant(len(base.levels)), self.design])

    def constants(self, wanted: bool | None) -> list[bool]:
        """Whether to try models without, and with, a mean or drift."""
        if basis_of(self.with_constant).shape[1] == self.design.shape[1]:
            return [False]  # exog holds it already
        if wanted is not None:
            return [bool(wanted)]
        return {0: [True], 1: [False, True]}.get(self.d + self.seasonal_d, [False])

    def _constant(self, size: int) -> Array:
        return diff(np.arange(1.0, size + 1) ** (self.d + self.seasonal_d), *self.differencing)

    def _orders(self, orders: Orders) -> tuple[tuple[int, ...], tuple[int, ...]]:
        seasonal = orders.seasonal_p, self.seasonal_d, orders.seasonal_q, self.period
        return (orders.p, self.d, orders.q), seasonal

    def name(self, candidate: Candidate) -> str:
        trend = "drift" if self.d or self.seasonal_d else "constant"
        terms = [trend if candidate.constant else "", *self.regressors]
        return arima_label(*self._orders(candidate.orders), terms)

    def model(self, candidate: Candidate) -> Any:
        power = self.d + self.seasonal_d
        trend = "n" if not candidate.constant else [0] * power + [1] if power else "c"
        return ARIMA(self.y, self.exog, *self._orders(candidate.orders), trend=trend)

    def estimate(self, candidate: Candidate) -> Estimate:
        design = self.with_constant if candidate.constant else self.design
        k = sum(candidate.orders) + design.shape[1] + 1
        if k >= self.nobs:
            return Estimate(Outcome.TOO_FEW_ROWS)
        if np.isnan(self.changes).any():
            return self._with_gaps(candidate, k)
        peak = Arma(self.changes, design, candidate.orders, self.period).peak()
        if peak is None:
            return Estimate(Outcome.NO_CONVERGENCE)
        parameters = np.concatenate([peak.slopes, peak.arma, [peak.variance]])
        return Estimate(Outcome.CONVERGED, peak.loglik, k, parameters)

    def _with_gaps(self, candidate: Candidate, k: int) -> Estimate:
        try:
            with quietly():
                reader = Arima(self.model(candidate))
                best = reader.maximum(np.where(reader.variances, 1.0, 0.0))
                return Estimate(Outcome.CONVERGED, reader.loglik(best), k, best * reader.factors)
        except FailedFitError:
            return Estimate(Outcome.NO_CONVERGENCE)

    def fit(self, candidate: Candidate, parameters: Array) -> Fit:
        """With a statsmodels result, whose start is exactly diffuse."""
        with quietly():
            model = self.model(candidate)
            reader = Arima(model)
            best = parameters / reader.factors
            model.use_exact_diffuse = True
            model.initialize_default()
            result = model.smooth(parameters, cov_type="none")
            inner = unwrapped(result)
            inner.cov_type, inner.cov_params_default = "opg", reader.covariance(best)
            inner.cov_kwds = {"description": "Covariance from the outer product of gradients."}
            return reader.fit(best, result=result)
