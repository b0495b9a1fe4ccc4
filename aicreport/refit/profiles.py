"""Limits from the profile of a mixed model's restricted likelihood.

With few groups, that of a variance is far from quadratic on any scale, and the full likelihood
puts it too low. A family other than the Gaussian has Cox and Reid's (1987) adjustment instead of
an exact restricted likelihood.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.basis import Basis
from ..kernels.correlated.gls import Gls, ProfileLikelihood
from ..kernels.correlated.surface import Differenced
from ..kernels.differences import slopes_along
from ..kernels.mixed.ascent import Ascent, Optimum
from ..kernels.mixed.elimination import Elimination
from ..kernels.mixed.gaussian import GaussianMixed, Whole
from ..kernels.mixed.laplace import LEAST_INFORMATION, TIGHT, Approximation, LaplaceMixed
from ..kernels.mixed.objective import MixedObjective
from ..kernels.mixed.surface import Slope, Surface
from ..kernels.objective import Equation

STIFFNESS = 4.0  # of the pull towards a target, over the likelihood's expected curvature
NEAR = 0.02  # in standard errors: a Newton step from so near a limit leaves about 1e-4
AT_BOUND = 1e-5  # a climb to a variance of zero, or a perfect correlation, stops this near it
MOST_ROUNDS, MOST_GROWTH = 12, 3.0

# Of some points, and whose each is.
Function = Callable[[Array, Array], Array]


@dataclass(eq=False)
class Augmented:
    """A surface plus a cheap function of its last ``count`` parameters."""

    surface: Surface
    added: Function
    count: int

    @property
    def cells(self) -> int:
        return self.surface.cells

    @property
    def batch(self) -> int:
        return self.surface.batch

    @property
    def shortest(self) -> float:
        return self.surface.shortest

    def needs_information(self, points: Array) -> Array:
        return np.ones(len(points), bool)

    def slope(self, points: Array, models: Array, memory: Array | None, precise: bool) -> Slope:
        loglik, score, memory = self.surface.slope(points, 0 * models, memory, precise)
        directions = np.eye(points.shape[1])[-self.count :]
        score[:, -self.count :] += slopes_along(
            lambda step: self.added(points + step, models), 0 * directions[0], directions
        )
        return Slope(loglik + self.added(points, models), score, memory)


class Sought(NamedTuple):
    """One entry for each limit."""

    quantity: Array  # which of the profiled function's values
    side: Array  # -1 or 1
    bound: Array  # the end of that quantity's range on that side
    spread: Array  # a guess at its standard error


class RestrictedProfile:
    """``objective`` and ``start`` are the model and its estimates in orthonormal coordinates."""

    def __init__(self, objective: MixedObjective, parameters: Array) -> None:
        basis = Basis(objective)
        self.objective = objective.with_equations(basis.equations)
        self.start = basis.coordinates(parameters, objective.n_extra)
        self.width = basis.shared[0].stop

    @cached_property
    def row_information(self) -> Array:
        """On the linear predictor, in units of the objective's scale."""
        model = self.objective
        if not isinstance(model, LaplaceMixed):
            return np.ones(model.structure.n_rows)
        information = -model.search(self.start[None]).run(None, TIGHT).jet[0, 0][0]
        return np.maximum(information * model.unit**2, LEAST_INFORMATION)

    @cached_property
    def surface(self) -> Surface:
        model, identity = self.objective, np.eye(self.width)[None]
        if isinstance(model, GaussianMixed):
            return Whole(replace(model, restriction=0.0), identity, None)
        if isinstance(model, LaplaceMixed):
            return Augmented(Approximation(model, None), self._adjustment(), model.structure.size)
        assert isinstance(model, Gls)
        profile = ProfileLikelihood(replace(model, restriction=0.0), identity, None)
        return Differenced(profile.unprofiled, profile.cells, len(self.start) - self.width)

    def _adjustment(self) -> Function:
        """Less half the log-determinant of the coefficients' information, at the fitted weights."""
        model, weights = self.objective, self.row_information
        structure, design = model.structure, model.equations[0].design
        products = GaussianMixed(structure, 0 * weights, weights, [Equation(design)]).data.products

        def adjustment(points: Array, models: Array) -> Array:
            roots = [
                root * weights.mean() ** 0.5 for root in structure.roots(model.variances(points))
            ]
            return (
                np.linalg.slogdet(Elimination(structure, products, roots).border[:, :-1, :-1])[1]
                / -2
            )

        return adjustment

    @property
    def _first(self) -> int:
        """Of the parameters that are searched: the surface of a `Gls` has no coefficients."""
        return self.width if isinstance(self.objective, Gls) else 0

    def _whole(self, points: Array) -> Array:
        return np.pad(points, [(0, 0), (self._first, 0)]) if self._first else points

    def _climbed(self, surface: Surface, starts: Array, models: Array) -> Optimum:
        free = np.tile(np.eye(starts.shape[1]), (len(starts), 1, 1))
        return Ascent(surface, starts, free, models, None).run()

    @cached_property
    def peak(self) -> Optimum:
        start = self.objective.cleared(self.start)[None, self._first :]
        return self._climbed(self.surface, start, np.zeros(1, np.intp))

    def limits(self, function: Callable[[Array], Array], sought: Sought, z: float) -> Array:
        """Where each profile has fallen by z²/2; NaN if that could not be found.

        ``function`` gives a row of quantities for each row of parameters, and must not depend on
        the mean's coefficients. A quantity is pulled towards a target by a quadratic penalty,
        whose maximum lies on the profile however far it is from the target.
        """

        def values(points: Array, models: Array) -> Array:
            return function(self._whole(points))[np.arange(len(models)), sought.quantity[models]]

        def penalty(points: Array, models: Array) -> Array:
            return stiffness[models] * (values(points, models) - target[models]) ** 2 / -2

        size, stiffness = len(sought.side), STIFFNESS / sought.spread**2
        active, limits = np.arange(size), np.full(size, np.nan)
        points = np.tile(self.peak.parameters, (size, 1))
        centre, points = values(points, active), self.objective.cleared(points)
        surface = Augmented(self.surface, penalty, len(self.start) - self.width)
        # Each target's distance is found by the secant method, within a bracket once there is one.
        distance = z * sought.spread * (1 + 1 / STIFFNESS)
        (near, last, last_root), far = np.zeros((3, size)), np.full(size, np.inf)
        value, root = centre.copy(), np.zeros(size)
        for _ in range(MOST_ROUNDS):
            target = centre + sought.side * distance
            optimum = self._climbed(surface, points[active], active)
            points[active] = optimum.parameters
            value[active] = values(optimum.parameters, active)
            fall = self.peak.loglik - optimum.loglik + penalty(optimum.parameters, active)
            root[active] = np.sqrt(2 * np.maximum(fall, 0))
            at_bound = np.abs(value - sought.bound) < AT_BOUND
            settled = np.abs(root - z) < NEAR
            limits = np.where(
                settled, value + (z - root) * root / (stiffness * (target - value)), limits
            )
            limits = np.where(at_bound & (root < z + NEAR), sought.bound, limits)
            active = np.flatnonzero(np.isnan(limits) & np.isfinite(root))
            if not len(active):
                break
            near, far = np.where(root < z, distance, near), np.where(root > z, distance, far)
            secant = distance + (z - root) * (distance - last) / (root - last_root)
            furthest = np.minimum(far, MOST_GROWTH * distance)
            fallback = np.where(np.isinf(far), furthest, (near + far) / 2)
            moved = np.where((near < secant) & (secant < furthest), secant, fallback)
            last, last_root = distance, root.copy()
            distance = np.where(np.isnan(limits), moved, distance)
        return np.where(np.isnan(limits) & np.isinf(far) & (root < z), sought.bound, limits)
