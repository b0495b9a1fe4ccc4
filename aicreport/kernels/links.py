"""Links: their names, and their functions, with logs that hold in the tails."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from . import Array
from .differences import slope_at

LARGEST_EXPONENT = 700.0  # exp overflows soon after
STEP = 1e-5  # for differences of smooth functions, which are then good to 1e-10


class Link(Enum):
    UNKNOWN = ""
    IDENTITY = "identity"
    LOG = "log"
    LOGIT = "logit"
    PROBIT = "probit"
    CLOGLOG = "cloglog"
    LOGLOG = "loglog"
    CAUCHIT = "cauchit"
    INVERSE = "inverse"
    INVERSE_SQUARE = "inverse-square"
    SQUARE_ROOT = "square-root"
    LOG_HAZARD = "log hazard"
    LOG_TIME = "log time"
    OTHER = "other"  # told apart by Spec.variant


class LinkFunction:
    """``link(mean)`` is the linear predictor, and ``link.inverse`` undoes it, as in statsmodels."""

    def __call__(self, mean: Array) -> Array:
        raise NotImplementedError

    def inverse(self, eta: Array) -> Array:
        raise NotImplementedError

    def inverse_deriv(self, eta: Array) -> Array:
        return np.exp(self.log_slope(eta))

    def log_slope(self, eta: Array) -> Array:
        return np.log(self.inverse_deriv(eta))

    def bend(self, eta: Array) -> Array:
        """The inverse's second derivative over its first."""
        return slope_at(self.log_slope, eta, STEP)

    def bend_deriv(self, eta: Array) -> Array:
        return slope_at(self.bend, eta, STEP)

    def means(self, eta: Array, order: int) -> list[Array]:
        """The inverse and its derivatives, up to at least that order."""
        slope, bend = self.inverse_deriv(eta), self.bend(eta)
        found = [self.inverse(eta), slope, slope * bend]
        return found if order < 3 else [*found, slope * (bend * bend + self.bend_deriv(eta))]

    def log_means(self, eta: Array, order: int) -> list[Array]:
        """The log of the inverse and its derivatives, up to at least that order."""
        mean = self.inverse(eta)
        return self._logged(eta, np.log(mean), self.inverse_deriv(eta) / mean, order)

    def log_complements(self, eta: Array, order: int) -> list[Array]:
        """The same for one minus the inverse."""
        rest = 1 - self.inverse(eta)
        return self._logged(eta, np.log(rest), -self.inverse_deriv(eta) / rest, order)

    def _logged(self, eta: Array, value: Array, first: Array, order: int) -> list[Array]:
        gap = self.bend(eta) - first
        found = [value, first, first * gap]
        if order > 2:
            found.append(first * (gap * (gap - first) + self.bend_deriv(eta)))
        return found


@dataclass(frozen=True)
class Power(LinkFunction):
    power: float

    def __call__(self, mean: Array) -> Array:
        return np.power(mean, float(self.power))

    def inverse(self, eta: Array) -> Array:
        return np.asarray(eta) ** (1 / self.power)

    def inverse_deriv(self, eta: Array) -> Array:
        return np.asarray(eta) ** (1 / self.power - 1) / self.power

    def bend(self, eta: Array) -> Array:
        return np.zeros_like(eta) if self.power == 1 else (1 / self.power - 1) / eta

    def bend_deriv(self, eta: Array) -> Array:
        return np.zeros_like(eta) if self.power == 1 else (1 - 1 / self.power) / eta**2


@dataclass(frozen=True)
class Log(LinkFunction):
    def __call__(self, mean: Array) -> Array:
        return np.log(mean)

    def inverse(self, eta: Array) -> Array:
        return np.exp(eta)

    def log_slope(self, eta: Array) -> Array:
        return eta

    def bend(self, eta: Array) -> Array:
        return np.ones(1)

    def means(self, eta: Array, order: int) -> list[Array]:
        return [np.exp(eta)] * 4

    def log_means(self, eta: Array, order: int) -> list[Array]:
        return [eta, np.ones(1), np.zeros(1), np.zeros(1)]


class Quantile(LinkFunction):
    """A link whose inverse is a distribution function."""

    def log_cdf(self, eta: Array) -> Array:
        raise NotImplementedError

    def log_sf(self, eta: Array) -> Array:
        return self.log_cdf(-eta)

    def inverse(self, eta: Array) -> Array:
        return np.exp(self.log_cdf(eta))

    def log_means(self, eta: Array, order: int) -> list[Array]:
        value = self.log_cdf(eta)
        return self._logged(eta, value, np.exp(self.log_slope(eta) - value), order)

    def log_complements(self, eta: Array, order: int) -> list[Array]:
        value = self.log_sf(eta)
        return self._logged(eta, value, -np.exp(self.log_slope(eta) - value), order)


def _exp(eta: Array) -> Array:
    eta = np.asarray(eta)
    # Looking costs far less than clipping, which is seldom needed.
    safe = eta.min(initial=0) > -LARGEST_EXPONENT and eta.max(initial=0) < LARGEST_EXPONENT
    return np.exp(eta if safe else np.clip(eta, -LARGEST_EXPONENT, LARGEST_EXPONENT))


def softplus(eta: Array, order: int) -> list[Array]:
    """log(1 + exp(eta)) and its derivatives, up to at least that order."""
    huge = not eta.max(initial=0) < LARGEST_EXPONENT
    odds = np.exp(np.minimum(eta, LARGEST_EXPONENT) if huge else eta)
    total = odds + 1
    chance = np.divide(odds, total, out=odds)
    spread = chance / total
    value = np.log(total, out=total)
    if huge:
        np.maximum(value, eta, out=value)
    return [value, chance, spread] + ([spread * (1 - 2 * chance)] if order > 2 else [])


@dataclass(frozen=True)
class Logit(Quantile):
    def __call__(self, mean: Array) -> Array:
        return np.log(mean) - np.log1p(-mean)

    def inverse(self, eta: Array) -> Array:
        return 1 / (1 + _exp(-eta))

    def inverse_deriv(self, eta: Array) -> Array:
        odds = _exp(eta)
        return odds / (1 + odds) / (1 + odds)

    def log_cdf(self, eta: Array) -> Array:
        return np.minimum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))

    def log_slope(self, eta: Array) -> Array:
        return 2 * self.log_cdf(eta) - eta

    def bend(self, eta: Array) -> Array:
        return 1 - 2 * self.inverse(eta)

    def bend_deriv(self, eta: Array) -> Array:
        return -2 * self.inverse_deriv(eta)

    def means(self, eta: Array, order: int) -> list[Array]:
        odds = _exp(eta)
        rest = 1 / (1 + odds)
        mean = odds * rest
        slope = mean * rest
        found = [mean, slope, slope * (rest - mean)]
        return found if order < 3 else [*found, slope * (1 - 6 * slope)]


@dataclass(frozen=True)
class Probit(Quantile):
    def __call__(self, mean: Array) -> Array:
        from scipy.special import ndtri

        return ndtri(mean)

    def inverse(self, eta: Array) -> Array:
        from scipy.special import ndtr

        return ndtr(eta)

    def log_cdf(self, eta: Array) -> Array:
        from scipy.special import log_ndtr

        return log_ndtr(eta)

    def log_slope(self, eta: Array) -> Array:
        return -0.5 * (eta * eta + math.log(2 * math.pi))

    def bend(self, eta: Array) -> Array:
        return -eta

    def bend_deriv(self, eta: Array) -> Array:
        return -np.ones(1)


@dataclass(frozen=True)
class Gumbel(Quantile):
    """The complementary log-log link when ``side`` is 1, and the log-log link when it is -1."""

    side: int

    def __call__(self, mean: Array) -> Array:
        return self.side * np.log(-np.log1p(-mean) if self.side > 0 else -np.log(mean))

    def _tail(self, eta: Array, short: bool) -> Array:
        hazard = _exp(self.side * eta)
        return -hazard if short else np.log(-np.expm1(-hazard))

    def log_cdf(self, eta: Array) -> Array:
        return self._tail(eta, self.side < 0)

    def log_sf(self, eta: Array) -> Array:
        return self._tail(eta, self.side > 0)

    def log_slope(self, eta: Array) -> Array:
        return self.side * eta - _exp(self.side * eta)

    def bend(self, eta: Array) -> Array:
        return self.side * (1 - _exp(self.side * eta))

    def bend_deriv(self, eta: Array) -> Array:
        return -_exp(self.side * eta)


@dataclass(frozen=True)
class Cauchit(Quantile):
    def __call__(self, mean: Array) -> Array:
        return np.tan(math.pi * (mean - 0.5))

    def log_cdf(self, eta: Array) -> Array:
        return np.log(np.arctan2(1, -eta) / math.pi)

    def log_slope(self, eta: Array) -> Array:
        return -np.log(math.pi * (1 + eta * eta))

    def bend(self, eta: Array) -> Array:
        return -2 * eta / (1 + eta * eta)


@dataclass(frozen=True)
class Borrowed(LinkFunction):
    """Any other of statsmodels' links, or a user's own."""

    link: Any

    def __call__(self, mean: Array) -> Array:
        return self.link(mean)

    def inverse(self, eta: Array) -> Array:
        return self.link.inverse(eta)

    def inverse_deriv(self, eta: Array) -> Array:
        return self.link.inverse_deriv(eta)

    def log_slope(self, eta: Array) -> Array:
        return np.log(np.abs(self.inverse_deriv(eta)))


def as_link(link: Any) -> LinkFunction:
    return link if isinstance(link, LinkFunction) else Borrowed(link)


IDENTITY, LOG, LOGIT, PROBIT = Power(1), Log(), Logit(), Probit()
CLOGLOG, LOGLOG, CAUCHIT = Gumbel(1), Gumbel(-1), Cauchit()
FUNCTIONS: dict[Link, LinkFunction] = {
    Link.IDENTITY: IDENTITY,
    Link.LOG: LOG,
    Link.LOGIT: LOGIT,
    Link.PROBIT: PROBIT,
    Link.CLOGLOG: CLOGLOG,
    Link.LOGLOG: LOGLOG,
    Link.CAUCHIT: CAUCHIT,
    Link.INVERSE: Power(-1),
    Link.INVERSE_SQUARE: Power(-2),
    Link.SQUARE_ROOT: Power(0.5),
    Link.LOG_HAZARD: LOG,
    Link.LOG_TIME: LOG,
}
