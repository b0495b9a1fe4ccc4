"""What the families with a deviance and a dispersion share."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..kernels import Array
from ..kernels.density import Density
from ..kernels.jets import Jet
from ..kernels.objective import Outcome
from .base import (
    Measure,
    Support,
)

COLLAPSED = 14.0  # a range of log dispersion over which some SDs are a thousandth of others
POSITIVE = Support(
    Measure.DENSITY, bounds=(0.0, math.inf), excluded=(0.0,), wanted="positive numbers",
    fix="For zeros, add zi='~1' or use family='tweedie'.",
)  # fmt: skip


class Dispersed(Density):
    """The extra is the log dispersion, which divides the deviance."""

    continuous = True

    @property
    def n_extra(self) -> int:
        return 1

    def closeness(self, y: Array, eta: Array, order: int) -> Jet:
        """Minus half the unit deviance."""
        raise NotImplementedError

    def normaliser(self, log_dispersion: Array) -> list[Array]:
        """What depends on the dispersion alone, and two derivatives."""
        return [-log_dispersion / 2, np.full(1, -0.5)]

    def failures(self, y: Array, arguments: Sequence[Array]) -> Array:
        collapsed = np.ptp(arguments[1], axis=-1) > COLLAPSED
        return np.where(collapsed, Outcome.NO_SPREAD, Outcome.NO_CONVERGENCE)

    def along(self, y: Array, arguments: Sequence[Array]) -> Jet:
        return self.closeness(y, arguments[0], 2) * np.exp(-arguments[1])

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        precision = np.exp(-arguments[1])
        scaled = self.closeness(y, arguments[0], order) * Jet.of(
            1, [precision, -precision, precision], order
        )
        return scaled + Jet.of(1, self.normaliser(arguments[1]), order)
