"""Linear Gaussian state-space models, by the exact likelihood of the rows after a diffuse start.

statsmodels' own start is only approximately diffuse, and its filter has absolute tolerances, so its
values depend on the units. All the work here is done on a copy in standard units.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from statsmodels.tsa.statespace.initialization import Initialization

from ....errors import UnsupportedModelError
from ....kernels import Array
from ....kernels.least_squares import lengths_of
from ....kernels.numerical import NEGLIGIBLE_RISE, height, highest
from ....model.estimates import Estimates, root_of
from ....model.fit import Fit
from ....model.protocols import Structure
from ....model.spec import Form, Spec
from ....model.terms import Column
from ....quiet import quietly
from ...facts import shortfall_notes
from ..reading import opened, response_of
from .common import Forecaster, as_matrix, regressor_names, series_column, series_fit, series_spec

DIFFUSE = 1e-10  # the filter's own threshold for a diffuse variance
SCORE_STEP = 1e-7  # near the square root of the rounding error


class StateSpace:
    """Parameters are in standard units, unless they are ``theirs``."""

    kind: str
    spec: Spec

    def __init__(self, model: Any, fixed: tuple[str, ...] = (), cov_type: str = "opg") -> None:
        if model.k_exog and not model.mle_regression:
            raise UnsupportedModelError(
                "its regression coefficients are states, which makes its likelihood a restricted "
                "one. Refit with mle_regression=True."
            )
        self.model, self.cov_type = model, cov_type
        self.levels = np.array(model.data.orig_endog, dtype=float).ravel()
        exog = model.data.orig_exog
        self.exog = as_matrix(exog, len(self.levels))
        self.n_built = self.exog.shape[1] - model.k_exog  # ARIMA's trend is among its regressors
        self.regressors = regressor_names(exog, self.n_built)
        self.unit = self.spread() or 1.0
        self.sizes = lengths_of(self.exog[:, self.n_built :]) / np.sqrt(len(self.exog))
        self.standard = self.clone()
        self.standard.ssm.initialization = self._initialisation(model.ssm.initialization)
        self.names = list(model.param_names) + ["sigma2"] * model.ssm.filter_concentrated
        self.free = ~np.isin(self.names, fixed)

    @classmethod
    def read(cls, result: Any) -> Fit:
        inner = opened(result)
        cov_type = "opg" if inner.cov_type in ("none", "custom") else inner.cov_type
        with quietly():
            reader = cls(inner.model, tuple(inner.fixed_params), cov_type)
            theirs = np.array(inner.params, dtype=float)
            if len(theirs) < len(reader.names):  # the scale was concentrated out
                theirs = np.append(theirs, 1.0)
                theirs[reader.variances] *= inner.scale
            start = theirs / reader.factors
            best = reader.maximum(start)
            gain = height(reader.loglik, best) - height(reader.loglik, start)
            return reader.fit(best, notes=shortfall_notes(gain))

    # What a subclass says

    def label(self) -> str:
        raise NotImplementedError

    def layout(self) -> tuple[slice, slice, Array]:
        """The slots of the trend and of the regressors, and a mask of the variances."""
        raise NotImplementedError

    def proposal(self, start: Array) -> Array | None:
        """A peak found by other means."""
        return None

    def parts(self, coefficients: int, variances: int) -> Mapping[str, float]:
        return {"coefficients": coefficients, "variance components": variances}

    def spread(self) -> float:
        """The size of the series' errors, roughly."""
        return float(np.std(np.diff(self.levels[~np.isnan(self.levels)])))

    # Standard units

    def clone(self, **options: Any) -> Any:
        exog = self.exog[:, self.n_built :] / self.sizes if self.model.k_exog else None
        return self.model.clone(self.levels / self.unit, exog=exog, **options)

    def _initialisation(self, theirs: Any) -> Any:
        kind = theirs.initialization_type
        if kind == "approximate_diffuse" and self.model.loglikelihood_burn:
            return Initialization(theirs.k_states, "diffuse")
        ours = Initialization(theirs.k_states)
        for states, block in theirs.blocks.items():
            ours.set((states[0], states[-1] + 1), self._initialisation(block))
        if kind in ("known", "approximate_diffuse"):
            wide = (kind != "known") * theirs.approximate_diffuse_variance * np.eye(theirs.k_states)
            covariance = (theirs.stationary_cov + wide) / self.unit**2
            ours.set(None, "known", theirs.constant / self.unit, covariance)
        elif kind:
            ours.set(None, kind)
        return ours

    @cached_property
    def variances(self) -> Array:
        return self.layout()[2]

    @cached_property
    def factors(self) -> Array:
        """What takes each parameter to the user's units."""
        trend, slopes, variances = self.layout()
        factors = np.where(variances, self.unit**2, 1.0)
        factors[trend], factors[slopes] = self.unit, self.unit / self.sizes
        return factors

    # The likelihood

    @cached_property
    def used(self) -> Array:
        """The rows that are neither missing nor spent on the diffuse start."""
        standard = self.standard
        filtered = standard.filter(np.where(self.variances, 1.0, 0.01), return_ssm=True)
        used = ~np.isnan(standard.endog[:, 0])
        used[: self.model.loglikelihood_burn] = False
        if filtered.nobs_diffuse:
            used &= filtered.forecasts_error_diffuse_cov[0, 0] < DIFFUSE
        return used

    def rows(self, parameters: Array) -> Array:
        rows = self.standard.loglikeobs(parameters)[self.used]
        return np.where(rows == 0, np.nan, rows)  # the filter skips a row that has no variance

    def loglik(self, parameters: Array) -> float:
        return self.rows(parameters).sum() - self.used.sum() * np.log(self.unit)

    def maximum(self, start: Array) -> Array:
        proposed = self.proposal(start)
        if proposed is not None and height(self.loglik, proposed) > height(self.loglik, start):
            start = proposed
        if not self.free.any() or self._is_peak(start):
            return start
        standard, free = self.standard, self.free
        origin = standard.untransform_params(start)

        def parameters(values: Array) -> Array:
            point = origin.copy()
            point[free] = values
            return np.where(free, standard.transform_params(point), start)

        other = standard.start_params if proposed is None else proposed
        starts = [origin[free]] + (
            [] if other is start else [standard.untransform_params(other)[free]]
        )
        return parameters(highest(lambda values: self.loglik(parameters(values)), starts))

    def _is_peak(self, point: Array) -> bool:
        """The quick check: a step by the outer product of the scores would gain nothing."""
        if not np.isfinite(height(self.loglik, point)):
            return False
        level, steps = self.rows(point), np.diag(SCORE_STEP * (np.abs(point) + 0.1))[self.free]
        scores = np.column_stack([self.rows(point + step) - level for step in steps])
        return bool(np.sum(np.linalg.qr(scores)[0].sum(0) ** 2) / 2 < NEGLIGIBLE_RISE)

    # The fit

    def fit(self, best: Array, **facts: Any) -> Fit:
        # simple_differencing drops the first rows of the model's own copy of the series.
        keep = len(self.levels) - len(self.used) + np.flatnonzero(self.used)
        variances = int(np.sum(self.free & self.variances))
        names = np.array(self.names)
        fixed = zip(names[~self.free], (best * self.factors)[~self.free].round(10), strict=True)
        return series_fit(
            self.parts(int(self.free.sum()) - variances, variances),
            response_of(self.model, self.levels[keep], keep),
            loglik=float(self.loglik(best)),
            kind=self.kind,
            label=self.label(),
            spec=self.spec,
            estimates=lambda: self.estimates(best),
            predictor=Forecaster(
                lambda future: self.forecast(best, future), self.regressors, self.model.data.dates
            ),
            structure=Structure(frozenset(fixed), frozenset(names[self.variances])),
            **facts,
        )

    def covariance(self, best: Array) -> Array:
        """Of the fit's own kind, in the user's units."""
        fixed = {
            name: best[at] for at, name in enumerate(self.standard.param_names) if not self.free[at]
        }
        with quietly(), self.standard.fix_params(fixed):
            found = self.standard.filter(best, includes_fixed=True, cov_type=self.cov_type)
            covariance = np.where(np.outer(self.free, self.free), found.cov_params(), 0)
        return covariance * np.outer(self.factors, self.factors)

    def columns(self) -> list[Column]:
        columns = [series_column(name) for name in self.names]
        anonymous = not hasattr(self.model.data.orig_exog, "iloc")
        columns[self.layout()[1]] = [
            series_column(str(name), values, anonymous)
            for name, values in zip(self.regressors, self.exog.T[self.n_built :], strict=True)
        ]
        return columns

    def estimates(self, best: Array) -> Estimates:
        columns = [c for c, other in zip(self.columns(), self.variances, strict=True) if not other]
        order = np.argsort(self.variances, kind="stable")
        return Estimates(
            columns, (best * self.factors)[order], root_of(self.covariance(best))[order]
        )

    def forecasting_model(self) -> Any:
        return self.standard

    def forecast(self, best: Array, future: Array) -> tuple[Array, Array]:
        filtered = self.forecasting_model().filter(best, cov_type="none")
        found = filtered.get_forecast(
            len(future), exog=future / self.sizes if future.size else None
        )
        return found.predicted_mean * self.unit, found.var_pred_mean * self.unit**2


class Components(StateSpace):
    kind = "unobserved components"
    spec = series_spec(Form.COMPONENTS, differencing=None)

    def layout(self) -> tuple[slice, slice, Array]:
        model, size = self.model, len(self.names)
        variances = np.arange(size) < model.k_obs_cov + model.k_state_cov
        return slice(0), slice(size - model.k_exog, size), variances

    def clone(self, **options: Any) -> Any:
        copy = super().clone(**options)
        copy.cycle_frequency_bound = self.model.cycle_frequency_bound  # it came from the dates
        return copy

    def columns(self) -> list[Column]:
        columns = super().columns()
        for column, name in zip(columns, self.names, strict=True):
            column.name = name  # a regressor's is "beta.x"
        return columns

    def label(self) -> str:
        model = self.model
        parts = [
            model.trend_specification,
            model.seasonal and f"seasonal({model.seasonal_periods})",
            *(f"harmonic({period:g})" for period in model.freq_seasonal_periods),
            model.cycle and "cycle",
            model.autoregressive and f"AR({model.ar_order})",
        ]
        return " + ".join([*filter(None, parts), *map(str, self.regressors)])
