"""Responses with too many zeros, or with zeros of their own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from ..kernels.density import Density, first_column
from ..kernels.jets import Jet
from ..kernels.links import (
    LOGIT,
    LinkFunction,
    softplus,
)
from ..kernels.objective import Outcome
from .binomial import Binomial
from .counts import Count
from .truncated import Truncated

INFLATIONS = (0.05, 0.9)  # the range of a start
HARDLY_INFLATED = 1e-3  # a start from which the model ends no lower than with no zero part
SMALL_SAMPLE = 300  # rows; with more, the start with the fewest extra zeros does as well


@dataclass(frozen=True)
class ZeroInflated(Density):
    """The second predictor is of the chance of an extra zero.

    Where ``count`` cannot give a zero, every zero is an extra one.
    """

    count: Density
    link: LinkFunction = LOGIT

    @property
    def n_predictors(self) -> int:
        return self.count.n_predictors + 1

    @property
    def n_extra(self) -> int:
        return self.count.n_extra

    @property
    def has_limit(self) -> bool:
        return self.count.has_limit

    @property
    def uninflated(self) -> Density:
        return self.count

    def unit(self, y: Array) -> float:
        return self.count.unit(y[~_zeros(y)])

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        eta, zeta, *extra = arguments
        count = self.count.log(y, [eta, *extra], order).moved([0, *range(2, len(arguments))])
        if np.all(zeta == zeta[..., :1]):
            zeta = zeta[..., :1]
        if self.link == LOGIT:
            odds, total = Jet.argument(1, zeta, order), Jet.of(1, softplus(zeta, 2), order)
        else:
            total = Jet.of(1, self.link.log_complements(zeta, 2), order) * -1.0
            odds = Jet.of(1, self.link.log_means(zeta, 2), order) + total
        zero = _zeros(y)
        if self.count.excludes_zero:
            return count.only(~zero) + odds * zero - total
        against = odds - count
        return count - total + against.through([zero * d for d in softplus(against[()], order)])

    def constant(self, y: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.where(_zeros(y), 0.0, self.count.constant(y))

    def mean(self, arguments: Sequence[Array]) -> Array:
        eta, zeta, *extra = arguments
        return (1 - self.link.inverse(zeta)) * self.count.mean([eta, *extra])

    def _levels(self, y: Array, share: float) -> list[float]:
        """With that share of the zeros taken as extra."""
        zeros = np.flatnonzero(_zeros(y))
        dropped = zeros[: min(int(share * len(zeros)), len(y) - 1)]
        level, *extra = self.count.start(np.delete(y, dropped, axis=0))
        return [level, float(self.link(np.clip(len(dropped) / len(y), *INFLATIONS))), *extra]

    def start(self, y: Array) -> list[float]:
        return self._levels(y, 1 if self.count.excludes_zero else 0.5)

    def probe(self, y: Array) -> list[float]:
        # Where the mean is large, a zero is surely an extra one, and says nothing of the mean.
        return self.start(np.minimum(y, 2) if isinstance(self.count, Count) else y)

    def failures(self, y: Array, arguments: Sequence[Array]) -> Array | Outcome:
        eta, _, *extra = arguments
        return self.count.failures(y, [eta, *extra])

    def restarts(self, y: Array) -> list[list[float]]:
        if self.count.excludes_zero:
            return []
        starts = [self._levels(y, 1), self._levels(y, 0), self.probe(y)]
        level, _, *extra = starts[1]
        uninflated = [level, float(self.link(np.array(HARDLY_INFLATED))), *extra]
        return [*starts, uninflated] if len(y) < SMALL_SAMPLE else starts

    def moments(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        eta, zeta, *extra = arguments
        return _with_zeros(self.link.inverse(zeta), *self.count.moments(y, [eta, *extra]))

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        eta, zeta, *extra = arguments
        return _cdf_with_zeros(self.link.inverse(zeta), y, *self.count.cdf(y, [eta, *extra]))

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        eta, zeta, *extra = arguments
        drawn = self.count.draw(y, [eta, *extra], generator)
        return drawn * (generator.random(drawn.shape) >= self.link.inverse(zeta))


def _zeros(y: Array) -> Array:
    return first_column(y) == 0


def _with_zeros(share: Array, mean: Array, variance: Array) -> tuple[Array, Array]:
    """The mean and variance, once that share of the responses is replaced by 0."""
    return (1 - share) * mean, (1 - share) * (variance + share * mean**2)


def _cdf_with_zeros(share: Array, y: Array, below: Array, at_most: Array) -> tuple[Array, Array]:
    return share * ~_zeros(y) + (1 - share) * below, share + (1 - share) * at_most


@dataclass(frozen=True)
class Hurdle(Density):
    """The second predictor decides whether a count is positive, and the first how large it is.

    ``zero`` is a count censored at 1, as in statsmodels, or a binomial.
    """

    count: Count
    zero: Count | Binomial

    @property
    def n_predictors(self) -> int:
        return 2

    @property
    def n_separable(self) -> int:
        return 2

    @property
    def n_extra(self) -> int:
        return self.count.n_extra + self.zero.n_extra

    def _split(self, arguments: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        last = 2 + self.count.n_extra
        return [arguments[0], *arguments[2:last]], [arguments[1], *arguments[last:]]

    def _crossing(self, positive: Array, arguments: Sequence[Array], order: int) -> Jet:
        if isinstance(self.zero, Binomial):
            return self.zero.log(positive.astype(float), arguments, order)
        stays = self.zero.log_chance(0, arguments, order)
        return stays.only(~positive) + stays.log_complement().only(positive)

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        (count, zero), positive = self._split(arguments), y > 0
        size = Truncated(self.count).log(y, count, order).only(positive).moved([0, 2])
        return size + self._crossing(positive, zero, order).moved([1, 2 + self.count.n_extra])

    def constant(self, y: Array) -> Array:
        return self.count.constant(y)

    def mean(self, arguments: Sequence[Array]) -> Array:
        count, zero = self._split(arguments)
        crossing = self._crossing(np.ones(1, bool), zero, 0)[()]
        return np.exp(crossing) * Truncated(self.count).mean(count)

    def start(self, y: Array) -> list[float]:
        size, *extra = self.count.start(y[y > 0] if y.any() else y)
        crossing, *others = self.zero.start(np.minimum(y, 1))
        return [size, crossing, *extra, *[0.0] * len(others)]

    def _zero_share(self, zero: Sequence[Array]) -> Array:
        return np.exp(self._crossing(np.zeros(1, bool), zero, 0)[()])

    def moments(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        count, zero = self._split(arguments)
        return _with_zeros(self._zero_share(zero), *Truncated(self.count).moments(y, count))

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        count, zero = self._split(arguments)
        return _cdf_with_zeros(self._zero_share(zero), y, *Truncated(self.count).cdf(y, count))

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        count, zero = self._split(arguments)
        drawn = Truncated(self.count).draw(y, count, generator)
        return drawn * (generator.random(drawn.shape) >= self._zero_share(zero))
