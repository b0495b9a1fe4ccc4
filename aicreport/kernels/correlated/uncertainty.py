"""How well the variances and correlations of a fitted model are known."""

from __future__ import annotations

import math

import numpy as np

from .. import Array
from ..basis import Basis
from ..curvature import inverse_roots
from ..mixed.objective import LEAST_INFORMATION
from .gls import Gls, ProfileLikelihood, climbed

PRECISION = 1e-5  # of a limit, on the scale that is searched


class Uncertainty:
    """At a maximum. The coefficients of the mean are profiled out, as in nlme."""

    def __init__(self, gls: Gls, parameters: Array) -> None:
        self.basis = Basis(gls)
        self.gls = gls.with_equations(self.basis.equations)
        self.position = self.basis.coordinates(parameters, gls.n_extra)
        self.profile = ProfileLikelihood(self.gls, np.eye(self.gls.n_coefficients)[None], None)

    def root(self) -> Array:
        """Of the covariance of all the parameters, with the mean's coefficients held."""
        information = self.profile.curvature(self.position[None])[1]
        information = np.nan_to_num(information) + LEAST_INFORMATION * np.eye(information.shape[1])
        root = np.pad(inverse_roots(information)[0], [(0, 0), (self.gls.n_coefficients, 0), (0, 0)])
        return self.basis.lifted(root, self.basis.frames(None, 1, self.gls.n_extra))[0]

    def profile_limits(self, drop: float) -> list[float]:
        """The points at which a correlation's only parameter has cost this much log-likelihood.

        Where it never does, the limit is the end of its range.
        """
        from scipy.optimize import brentq

        (fold,), point = self.gls.errors.folds, self.gls.points(self.position)
        slot, model = self.gls.of_errors.start, np.zeros(1, np.intp)
        others = np.delete(np.eye(len(point)), slot, axis=1)[None]
        floor = self.profile.loglik(point[None], model)[0] - drop

        def excess(entry: float) -> float:
            start = point[None].copy()
            start[0, slot] = entry
            return max(climbed(self.profile, start, others, model).loglik[0] - floor, -drop)

        best, end = float(fold.point(fold.value(point[slot]))), math.pi / 2 * fold.half
        return [
            edge if excess(edge) >= 0 else brentq(excess, best, edge, xtol=PRECISION)
            for edge in (-end, end)
        ]
