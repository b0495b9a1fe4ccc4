"""The ARIMA models of one series at one differencing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.statespace.tools import diff

from ....errors import AicReportError, FailedFitError
from ....kernels import Array
from ....kernels.arma import Arma, ArmaPeak, Orders, least_root, usual_starts
from ....kernels.least_squares import basis_of
from ....kernels.numerical import SAME_PEAK
from ....kernels.objective import Outcome
from ....model.fit import Fit
from ....model.notes import Note, Wording
from ....model.spec import Differencing
from ....quiet import quietly
from ..private import unwrapped
from .arima import Arima, arima_label

ROUNDING = 1e-13  # of a series' values, which is all that differencing leaves of a polynomial
NEAR_UNIT = 1.01  # a root below this is at the edge; R's auto.arima passes such models over


class ArimaNote(Wording):
    UNIT_ROOT = (
        "has an autoregressive or moving-average root within 1% of the unit circle, so its "
        "standard errors and forecasts are doubtful"
    )


class ArimaModel(NamedTuple):
    orders: Orders
    constant: bool

    def is_within(self, other: ArimaModel) -> bool:
        pairs = zip((*self.orders, self.constant), (*other.orders, other.constant), strict=True)
        return self != other and all(ours <= theirs for ours, theirs in pairs)


class ArimaEstimate(NamedTuple):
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
                base = Arima(self.model(ArimaModel(Orders(0, 0), False)))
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

    def name(self, candidate: ArimaModel) -> str:
        trend = "drift" if self.d or self.seasonal_d else "constant"
        terms = [trend if candidate.constant else "", *self.regressors]
        return arima_label(*self._orders(candidate.orders), terms)

    def model(self, candidate: ArimaModel) -> Any:
        power = self.d + self.seasonal_d
        trend = "n" if not candidate.constant else [0] * power + [1] if power else "c"
        return ARIMA(self.y, self.exog, *self._orders(candidate.orders), trend=trend)

    def _design(self, candidate: ArimaModel) -> Array:
        return self.with_constant if candidate.constant else self.design

    def _k(self, candidate: ArimaModel) -> int:
        return sum(candidate.orders) + self._design(candidate).shape[1] + 1

    def _arma(self, candidate: ArimaModel, estimate: ArimaEstimate) -> Array:
        assert estimate.parameters is not None
        return estimate.parameters[self._design(candidate).shape[1] : -1]

    def estimates(
        self, candidates: Sequence[ArimaModel], starts: Sequence[Array] | None = None
    ) -> list[ArimaEstimate]:
        """Of models that all have a constant or all lack one, from any ARMA coefficients given."""
        given = [None] * len(candidates) if starts is None else starts
        pairs = [(c, s) for c, s in zip(candidates, given, strict=True) if self._k(c) < self.nobs]
        if np.isnan(self.changes).any() or not pairs:
            fitted = {candidate: self._with_gaps(candidate, start) for candidate, start in pairs}
        else:
            largest = Orders(*np.max([candidate.orders for candidate, _ in pairs], axis=0).tolist())
            arma = Arma(self.changes, self._design(candidates[0]), largest, self.period)
            models = [
                (c.orders, list(usual_starts(c.orders)) if s is None else [s]) for c, s in pairs
            ]
            fitted = {
                candidate: self._estimate(candidate, peak)
                for (candidate, _), peak in zip(pairs, arma.peaks(models), strict=True)
            }
        return [fitted.get(each, ArimaEstimate(Outcome.TOO_FEW_ROWS)) for each in candidates]

    def _estimate(self, candidate: ArimaModel, peak: ArmaPeak | None) -> ArimaEstimate:
        if peak is None:
            return ArimaEstimate(Outcome.NO_CONVERGENCE)
        parameters = np.concatenate([peak.slopes, peak.arma, [peak.variance]])
        return ArimaEstimate(Outcome.CONVERGED, peak.loglik, self._k(candidate), parameters)

    def _with_gaps(self, candidate: ArimaModel, arma: Array | None) -> ArimaEstimate:
        try:
            with quietly():
                reader = Arima(self.model(candidate))
                start = np.where(reader.variances, 1.0, 0.0)
                if arma is not None:
                    start[len(start) - 1 - len(arma) : -1] = arma
                best = reader.maximum(start)
                loglik, parameters = reader.loglik(best), best * reader.factors
        except FailedFitError:
            return ArimaEstimate(Outcome.NO_CONVERGENCE)
        return ArimaEstimate(Outcome.CONVERGED, loglik, self._k(candidate), parameters)

    def above_nested(self, estimates: dict[ArimaModel, ArimaEstimate]) -> None:
        """Start again from a nested model's peak, wherever that is the higher."""
        for candidate in sorted(estimates, key=self._k):
            nested = [c for c in estimates if c.is_within(candidate) and estimates[c].k]
            best = max(nested, key=lambda other: estimates[other].loglik, default=None)
            if best is None or estimates[candidate].loglik > estimates[best].loglik - SAME_PEAK:
                continue
            start = np.zeros(sum(candidate.orders))
            start[best.orders.within(candidate.orders)] = self._arma(best, estimates[best])
            (again,) = self.estimates([candidate], [start])
            if again.k and not again.loglik < estimates[candidate].loglik:
                estimates[candidate] = again

    def notes(self, candidate: ArimaModel, estimate: ArimaEstimate) -> tuple[Note, ...]:
        at_edge = least_root(self._arma(candidate, estimate), candidate.orders) < NEAR_UNIT
        return (Note(ArimaNote.UNIT_ROOT),) if at_edge else ()

    def fit(self, candidate: ArimaModel, parameters: Array) -> Fit:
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
