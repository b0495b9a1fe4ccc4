"""The inverse Gaussian distribution."""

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
    Link,
    LinkFunction,
)
from ..kernels.special import HALF_LOG_TWO_PI
from .base import (
    POSITIVE_LINKS,
    Family,
    Parameter,
    WeightRole,
)
from .dispersed import POSITIVE, Dispersed


@dataclass(frozen=True)
class InverseGaussian(Dispersed):
    """The variance is the dispersion times the cube of the mean."""

    link: LinkFunction = LOG

    def closeness(self, y: Array, eta: Array, order: int) -> Jet:
        log_mean = Jet.of(0, self.link.log_means(eta, order), order)
        ratio = y * np.exp(-log_mean[()])
        slopes = [ratio * (ratio - 1), ratio * (1 - 2 * ratio), ratio * (4 * ratio - 1)]
        return log_mean.through([-((ratio - 1) ** 2) / 2, *slopes]) * (1 / y)

    def constant(self, y: Array) -> Array:
        return -1.5 * np.log(y) - HALF_LOG_TWO_PI

    def start(self, y: Array) -> list[float]:
        dispersion = np.mean(1 / y) - 1 / y.mean()
        return [float(self.link(y.mean())), math.log(dispersion) if dispersion > 0 else 0.0]

    def restarts(self, y: Array) -> list[list[float]]:
        # The likelihood levels off as a mean grows, so a few tiny responses can make second peaks.
        return [[float(self.link(np.median(y))), self.start(y)[1]]]

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        dispersion = np.exp(arguments[1])
        return stats.invgauss(self.mean(arguments) * dispersion, scale=1 / dispersion)


INVERSE_GAUSSIAN = Family(
    "inverse Gaussian",
    links=(*POSITIVE_LINKS, Link.INVERSE_SQUARE),
    support=POSITIVE,
    density=InverseGaussian,
    glm=exponential.InverseGaussianFamily,
    parameters=(Parameter("dispersion φ", modelled="φ"),),
    weighting=WeightRole.PRECISIONS,
    takes_zero_part=True,
)
