"""The Tweedie distribution: a Poisson number of gamma amounts, so zero or positive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels import Array, exponential
from ..kernels.density import Density
from ..kernels.jets import Jet
from ..kernels.links import (
    LOG,
    LOGIT,
    LinkFunction,
)
from ..kernels.objective import Outcome
from ..kernels.special import log_gamma
from .base import (
    POSITIVE_LINKS,
    Family,
    Measure,
    Parameter,
    Support,
)

# The density is a sum over the number of amounts, whose terms follow a bell curve. Terms within
# this many SDs of its peak, and a few more for the skew of a low peak, leave out under 1e-12.
REACH, SKEW_TERMS = 7.5, 6
TERMS_PER_SD = 1.3  # a bell curve sampled this densely sums to within 1e-14
BLOCK_CELLS = 2**15  # of terms by rows, which then stay in the processor's cache
USUAL_TERMS = 32  # in a window
SHARED_PEAK = 100  # rows that peak below this share one window, and so its gamma functions
MOST_AMOUNTS = 1e9  # beyond this the terms are lost to rounding, and the density is gamma or normal
FIRST_POWER = 1.5
SPIKED_POWER = 1.01  # below this, the density has a separate peak for each number of amounts


def power_of(argument: Array) -> Array:
    return 1 + LOGIT.inverse(argument)


@dataclass(frozen=True)
class Tweedie(Density):
    """The variance is phi mu^power, with a power between 1 and 2.

    The extras are log(phi) and, unless the power is given, the logit of one less than it.
    """

    link: LinkFunction = LOG
    power: float | None = None

    @property
    def n_extra(self) -> int:
        return 1 + (self.power is None)

    def _power(self, arguments: Sequence[Array]) -> Array:
        return power_of(arguments[2]) if self.power is None else np.full(1, self.power)

    def _exponent(self, y: Array, arguments: Sequence[Array], order: int, whole: bool) -> Jet:
        """The part that depends on the mean; if ``whole``, with derivatives by the extras too."""
        log_mean, *slopes = self.link.log_means(arguments[0], order)
        power, total = self._power(arguments), Jet(order)
        for factor, exponent in ((y, 1 - power), (-1.0, 2 - power)):
            slope = factor * np.exp(exponent * log_mean - arguments[1])
            value, bend = slope / exponent, slope * exponent
            jet = Jet.of(0, [value, slope, bend, bend * exponent][: order + 1], order)
            if whole and order > 0:
                by_power = 1 / exponent - log_mean
                jet[1,], jet[2,] = -value, value * by_power
            if whole and order > 1:
                jet[0, 1], jet[0, 2], jet[1, 1] = -slope, -log_mean * slope, value
                jet[1, 2], jet[2, 2] = -jet[2,], value * (by_power**2 + exponent**-2.0)
            if whole and order > 2:
                jet[0, 0, 1], jet[0, 0, 2] = -bend, -slope - log_mean * bend
            total = total + jet
        return total if self.link == LOG else total.chained(0, slopes)

    def along(self, y: Array, arguments: Sequence[Array]) -> Jet:
        return self._exponent(y, arguments, 2, False)

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        jet, power, positive = (
            self._exponent(y, arguments, order, True),
            self._power(arguments),
            y > 0,
        )
        shape = jet[()].shape
        log_phi = np.broadcast_to(arguments[1], shape).reshape(-1, len(y))[:, positive]
        series, log_y = np.zeros((len(SERIES_KEYS), len(log_phi), len(y))), np.log(y[positive])
        # The series is free of the mean, so points that differ only in that share it.
        known: dict[tuple[float, bytes], int] = {}
        for model, own_power in enumerate(np.broadcast_to(power.ravel(), len(log_phi))):
            first = known.setdefault((own_power, log_phi[model].tobytes()), model)
            if first == model:
                series[:, model, positive] = _log_series(log_y, log_phi[model], own_power)
            else:
                series[:, model] = series[:, first]
        terms = zip(SERIES_KEYS, series.reshape(-1, *shape), strict=True)
        jet = jet + Jet(order, ((key, term) for key, term in terms if len(key) <= order))
        if self.power is not None:
            return Jet(order, ((key, term) for key, term in jet.items() if 2 not in key))
        return jet.chained(2, LOGIT.means(arguments[2], 2)[1:])

    def constant(self, y: Array) -> Array:
        return -np.log(np.where(y > 0, y, 1.0))

    def start(self, y: Array) -> list[float]:
        mean, power = y.mean(), self.power or FIRST_POWER
        deviance = exponential.TweedieFamily(power).unit_deviance(y, mean).mean()
        extra = [math.log(deviance or 1), float(LOGIT(np.array(FIRST_POWER - 1)))]
        return [float(self.link(mean)), *extra[: self.n_extra]]

    def failures(self, y: Array, arguments: Sequence[Array]) -> Array:
        spiked = self._power(arguments).ravel() < SPIKED_POWER
        return np.where(spiked, Outcome.DISCRETE, Outcome.NO_CONVERGENCE)

    def moments(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        mean = self.mean(arguments)
        return mean, np.exp(arguments[1]) * mean ** self._power(arguments)

    def _compound(self, arguments: Sequence[Array]) -> list[Array]:
        """The mean number of amounts, and the shape and scale of each."""
        mean, phi, power = self.mean(arguments), np.exp(arguments[1]), self._power(arguments)
        rate, shape = mean ** (2 - power) / (phi * (2 - power)), (2 - power) / (power - 1)
        return list(np.broadcast_arrays(rate, shape, mean / (rate * shape)))

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        from scipy.special import gammainc, gammaln

        rate, shape, scale = self._compound(arguments)
        # The chance of so small a total falls over this span of numbers, so strides are within it.
        first, stride, size = _window(rate, np.sqrt(rate), np.sqrt(rate / (1 + shape)))
        at_most = np.exp(-rate)
        for number in (first + stride * step for step in range(size)):
            chance = stride * np.exp(number * np.log(rate) - rate - gammaln(number + 1))
            at_most = at_most + chance * gammainc(number * shape, y / scale)
        return at_most * (y > 0), at_most

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        rate, shape, scale = self._compound(arguments)
        return generator.gamma(generator.poisson(rate) * shape, scale)


def _window(peak: Array, sd: Array, finest: Array) -> tuple[Array, Array, int]:
    """The first number of amounts to sum, the stride, and how many terms cover every row."""
    stride = np.maximum(np.floor(finest / TERMS_PER_SD), 1)
    first = np.maximum(np.floor(peak - REACH * sd), 1)
    return first, stride, int(np.max((peak + REACH * sd + SKEW_TERMS - first) / stride)) + 1


SERIES_KEYS = ((), (1,), (2,), (1, 1), (1, 2), (2, 2))


def _log_series(log_y: Array, log_phi: Array, power: float) -> Array:
    """The log of the sum over the number of amounts, and its derivatives, as in `SERIES_KEYS`.

    Its terms are z^j / (j! Γ(j shape)), as in Dunn and Smyth (2005).
    """
    above, below = power - 1, 2 - power
    peak = np.exp(below * log_y - log_phi) / below
    if not (0 < above < 1 and peak.max(initial=0) < MOST_AMOUNTS):
        return np.full((len(SERIES_KEYS), len(log_y)), np.nan)
    shape, log_ratio = below / above, log_y - log_phi - math.log(above)
    mean, variance, pull, covariance, spread, value = _term_moments(
        shape * log_ratio - log_phi - math.log(below), shape, peak, np.sqrt(peak * above)
    )
    # Derivatives of the shape and of log z by the power, and of log z by log(phi).
    shape_1, shape_2, by_phi = -(above**-2), 2 * above**-3, -1 / above
    z_1 = shape_1 * log_ratio - shape / above + 1 / below
    z_2 = shape_2 * log_ratio - 2 * shape_1 / above + shape / above**2 + below**-2
    crossed = z_1 * variance - shape_1 * covariance
    twice = z_2 * mean - shape_2 * pull + z_1 * (crossed - shape_1 * covariance)
    return np.array(
        [
            value,
            by_phi * mean,
            z_1 * mean - shape_1 * pull,
            by_phi**2 * variance,
            by_phi * crossed - shape_1 * mean,
            twice + shape_1**2 * spread,
        ]
    )


def _blocks(peak: Array) -> list[Array]:
    """Rows with like peaks, which need like windows. Those with low ones can share theirs."""
    order = np.argsort(peak)
    length = BLOCK_CELLS // USUAL_TERMS
    parts = np.split(order, [np.searchsorted(peak[order], SHARED_PEAK)])
    return [rows[at : at + length] for rows in parts for at in range(0, len(rows), length)]


def _term_moments(log_z: Array, shape: float, peak: Array, sd: Array) -> Array:
    """With the terms as weights, and g = j ψ(j shape): the mean and variance of j, the mean of g,
    its covariance with j, its variance less the mean of j² ψ'(j shape), and the log of the sum."""
    from scipy.special import gammaln

    moments = np.empty((6, len(peak)))
    for rows in _blocks(peak):
        first, stride, size = _window(peak[rows], sd[rows], sd[rows])
        if peak[rows].max() < SHARED_PEAK:
            last = np.max(peak[rows] + REACH * sd[rows]) + SKEW_TERMS
            numbers, stride = np.arange(first.min(), last + 1)[:, None], np.ones(1)
        else:
            numbers = first + stride * np.arange(size)[:, None]
        log_gammas, digamma, trigamma = log_gamma(numbers * shape, 2)
        terms = numbers * log_z[rows] - (log_gammas + gammaln(numbers + 1))
        top = terms.max(0)
        np.exp(np.subtract(terms, top, out=terms), out=terms)
        j0, g0 = numbers[0], numbers[0] * digamma[0]  # moments about these lose fewer digits
        j, g = numbers - j0, numbers * digamma - g0
        factors = np.array([np.ones(j.shape), j, j * j, g, j * g, g * g - numbers**2 * trigamma])
        sums = factors[..., 0] @ terms if j.shape[1] == 1 else (factors * terms).sum(1)
        j, jj, g, jg, gg = sums[1:] / sums[0]
        total = top + np.log(sums[0] * stride)
        moments[:, rows] = j + j0, jj - j * j, g + g0, jg - j * g, gg - g * g, total
    return moments


def _with_known_power(power: float | None = None) -> exponential.ExponentialFamily | None:
    return None if power is None else exponential.TweedieFamily(power)


TWEEDIE = Family(
    "Tweedie",
    links=POSITIVE_LINKS,
    support=Support(
        Measure.MIXED, bounds=(0.0, math.inf), wanted="amounts from 0 up", fix="Correct them."
    ),
    density=Tweedie,
    glm=_with_known_power,
    parameters=(
        Parameter("dispersion φ", modelled="φ"),
        Parameter("variance power", transform=power_of),
    ),
    takes_zero_part=True,
)
