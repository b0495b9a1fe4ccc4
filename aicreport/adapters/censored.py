"""Values that may be known only to lie between bounds, as SciPy's ``CensoredData`` holds them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..kernels import Array
from ..model.response import Extra, Response


class ValueRanges(NamedTuple):
    """Each value is above ``low`` and at most ``high``, or is exact if these are equal."""

    low: Array
    high: Array

    @classmethod
    def from_scipy(cls, data: Any) -> ValueRanges:
        """``CensoredData`` has no public way to read its values."""
        exact, left, right, between = data._uncensored, data._left, data._right, data._interval
        low = np.concatenate([exact, np.full(len(left), -np.inf), right, between[:, 0]])
        high = np.concatenate([exact, left, np.full(len(right), np.inf), between[:, 1]])
        return cls(low, high)

    def to_scipy(self) -> Any:
        from scipy.stats import CensoredData

        return CensoredData.interval_censored(self.low, self.high)

    @classmethod
    def of(cls, response: Response) -> ValueRanges:
        """The inverse of `response`."""
        values = response.values
        if Extra.CENSORING not in response.extras:
            return cls(values, values)
        exact = response.extras[Extra.CENSORING] > 0
        high = response.extras.get(Extra.UPPER_BOUNDS, np.where(exact, values, np.inf))
        return cls(np.where(~exact & (high == values), -np.inf, values), high)

    def response(self, name: str) -> Response:
        """Right-censored values are held as those of a survival model are, so the two compare."""
        extras = {} if self.exact.all() else {Extra.CENSORING: self.exact.astype(float)}
        if np.isfinite(self.high[~self.exact]).any():
            extras[Extra.UPPER_BOUNDS] = self.high
        return Response(np.where(np.isfinite(self.low), self.low, self.high), name, extras=extras)

    @property
    def exact(self) -> Array:
        return np.equal(self.low, self.high)

    def logs(self, family: Any, parameters: Array) -> Array:
        """Each value's log-density, or the log-probability of its range."""
        low, high, exact = self.low, self.high, self.exact
        left, right = np.isinf(low), np.isinf(high)
        between, logs = ~(exact | left | right), np.empty(len(low))
        logs[exact] = family.logpdf(low[exact], *parameters)
        logs[left] = family.logcdf(high[left], *parameters)
        logs[right] = family.logsf(low[right], *parameters)
        if between.any():
            ends = np.array([low[between], high[between]])
            below, above = family.cdf(ends, *parameters), family.sf(ends, *parameters)
            # The difference is taken in the nearer tail, where it keeps its digits.
            logs[between] = np.log(
                np.where(below[0] < 0.5, below[1] - below[0], above[0] - above[1])
            )
        return logs
