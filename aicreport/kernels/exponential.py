"""Exponential dispersion families, which have a quick kernel of their own in `glm`.

In each, a row's log-likelihood is ``saturated - weight * unit deviance / (2 * dispersion)``,
so a model's deviance is all that its maximised log-likelihood needs.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from . import Array
from .differences import slope_and_bend
from .jets import Jet
from .links import LOGIT, LinkFunction, softplus
from .special import stirling_error

DISPERSION_TOLERANCE = 1e-9  # the relative change at which a dispersion has converged
MOST_ROUNDS = 100
DEGREE, NARROW = 12, 1.0  # a polynomial follows a log-likelihood over this range of log dispersion
LOG_STEP = 1e-3  # for differences in a log dispersion, which are then good to 1e-7


def _log_ratio(y: Array, mu: Array | float) -> Array:
    """y log(y / mu), which is 0 where y is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(y > 0, y * np.log(y / mu), 0.0)


@dataclass
class ExponentialFamily:
    """A family whose variance is a power of the mean."""

    power = 0.0
    has_dispersion = True
    bounds = (0.0, math.inf)
    least_variance = 1e-300

    def variance(self, mu: Array) -> Array:
        return mu**self.power

    def variance_slope(self, mu: Array) -> Array:
        return self.power * mu ** (self.power - 1) if self.power else np.zeros_like(mu)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        raise NotImplementedError

    def saturated(self, y: Array, precision: Array) -> Array:
        """Each row's log-likelihood at mu = y, where precision is weight / dispersion."""
        return -0.5 * np.log(2 * math.pi * self.variance(y) / precision)

    def dispersion(self, deviance: Array, y: Array, weights: Array, counts: Array) -> Array:
        """The maximum likelihood dispersion for each deviance."""
        return deviance / counts.sum(-1)

    def total(self, dispersion: Array, y: Array, weights: Array, counts: Array) -> Array:
        """The saturated log-likelihood at each dispersion. Counts may have a row for each."""
        return counts @ self.saturated(y, weights) - counts.sum(-1) * np.log(dispersion) / 2


class GaussianFamily(ExponentialFamily):
    bounds = (-math.inf, math.inf)

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2


class InverseGaussianFamily(ExponentialFamily):
    power = 3.0

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2 / (y * mu**2)


class PoissonFamily(ExponentialFamily):
    power = 1.0
    has_dispersion = False

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return 2 * (_log_ratio(y, mu) - y + mu)

    def saturated(self, y: Array, precision: Array) -> Array:
        from scipy.special import gammaln

        # Counts repeat, so it is usually quicker to work out each value once.
        tabled = y.max() < len(y)
        values = np.arange(round(y.max()) + 1.0) if tabled else y
        each = _log_ratio(values, 1.0) - values - gammaln(values + 1)
        return precision * (each[np.rint(y).astype(int)] if tabled else each)


class BinomialFamily(ExponentialFamily):
    """The response is a proportion, and the weights are the numbers of trials."""

    has_dispersion = False
    bounds = (0.0, 1.0)
    least_variance = 1e-15  # a mean that has rounded to 1 must not pass for infinitely precise

    def variance(self, mu: Array) -> Array:
        return mu * (1 - mu)

    def variance_slope(self, mu: Array) -> Array:
        return 1 - 2 * mu

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        return 2 * (_log_ratio(y, mu) + _log_ratio(1 - y, 1 - mu))

    def saturated(self, y: Array, precision: Array) -> Array:
        from scipy.special import gammaln

        trials = precision
        if np.all(trials == 1):
            return np.zeros_like(trials)
        ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
        return ways + trials * (_log_ratio(y, 1.0) + _log_ratio(1 - y, 1.0))


@dataclass
class NegativeBinomialFamily(ExponentialFamily):
    alpha: float
    has_dispersion = False

    def variance(self, mu: Array) -> Array:
        return mu + self.alpha * mu**2

    def variance_slope(self, mu: Array) -> Array:
        return 1 + 2 * self.alpha * mu

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        size = 1 / self.alpha
        return 2 * (_log_ratio(y, mu) - (y + size) * np.log1p((y - mu) / (mu + size)))

    def saturated(self, y: Array, precision: Array) -> Array:
        from scipy.special import gammaln

        size = 1 / self.alpha
        ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
        return precision * (ways + _log_ratio(y, y + size) - size * np.log1p(y / size))


class GammaFamily(ExponentialFamily):
    power = 2.0

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        ratio = y / mu
        return 2 * (ratio - 1 - np.log(ratio))

    def saturated(self, y: Array, precision: Array) -> Array:
        return _gamma_constant(precision) - np.log(y)

    def dispersion(self, deviance: Array, y: Array, weights: Array, counts: Array) -> Array:
        levels, totals = _tally(weights, counts)
        dispersion = deviance / totals.sum(-1)
        # The score is almost proportional to the dispersion, so Newton steps in it are safe.
        for _ in range(MOST_ROUNDS):
            shape = levels / dispersion[..., None]
            _, first, second = stirling_error(shape, 2)
            excess = (totals * levels * (0.5 / shape - first)).sum(-1)
            slope = (totals * levels * (0.5 / shape + shape * second)).sum(-1)
            change = (deviance / 2 - excess) / slope
            dispersion = dispersion * (1 + change)
            if not np.any(np.abs(change) > DISPERSION_TOLERANCE):
                break
        return dispersion

    def total(self, dispersion: Array, y: Array, weights: Array, counts: Array) -> Array:
        levels, totals = _tally(weights, counts)
        constant = _gamma_constant(levels / dispersion[..., None])
        return (totals * constant).sum(-1) - counts @ np.log(y)


def _gamma_constant(shape: Array) -> Array:
    return 0.5 * np.log(shape / (2 * math.pi)) - stirling_error(shape, 0)[0]


def _tally(weights: Array, counts: Array) -> tuple[Array, Array]:
    """Pool the rows when their weights are equal, as they usually are."""
    if np.all(weights == weights[0]):
        return weights[:1], counts.sum(-1, keepdims=True)
    return weights, counts


@dataclass
class TweedieFamily(ExponentialFamily):
    """The compound Poisson-gamma family, with a power between 1 and 2."""

    power: float = 1.5

    def unit_deviance(self, y: Array, mu: Array) -> Array:
        a, b = 1 - self.power, 2 - self.power
        return 2 * (y**b / (a * b) - y * mu**a / a + mu**b / b)

    def saturated(self, y: Array, precision: Array) -> Array:
        from scipy.special import log_wright_bessel

        a, b = 1 - self.power, 2 - self.power
        positive = np.where(y > 0, y, 1.0)
        argument = (positive * precision / -a) ** (-b / a) * precision / b
        series = log_wright_bessel(-b / a, 0, argument) - np.log(positive)
        return np.where(y > 0, series + precision * positive**b / (a * b), 0.0)

    def dispersion(self, deviance: Array, y: Array, weights: Array, counts: Array) -> Array:
        def loglik(log: Array) -> Array:
            return self.total(np.exp(log), y, weights, counts) - deviance / (2 * np.exp(log))

        log = np.log(deviance / counts.sum(-1))
        for _ in range(MOST_ROUNDS):
            slope, bend = slope_and_bend(loglik, log, LOG_STEP)
            change = np.clip(slope / np.abs(bend), -1, 1)
            log = log + change
            if not np.any(change**2 > DISPERSION_TOLERANCE):  # the error left is the step's square
                break
        return np.exp(log)

    def total(self, dispersion: Array, y: Array, weights: Array, counts: Array) -> Array:
        def exact(logs: Array) -> Array:
            return (counts * self.saturated(y, weights / np.exp(logs)[..., None])).sum(-1)

        logs = np.log(dispersion)
        if counts.ndim > 1 or logs.size <= DEGREE or not np.ptp(logs) < NARROW:
            return exact(logs)
        # The series is dear, and for submodels of the same rows it is one smooth curve.
        ends = [logs.min() - LOG_STEP, logs.max() + LOG_STEP]
        return np.polynomial.Chebyshev.interpolate(exact, DEGREE, ends)(logs)


def binomial_terms(link: LinkFunction, y: Array, eta: Array, order: int) -> Jet:
    """Each row's log-likelihood without its binomial coefficient.

    The response is a proportion of one trial, or has two columns: successes and failures.
    """
    if link == LOGIT:
        parts = softplus(eta, order)
        if y.ndim > 1:
            y, parts = y[:, 0], [part * (y[:, 0] + y[:, 1]) for part in parts]
        for part, linear in zip(parts, [y * eta, y, None, None], strict=False):
            np.subtract(0.0 if linear is None else linear, part, out=part)
        return Jet.of(0, parts, order)
    successes, failures = (y, 1 - y) if y.ndim == 1 else y.T
    hit = Jet.of(0, link.log_means(eta, order), order).only(successes > 0)
    miss = Jet.of(0, link.log_complements(eta, order), order).only(failures > 0)
    return hit * successes + miss * failures


def count_terms(y: Array, eta: Array) -> tuple[Array, Array]:
    """y log(mu / y), and mu, in a form in which huge counts lose no digits."""
    base = np.maximum(y, 1)
    excess = eta - np.log(base)
    mu = np.exp(excess)
    mu *= base
    excess *= y
    return excess, mu


def poisson_terms(y: Array, eta: Array, order: int) -> Jet:
    """Each row's log-likelihood less the saturated one, under the log link."""
    value, mu = count_terms(y, eta)
    score = y - mu
    value += score
    np.negative(mu, out=mu)
    return Jet.of(0, [value, score, mu, mu], order)
