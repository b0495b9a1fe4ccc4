"""Responses that are categories, coded 0, 1, 2, ..."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from ..kernels.categorical import (
    category_chances,
    marginal_thresholds,
    multinomial_chances,
    ordered_chances,
    thresholds,
)
from ..kernels.density import Density
from ..kernels.jets import Jet
from ..kernels.links import (
    LOGIT,
    Link,
    LinkFunction,
)
from .base import (
    CHANCE_LINKS,
    Family,
    Measure,
    ResponseKind,
    Support,
    WeightRole,
)

Ends = tuple[list[Array], list[Array]]


class Categories(Density):
    """Its `mean` is the chance of each category, along a last axis."""

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        chances = self.mean(arguments)
        codes = np.arange(chances.shape[-1])
        return (chances * (codes < y[:, None])).sum(-1), (chances * (codes <= y[:, None])).sum(-1)

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        at_most = self.mean(arguments).cumsum(-1)[..., :-1]
        return (generator.random((*at_most.shape[:-1], 1)) > at_most).sum(-1)


@dataclass(frozen=True)
class Unordered(Categories):
    """Each predictor is the log odds of a later category against the first."""

    link: LinkFunction = LOGIT
    n_categories: int = 3

    @property
    def n_predictors(self) -> int:
        return self.n_categories - 1

    def mean(self, arguments: Sequence[Array]) -> Array:
        return multinomial_chances(arguments)


@dataclass(frozen=True)
class Cumulative(Categories):
    """The extras are the first threshold, and then the logs of the gaps between thresholds.

    `log` has only the derivatives that a mixed model needs: none is by two extras.
    """

    link: LinkFunction = LOGIT
    n_categories: int = 3
    implicit_intercept = True

    @property
    def n_extra(self) -> int:
        return self.n_categories - 1

    def _cuts(self, arguments: Sequence[Array]) -> Array:
        return thresholds(np.stack(arguments[1:], axis=-1))

    def _in_predictor(self, y: Array, arguments: Sequence[Array], order: int) -> tuple[Jet, Ends]:
        """The log-density's derivatives by the predictor, and the chance's by each threshold."""
        codes, cuts = y.astype(np.intp), self._cuts(arguments)[..., 0, :]
        ends = [cuts.take(end, -1, mode="clip") - arguments[0] for end in (codes, codes - 1)]
        bounded = np.array([codes < self.n_extra, codes > 0], dtype=float)
        chance, upper, lower = category_chances(self.link, ends, bounded, order)
        first, second = upper[0] + lower[0], upper[1] + lower[1]
        derivatives = [np.log(chance), -first, second - first * first]
        if order > 2:
            derivatives.append(first * (3 * second - 2 * first * first) - upper[2] - lower[2])
        return Jet.of(0, derivatives, order), (upper, lower)

    def along(self, y: Array, arguments: Sequence[Array]) -> Jet:
        return self._in_predictor(y, arguments, 2)[0]

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        jet, (upper, lower) = self._in_predictor(y, arguments, 3)
        first, second = -jet[0,], upper[1] + lower[1]
        by_end = []
        for end in (upper, lower):
            crossed = first * end[0] - end[1]
            by_end.append([end[0], crossed, end[2] - second * end[0] + 2 * first * crossed])
        for extra in range(self.n_extra):
            # An extra moves its own threshold, and all the later ones.
            slope = np.exp(arguments[1 + extra]) if extra else 1.0
            moves_upper, moves_lower = slope * (y >= extra), slope * (y > extra)
            for times, (by_upper, by_lower) in enumerate(zip(*by_end, strict=True)):
                jet[(0,) * times + (1 + extra,)] = by_upper * moves_upper + by_lower * moves_lower
        return jet

    def mean(self, arguments: Sequence[Array]) -> Array:
        return ordered_chances(self.link, arguments[0], self._cuts(arguments))

    def start(self, y: Array) -> list[float]:
        return [0.0, *marginal_thresholds(self.link, y, None, self.n_categories)]


ORDINAL = Family(
    "ordinal",
    links=CHANCE_LINKS,
    support=Support(Measure.MASS, ResponseKind.RANK, (0.0, 1.0)),
    density=Cumulative,
    weighting=WeightRole.FREQUENCIES,
)
MULTINOMIAL = Family(
    "multinomial",
    links=(Link.LOGIT,),
    support=Support(Measure.MASS, ResponseKind.CATEGORY, (0.0, 1.0)),
    density=Unordered,
    weighting=WeightRole.FREQUENCIES,
)
