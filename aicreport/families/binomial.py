"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..kernels import Array, exponential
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
    Ratio,
    ResponseKind,
    Support,
    WeightRole,
)


@dataclass(frozen=True)
class Binomial(Density):
    """The response is 0 or 1, or has two columns: successes and failures."""

    link: LinkFunction = LOGIT

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        return exponential.binomial_terms(self.link, y, arguments[0], order)

    def constant(self, y: Array) -> Array:
        from scipy.special import gammaln

        return np.zeros(len(y)) if y.ndim == 1 else gammaln(y.sum(1) + 1) - gammaln(y + 1).sum(1)

    def start(self, y: Array) -> list[float]:
        successes, trials = (y.sum(), len(y)) if y.ndim == 1 else (y[:, 0].sum(), y.sum())
        return [float(self.link((successes + 0.5) / (trials + 1)))]

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        return stats.binom(trials_of(y), self.mean(arguments))


def trials_of(y: Array) -> Array:
    return np.ones(len(y), int) if y.ndim == 1 else np.rint(y.sum(1)).astype(int)


BINOMIAL = Family(
    "binomial",
    links=(*CHANCE_LINKS, Link.LOG, Link.IDENTITY),
    support=Support(
        Measure.MASS,
        ResponseKind.SUCCESSES,
        (0.0, 1.0),
        whole=True,
        wanted="0 or 1, or whole numbers of successes and failures",
        fix="Write it as cbind(successes, failures), or for proportions use family='beta'.",
    ),
    density=Binomial,
    glm=exponential.BinomialFamily,
    weighting=WeightRole.TRIALS,
    takes_c_hat=True,
    takes_zero_part=True,
    ratio=Ratio.RISK,
)
