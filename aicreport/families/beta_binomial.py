"""Successes whose chance varies from row to row, as a beta distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import Array
from ..kernels.density import FARTHEST, first_column
from ..kernels.jets import Jet
from ..kernels.special import log_rising
from .base import (
    CHANCE_LINKS,
    Family,
    WeightRole,
)
from .beta import PRECISION
from .binomial import BINOMIAL, Binomial, trials_of

FEW_SUCCESSES = 200  # up to here, no chance that matters is lost if that of none underflows
FIRST_PRECISION = 5.0  # clear of the plateau at the binomial limit


@dataclass(frozen=True)
class BetaBinomial(Binomial):
    """The extra is the log precision. What it adds to the binomial vanishes as that grows."""

    @property
    def n_extra(self) -> int:
        return 1

    @property
    def has_limit(self) -> bool:
        return True

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        eta, log_precision = arguments[0], np.clip(arguments[1], -FARTHEST, FARTHEST)
        successes, failures = (y, 1 - y) if y.ndim == 1 else y.T
        spread = Jet.argument(1, log_precision, order) * -1.0
        total = super().log(y, arguments, order) - _rising(successes + failures, spread)
        for count, log_share in (
            (successes, self.link.log_means(eta, order)),
            (failures, self.link.log_complements(eta, order)),
        ):
            total = total + _rising(count, spread - Jet.of(0, log_share, order))
        return total

    def start(self, y: Array) -> list[float]:
        return [*super().start(y), math.log(FIRST_PRECISION)]

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        """SciPy loops over rows, so where the successes are few this loops over those instead."""
        successes, trials, frozen = first_column(y), trials_of(y), self.frozen(y, arguments)
        if successes.max() > FEW_SUCCESSES:
            return super().cdf(y, arguments)
        _, a, b = frozen.args
        chance = frozen.pmf(0)
        below, at_most = np.zeros_like(chance), chance
        for count in range(int(successes.max())):
            left, more = np.maximum(trials - count, 1), count < successes
            chance = more * chance * left * (count + a) / ((count + 1) * (left - 1 + b))
            below, at_most = np.where(more, at_most, below), at_most + chance
        return below, at_most

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        mean, precision = self.mean(arguments), np.exp(arguments[1])
        return stats.betabinom(trials_of(y), mean * precision, (1 - mean) * precision)


def _rising(count: Array, minus_log_shape: Jet) -> Jet:
    shape = np.exp(-minus_log_shape[()])
    return minus_log_shape.through(log_rising(count, shape, minus_log_shape.order))


BETA_BINOMIAL = Family(
    "beta-binomial",
    links=CHANCE_LINKS,
    support=BINOMIAL.support,
    density=BetaBinomial,
    parameters=(PRECISION,),
    weighting=WeightRole.TRIALS,
    takes_zero_part=True,
    limits=(BINOMIAL,),
)
