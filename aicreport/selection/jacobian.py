"""Putting likelihoods of a transformed response on one scale."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..kernels import Array


class Transform(NamedTuple):
    name: str
    log_slope: Array  # each row's share of the log-Jacobian


def find_transform(base: Array, other: Array) -> Transform | None:
    """Verify on the values that ``other`` is a rescaled log or power of ``base``."""
    if base.ndim > 1 or other.ndim > 1:
        return None
    distinct, first = np.unique(base, return_index=True)
    if len(distinct) < 4:  # any three points lie on some power curve
        return None
    anchors = first[[0, len(first) // 2, -1]]
    if (slope := _slope(base, other, anchors)) is not None:
        return Transform("rescaling", np.full(len(base), math.log(slope)))
    if distinct[0] <= 0:  # the slope of a log or a root is infinite at zero
        return None
    centre = math.sqrt(distinct[0]) * math.sqrt(distinct[-1])
    logs = np.log(base / centre)
    for power in (0.0, 0.5, _power_through(logs[anchors], other[anchors])):
        if (slope := _slope(_box_cox(logs, power), other, anchors)) is not None:
            name = {0: "log", 0.5: "square-root"}.get(power, f"power ({power:.3g})")
            return Transform(
                f"{name} transformation", math.log(slope / centre) + (power - 1) * logs
            )
    return None


def _box_cox(logs: Array, power: float) -> Array:
    return np.expm1(power * logs) / power if power else logs


def _slope(x: Array, y: Array, anchors: Array) -> float | None:
    """The size of the slope, if y is a straight line in x to single precision."""
    low, _, high = anchors
    with np.errstate(all="ignore"):
        slope = (y[high] - y[low]) / (x[high] - x[low])
        misfit = np.abs(y - y[low] - slope * (x - x[low])).max()
    return abs(slope) if slope and misfit <= 5e-6 * y.std() else None


def _power_through(logs: Array, y: Array) -> float:
    from scipy.optimize import brentq

    def gap(power: float) -> float:
        low, middle, high = _box_cox(logs, power)
        return (middle - low) / (high - low) - (y[1] - y[0]) / (y[2] - y[0])

    with np.errstate(all="ignore"):
        return brentq(gap, -10, 10, xtol=1e-13) if gap(-10) * gap(10) < 0 else math.nan
