"""The maximum and curvature of a likelihood that can only be evaluated.

Every step is measured by its effect on the log-likelihood, so units never matter.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from ..errors import FailedFitError
from ..quiet import quietly
from . import Array
from .differences import jacobian, second_differences, slopes_along

Loglik = Callable[[Array], float]

NEGLIGIBLE_RISE = 1e-6  # a rise this small moves no estimate by more than 0.002 standard errors
STILL_RISING = 1e-3  # in the last round; less is a creep towards a limit at the edge
SAME_PEAK = 1e-4  # two climbs of one peak end this close
ROUNDS = 12
# Differences, in standard errors: rounding error grows below these, and truncation error above.
SLOPE_STEP = 1e-4
CURVE_STEP = 1e-2
OUTSIDE = 1e10  # the depth beyond the parameter space: finite, for the line search
LARGE = 1e6  # beyond this size, changes in a log-likelihood are measured relative to it
UNCORRELATED = 0.05  # with eigenvalues above this, differences are accurate in every direction


def local_maximum(loglik: Loglik, start: Array) -> tuple[float, Array]:
    """Go uphill to a maximum. Return the rise in log-likelihood, and the point reached.

    Outside the parameter space ``loglik`` may be NaN or raise. A maximum on an edge is reached
    only if the edge is smooth, as `within` makes it. One that keeps rising raises FailedFitError.
    """
    with quietly():
        surface = _Surface(loglik, start)
        first = surface.level
        if not len(start) or not math.isfinite(first):
            return 0.0, surface.point
        basis = surface.scaled(_axes(surface.point))
        surface.ascend(basis)
        for _ in range(ROUNDS):
            before = surface.level
            # Turning the axes uncovers ridges, and probing along them leaves saddles.
            basis = surface.scaled(basis @ np.linalg.eigh(surface.hessian(basis))[1])
            surface.ascend(basis)
            if surface.level - before < NEGLIGIBLE_RISE:
                break
    if surface.level - before > STILL_RISING:
        raise FailedFitError(
            "its likelihood keeps rising, so no maximum can be found. Simplify the model, or "
            "leave it out."
        )
    return surface.level - first, surface.point


def highest(
    loglik: Loglik, starts: Iterable[Array], valid: Callable[[Array], bool] = lambda point: True
) -> Array:
    """The highest of the valid peaks above several starts; of equal ones, the first."""
    best, peak = -math.inf, None
    for start in starts:
        with suppress(FailedFitError):
            point = local_maximum(loglik, start)[1]
            if (level := height(loglik, point)) > best + SAME_PEAK and valid(point):
                best, peak = level, point
    if peak is None:
        raise FailedFitError(
            "no start led to a maximum of its likelihood. Simplify the model, or leave it out."
        )
    return peak


def curvature(loglik: Loglik, point: Array) -> Array:
    """The observed information at a maximum: minus the Hessian of the log-likelihood."""
    with quietly():
        surface = _Surface(loglik, point)
        basis = surface.scaled(_axes(surface.point))
        hessian = surface.hessian(basis)
        for _ in range(2):
            values, vectors = np.linalg.eigh(hessian)
            if values.min(initial=1) > UNCORRELATED:
                break
            basis = surface.scaled(basis @ vectors)
            hessian = surface.hessian(basis)
    inverse = np.linalg.inv(basis)
    return surface.unit * inverse.T @ hessian @ inverse


def row_derivatives(rows: Callable[[Array], Array], point: Array) -> tuple[Array, Array]:
    """From each row's log-likelihood: each row's scores, and the observed information."""
    information = curvature(lambda at: rows(at).sum(), point)
    with quietly():
        scores = jacobian(rows, point, np.abs(np.diag(information)) ** -0.5, SLOPE_STEP)
    return scores, information


def is_peak(loglik: Loglik, point: Array, rise: float) -> bool:
    """For parameters of about 1: whether a Newton step would gain less than ``rise``."""
    with quietly():
        surface = _Surface(loglik, point)
        basis = np.diag(CURVE_STEP * np.maximum(np.abs(point), 0.1))
        slope = surface.slope(0 * point, basis)
        values, vectors = np.linalg.eigh(surface.hessian(basis))
    return bool(
        values.min() > 0 and slope.all() and np.sum((slope @ vectors) ** 2 / values) / 2 < rise
    )


def height(loglik: Loglik, point: Array) -> float:
    """The log-likelihood, or minus infinity outside the parameter space."""
    with quietly():
        return _Surface(loglik, point).level


def within(free: Array, low: Array, high: Array) -> Array:
    """Map any numbers into bounds, which may be infinite. A bound is a smooth, reachable fold."""
    with np.errstate(invalid="ignore"):
        both = low + (high - low) * np.sin(free) ** 2
        one = np.where(np.isfinite(low), low + free**2, high - free**2)
        return np.choose(np.isfinite(low).astype(int) + np.isfinite(high), [free, one, both])


def unbounded(values: Array, low: Array, high: Array) -> Array:
    """The inverse of `within`. A value beyond a bound is moved to it."""
    values = np.clip(values, low, high)
    with np.errstate(invalid="ignore", divide="ignore"):
        both = np.nan_to_num(np.arcsin(np.sqrt((values - low) / (high - low))))
        one = np.sqrt(np.minimum(values - low, high - values))
    return np.choose(np.isfinite(low).astype(int) + np.isfinite(high), [values, one, both])


def _axes(point: Array) -> Array:
    """A first guess at each parameter's standard error."""
    return np.diag(np.where(point == 0, 0.05, 0.05 * np.abs(point)))


class _Surface:
    """A likelihood, seen from a point. The columns of a basis are steps from that point."""

    def __init__(self, loglik: Loglik, point: Array) -> None:
        self.loglik, self.point = loglik, np.array(point, dtype=float)
        self.level = self._at(self.point)
        self._higher: tuple[float, Array] | None = None  # the best place that probing found

    def _at(self, point: Array) -> float:
        try:
            value = float(self.loglik(point))
        except (np.linalg.LinAlgError, ValueError, ArithmeticError):
            return -math.inf
        return value if math.isfinite(value) else -math.inf

    @property
    def unit(self) -> float:
        return max(1.0, abs(self.level) / LARGE)

    def depth(self, step: Array) -> float:
        return min((self.level - self._at(self.point + step)) / self.unit, OUTSIDE)

    def scaled(self, basis: Array) -> Array:
        """The same directions, each about one standard error long."""
        for step in (steps := basis.T.copy()):
            step *= self._length(step)
        return steps.T

    def _length(self, step: Array) -> float:
        length, short, long = 1.0, 0.0, math.inf
        for _ in range(16):
            ahead, behind = self._probe(length * step), self._probe(-length * step)
            inside = [abs(side) for side in (ahead, behind) if side < OUTSIDE]
            change = max(inside, default=OUTSIDE)
            if 0.1 < change < 2.5:
                return length
            short, long = (length, long) if change < 1 else (short, length)
            if short and long < math.inf:
                length = math.sqrt(short * long)
            else:
                length *= min(max(math.sqrt(0.5 / change), 0.01), 30) if change else 30
        return 1.0 if long == math.inf else short or length  # nothing changes it: leave it be

    def _probe(self, step: Array) -> float:
        depth = self.depth(step)
        level = self.level - depth * self.unit
        if level > (self._higher[0] if self._higher else self.level + NEGLIGIBLE_RISE):
            self._higher = level, self.point + step
        return depth

    def _depth_inside(self, step: Array) -> float:
        return depth if (depth := self.depth(step)) < OUTSIDE else math.nan

    def hessian(self, basis: Array) -> Array:
        """Minus the Hessian. A direction out of the parameter space is taken as independent."""
        second = second_differences(self._depth_inside, CURVE_STEP * basis.T) / CURVE_STEP**2
        return np.where(np.isnan(second), np.eye(len(second)), second)

    def ascend(self, basis: Array) -> None:
        """Move uphill by BFGS."""
        from scipy.optimize import minimize

        if self._higher:
            (self.level, self.point), self._higher = self._higher, None
        found = minimize(
            lambda along: self.depth(basis @ along),
            np.zeros(len(basis)),
            jac=lambda along: self.slope(basis @ along, basis),
            method="BFGS",
            options={"gtol": 1e-4, "maxiter": 40 + 10 * len(basis)},
        )
        if found.fun < 0:
            self.point = self.point + basis @ found.x
            self.level = self._at(self.point)

    def slope(self, step: Array, basis: Array) -> Array:
        return np.nan_to_num(slopes_along(self._depth_inside, step, basis.T, SLOPE_STEP))
