"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import Array, exponential
from ..kernels.jets import Jet
from ..kernels.links import (
    IDENTITY,
    Link,
    LinkFunction,
)
from ..kernels.special import HALF_LOG_TWO_PI
from .base import (
    Family,
    Measure,
    Parameter,
    Support,
    WeightRole,
)
from .dispersed import Dispersed


@dataclass(frozen=True)
class Gaussian(Dispersed):
    link: LinkFunction = IDENTITY

    def closeness(self, y: Array, eta: Array, order: int) -> Jet:
        mu = Jet.of(0, self.link.means(eta, order), order)
        residual = y - mu[()]
        return mu.through([-0.5 * residual * residual, residual, -np.ones(1), np.zeros(1)])

    def constant(self, y: Array) -> Array:
        return np.full(len(y), -HALF_LOG_TWO_PI)

    def start(self, y: Array) -> list[float]:
        return [float(self.link(y.mean())), math.log(y.var() or 1)]

    def unit(self, y: Array) -> float:
        return float(y.std()) if self.link == IDENTITY else super().unit(y)

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        return stats.norm(self.mean(arguments), np.exp(arguments[1] / 2))


GAUSSIAN = Family(
    "Gaussian",
    links=(Link.IDENTITY, Link.LOG, Link.INVERSE, Link.SQUARE_ROOT),
    support=Support(Measure.DENSITY),
    density=Gaussian,
    glm=exponential.GaussianFamily,
    parameters=(Parameter("residual SD", 0.5, modelled="residual SD", factor=2),),
    weighting=WeightRole.PRECISIONS,
)
