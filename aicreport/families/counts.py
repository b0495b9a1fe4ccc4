"""What the families of counts share."""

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
    LinkFunction,
)
from .base import (
    Measure,
    Support,
)

LEAST_MEAN = 0.01  # to start from, when every count is 0
COUNTS = Support(
    Measure.MASS, bounds=(0.0, math.inf), whole=True, wanted="counts: whole numbers from 0 up",
    fix="For rates, use the counts with offset(log(effort)); for amounts, family='gamma' or "
    "'tweedie'.",
)  # fmt: skip


@dataclass(frozen=True)
class Count(Density):
    """Measured from the best Poisson fit to each count, so that huge counts lose no digits."""

    link: LinkFunction = LOG

    def by_log_mean(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        """`log`, where the first argument is the logarithm of the mean."""
        raise NotImplementedError

    def extra_start(self, y: Array, mean: float) -> list[float]:
        return []

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        if self.link == LOG:
            return self.by_log_mean(y, arguments, order)
        log_mean, *slopes = self.link.log_means(arguments[0], order)
        return self.by_log_mean(y, [log_mean, *arguments[1:]], order).chained(0, slopes)

    def constant(self, y: Array) -> Array:
        return exponential.PoissonFamily().saturated(y, np.ones(1))

    def start(self, y: Array) -> list[float]:
        mean = max(y.mean(), LEAST_MEAN)
        return [float(self.link(np.array(mean))), *self.extra_start(y, mean)]

    def log_chance(self, count: int, arguments: Sequence[Array], order: int) -> Jet:
        """The whole log-probability of one count."""
        y = np.full(1, float(count))
        return self.log(y, arguments, order) + self.constant(y)
