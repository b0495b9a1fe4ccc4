"""The generalised Poisson distribution, of statsmodels' fits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..kernels import Array
from ..kernels.jets import Jet
from ..kernels.links import (
    Link,
)
from .base import (
    Family,
    Parameter,
    Ratio,
)
from .counts import COUNTS, Count
from .poisson import POISSON

TAIL_SDS = 40  # counts further than this above their mean have no chance to speak of


@dataclass(frozen=True)
class GeneralisedPoisson(Count):
    """The variance is mu (1 + alpha mu^(power - 1))². The extra is alpha, which may be negative."""

    power: float = 1

    @property
    def n_extra(self) -> int:
        return 1

    def extra_start(self, y: Array, mean: float) -> list[float]:
        return [(math.sqrt(max(y.var() / mean, 1)) - 1) * mean ** (1 - self.power)]

    def by_log_mean(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        eta = Jet.argument(0, arguments[0], order)
        excess = Jet.argument(1, arguments[1], order)
        if self.power != 1:
            excess = excess * (eta * (self.power - 1)).exp()
        base = np.maximum(y, 1)
        spread, rate = excess.log1p(), (eta.exp() + excess * y) * (1 / base)
        value = eta + rate.log() * (y - 1) - spread * y - rate * (spread * -1.0).exp() * base
        return value + (y - np.log(base))

    def moments(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        mean = self.mean(arguments)
        return mean, mean * (1 + arguments[1] * mean ** (self.power - 1)) ** 2

    def _chances(self, arguments: Sequence[Array]) -> Iterator[tuple[int, Array]]:
        """Each count and its chance. SciPy lacks this distribution."""
        mean, variance = self.moments(np.empty(0), arguments)
        for count in range(int(np.max(mean + TAIL_SDS * variance**0.5)) + 1):
            with np.errstate(all="ignore"):
                yield count, np.nan_to_num(np.exp(self.log_chance(count, arguments, 0)[()]))

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        below = at_most = np.zeros(1)
        for count, chance in islice(self._chances(arguments), int(y.max()) + 1):
            below, at_most = below + chance * (count < y), at_most + chance * (count <= y)
        return below, at_most

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        left = generator.random(np.shape(arguments[0]))
        drawn = np.zeros(left.shape)
        for count, chance in self._chances(arguments):
            drawn[(left > 0) & (chance > 0)] = count
            left -= chance
        return drawn


GENERALISED_POISSON = Family(
    "generalised Poisson",
    links=(Link.LOG,),
    support=COUNTS,
    density=GeneralisedPoisson,
    parameters=(Parameter("α", transform=np.asarray),),
    takes_zero_part=True,
    ratio=Ratio.RATE,
    special_cases=(POISSON,),
)
