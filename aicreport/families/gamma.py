"""The gamma distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import Array, exponential
from ..kernels.jets import Jet
from ..kernels.links import (
    LOG,
    LinkFunction,
)
from ..kernels.special import HALF_LOG_TWO_PI, stirling_error
from .base import (
    POSITIVE_LINKS,
    Family,
    Parameter,
    WeightRole,
)
from .dispersed import POSITIVE, Dispersed


@dataclass(frozen=True)
class Gamma(Dispersed):
    """The dispersion is the reciprocal of the shape."""

    link: LinkFunction = LOG

    def closeness(self, y: Array, eta: Array, order: int) -> Jet:
        logs = self.link.log_means(eta, order)
        log_ratio = np.log(y) - logs[0]
        ratio = np.exp(log_ratio)
        outer = [log_ratio - ratio + 1, ratio - 1, -ratio, ratio]
        return (
            Jet.of(0, outer, order) if self.link == LOG else Jet.of(0, logs, order).through(outer)
        )

    def normaliser(self, log_dispersion: Array) -> list[Array]:
        shape = np.exp(-log_dispersion)
        error, first, second = stirling_error(shape, 2)
        return [-log_dispersion / 2 - error, shape * first - 0.5, -shape * (first + shape * second)]

    def constant(self, y: Array) -> Array:
        return -np.log(y) - HALF_LOG_TWO_PI

    def start(self, y: Array) -> list[float]:
        return [float(self.link(y.mean())), math.log(y.var() / y.mean() ** 2 or 1)]

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        dispersion = np.exp(arguments[1])
        return stats.gamma(1 / dispersion, scale=self.mean(arguments) * dispersion)


GAMMA = Family(
    "gamma",
    links=POSITIVE_LINKS,
    support=POSITIVE,
    density=Gamma,
    glm=exponential.GammaFamily,
    parameters=(Parameter("coefficient of variation", 0.5, modelled="shape", factor=-1),),
    weighting=WeightRole.PRECISIONS,
    takes_zero_part=True,
)
