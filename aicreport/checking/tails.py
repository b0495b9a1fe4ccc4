"""P-values from moments."""

from __future__ import annotations

import numpy as np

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
