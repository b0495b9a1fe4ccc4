"""Accelerated failure times, as in R's survreg: log time has a location and a scale."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..kernels import Array
from ..kernels.density import Density
from ..kernels.jets import Jet
from ..kernels.links import (
    CLOGLOG,
    LOG,
    LOGIT,
    PROBIT,
    Link,
    LinkFunction,
)
from .base import (
    Family,
    Measure,
    Parameter,
    ResponseKind,
    Support,
)

# For each distribution of the standardised log time: the third derivative of its log-density.
THIRD_DERIVATIVES: dict[LinkFunction, Callable[[Array], Array]] = {
    CLOGLOG: CLOGLOG.bend_deriv,
    PROBIT: np.zeros_like,
    LOGIT: lambda z: LOGIT.bend_deriv(z) * LOGIT.bend(z),
}


@dataclass(frozen=True)
class LogTime(Density):
    """The columns of the response are the time, 1 for an event, and any time of entry.

    ``errors.inverse`` is the distribution function of (log time - predictor) / scale. Unless the
    scale is 1, its log is the extra. The "mean" is the exponential of the predictor, as in R.
    """

    link: LinkFunction = LOG
    errors: LinkFunction = CLOGLOG
    scaled: bool = True
    continuous = True

    @property
    def n_extra(self) -> int:
        return int(self.scaled)

    def _log_scale(self, arguments: Sequence[Array]) -> Array:
        return arguments[1] if self.scaled else np.zeros(1)

    def _standardised(self, time: Array, arguments: Sequence[Array]) -> Array:
        return (np.log(time) - arguments[0]) * np.exp(-self._log_scale(arguments))

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        event, errors = y[:, 1] > 0, self.errors
        z, log_scale = self._standardised(y[:, 0], arguments), self._log_scale(arguments)
        by_z = [np.empty(z.shape) for _ in range(max(order, 2) + 1)]
        failed = z[..., event]
        density = [errors.log_slope, errors.bend, errors.bend_deriv, THIRD_DERIVATIVES[errors]]
        survival = errors.log_complements(z[..., ~event], order)
        for derivative, of_event, of_censored in zip(by_z, density, survival, strict=False):
            derivative[..., event], derivative[..., ~event] = of_event(failed), of_censored
        jet = self._by_arguments(z, by_z, log_scale, order)
        if self.scaled:
            jet = jet - Jet.argument(1, log_scale, order) * event
        if y.shape[1] > 2:
            late = y[:, 2] > 0
            z = self._standardised(np.where(late, y[:, 2], y[:, 0]), arguments)
            entered = self._by_arguments(z, errors.log_complements(z, order), log_scale, order)
            jet = jet - entered.only(late)
        return jet

    def _by_arguments(self, z: Array, by_z: list[Array], log_scale: Array, order: int) -> Jet:
        """The chain rule, from derivatives by z."""
        slope = -np.exp(-log_scale)
        jet = Jet.of(0, [term * slope**times for times, term in enumerate(by_z)], order)
        if self.scaled and order > 0:
            jet[1,] = -z * by_z[1]
        if self.scaled and order > 1:
            stretched = by_z[1] + z * by_z[2]
            jet[0, 1], jet[1, 1] = -slope * stretched, z * stretched
        if self.scaled and order > 2:
            jet[0, 0, 1] = -(slope**2) * (2 * by_z[2] + z * by_z[3])
        return jet

    def constant(self, y: Array) -> Array:
        return -y[:, 1] * np.log(y[:, 0])

    def start(self, y: Array) -> list[float]:
        level = math.log(y[:, 0].sum() / max(y[:, 1].sum(), 1))
        # A scale that is too small puts some rows far into a tail.
        spread = np.sqrt(np.mean((np.log(y[:, 0]) - level) ** 2)) or 1.0
        return [level, math.log(spread)][: 1 + self.n_extra]

    def survival(self, time: Array, arguments: Sequence[Array]) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.exp(self.errors.log_complements(self._standardised(time, arguments), 0)[0])

    def _at_entry(self, y: Array, arguments: Sequence[Array]) -> Array | float:
        return self.survival(y[:, 2], arguments) if y.shape[1] > 2 else 1.0

    def cumulative_hazard(self, y: Array, arguments: Sequence[Array]) -> Array:
        return -np.log(self.survival(y[:, 0], arguments) / self._at_entry(y, arguments))

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        surviving = generator.random(np.shape(arguments[0])) * self._at_entry(y, arguments)
        errors = self.errors(1 - surviving)
        return np.exp(arguments[0] + np.exp(self._log_scale(arguments)) * errors)


EXPONENTIAL = Family(
    "exponential",
    links=(Link.LOG_TIME,),
    support=Support(
        Measure.DENSITY,
        ResponseKind.TIME,
        (0.0, math.inf),
        excluded=(0.0,),
        wanted="positive times",
        fix="Give a time of 0 a small value, such as half the unit of recording.",
    ),
    density=partial(LogTime, scaled=False),
)
LOGNORMAL = replace(
    EXPONENTIAL,
    name="log-normal",
    density=partial(LogTime, errors=PROBIT),
    parameters=(Parameter("scale", modelled="scale"),),
)
LOGLOGISTIC = replace(LOGNORMAL, name="log-logistic", density=partial(LogTime, errors=LOGIT))
WEIBULL = replace(LOGNORMAL, name="Weibull", density=LogTime, special_cases=(EXPONENTIAL,))
