"""Negative binomial distributions, whose variance is quadratic or linear in the mean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..kernels import Array, exponential
from ..kernels.density import FARTHEST
from ..kernels.jets import Jet
from ..kernels.links import (
    LOG,
)
from ..kernels.special import log_rising, rising_table
from .base import (
    POSITIVE_LINKS,
    Family,
    Parameter,
    Ratio,
)
from .counts import COUNTS, Count
from .poisson import POISSON

ALPHAS = (0.05, 5.0)  # the range of a start, which keeps it off the plateau at the Poisson limit
EXCESS = 1e-8  # the least share of variance beyond the Poisson's that SciPy's parameters can hold


@dataclass(frozen=True)
class NegativeBinomial(Count):
    """The variance is mu + alpha mu^power. Unless alpha is given, its log is the extra."""

    power: float = 2
    alpha: float | None = None

    @property
    def n_extra(self) -> int:
        return int(self.alpha is None)

    @property
    def has_limit(self) -> bool:
        return True

    def extra_start(self, y: Array, mean: float) -> list[float]:
        alpha = np.clip((y.var() - mean) / mean**2, ALPHAS[0] / max(mean, 1), ALPHAS[1])
        return [math.log(alpha) + (2 - self.power) * math.log(mean)][: self.n_extra]

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        mean = self.mean(arguments)
        size = np.minimum(
            mean ** (2 - self.power) / np.exp(self._log_alpha(arguments)), mean / EXCESS
        )
        return stats.nbinom(size, size / (size + mean))

    def _log_alpha(self, arguments: Sequence[Array]) -> Array:
        if self.alpha is None:
            return np.clip(arguments[1], -FARTHEST, FARTHEST)
        return np.full(1, math.log(self.alpha))

    def along(self, y: Array, arguments: Sequence[Array]) -> Jet:
        if self.power != 2 or self.link != LOG:
            return super().along(y, arguments)
        size = np.exp(-self._log_alpha(arguments))
        return _quadratic_variance(y, arguments[0], size, 2, False)

    def by_log_mean(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        eta, log_alpha = arguments[0], self._log_alpha(arguments)
        if self.power == 2:
            size, free = np.exp(-log_alpha), self.alpha is None
            ways = _tabled_rising(y, size, order if free else 0)
            return _quadratic_variance(y, eta, size, order, free) + Jet.of(1, ways, order)
        own = Jet.argument(0, eta, order)
        spread = own * (self.power - 2) + (
            Jet.argument(1, log_alpha, order) if self.alpha is None else log_alpha
        )
        sizes = (spread * -1.0).exp()
        choices = spread.through(log_rising(y, sizes[()], order))
        linear = Jet.of(0, [y * (eta - np.log(np.maximum(y, 1)) + 1), y], order)
        return choices + linear - (sizes + y) * (own + spread).exp().log1p()


def _quadratic_variance(y: Array, eta: Array, size: Array, order: int, free: bool) -> Jet:
    """The part of the NB2 density that depends on the mean; argument 1 is -log(size)."""
    value, mu = exponential.count_terms(y, eta)
    odds = mu / size
    log, rest = np.log1p(odds), 1 / (1 + odds)
    total, share = y + size, odds * rest
    value += y
    value -= total * log
    score = (y - mu) * rest
    second = -total * share * rest
    jet = Jet.of(0, [value, score, second], order)
    if order > 2:
        jet[0, 0, 0] = second * (rest - share)
    if free and order > 0:
        gap = size * (log - share)
        jet[1,] = gap - y * share
    if free and order > 1:
        jet[0, 1] = -score * share
        jet[1, 1] = jet[0, 1] - gap
    if free and order > 2:
        jet[0, 0, 1] = jet[0, 0, 0] + mu * rest * rest
    return jet


def _tabled_rising(y: Array, size: Array, order: int) -> list[Array]:
    """Counts repeat, so it is usually quicker to work out each value once."""
    order = min(order, 2)
    if size.shape[-1] > 1 or y.max() >= len(y):
        return log_rising(y, size, order)
    table = rising_table(np.arange(y.max()) / size, order)
    return list(table.take(y.astype(np.intp), axis=-1))


def _with_known_alpha(
    alpha: float | None = None, power: float = 2
) -> exponential.ExponentialFamily | None:
    return None if alpha is None else exponential.NegativeBinomialFamily(alpha)


NEGATIVE_BINOMIAL = Family(
    "negative binomial",
    links=POSITIVE_LINKS,
    support=COUNTS,
    density=NegativeBinomial,
    glm=_with_known_alpha,
    parameters=(Parameter("θ", -1, modelled="θ", factor=-1),),
    takes_zero_part=True,
    ratio=Ratio.RATE,
    wording="The negative binomial variance was quadratic in the mean (NB2).",
    limits=(POISSON,),
)
NBINOM1 = replace(
    NEGATIVE_BINOMIAL,
    name="negative binomial (NB1)",
    density=partial(NegativeBinomial, power=1),
    glm=None,
    parameters=(Parameter("α", modelled="α"),),
    wording="The NB1 variance was proportional to the mean.",
)
