"""Derivatives by finite differences."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from . import Array

# Of a direction whose length is natural, such as a standard error or a unit on a log scale. It
# balances rounding against curvature, and leaves errors near 1e-9.
STEP = 1e-4

Function = Callable[[Array], Array | float]


def slopes_along(function: Function, point: Array, directions: Array, step: float = STEP) -> Array:
    """Central differences along each row of ``directions``, which is the result's last axis.

    With the columns of a covariance's root as directions, they are a root for the delta method.
    """
    changes = [
        np.subtract(function(point + move), function(point - move)) for move in step * directions
    ]
    if not changes:
        return np.empty((*np.shape(function(point)), 0))
    return np.stack(changes, axis=-1) / (2 * step)


def jacobian(function: Function, point: Array, scales: Array, step: float = STEP) -> Array:
    """By each parameter, along a last axis. ``scales`` are their natural sizes, all positive."""
    return slopes_along(function, point, np.diag(scales), step) / scales
