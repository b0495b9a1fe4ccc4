"""What an interval or a test of an estimate rests on."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, Protocol

import numpy as np

from ..kernels import Array
from ..kernels.objective import Solutions
from ..kernels.tail_areas import NORMAL_DF, t_quantile

INTERVALS = ("mata", "wald")  # the first is the default


class Pivot(NamedTuple):
    """``(centre - truth) / se`` follows Student's t on ``df``, which may be infinite."""

    centre: Array
    se: Array
    df: Array

    def take(self, which: Array | slice | int) -> Pivot:
        return Pivot(*(part[which] for part in self))

    @property
    def statistic(self) -> Array:
        return self.centre / self.se

    @property
    def pvalue(self) -> Array:
        from scipy.special import stdtr

        return 2 * stdtr(np.minimum(self.df, NORMAL_DF), -np.abs(self.statistic))

    def limits(self, level: float) -> tuple[Array, Array]:
        margin = t_quantile(self.df, (1 + level) / 2) * self.se
        return self.centre - margin, self.centre + margin


class DfMethod(Enum):
    """Where a model's degrees of freedom come from, in words that follow "intervals use"."""

    NORMAL = "the normal distribution"
    RESIDUAL = "𝑡 on the residual degrees of freedom"
    CORRECTED = "𝑡 on the residual degrees of freedom, with variances multiplied by 𝑛/df"
    PROFILE = "the profile likelihood"
    CLUSTERS = "𝑡 on one fewer degrees of freedom than clusters"
    SATTERTHWAITE = "the REML fit, with Satterthwaite’s degrees of freedom"
    BETWEEN_WITHIN = (
        "𝑡 on between-within degrees of freedom, with variances corrected for the estimation of "
        "the fixed effects"
    )


class Correction(NamedTuple):
    """For models by quantities. Their covariance is ``root @ root.T`` in each model."""

    shift: Array | float  # of the centre, from the estimate
    root: Array
    df: Array

    def pivot(self, estimate: Array) -> Pivot:
        se = np.sqrt(np.einsum("bqp,bqp->bq", self.root, self.root))
        return Pivot(*np.broadcast_arrays(estimate + self.shift, se, self.df))


class SmallSample(Protocol):
    """Allows for the estimation of variances, in a model and in its submodels."""

    @property
    def method(self) -> DfMethod: ...

    def correction(self, solutions: Solutions, gradient: Array) -> Correction:
        """``gradient`` is of some quantities: models (or one for all) by those by parameters."""


def root_along(gradient: Array, root: Array) -> Array:
    """``gradient @ root``, in which a parameter with no variance spoils only what depends on it."""
    if np.isfinite(root).all():
        return gradient @ root
    lost = ~np.isfinite(root).all(-1, keepdims=True)
    return np.where((gradient != 0) @ lost, np.nan, gradient @ np.where(lost, 0, root))
