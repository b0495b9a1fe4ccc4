"""P-values from moments, and for several tests at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..kernels import Array

LEAST_SKEW = 1e-3  # with less, the gamma distribution is the normal one


def skewed_tail(z: float, skew: float) -> float:
    """The chance above a standardised statistic, from the gamma distribution with its skewness.

    A short tail is given the normal one, since the gamma's comes to an end.
    """
    from scipy.special import gammaincc, ndtr

    normal = float(ndtr(-z))
    if not skew > LEAST_SKEW or z < 0:
        return normal
    shape = 4 / skew**2
    return max(float(gammaincc(shape, shape + z * shape**0.5)), normal)


def two_sided(z: float, skew: float) -> float:
    return min(2 * skewed_tail(abs(z), skew * np.sign(z)), 1.0)


def sidak(pvalue: float, tests: float) -> float:
    """The chance that the least of so many P-values is as small."""
    return float(-np.expm1(tests * np.log1p(-min(pvalue, 1.0))))


def holm(pvalues: Sequence[float]) -> Array:
    order = np.argsort(pvalues, kind="stable")
    scaled = np.array(pvalues)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1.0)[np.argsort(order)]
