"""The beta distribution, of continuous proportions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import Array
from ..kernels.density import Density
from ..kernels.jets import Jet
from ..kernels.links import (
    LOG,
    LOGIT,
    LinkFunction,
    as_link,
)
from ..kernels.special import log_gamma
from .base import (
    CHANCE_LINKS,
    Family,
    Measure,
    Parameter,
    Support,
)


@dataclass(unsafe_hash=True)
class Beta(Density):
    """The extra is the precision, on the scale of its own link."""

    link: LinkFunction = LOGIT
    precision_link: LinkFunction = LOG
    continuous = True

    def __post_init__(self) -> None:
        self.link, self.precision_link = as_link(self.link), as_link(self.precision_link)

    @property
    def n_extra(self) -> int:
        return 1

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        eta, zeta = arguments
        if np.all(zeta == zeta[..., :1]):
            zeta = zeta[..., :1]
        mu, *slopes = self.link.means(eta, order)
        phi, *rises = self.precision_link.means(zeta, order)
        rest = 1 - mu
        a, b = mu * phi, rest * phi
        # Each of these is a log Γ less its shape's term in y, with derivatives in that shape.
        left, right, whole = log_gamma(a, order), log_gamma(b, order), log_gamma(phi, min(order, 2))
        log_y, log_rest = np.log(y), np.log1p(-y)
        value = whole[0] - left[0] - right[0] + a * log_y + b * log_rest
        jet = Jet(order, [((), np.where(phi > 0, value, -np.inf))])
        if order > 0:
            left[1] -= log_y
            right[1] -= log_rest
            gap = right[1] - left[1]
            by_mu, by_phi = phi * gap, whole[1] - right[1] + mu * gap
            jet[0,], jet[1,] = by_mu * slopes[0], by_phi * rises[0]
        if order > 1:
            by_mu2 = -phi * phi * (left[2] + right[2])
            by_both = gap + b * right[2] - a * left[2]
            by_phi2 = whole[2] - mu * mu * left[2] - rest * rest * right[2]
            jet[0, 0] = by_mu2 * slopes[0] ** 2 + by_mu * slopes[1]
            jet[0, 1] = by_both * slopes[0] * rises[0]
            jet[1, 1] = by_phi2 * rises[0] ** 2 + by_phi * rises[1]
        if order > 2:
            by_mu3 = phi**3 * (right[3] - left[3])
            by_mu2_phi = 2 * by_mu2 / phi - phi * (a * left[3] + b * right[3])
            inner = by_mu3 * slopes[0] ** 2 + 3 * by_mu2 * slopes[1]
            jet[0, 0, 0] = inner * slopes[0] + by_mu * slopes[2]
            jet[0, 0, 1] = (by_mu2_phi * slopes[0] ** 2 + by_both * slopes[1]) * rises[0]
        return jet

    def constant(self, y: Array) -> Array:
        return -np.log(y) - np.log1p(-y)

    def start(self, y: Array) -> list[float]:
        mean = y.mean()
        precision = np.maximum(mean * (1 - mean) / (y.var() or 1) - 1, 0.5)
        return [float(self.link(mean)), float(self.precision_link(precision))]

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        mean, precision = self.mean(arguments), self.precision_link.inverse(arguments[1])
        return stats.beta(mean * precision, (1 - mean) * precision)


PRECISION = Parameter("precision φ", modelled="precision")
BETA = Family(
    "beta",
    links=CHANCE_LINKS,
    support=Support(
        Measure.DENSITY,
        bounds=(0.0, 1.0),
        excluded=(0.0, 1.0),
        wanted="numbers strictly between 0 and 1",
        fix="Divide percentages by 100. For zeros, add zi='~1'; for counts out of a total, use "
        "family='binomial' with cbind().",
    ),
    density=Beta,
    parameters=(PRECISION,),
    takes_zero_part=True,
)
