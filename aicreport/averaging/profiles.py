"""Limits of functions of a few parameters, from the profile likelihood."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..kernels import Array
from ..kernels.tail_areas import t_quantile

PRECISION = 1e-5  # of a limit, in standard errors
SLACK = 1e-3  # of the critical deviance, by which a point may lie outside the region
FARTHEST = 50.0  # standard errors; a region that reaches so far has no end
OUTSIDE = 1e3  # the deviance ratio that stands for a point with no likelihood
MOST_STEPS = 60


def critical_deviance(rows: float, n_parameters: float, tail: float) -> float:
    """That which gives a normal mean its exact t interval. It tends to the quantile of χ²."""
    df = max(rows - n_parameters + 1, 1)
    return rows * math.log1p(float(t_quantile(np.array(df), tail)) ** 2 / df)


def profile_limits(
    function: Callable[[Array], Array], deviance: Callable[[Array], float], gradient: Array
) -> Array:
    """The least and greatest of each value, where ``deviance`` is at most 1: 2 by values.

    Both take a step from the estimates, in coordinates in which that region is nearly the unit
    ball. ``gradient`` is values by those coordinates. ``function`` is NaN where it has no value.
    """
    from scipy.optimize import minimize

    centre = function(np.zeros(gradient.shape[1]))
    sizes, limits = np.linalg.norm(gradient, axis=1), np.array([centre, centre])

    @lru_cache(maxsize=64)
    def evaluated(*step: float) -> tuple[Array, float]:
        """Every point that is tried inside the region can widen the limits of every value."""
        ratio = deviance(np.array(step))
        if not ratio < OUTSIDE or np.isnan(values := function(np.array(step))).any():
            return centre, OUTSIDE + math.hypot(*step)
        if ratio < 1 + SLACK:
            limits[:] = np.minimum(limits[0], values), np.maximum(limits[1], values)
        return values, ratio

    inside = {"type": "ineq", "fun": lambda step: 1 - evaluated(*step)[1]}
    for index in np.flatnonzero(sizes):
        for size in (sizes[index], -sizes[index]):
            start = gradient[index] / size
            while evaluated(*start)[1] > 2:
                start = start * 0.7
            minimize(
                lambda step, index, size: (centre[index] - evaluated(*step)[0][index]) / size,
                start, (index, size), "SLSQP", constraints=inside,
                bounds=[(-FARTHEST, FARTHEST)] * len(start),
                options={"ftol": PRECISION, "maxiter": MOST_STEPS, "eps": PRECISION},
            )  # fmt: skip
    return limits
