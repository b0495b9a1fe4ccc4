"""What time series models share: their facts, regressors and forecasts."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .... import families
from ....design.newdata import numeric_column
from ....errors import AicReportError
from ....kernels import Array
from ....model.fit import Fit
from ....model.protocols import NewData, Prediction
from ....model.response import Response
from ....model.spec import Differencing, Form, Likelihood, Link, Measure, Spec
from ....model.terms import Column, Term
from ....quiet import quietly
from ...facts import counted
from ..reading import SOFTWARE

LEVELS = Differencing()


def series_spec(
    form: Form, differencing: Differencing | None = LEVELS, likelihood: Likelihood = Likelihood.FULL
) -> Spec:
    return Spec(
        families.GAUSSIAN,
        Link.IDENTITY,
        form,
        likelihood,
        Measure.DENSITY,
        differencing=differencing,
    )


def series_fit(parts: Mapping[str, float], response: Response, **facts: Any) -> Fit:
    return counted(parts, response=response, nobs=len(response.values), software=SOFTWARE, **facts)


def regressor_names(exog: Any, skip: int = 0) -> list[Hashable]:
    """The columns that a forecast needs. The first ``skip`` are statsmodels' own."""
    if exog is None:
        return []
    if isinstance(exog, (pd.DataFrame, pd.Series)):
        return list(exog.columns[skip:]) if exog.ndim == 2 else [exog.name]
    return [f"x{at + 1}" for at in range(np.size(exog) // len(exog) - skip)]


def as_matrix(exog: Any, size: int) -> Array:
    """A copy of regressors, of which there may be none."""
    return np.empty((size, 0)) if exog is None else np.array(exog, dtype=float).reshape(size, -1)


def series_column(name: str, values: Array | None = None, anonymous: bool = False) -> Column:
    if values is not None and np.all(values == 1):
        return Column(name, Term())
    return Column(name, Term.named(name), values, anonymous=anonymous)


@dataclass(eq=False)
class Forecaster:
    """``forecast`` takes the regressors' future values, and gives means and their variances."""

    forecast: Callable[[Array], tuple[Array, Array]]
    regressors: Sequence[Hashable] = ()
    dates: pd.Index | None = None
    series: Sequence[str] = ()  # where there are several

    def predict(self, new: NewData, parameters: Array) -> Prediction:
        future = self._future(new.frame)
        with quietly():
            mean, variance = (np.reshape(each, (1, -1)) for each in self.forecast(future))
        return Prediction(mean, None, variance, self._index(len(future)))

    def _future(self, frame: pd.DataFrame) -> Array:
        names = self.regressors
        if names and not len(frame.columns):
            raise AicReportError(
                "it has regressors, so a forecast needs their future values. Pass them as "
                "newdata, with a row for each step."
            )
        if list(frame.columns) == list(range(len(names))):
            names = list(frame.columns)
        return np.reshape([numeric_column(frame, name) for name in names], (-1, len(frame))).T

    def _index(self, steps: int) -> pd.Index | None:
        if self.series:
            return pd.MultiIndex.from_product(
                [range(1, steps + 1), self.series], names=["step", "series"]
            )
        dates = self.dates
        if dates is None or dates.freq is None:
            return None
        make = pd.period_range if isinstance(dates, pd.PeriodIndex) else pd.date_range
        return make(dates[-1], periods=steps + 1, freq=dates.freq)[1:]
