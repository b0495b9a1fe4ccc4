"""P-values and critical values that allow for a family of comparisons."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.studentised_range import KNOWN_SD_DF, range_tail


class Adjustment(Enum):
    """Each value is the name that the text gives it."""

    TUKEY = "Tukey’s method"
    BONFERRONI = "Bonferroni’s method"
    HOLM = "Holm’s method"
    SIDAK = "Šidák’s method"
    NONE = ""


@np.errstate(divide="ignore")
def sidak(pvalues: Array | float, tests: float) -> Array:
    """The chance that the least of so many P-values is as small."""
    return -np.expm1(tests * np.log1p(-np.minimum(pvalues, 1.0)))


def holm(pvalues: Array | Sequence[float]) -> Array:
    order = np.argsort(pvalues, kind="stable")
    scaled = np.array(pvalues)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1.0)[np.argsort(order)]


class Comparisons(NamedTuple):
    """One family: ``size`` comparisons among so many ``means``."""

    adjustment: Adjustment
    means: int
    size: int

    @property
    def by_range(self) -> bool:
        return self.adjustment is Adjustment.TUKEY and self.means > 2

    def pvalues(self, statistics: Array, df: Array) -> Array:
        """Two-sided, for all of the family's t statistics."""
        from scipy.special import stdtr

        if self.by_range:
            return range_tail(math.sqrt(2) * np.abs(statistics), self.means, df)
        pvalues = 2 * stdtr(np.minimum(df, KNOWN_SD_DF), -np.abs(statistics))
        match self.adjustment:
            case Adjustment.BONFERRONI:
                pvalues = pvalues * self.size
            case Adjustment.SIDAK:
                pvalues = sidak(pvalues, self.size)
            case Adjustment.HOLM:
                pvalues = holm(pvalues)
        return np.minimum(pvalues, 1.0)

    def critical(self, level: float, df: Array) -> Array:
        """The multiples of their errors that make simultaneous limits. Holm's are Bonferroni's."""
        distinct, places = np.unique(np.minimum(df, KNOWN_SD_DF), return_inverse=True)
        return _critical(self, level, tuple(distinct))[places]


@lru_cache(maxsize=256)  # the groups of a table usually share their degrees of freedom
def _critical(family: Comparisons, level: float, distinct: tuple[float, ...]) -> Array:
    from scipy.optimize import newton
    from scipy.special import stdtrit

    df, tail = np.array(distinct), 1 - level
    if family.adjustment in (Adjustment.BONFERRONI, Adjustment.HOLM):
        tail /= family.size
    elif family.adjustment is not Adjustment.NONE:
        tail = 1 - level ** (1 / (math.comb(family.means, 2) if family.by_range else family.size))
    multiples = -stdtrit(df, tail / 2)
    if not family.by_range:
        return multiples

    def excess(logs: Array) -> Array:
        return np.log(range_tail(math.sqrt(2) * np.exp(logs), family.means, df) / (1 - level))

    return np.exp(np.atleast_1d(newton(excess, np.log(multiples))))  # from Šidák's, just above
