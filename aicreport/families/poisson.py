"""The Poisson distribution."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..kernels import Array, exponential
from ..kernels.jets import Jet
from .base import (
    POSITIVE_LINKS,
    Family,
    Ratio,
)
from .counts import COUNTS, Count


@dataclass(frozen=True)
class Poisson(Count):
    def by_log_mean(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        return exponential.poisson_terms(y, arguments[0], order)

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        from scipy import stats

        return stats.poisson(self.mean(arguments))


POISSON = Family(
    "Poisson",
    links=POSITIVE_LINKS,
    support=COUNTS,
    density=Poisson,
    glm=exponential.PoissonFamily,
    takes_c_hat=True,
    takes_zero_part=True,
    ratio=Ratio.RATE,
)
