"""Nonlinear least squares."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import Array
from .differences import jacobian

ResidualFunction = Callable[[Array], Array]

RSS_TOLERANCE = 1e-9  # a relative fall in the sum of squares that leaves estimates exact to print
SAME_RSS = 1e-7  # relative; two descents to one minimum end this close
EVALUATIONS = 400  # for each parameter
INDEPENDENT = 1e-6  # a gradient nearer than this to the span of the others is lost in its error
RELATIVE_STEP = 1e-5  # for central differences: near the cube root of the rounding error
OUT_OF_EVALUATIONS = 5  # MINPACK's code


class Bounds(NamedTuple):
    low: Array
    high: Array

    @classmethod
    def unlimited(cls, size: int) -> Bounds:
        return cls(np.full(size, -np.inf), np.full(size, np.inf))

    def contain(self, point: Array) -> bool:
        return bool(np.all((self.low <= point) & (point <= self.high)))


class CurveMinimum(NamedTuple):
    rss: float
    parameters: Array
    identified: bool  # whether every parameter changes the curve in its own way


def minimise_squares(
    residuals: ResidualFunction, start: Array, bounds: Bounds | None
) -> CurveMinimum | None:
    """The least sum of squares below a start; None if there is none, or the function fails."""
    try:
        minimum = _free(residuals, start) if bounds is None else _bounded(residuals, start, bounds)
    except (ArithmeticError, ValueError):
        return None
    return minimum if minimum and math.isfinite(minimum.rss) else None


def minimise_others(
    residuals: ResidualFunction, start: Array, held: list[int], bounds: Bounds | None
) -> CurveMinimum | None:
    """The same, with some parameters held at their start."""
    free = np.ones(len(start), bool)
    free[held] = False

    def whole(values: Array) -> Array:
        point = start.copy()
        point[free] = values
        return point

    limits = Bounds(bounds.low[free], bounds.high[free]) if bounds and free.any() else None
    minimum = minimise_squares(lambda values: residuals(whole(values)), start[free], limits)
    return minimum and minimum._replace(parameters=whole(minimum.parameters))


def lower_of(best: CurveMinimum | None, other: CurveMinimum | None) -> CurveMinimum | None:
    """Of equal minima, the first."""
    return other if other and (best is None or other.rss < best.rss * (1 - SAME_RSS)) else best


def _free(residuals: ResidualFunction, start: Array) -> CurveMinimum | None:
    from scipy.optimize import leastsq

    size = len(start)
    if not size:
        return CurveMinimum(float(np.sum(residuals(start) ** 2)), start, True)
    point, _, report, _, ending = leastsq(
        residuals, start, full_output=True, ftol=RSS_TOLERANCE, xtol=RSS_TOLERANCE,
        maxfev=EVALUATIONS * size,
    )  # fmt: skip
    if ending == OUT_OF_EVALUATIONS:
        return None
    factor = report["fjac"][:, :size].tolist()  # of the Jacobian, transposed
    identified = all(
        abs(row[index]) > INDEPENDENT * math.hypot(*row[: index + 1])
        for index, row in enumerate(factor)
    )
    return CurveMinimum(float(report["fvec"] @ report["fvec"]), point, identified)


def _bounded(residuals: ResidualFunction, start: Array, bounds: Bounds) -> CurveMinimum | None:
    from scipy.optimize import least_squares

    start = np.clip(start, *bounds)
    # This solver's steps and tolerances assume parameters and residuals of about 1.
    units = sizes_of(start)
    size = float(np.linalg.norm(residuals(start))) or 1.0
    solution = least_squares(
        lambda scaled: residuals(scaled * units) / size, start / units, x_scale="jac",
        bounds=(bounds.low / units, bounds.high / units), ftol=RSS_TOLERANCE, xtol=RSS_TOLERANCE,
        gtol=None, max_nfev=EVALUATIONS,
    )  # fmt: skip
    if not solution.success:
        return None
    factor = np.linalg.qr(solution.jac, mode="r")
    identified = np.abs(np.diag(factor)) > INDEPENDENT * np.linalg.norm(factor, axis=0)
    return CurveMinimum(2 * solution.cost * size**2, solution.x * units, bool(identified.all()))


def sizes_of(point: Array) -> Array:
    return np.where(point == 0, 1.0, np.abs(point))


def jacobian_within(
    function: ResidualFunction, point: Array, steps: Array, bounds: Bounds | None
) -> Array:
    """Rows by parameters. At a bound it is taken a step inside, where the function is defined."""
    if bounds is not None:
        steps = np.minimum(steps, (bounds.high - bounds.low) / 2)
        point = np.clip(point, bounds.low + steps, bounds.high - steps)
    return jacobian(function, point, steps, step=1.0)


def steps_for(residuals: ResidualFunction, point: Array, bounds: Bounds | None) -> Array:
    """Steps that change the curve measurably, even where a parameter is about zero."""
    steps = RELATIVE_STEP * sizes_of(point)
    slopes = np.linalg.norm(jacobian_within(residuals, point, steps, bounds), axis=0)
    wanted = RELATIVE_STEP * np.linalg.norm(residuals(point)) / np.where(slopes > 0, slopes, np.inf)
    return np.clip(wanted, steps / 100, steps / RELATIVE_STEP / 100)
