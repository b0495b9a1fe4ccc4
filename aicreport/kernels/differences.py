"""Derivatives by finite differences."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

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


def slope_at(function: Callable[[Array], Array], x: Array, step: float) -> Array:
    """Of a function that acts on each entry of ``x`` alone."""
    return (function(x + step) - function(x - step)) / (2 * step)


def slope_and_bend(function: Callable[[Array], Array], x: Array, step: float) -> list[Array]:
    """The first and second derivatives of a function that acts on each entry of ``x`` alone."""
    below, middle, above = function(x - step), function(x), function(x + step)
    return [(above - below) / (2 * step), (above + below - 2 * middle) / step**2]


def second_differences(change: Callable[[Array], Array | float], steps: Array) -> Array:
    """Along each pair of rows of ``steps``, of a function that is 0 where there is no step.

    An entry is NaN if a value that it needs is. Any axes of the function's values come last.
    """
    alone = np.array([change(step) + change(-step) for step in steps])
    second = np.zeros((len(steps), *alone.shape))
    second[np.diag_indices(len(steps))] = alone
    for i, j in combinations(range(len(steps)), 2):
        both = change(steps[i] + steps[j]) + change(-steps[i] - steps[j])
        second[i, j] = second[j, i] = (both - alone[i] - alone[j]) / 2
    return second
