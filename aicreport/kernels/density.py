"""What the kernels, residuals and simulations need of a distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import Array
from .jets import Jet
from .links import LOG, LinkFunction, Power
from .objective import Outcome

SIZEABLE = 0.2  # share of a predictor that has units; a larger step could change its sign
# A log dispersion this far out is at its limit. Rows beyond it are held there, or would overflow.
FARTHEST = 100.0


class Density:
    """A distribution whose arguments are linear predictors, and then extra parameters.

    Arguments broadcast against the response, whose rows are their last axis. So a model may give
    the first extra, which is the dispersion, a linear predictor too. The response ``y`` has a
    second column where a row also has failures, or an event indicator.

    A subclass needs `log`, `start` and `frozen`.
    """

    link: LinkFunction = LOG
    continuous = False
    implicit_intercept = False  # the first extra takes the intercept's place

    @property
    def n_predictors(self) -> int:
        return 1

    @property
    def n_extra(self) -> int:
        return 0

    @property
    def n_separable(self) -> int:
        """How many predictors are separated, and not at a boundary, when they are infinite."""
        return 1

    @property
    def has_limit(self) -> bool:
        """Whether it becomes a simpler distribution at one end of its dispersion's range."""
        return False

    @property
    def excludes_zero(self) -> bool:
        """Whether a response of exactly 0 has no probability."""
        return self.continuous

    @property
    def uninflated(self) -> Density:
        """The density of the rows that are not extra zeros."""
        return self

    def log(self, y: Array, arguments: Sequence[Array], order: int) -> Jet:
        """The log-density less `constant`, with its derivatives up to that order."""
        raise NotImplementedError

    def along(self, y: Array, arguments: Sequence[Array]) -> Jet:
        """Two derivatives in the first predictor; the value may omit what is free of it."""
        jet = self.log(y, arguments, 2)
        return Jet.of(0, [jet[()], jet[0,], jet[0, 0]], 2)

    def constant(self, y: Array) -> Array:
        return np.zeros(len(y))

    def mean(self, arguments: Sequence[Array]) -> Array:
        """The mean response; for successes in several trials, their proportion."""
        return self.link.inverse(arguments[0])

    # Maximising

    def start(self, y: Array) -> list[float]:
        """A level for each argument."""
        raise NotImplementedError

    def probe(self, y: Array) -> list[float]:
        """Levels at which every row is informative."""
        return self.start(y)

    def restarts(self, y: Array) -> list[list[float]]:
        """Other levels, if the likelihood can have several peaks."""
        return []

    def failures(self, y: Array, arguments: Sequence[Array]) -> Array | Outcome:
        """For each model that was still rising at these arguments, the reason."""
        return Outcome.NO_CONVERGENCE

    def unit(self, y: Array) -> float:
        """A sizeable change in the first predictor."""
        if not isinstance(self.link, Power):
            return 1.0
        return abs(self.start(np.abs(y))[0]) * SIZEABLE

    # The distribution of the first column of y

    def frozen(self, y: Array, arguments: Sequence[Array]) -> Any:
        """SciPy's distribution, for the methods below."""
        raise NotImplementedError

    def moments(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        """The mean and the variance."""
        frozen = self.frozen(y, arguments)
        return frozen.mean(), frozen.var()

    def cdf(self, y: Array, arguments: Sequence[Array]) -> tuple[Array, Array]:
        """The chance of a smaller response, and of one that is no larger."""
        frozen, values = self.frozen(y, arguments), first_column(y)
        at_most = frozen.cdf(values)
        return at_most if self.continuous else frozen.cdf(values - 1), at_most

    def draw(self, y: Array, arguments: Sequence[Array], generator: np.random.Generator) -> Array:
        """A response for each entry of the first argument."""
        return self.frozen(y, arguments).rvs(np.shape(arguments[0]), generator)


def first_column(y: Array) -> Array:
    return y if y.ndim == 1 else y[:, 0]
