"""The studentised range, for Tukey's comparisons.

SciPy's integrates adaptively for each value, which takes seconds for a table of contrasts. Both
integrals are of smooth peaks, so here the trapezoidal rule gives them for all values at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from . import Array

WIDEST = 50.0  # a range of normal values whose tail area, near 1e-270, is still a float
# These grids leave relative errors below 1e-6, for up to 100 means and 1 degree of freedom or more.
RANGES = np.concatenate([np.arange(0, 12, 0.04), np.linspace(12, WIDEST, 77)])
MAXIMA = np.linspace(-9, 9, 91)
NODES = np.linspace(0, 1, 321)
KNOWN_SD_DF = 1e9  # with more, the estimated SD is as good as known


@lru_cache(maxsize=64)
def _log_range_tail(means: int) -> Callable[[Array], Array]:
    """The log of the chance that the range of so many standard normal values exceeds a width."""
    from scipy.integrate import trapezoid
    from scipy.interpolate import CubicSpline
    from scipy.special import ndtr

    widths = RANGES[1:, None]
    largest = MAXIMA + widths / 2
    below = ndtr(largest)
    with np.errstate(divide="ignore"):
        some_far = -np.expm1((means - 1) * np.log1p(-ndtr(largest - widths) / below))
    density = means * below ** (means - 1) * np.exp(-(largest**2) / 2) / math.sqrt(2 * math.pi)
    return CubicSpline(RANGES, np.append(0, np.log(trapezoid(density * some_far, MAXIMA))))


def range_tail(q: Array, means: int, df: Array) -> Array:
    """The chance of a studentised range above ``q``."""
    q, df = np.broadcast_arrays(q[..., None], np.minimum(df, KNOWN_SD_DF)[..., None])
    # The nodes are logs of the estimated SD over the true one, whose density has a long left tail.
    reach = 7 / np.sqrt(2 * df)
    left, span = -reach - 18 / df, 2 * reach + 18 / df

    def log_density(nodes: Array) -> Array:
        return df * (nodes - np.expm1(2 * nodes) / 2)

    total = span[..., 0] * np.exp(log_density(left + span * NODES)).sum(-1)
    # A large range is most likely to come with a small SD.
    peak = np.log1p(q**2 / (2 * df)) / 2
    span = span + np.minimum(peak, reach)
    nodes = left - peak + span * NODES
    tails = _log_range_tail(means)(np.minimum(q * np.exp(nodes), WIDEST))
    return np.minimum(span[..., 0] * np.exp(log_density(nodes) + tails).sum(-1) / total, 1.0)
