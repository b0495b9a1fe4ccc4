"""Counts that cannot be zero. With a zero part they make a hurdle model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..kernels import Array
from ..kernels.density import Density
from ..kernels.jets import Jet
from ..kernels.links import (
    softplus,
)
from . import negative_binomial, poisson
from .base import (
    Family,
)
from .counts import Count

# Below this chance of passing the truncation, 1 minus the rest has too few digits left.
RARELY_PASSED = 1e-4
TAIL_TERMS = 12  # enough for the chance of passing, where it is that rare


@dataclass(frozen=True)
class Truncated(Density):
    """Only counts above ``at`` are seen."""

    count: Count
    at: int = 0

    @property
    def n_extra(self) -> int:
        return self.count.n_extra

    @property
    def has_limit(self) -> bool:
        return self.count.has_limit

    def _total(self, counts: range, arguments: Sequence[Array], order: int) -> Jet:
        total, *others = (self.count.log_chance(each, arguments, order) for each in counts)
        for other in others:
            gap = other - total
            total = total + gap.through(softplus(gap[()], order))
        return total

    def _passing(self, arguments: Sequence[Array], order: int) -> Jet:
        """The log of the chance that a count is seen."""
        passing = self._total(range(self.at + 1), arguments, order).log_complement()
        rare = ~(passing[()] > np.log(RARELY_PASSED)) & (self.count.mean(arguments) < 1)
        if not self.at or self.n_extra or not rare.any():
            return passing
        tail = self._total(range(self.at + 1, self.at + 1 + TAIL_TERMS), arguments, order)
        return passing.only(~rare) + tail.only(rare)

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        own = self.count.log(y, arguments, order)
        return own if self.at < 0 else own - self._passing(arguments, order)

    def constant(self, y: Array) -> Array:
        return self.count.constant(y)

    def mean(self, arguments: Sequence[Array]) -> Array:
        mean = self.count.mean(arguments)
        for count in range(1, self.at + 1):
            mean = mean - count * np.exp(self.count.log_chance(count, arguments, 0)[()])
        return mean if self.at < 0 else mean / np.exp(self._passing(arguments, 0)[()])

    def start(self, y: Array) -> list[float]:
        return self.count.start(y)

    @property
    def excludes_zero(self) -> bool:
        return self.at >= 0

    def unit(self, y: Array) -> float:
        return self.count.unit(y)

    def moments(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        mean, variance = self.count.moments(y, arguments)
        square = variance + mean**2
        for count in range(1, self.at + 1):
            square = square - count**2 * np.exp(self.count.log_chance(count, arguments, 0)[()])
        mean = self.mean(arguments)
        return mean, square / (1 - self._lost(arguments)) - mean**2

    def _lost(self, arguments: Sequence[Array]) -> Array:
        return self.count.cdf(np.full(1, float(self.at)), arguments)[1]

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        lost = self._lost(arguments)
        below, at_most = (
            np.maximum(p - lost, 0) / (1 - lost) for p in self.count.cdf(y, arguments)
        )
        return below, at_most

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        drawn = self.count.draw(y, arguments, generator).astype(float)
        unseen = drawn <= self.at
        own = [np.broadcast_to(argument, drawn.shape)[unseen] for argument in arguments]
        chances = generator.uniform(self._lost(own), 1)
        drawn[unseen] = np.maximum(self.count.frozen(y, own).ppf(chances), self.at + 1)
        return drawn


def _above_zero(family: Family) -> Family:
    return replace(
        family,
        name=f"zero-truncated {family.name}",
        support=family.support._replace(
            excluded=(0.0,), wanted="counts: whole numbers from 1 up",
            fix="For a hurdle model of the zeros too, add zi='~1'.",
        ),
        truncates=family,
    )  # fmt: skip


POISSON = _above_zero(poisson.POISSON)
NEGATIVE_BINOMIAL = _above_zero(negative_binomial.NEGATIVE_BINOMIAL)
NBINOM1 = _above_zero(negative_binomial.NBINOM1)
